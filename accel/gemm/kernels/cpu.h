// The kernel for the CPU. A block is one thread, which converts slices of a
// tile's panels to the type of the sums, and packs them in the order in which
// it multiplies them in vector registers.

#ifndef ACCEL_GEMM_KERNELS_CPU_H_
#define ACCEL_GEMM_KERNELS_CPU_H_

#include <accel/prefetch.h>

#include "accel/gemm/kernels/parameters.h"
#include "accel/gemm/kernels/tile.h"

namespace accel::gemm {

inline constexpr int kThreadCount = 1;

// The sums of a fragment fill 12 of AVX2's 16 registers.
inline constexpr int kFragmentRows = 6;
inline constexpr int kFragmentColumns = 16;

// The largest tile and its slice of B fit in a core's L2 cache.
inline constexpr int kMaxRows = 192;
inline constexpr int kMaxColumns = 128;
inline constexpr int kDepth = 112;
// Not a power of two, at which a column would use few of the cache's sets.
inline constexpr int kPitch = kMaxColumns + kFragmentColumns;

// Copies `line_count` lines of `length` elements from `from`, whose lines are
// `pitch` apart, to `to`, in which lines are `kLineStride` apart and their
// elements `kStride`.
template <int kLineStride, int kStride, typename Element>
__device__ __forceinline__ void PackLines(const Element* from, int64_t pitch,
                                          int line_count, int length,
                                          Sum<Element>* to) {
#pragma unroll 1
  for (int line = 0; line < line_count; ++line) {
    for (int i = 0; i < length; ++i) {
      to[line * kLineStride + i * kStride] =
          static_cast<Sum<Element>>(from[line * pitch + i]);
    }
  }
}

// Copies `depth` elements, from index `k`, of `count` rows or columns of
// `panel`, from index `first`. In `to`, those are `kStride` apart and their
// elements `kKStride`.
template <int kStride, int kKStride, typename Element>
__device__ __forceinline__ void PackSlice(const Panel<Element>& panel,
                                          int first, int count, int64_t k,
                                          int depth, Sum<Element>* to) {
  const int64_t pitch = panel.leading_dimension;
  if (panel.is_k_contiguous) {
    PackLines<kStride, kKStride>(panel.data + first * pitch + k, pitch, count,
                                 depth, to);
  } else {
    PackLines<kKStride, kStride>(panel.data + k * pitch + first, pitch, depth,
                                 count, to);
  }
}

// Prefetches what PackSlice() reads for the same arguments, as far as that is
// in `panel`, whose length is `length`.
template <typename Element>
__device__ __forceinline__ void PrefetchSlice(const Panel<Element>& panel,
                                              int64_t length, int first,
                                              int count, int64_t k) {
  constexpr int kCacheLineLength = 64 / sizeof(Element);
  const int width = min(panel.width - first, count);
  const int depth = min(length - k, int64_t{kDepth});
  const bool is_k_contiguous = panel.is_k_contiguous;
  const int64_t pitch = panel.leading_dimension;
#pragma unroll 1
  for (int line = 0; line < (is_k_contiguous ? width : depth); ++line) {
    const Element* const start =
        panel.data + (is_k_contiguous ? (first + line) * pitch + k
                                      : (k + line) * pitch + first);
#pragma unroll 1
    for (int i = 0; i < (is_k_contiguous ? depth : width);
         i += kCacheLineLength) {
      accel::prefetch(start + i);
    }
  }
}

// Adds the product of the packed `a` and `b` to the fragment at `sums`.
template <typename T>
__device__ __forceinline__ void AddProduct(const T* a, const T* b, int depth,
                                           T* sums) {
  using Row = T __attribute__((ext_vector_type(kFragmentColumns)));
  Row rows[kFragmentRows] = {};
#pragma unroll 2
  for (int64_t k = 0; k < depth; ++k) {
    const Row b_row = *reinterpret_cast<const Row*>(b + k * kPitch);
#pragma unroll
    for (int i = 0; i < kFragmentRows; ++i) {
      rows[i] += a[i * kDepth + k] * b_row;
    }
  }
#pragma unroll
  for (int i = 0; i < kFragmentRows; ++i) {
    *reinterpret_cast<Row*>(sums + i * kMaxColumns) += rows[i];
  }
}

// Sets `sums` to the product of the panels of `tile`, whose length is `length`.
template <typename Element>
__device__ __forceinline__ void MultiplyPanels(const Tile<Element>& tile,
                                               int64_t length,
                                               Sum<Element>* sums) {
  alignas(64) Sum<Element> a[kFragmentRows * kDepth] = {};
  __shared__ __align__(64) Sum<Element> b[kDepth * kPitch];
  const int row_count =
      (tile.a.width + kFragmentRows - 1) / kFragmentRows * kFragmentRows;
  memset(sums, 0, row_count * kMaxColumns * sizeof(*sums));
  for (int64_t k = 0; k < length; k += kDepth) {
    const int depth = min(length - k, int64_t{kDepth});
    PackSlice<1, kPitch>(tile.b, 0, tile.b.width, k, depth, b);
    for (int row = 0; row < row_count; row += kFragmentRows) {
      PackSlice<kDepth, 1>(tile.a, row, min(tile.a.width - row, kFragmentRows),
                           k, depth, a);
      PrefetchSlice(tile.a, length, row + kFragmentRows, kFragmentRows, k);
      for (int column = 0; column < tile.b.width; column += kFragmentColumns) {
        AddProduct(a, b + column, depth, sums + row * kMaxColumns + column);
      }
    }
  }
}

// Not inlined, so that the kernels of all tile sizes share it.
template <typename Element>
__device__ __noinline__ void MultiplyTile(const KernelParameters& p,
                                          const Tile<Element> tile, void* c) {
  alignas(64) Sum<Element> sums[kMaxRows * kMaxColumns];
  MultiplyPanels(tile, p.k, sums);
  VisitOutput<Element>(p, c, [&, p](auto* output) {
    for (int row = 0; row < tile.a.width; ++row) {
      auto* const to = output + tile.c_offset + row * p.c.leading_dimension;
      for (int i = 0; i < tile.b.width; ++i) {
        StoreResults<Element, 1>(p, sums + row * kMaxColumns + i, to + i);
      }
    }
  });
}

template <typename Element, TileSize kSize>
constexpr KernelShape GetKernelShape() {
  constexpr int kHalvings = static_cast<int>(kSize);
  return {kMaxRows >> kHalvings, kMaxColumns >> kHalvings, kThreadCount, 0};
}

template <typename Element, TileSize kSize>
__device__ __forceinline__ void Multiply(const Element* a, const Element* b,
                                         void* c, const KernelParameters& p) {
  constexpr KernelShape kShape = GetKernelShape<Element, kSize>();
  MultiplyTile(p, GetTile<kShape.row_count, kShape.column_count>(a, b, p), c);
}

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_KERNELS_CPU_H_
