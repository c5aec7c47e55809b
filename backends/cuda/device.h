// An NVIDIA GPU.

#ifndef BACKENDS_CUDA_DEVICE_H_
#define BACKENDS_CUDA_DEVICE_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "accel/types.h"
#include "backends/common/backend.h"
#include "backends/cuda/api.h"

namespace accel::cuda {

struct DeviceAttributes {
  int index = 0;
  CUdevice handle = 0;
  // The compute capability, such as 90.
  uint32_t capability = 0;
  accel_device_properties properties = {};
};

// Opens the device in its primary context.
absl::StatusOr<std::unique_ptr<backend::Device>> OpenDevice(
    const Api& api, const DeviceAttributes& attributes);

// Opens the device in `context`, which must outlive the result.
absl::StatusOr<std::unique_ptr<backend::Device>> BorrowContext(
    const Api& api, const DeviceAttributes& attributes, CUcontext context);

}  // namespace accel::cuda

#endif  // BACKENDS_CUDA_DEVICE_H_
