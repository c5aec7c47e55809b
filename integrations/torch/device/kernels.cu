// The device's kernels: one source for AMD, Intel, NVIDIA and the CPU. Each
// covers its work with a grid of any size.

#include <cstdint>

#include "kernels.h"

namespace accel::pytorch {

template <typename Body>
__device__ void ForEachElement(const Layout& layout, Body body) {
  const int64_t step = int64_t{gridDim.x} * kBlockThreads;
  for (int64_t i = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
       i < layout.count; i += step) {
    int64_t offsets[Layout::kMaxOperands] = {};
    int64_t remaining = i;
    for (int dim = 0; dim < layout.rank; ++dim) {
      for (int operand = 0; operand < Layout::kMaxOperands; ++operand) {
        offsets[operand] +=
            remaining % layout.sizes[dim] * layout.strides[operand][dim];
      }
      remaining /= layout.sizes[dim];
    }
    body(offsets);
  }
}

template <typename T>
__device__ void CopyElement(char* dst, const char* src) {
  *reinterpret_cast<T*>(dst) = *reinterpret_cast<const T*>(src);
}

extern "C" __global__ void copy(Layout layout, char* dst, const char* src,
                                int64_t element_size) {
  ForEachElement(layout, [=](const int64_t* offsets) {
    char* to = dst + offsets[0];
    const char* from = src + offsets[1];
    if (element_size == 1) CopyElement<uint8_t>(to, from);
    if (element_size == 2) CopyElement<uint16_t>(to, from);
    if (element_size == 4) CopyElement<uint32_t>(to, from);
    if (element_size >= 8) CopyElement<uint64_t>(to, from);
    if (element_size == 16) CopyElement<uint64_t>(to + 8, from + 8);
  });
}

// out = a op (scale * b).
extern "C" __global__ void binary(Layout layout, char* out, const char* a,
                                  const char* b, BinaryOp op, float scale) {
  ForEachElement(layout, [=](const int64_t* offsets) {
    const float x = *reinterpret_cast<const float*>(a + offsets[1]);
    const float y = *reinterpret_cast<const float*>(b + offsets[2]) * scale;
    float& result = *reinterpret_cast<float*>(out + offsets[0]);
    if (op == BinaryOp::kAdd) result = x + y;
    if (op == BinaryOp::kMultiply) result = x * y;
    if (op == BinaryOp::kDivide) result = x / y;
  });
}

// A block sums a row at a time.
extern "C" __global__ void sum_rows(float* out, const float* in, int64_t rows,
                                    int64_t columns) {
  __shared__ float sums[kBlockThreads];
  for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    // In two levels, so that a long row's small terms are not rounded away.
    constexpr int64_t kChunkSize = 256 * kBlockThreads;
    float sum = 0;
    for (int64_t start = threadIdx.x; start < columns; start += kChunkSize) {
      float partial_sum = 0;
      for (int64_t i = start; i < start + kChunkSize && i < columns;
           i += kBlockThreads) {
        partial_sum += in[row * columns + i];
      }
      sum += partial_sum;
    }
    sums[threadIdx.x] = sum;
    __syncthreads();
    for (unsigned half = kBlockThreads / 2; half > 0; half /= 2) {
      if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
      __syncthreads();
    }
    if (threadIdx.x == 0) out[row] = sums[0];
  }
}

}  // namespace accel::pytorch
