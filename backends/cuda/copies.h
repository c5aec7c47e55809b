// Converts copies to the driver's parameters. The driver infers the memory type
// of each pointer.

#ifndef BACKENDS_CUDA_COPIES_H_
#define BACKENDS_CUDA_COPIES_H_

#include <cuda.h>

#include <bit>
#include <cstddef>
#include <span>
#include <vector>

#include "accel/types.h"

namespace accel::cuda {

// Converts `desc` to a CUDA_MEMCPY2D, or to the first slice of a CUDA_MEMCPY3D.
template <typename Native>
Native ToPitchedCopy(const accel_copy_desc& desc) {
  Native copy = {};
  copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = std::bit_cast<CUdeviceptr>(desc.src);
  copy.srcPitch = desc.src_pitch;
  copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.dstDevice = std::bit_cast<CUdeviceptr>(desc.dst);
  copy.dstPitch = desc.dst_pitch;
  copy.WidthInBytes = desc.width;
  copy.Height = desc.height;
  return copy;
}

// Independent copies of one row each.
class CopyBatch {
 public:
  explicit CopyBatch(std::span<const accel_copy_desc> descs)
      : dsts_(descs.size()), srcs_(descs.size()), sizes_(descs.size()) {
    for (size_t i = 0; i < descs.size(); ++i) {
      dsts_[i] = std::bit_cast<CUdeviceptr>(descs[i].dst);
      srcs_[i] = std::bit_cast<CUdeviceptr>(descs[i].src);
      sizes_[i] = descs[i].width;
    }
  }

  // Invokes `call` with the arguments of cuMemcpyBatchAsync, except the stream.
  auto Submit(auto call) {
    CUmemcpyAttributes attributes = {};
    attributes.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
    size_t first = 0;
    return call(dsts_.data(), srcs_.data(), sizes_.data(), sizes_.size(),
                &attributes, &first, size_t{1});
  }

 private:
  std::vector<CUdeviceptr> dsts_;
  std::vector<CUdeviceptr> srcs_;
  std::vector<size_t> sizes_;
};

}  // namespace accel::cuda

#endif  // BACKENDS_CUDA_COPIES_H_
