// The validation of accel_launch_attributes.

#ifndef ACCEL_RUNTIME_MODULE_LAUNCH_ATTRIBUTES_H_
#define ACCEL_RUNTIME_MODULE_LAUNCH_ATTRIBUTES_H_

#include <optional>

#include "absl/status/statusor.h"
#include "accel/runtime/module/kernel.h"
#include "accel/types.h"

namespace accel::core {

// Validated attributes, as the plugin takes them. Empty if none has an effect.
using LaunchAttributes = std::optional<accel_launch_attributes>;

// Returns `attributes`, which may be null or from another version of the
// header, in this version's form. Checks its cluster against the limit of
// `kernel`, and replaces each dimension of 0 with 1.
absl::StatusOr<accel_launch_attributes> ReadLaunchAttributes(
    const Kernel& kernel, const accel_launch_attributes* attributes);

// Validates `attributes`, which may be null, for a launch of `kernel` with the
// valid `config`. Removes the hints that the launch cannot use.
absl::StatusOr<LaunchAttributes> CheckLaunchAttributes(
    const Kernel& kernel, const accel_launch_config& config,
    const accel_launch_attributes* attributes);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MODULE_LAUNCH_ATTRIBUTES_H_
