// Synchronizes a device, which also reports the failures of destroyed streams.
// The caller holds no stream's lock.

#ifndef ACCEL_RUNTIME_QUEUE_DEVICE_SYNCHRONIZE_H_
#define ACCEL_RUNTIME_QUEUE_DEVICE_SYNCHRONIZE_H_

#include "absl/status/status.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/queue/stream.h"

namespace accel::core {

// Waits for every stream of `device` and for its pending frees. Returns the
// failure of a destroyed stream, once, or else that of a stream that is still
// failed.
absl::Status SynchronizeDevice(Device& device);

// Keeps any unreported failure of `stream`, which is closed and has no work
// left, for the next SynchronizeDevice().
void SaveOrphanedFailure(Stream& stream);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_DEVICE_SYNCHRONIZE_H_
