#ifndef BACKENDS_HIP_KERNEL_H_
#define BACKENDS_HIP_KERNEL_H_

#include <cstdint>

#include "accel/plugin.h"
#include "backends/hip/hip_types.h"

namespace accel::hip {

// What an accel_native_kernel points to.
struct KernelHandle {
  static const KernelHandle& FromNative(accel_native_kernel kernel) {
    return *reinterpret_cast<const KernelHandle*>(kernel);
  }

  hipFunction_t function;
  // Per wavefront.
  uint32_t scalar_register_count;
};

}  // namespace accel::hip

#endif  // BACKENDS_HIP_KERNEL_H_
