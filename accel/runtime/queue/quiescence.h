// Waits until devices have finished with memory that is about to change. The
// caller holds no stream's lock.

#ifndef ACCEL_RUNTIME_QUEUE_QUIESCENCE_H_
#define ACCEL_RUNTIME_QUEUE_QUIESCENCE_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device_set.h"

namespace accel::core {

// Fails if this thread cannot wait for the submitted work of `devices`: it is
// in a native call of one of their streams, or the user is capturing one.
absl::Status CheckCanWait(DeviceSet devices);

// Like CheckCanWait(), and also fails, naming the wait, if a command behind a
// wait may use `bytes`. Waits for other deferred commands that may use them.
absl::Status CheckNoDeferredUse(DeviceSet devices, Interval bytes);

// Like CheckNoDeferredUse(), and then waits for all submitted work. New
// commands must no longer be able to name `bytes`.
absl::Status WaitUntilUnused(DeviceSet devices, Interval bytes);

// Calls `body` while `devices` have no submitted work and can be given none.
absl::Status RunWhileIdle(DeviceSet devices,
                          absl::FunctionRef<absl::Status()> body);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_QUIESCENCE_H_
