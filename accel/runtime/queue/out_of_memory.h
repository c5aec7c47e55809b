// Recovery from a failed allocation. The caller holds no stream's lock.

#ifndef ACCEL_RUNTIME_QUEUE_OUT_OF_MEMORY_H_
#define ACCEL_RUNTIME_QUEUE_OUT_OF_MEMORY_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/runtime/device/device.h"

namespace accel::core {

// Finishes pending frees, and trims the caches of `device`.
void Reclaim(Device& device);

// Like CheckHostMemory(), but reclaims on every device before it fails.
absl::Status CheckHostMemoryOrReclaim();

// Calls `allocate`. If memory has run out, reclaims and calls it once more.
// Nested calls leave that to the outermost one.
absl::Status AllocateOrReclaim(Device& device,
                               absl::FunctionRef<absl::Status()> allocate);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_OUT_OF_MEMORY_H_
