// The tile sizes of each GPU, and the layout of a block's shared memory.

#ifndef ACCEL_GEMM_KERNELS_GPU_TILING_H_
#define ACCEL_GEMM_KERNELS_GPU_TILING_H_

#include <accel/wmma.h>

#include "accel/gemm/kernels/tile.h"

namespace accel::gemm {

// A block is two by two warps.
inline constexpr int kThreadCount = 4 * ACCEL_WMMA_THREADS;

// Threads copy this many bytes at a time. Each line in shared memory is padded
// by as many, so that consecutive lines start in different banks.
inline constexpr int kChunkBytes = 16;

#if defined(ACCEL_TARGET_NVIDIA) && __CUDA_ARCH__ >= 800
inline constexpr bool kHasAsyncCopies = true;
#else
inline constexpr bool kHasAsyncCopies = false;
#endif

// A deep pipeline fills shared memory with few blocks, so its warps have to
// overlap their own loads. Elsewhere, other warps hide the latency.
inline constexpr int kUnrollCount = kHasAsyncCopies ? 4 : 1;

// Matrix units would round a float to tf32.
template <typename Element>
inline constexpr bool kUsesMatrixUnits =
    ACCEL_HAS_MATRIX_UNITS && sizeof(Element) < sizeof(float);

struct PipelineShape {
  // The rows and columns of a tile of C, or 0 to omit the kernel.
  int side;
  // The length along k of the slice of each panel that one stage holds.
  int depth_bytes;
  int stage_count;
};

template <typename Element>
constexpr PipelineShape GetPipelineShape(TileSize size) {
  // Each kernel adds to the library's size, for every target.
  const bool has_all_sizes = ACCEL_HAS_MATRIX_UNITS && sizeof(Element) == 2;
  if (size != TileSize::kMedium && !has_all_sizes) return {};
  if (!kHasAsyncCopies) {
    if (size == TileSize::kSmall) return {32, 128, 2};
    if (size == TileSize::kMedium) return {64, 64, 2};
    return {};
  }
  // Code for sm_80 also runs on GPUs that give a block only 99 KiB of shared
  // memory, as those of sm_120 do.
  if (size == TileSize::kSmall) return {32, 256, 4};
  if (size == TileSize::kMedium) return {64, 128, 3};
  if (__CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000) return {128, 128, 3};
  return {128, 64, 4};
}

// Shared memory holds a slice of both panels for each stage, and afterwards the
// sums. A slice keeps the layout that its panel has in global memory.
template <typename ElementType, TileSize kSize>
struct Tiling {
  using Element = ElementType;

  static constexpr PipelineShape kShape = GetPipelineShape<Element>(kSize);
  static constexpr int kSide = kShape.side;
  static constexpr int kDepth = kShape.depth_bytes / sizeof(Element);
  static constexpr int kStageCount = kShape.stage_count;
  static constexpr int kChunkLength = kChunkBytes / sizeof(Element);

  // Returns the distance between the lines of a slice.
  static constexpr __device__ int GetPitch(bool is_k_contiguous) {
    return (is_k_contiguous ? kDepth : kSide) + kChunkLength;
  }

  // Returns the index in a slice of element `k` of row or column `index`.
  static constexpr __device__ int GetOffset(bool is_k_contiguous, int index,
                                            int k) {
    return is_k_contiguous ? index * GetPitch(true) + k
                           : k * GetPitch(false) + index;
  }

  static constexpr int kSliceLength =
      kSide * kDepth + (kSide > kDepth ? kSide : kDepth) * kChunkLength;
  static constexpr int kSumPitch = kSide + kChunkBytes / sizeof(Sum<Element>);

  static constexpr int kStageBytes =
      kStageCount * 2 * kSliceLength * sizeof(Element);
  static constexpr int kSumBytes = kSide * kSumPitch * sizeof(Sum<Element>);
  static constexpr int kSharedBytes =
      kStageBytes > kSumBytes ? kStageBytes : kSumBytes;
};

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_KERNELS_GPU_TILING_H_
