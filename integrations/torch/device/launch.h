// Launching the kernels of kernels.cu.

#ifndef INTEGRATIONS_TORCH_DEVICE_LAUNCH_H_
#define INTEGRATIONS_TORCH_DEVICE_LAUNCH_H_

#include <ATen/TensorIterator.h>
#include <ATen/ceil_div.h>

#include <algorithm>
#include <cstdint>

#include "accel/accel.hpp"
#include "kernels.h"
#include "runtime.h"

namespace accel::pytorch {

// Launches `kernel` on the current stream of `device`. The kernel loops if
// `block_count` exceeds the grid.
template <typename... Args>
void Launch(c10::Device device, Kernel Kernels::* kernel, int64_t block_count,
            Args... args) {
  constexpr int64_t kMaxBlocks = 1 << 20;
  if (block_count == 0) return;
  const auto grid = static_cast<uint32_t>(std::min(block_count, kMaxBlocks));
  GetCurrentStream(device.index())
      .Launch(GetDeviceState(device.index()).kernels().*kernel,
              {.grid = {grid}, .block = {kBlockThreads}}, args...);
}

// Passes a Layout, a pointer to each of the `kOperands`, and then `args`.
// PyTorch's iterator has broadcast the operands and merged their dimensions.
template <int... kOperands, typename... Args>
void LaunchElementwise(at::TensorIteratorBase& iterator,
                       Kernel Kernels::* kernel, Args... args) {
  if (iterator.numel() == 0) return;
  while (iterator.ndim() > Layout::kMaxRank) {
    LaunchElementwise<kOperands...>(*iterator.split(iterator.ndim() - 1),
                                    kernel, args...);
  }
  Layout layout = {iterator.numel(), iterator.ndim(), {}, {}};
  std::ranges::copy(iterator.shape(), layout.sizes);
  (std::ranges::copy(iterator.strides(kOperands), layout.strides[kOperands]),
   ...);
  Launch(iterator.device(), kernel,
         at::ceil_div<int64_t>(layout.count, kBlockThreads), layout,
         iterator.data_ptr(kOperands)..., args...);
}

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_DEVICE_LAUNCH_H_
