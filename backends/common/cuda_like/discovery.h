// The part of device discovery that is the same on CUDA and HIP.

#ifndef BACKENDS_COMMON_CUDA_LIKE_DISCOVERY_H_
#define BACKENDS_COMMON_CUDA_LIKE_DISCOVERY_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "accel/support/status.h"
#include "accel/types.h"
#include "backends/common/backend.h"
#include "backends/common/cuda_like/descriptors.h"
#include "backends/common/cuda_like/errors.h"

namespace accel::cuda_like {

inline std::string FormatPciAddress(unsigned domain, unsigned bus,
                                    unsigned device) {
  return absl::StrFormat("%04x:%02x:%02x.0", domain, bus, device);
}

// Returns whether `device` has peers, and all of them can access its memory.
template <typename Api>
absl::StatusOr<bool> CanAllPeersAccess(const Api& api, int device,
                                       int device_count) {
  for (int peer = 0; peer < device_count; ++peer) {
    if (peer == device) continue;
    int can_access = 0;
    ACCEL_RETURN_IF_ERROR(
        Call(api, api.can_access_peer, &can_access, peer, device));
    if (can_access == 0) return false;
  }
  return device_count > 1;
}

// Sets the properties of a device that has virtual memory.
template <typename Api>
absl::Status DescribeVirtualMemory(const Api& api, int device, int device_count,
                                   accel_device_properties& properties) {
  const auto memory = MakeAllocationProperties<Api>(device);
  ACCEL_RETURN_IF_ERROR(Call(api, api.granularity, &properties.granularity,
                             &memory, Api::kMinimumGranularity));
  ACCEL_ASSIGN_OR_RETURN(properties.peer_mappings,
                         CanAllPeersAccess(api, device, device_count));
  properties.virtual_memory = true;
  properties.aliased_mappings = true;
  properties.enforces_access = true;
  return absl::OkStatus();
}

// Initializes the driver, and calls `describe(index, device_count)` for each
// device. Returns an empty list if there is none.
template <typename Api, typename Describe>
absl::StatusOr<std::vector<backend::DeviceDescription>> ListDevices(
    const Api& api, Describe describe) {
  std::vector<backend::DeviceDescription> devices;
  const auto result = api.init(0);
  if (result == Api::kNoDevice) return devices;
  ACCEL_RETURN_IF_ERROR(ToStatus(api, api.init.name(), result));
  int device_count = 0;
  ACCEL_RETURN_IF_ERROR(Call(api, api.device_count, &device_count));
  for (int index = 0; index < device_count; ++index) {
    ACCEL_ASSIGN_OR_RETURN(devices.emplace_back(),
                           describe(index, device_count));
  }
  return devices;
}

}  // namespace accel::cuda_like

#endif  // BACKENDS_COMMON_CUDA_LIKE_DISCOVERY_H_
