// An AMD GPU.

#ifndef BACKENDS_HIP_DEVICE_H_
#define BACKENDS_HIP_DEVICE_H_

#include <memory>
#include <span>
#include <string>

#include "accel/types.h"
#include "backends/common/backend.h"
#include "backends/hip/api.h"
#include "backends/hip/mapping_delay.h"
#include "backends/hip/version.h"

namespace accel::hip {

struct DeviceAttributes {
  int index = 0;
  Version version = {};
  // Such as "gfx90a:sramecc+:xnack-".
  std::string architecture = {};
  accel_device_properties properties = {};
  // Stored here and not in the open device, because a peer can also start it.
  std::unique_ptr<MappingDelay> mapping_delay =
      std::make_unique<MappingDelay>();
};

// Opens `devices[index]`. `devices` outlives the result.
std::unique_ptr<backend::Device> OpenDevice(
    const Api& api, std::span<const DeviceAttributes> devices, int index);

}  // namespace accel::hip

#endif  // BACKENDS_HIP_DEVICE_H_
