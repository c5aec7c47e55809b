// Finds plugins, and opens devices by name.

#ifndef ACCEL_RUNTIME_DEVICE_DISCOVERY_H_
#define ACCEL_RUNTIME_DEVICE_DISCOVERY_H_

#include <deque>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "accel/runtime/device/backend.h"
#include "accel/runtime/device/device.h"

namespace accel::core {

// Returns the plugins in ACCEL_PLUGIN_PATH, then those beside libaccel.so,
// except any that ACCEL_BACKENDS excludes. Starts none of them.
std::deque<Backend>& GetBackends();

// Returns the device at `location`, or null if there is none.
const DeviceRecord* FindDevice(accel_location location);

// Implement accel_device_open and accel_device_borrow.
absl::StatusOr<std::shared_ptr<Device>> OpenDevice(std::string_view name,
                                                   Device::Factory factory);
absl::StatusOr<std::shared_ptr<Device>> BorrowDevice(std::string_view name,
                                                     void* context,
                                                     Device::Factory factory);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_DEVICE_DISCOVERY_H_
