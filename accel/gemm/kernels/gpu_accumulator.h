// Holds the sums of a tile in registers, and adds products of slices to them.

#ifndef ACCEL_GEMM_KERNELS_GPU_ACCUMULATOR_H_
#define ACCEL_GEMM_KERNELS_GPU_ACCUMULATOR_H_

#include <accel/wmma.h>

#include "accel/gemm/kernels/gpu_tiling.h"
#include "accel/gemm/kernels/tile.h"

namespace accel::gemm {

template <bool kIsRowMajor>
struct FragmentLayout {
  using Type = wmma::row_major;
};
template <>
struct FragmentLayout<false> {
  using Type = wmma::col_major;
};

// On matrix units: each warp has a quarter of the tile.
template <typename Tiling,
          bool kOnMatrixUnits = kUsesMatrixUnits<typename Tiling::Element>>
class Accumulator {
 public:
  using Element = typename Tiling::Element;

  __device__ __forceinline__ Accumulator() {
#pragma unroll
    for (auto& fragment : sums_) wmma::fill_fragment(fragment, 0);
  }

  // Adds the product of the slices `a` and `b`.
  template <bool kIsAKContiguous, bool kIsBKContiguous>
  __device__ __forceinline__ void AddProduct(const Element* a,
                                             const Element* b) {
    constexpr int kStep = kFragmentSide;
#pragma unroll kUnrollCount
    for (int k = 0; k < Tiling::kDepth; k += kStep) {
      Input<wmma::matrix_a, kIsAKContiguous> a_fragments[kCount];
      Input<wmma::matrix_b, !kIsBKContiguous> b_fragments[kCount];
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        wmma::load_matrix_sync(
            a_fragments[i],
            a + Tiling::GetOffset(kIsAKContiguous, row_ + i * kStep, k),
            Tiling::GetPitch(kIsAKContiguous));
        wmma::load_matrix_sync(
            b_fragments[i],
            b + Tiling::GetOffset(kIsBKContiguous, column_ + i * kStep, k),
            Tiling::GetPitch(kIsBKContiguous));
      }
#pragma unroll
      for (int i = 0; i < kCount * kCount; ++i) {
        wmma::mma_sync(sums_[i], a_fragments[i / kCount],
                       b_fragments[i % kCount], sums_[i]);
      }
    }
  }

  // Writes the sums to the row-major matrix at `to`.
  __device__ __forceinline__ void Store(Sum<Element>* to) const {
#pragma unroll
    for (int i = 0; i < kCount * kCount; ++i) {
      const int row = row_ + i / kCount * kFragmentSide;
      const int column = column_ + i % kCount * kFragmentSide;
      wmma::store_matrix_sync(
          reinterpret_cast<FragmentSum*>(to + row * Tiling::kSumPitch + column),
          sums_[i], Tiling::kSumPitch, wmma::mem_row_major);
    }
  }

 private:
  static constexpr int kFragmentSide = 16;
  static constexpr int kWarpSide = Tiling::kSide / 2;
  // A warp has this many rows and columns of fragments.
  static constexpr int kCount = kWarpSide / kFragmentSide;

  using FragmentSum = typename Arithmetic<Element>::SignedSum;
  template <typename Use, typename T, typename Layout = void>
  using Fragment = wmma::fragment<Use, kFragmentSide, kFragmentSide,
                                  kFragmentSide, T, Layout>;
  template <typename Use, bool kIsRowMajor>
  using Input =
      Fragment<Use, Element, typename FragmentLayout<kIsRowMajor>::Type>;

  const int row_ = threadIdx.x / ACCEL_WMMA_THREADS / 2 * kWarpSide;
  const int column_ = threadIdx.x / ACCEL_WMMA_THREADS % 2 * kWarpSide;
  Fragment<wmma::accumulator, FragmentSum> sums_[kCount * kCount];
};

// With scalar arithmetic: the threads are a grid that repeats across the tile.
template <typename Tiling>
class Accumulator<Tiling, false> {
 public:
  using Element = typename Tiling::Element;

  template <bool kIsAKContiguous, bool kIsBKContiguous>
  __device__ __forceinline__ void AddProduct(const Element* a,
                                             const Element* b) {
#pragma unroll 1
    for (int k = 0; k < Tiling::kDepth; ++k) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        sums_[i] += static_cast<Sum<Element>>(
                        a[Tiling::GetOffset(kIsAKContiguous, GetRow(i), k)]) *
                    static_cast<Sum<Element>>(
                        b[Tiling::GetOffset(kIsBKContiguous, GetColumn(i), k)]);
      }
    }
  }

  __device__ __forceinline__ void Store(Sum<Element>* to) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      to[GetRow(i) * Tiling::kSumPitch + GetColumn(i)] = sums_[i];
    }
  }

 private:
  static constexpr int kGridColumns = 16;
  static constexpr int kGridRows = kThreadCount / kGridColumns;
  // A thread has this many sums, and this many of them in each row.
  static constexpr int kCount = Tiling::kSide * Tiling::kSide / kThreadCount;
  static constexpr int kRowLength = Tiling::kSide / kGridColumns;

  __device__ __forceinline__ int GetRow(int index) const {
    return thread_ / kGridColumns + index / kRowLength * kGridRows;
  }
  __device__ __forceinline__ int GetColumn(int index) const {
    return thread_ % kGridColumns + index % kRowLength * kGridColumns;
  }

  const int thread_ = threadIdx.x;
  Sum<Element> sums_[kCount] = {};
};

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_KERNELS_GPU_ACCUMULATOR_H_
