// Copies slices of a panel to shared memory.

#ifndef ACCEL_GEMM_KERNELS_GPU_LOADER_H_
#define ACCEL_GEMM_KERNELS_GPU_LOADER_H_

#include <cuda_pipeline.h>

#include "accel/gemm/kernels/gpu_tiling.h"
#include "accel/gemm/kernels/tile.h"

namespace accel::gemm {

using Chunk = Vector<uint32_t, kChunkBytes / 4>;

// Returns the aligned chunk that contains the byte at `address`.
__device__ __forceinline__ Chunk LoadEnclosingChunk(const char* address) {
  return *reinterpret_cast<const Chunk*>(
      address - reinterpret_cast<uintptr_t>(address) % kChunkBytes);
}

// Returns the `size` bytes at `from`, followed by zeros. Reads the two aligned
// chunks that enclose them, which is faster than reading each element, and
// touches no other page. `from` must be readable even if `size` is 0.
__device__ __forceinline__ Chunk LoadUnalignedChunk(const char* from,
                                                    int size) {
  const Chunk low = LoadEnclosingChunk(from);
  const Chunk high = LoadEnclosingChunk(from + max(size - 1, 0));
  uint32_t words[8];
  for (int i = 0; i < 4; ++i) {
    words[i] = low.values[i];
    words[i + 4] = high.values[i];
  }
  // Every index is a constant, so that `words` stays in registers.
  const uint32_t offset = reinterpret_cast<uintptr_t>(from) % kChunkBytes;
  const auto select = [](bool is_second, uint32_t first, uint32_t second) {
    return is_second ? second : first;
  };
  for (int i = 0; i < 6; ++i) {
    words[i] = select(offset & 8, words[i], words[i + 2]);
  }
  for (int i = 0; i < 5; ++i) {
    words[i] = select(offset & 4, words[i], words[i + 1]);
  }
  Chunk chunk;
  for (int i = 0; i < 4; ++i) {
    const uint32_t mask = __funnelshift_lc(~0U, 0U, 8 * max(size - 4 * i, 0));
    chunk.values[i] =
        __funnelshift_r(words[i], words[i + 1], 8 * offset) & mask;
  }
  return chunk;
}

// One thread's share of the copies. A line is a contiguous row or column of a
// slice, and a thread copies the same chunk of several lines. The layout is a
// run-time value, since a kernel for each would be four times the code.
template <typename Tiling>
class PanelLoader {
 public:
  using Element = typename Tiling::Element;

  __device__ __forceinline__ explicit PanelLoader(const Panel<Element>& panel)
      : panel_(panel),
        is_aligned_((reinterpret_cast<uintptr_t>(panel.data) |
                     panel.leading_dimension * sizeof(Element)) %
                        kChunkBytes ==
                    0),
        first_line_(DivideByLineChunks(threadIdx.x)),
        line_step_(DivideByLineChunks(kThreadCount)),
        start_(threadIdx.x * Tiling::kChunkLength %
               (panel.is_k_contiguous ? Tiling::kDepth : Tiling::kSide)),
        next_(panel.data + first_line_ * panel.leading_dimension + start_) {}

  // Starts copying the panel's next `depth` elements along k to `slice`, whose
  // other elements become zeros.
  __device__ __forceinline__ void LoadNext(Element* slice, int depth) {
    const int line_count = panel_.is_k_contiguous ? panel_.width : depth;
    const int line_length = panel_.is_k_contiguous ? depth : panel_.width;
    const int chunk_size =
        min(max(line_length - start_, 0), Tiling::kChunkLength) *
        sizeof(Element);
    const int pitch = Tiling::GetPitch(panel_.is_k_contiguous);
    Element* to = slice + first_line_ * pitch + start_;
    const Element* from = next_;
    int remaining_lines = line_count - first_line_;
    const auto copy_next = [&](auto copy) {
      const int size = remaining_lines > 0 ? chunk_size : 0;
      copy(to, size == 0 ? panel_.data : from, size);
      to += line_step_ * pitch;
      from += line_step_ * panel_.leading_dimension;
      remaining_lines -= line_step_;
    };
    if (is_aligned_) {
#pragma unroll
      for (int i = 0; i < kChunkCount; ++i) copy_next(CopyAsync());
    } else {
#pragma unroll kUnrollCount
      for (int i = 0; i < kChunkCount; ++i) copy_next(CopyUnaligned());
    }
    next_ += Tiling::kDepth *
             (panel_.is_k_contiguous ? 1 : panel_.leading_dimension);
  }

 private:
  // The number of chunks in a slice that one thread copies.
  static constexpr int kChunkCount =
      Tiling::kSide * Tiling::kDepth / Tiling::kChunkLength / kThreadCount;
  static_assert(kChunkCount > 0);

  struct CopyAsync {
    __device__ void operator()(void* to, const void* from, int size) const {
      __pipeline_memcpy_async(to, from, kChunkBytes, kChunkBytes - size);
    }
  };
  struct CopyUnaligned {
    __device__ void operator()(void* to, const void* from, int size) const {
      *static_cast<Chunk*>(to) =
          LoadUnalignedChunk(static_cast<const char*>(from), size);
    }
  };

  __device__ __forceinline__ int DivideByLineChunks(uint32_t count) const {
    return panel_.is_k_contiguous
               ? count / (Tiling::kDepth / Tiling::kChunkLength)
               : count / (Tiling::kSide / Tiling::kChunkLength);
  }

  const Panel<Element> panel_;
  const bool is_aligned_;
  const int first_line_;
  const int line_step_;
  // The index in a line of the chunk's first element.
  const int start_;
  const Element* next_;
};

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_KERNELS_GPU_LOADER_H_
