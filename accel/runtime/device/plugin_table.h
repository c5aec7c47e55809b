// Validates and copies the structs that a plugin reports. The plugin may have
// been built against older or newer headers, and may omit whatever is optional.

#ifndef ACCEL_RUNTIME_DEVICE_PLUGIN_TABLE_H_
#define ACCEL_RUNTIME_DEVICE_PLUGIN_TABLE_H_

#include "absl/status/statusor.h"
#include "accel/plugin.h"

namespace accel::core {

// Returns a table in which the entries that the plugin does not know are null.
absl::StatusOr<accel_plugin> ReadTable(const accel_plugin& reported);

// Fails if `reported` has a capability whose entries `table` lacks.
absl::StatusOr<accel_device_info> ReadDeviceInfo(
    const accel_plugin& table, const accel_device_info* reported);

// Returns traits that never select an entry that `table` lacks.
absl::StatusOr<accel_device_traits> ReadDeviceTraits(
    const accel_plugin& table, const accel_device_traits* reported);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_DEVICE_PLUGIN_TABLE_H_
