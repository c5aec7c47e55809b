// Keeps Python objects alive for queued work. It records an event, because a
// host callback would defer the stream's later commands.

#ifndef INTEGRATIONS_PYTHON_NATIVE_RETENTION_H_
#define INTEGRATIONS_PYTHON_NATIVE_RETENTION_H_

#include <span>

#include "integrations/python/native/binding.h"
#include "integrations/python/native/objects.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

// Keeps `objects` alive until the commands that `stream` has now have finished
// or been dropped, and then until the next ReleaseRetainedObjects(). The caller
// has a lease of `stream`.
void RetainUntilComplete(const StreamObject& stream,
                         std::span<const nb::object> objects);

// Releases the objects whose commands have ended. This can run any Python code,
// so the caller holds no lock but the GIL.
void ReleaseRetainedObjects();

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_RETENTION_H_
