#ifndef BACKENDS_CUDA_KERNEL_H_
#define BACKENDS_CUDA_KERNEL_H_

#include <cuda.h>

#include <atomic>
#include <cstddef>

#include "accel/plugin.h"

namespace accel::cuda {

// What an accel_native_kernel points to.
struct Kernel {
  static Kernel& FromHandle(accel_native_kernel handle) {
    return *reinterpret_cast<Kernel*>(handle);
  }

  CUfunction function;
  // The device's limit on this kernel's dynamic shared memory, in bytes.
  size_t max_shared_memory;
  // The limit that is set in the driver, except that an occupancy query raises
  // that temporarily. Never decreases.
  std::atomic<size_t> allowed_shared_memory;
  // Whether its code was compiled with the instructions for clusters and for
  // dependent launches. Older PTX also runs on a GPU that has them.
  bool has_launch_control;
};

}  // namespace accel::cuda

#endif  // BACKENDS_CUDA_KERNEL_H_
