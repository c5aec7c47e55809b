#ifndef ACCEL_RUNTIME_MODULE_LAUNCH_H_
#define ACCEL_RUNTIME_MODULE_LAUNCH_H_

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/access_policy/access_policy.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/kernel.h"
#include "accel/runtime/module/launch_attributes.h"
#include "accel/runtime/queue/stream.h"
#include "accel/types.h"

namespace accel::core {

// Returns whether a launch that has passed CheckLaunch() runs no thread.
inline bool IsEmptyLaunch(const accel_launch_config& config) {
  return config.grid.x == 0 || config.grid.y == 0;
}

// Validates a launch, and returns the effective part of `attributes`, which may
// be null.
absl::StatusOr<LaunchAttributes> CheckLaunch(
    const Device& device, const Kernel& kernel,
    const accel_launch_config& config, const accel_launch_args& args,
    const accel_launch_attributes* attributes);

// Implements accel_kernel_get_occupancy.
absl::StatusOr<accel_occupancy> GetOccupancy(
    const Kernel& kernel, accel_launch_config config,
    const accel_launch_attributes* attributes);

// Validates a launch without attributes and submits it. Requires
// stream.submits_directly(), and allocates nothing.
absl::Status SubmitLaunch(StreamLock& stream, const Kernel& kernel,
                          const accel_launch_config& config,
                          const accel_launch_args& args);

// Validates a launch and enqueues it with `window`, whatever the state of
// `stream`. `attributes` may be null. Returns the part of the window that was
// applied.
absl::StatusOr<accel_access_policy_window> EnqueueLaunch(
    StreamLock& stream, StreamWindows& windows,
    std::shared_ptr<const Kernel> kernel, const accel_launch_config& config,
    const accel_launch_args& args, accel_access_policy_window window,
    const accel_launch_attributes* attributes);

// Submits a validated launch whose `window` has been fitted. All earlier
// commands of `stream` have been submitted.
absl::Status SubmitCheckedLaunch(StreamLock& stream,
                                 const StreamWindows& windows,
                                 accel_native_kernel kernel,
                                 const accel_launch_config& config,
                                 const accel_launch_args& args,
                                 const accel_access_policy_window& window,
                                 const LaunchAttributes& attributes);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MODULE_LAUNCH_H_
