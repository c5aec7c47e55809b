// What the CPU's and the GPUs' kernels share: the division of a batch into
// tiles, and the arithmetic that turns a tile's sums into results.

#ifndef ACCEL_GEMM_KERNELS_TILE_H_
#define ACCEL_GEMM_KERNELS_TILE_H_

#include "accel/gemm/kernels/parameters.h"

namespace accel::gemm {

enum class TileSize { kLarge, kMedium, kSmall };

template <typename Element>
struct Arithmetic {
  using Sum = float;
  using SignedSum = float;
  static __device__ Sum FromBits(uint32_t bits) {
    return __uint_as_float(bits);
  }
};
template <>
struct Arithmetic<int8_t> {
  // Unsigned, so that it wraps.
  using Sum = uint32_t;
  using SignedSum = int32_t;
  static __device__ Sum FromBits(uint32_t bits) { return bits; }
};

// The type in which products of `Element` are summed.
template <typename Element>
using Sum = typename Arithmetic<Element>::Sum;

// The rows of A, or the columns of B, that one tile of C depends on.
template <typename Element>
struct Panel {
  const Element* data;
  int64_t leading_dimension;
  bool is_k_contiguous;
  // The number of rows or columns, which is smaller at the edge of C.
  int width;
};

template <typename Element>
struct Tile {
  Panel<Element> a;
  Panel<Element> b;
  // The index in C of the tile's first element.
  int64_t c_offset;
};

template <typename Element>
__device__ __forceinline__ Panel<Element> MakePanel(
    const Element* data, OperandLayout layout, bool is_k_contiguous,
    int64_t batch, int64_t first, int64_t width) {
  return {data + batch * layout.batch_stride +
              first * (is_k_contiguous ? layout.leading_dimension : 1),
          layout.leading_dimension, is_k_contiguous, static_cast<int>(width)};
}

// Returns this block's tile. Consecutive blocks go down a group of a few rows
// of tiles, so that concurrent ones share cached panels.
template <int64_t kHeight, int64_t kWidth, typename Element>
__device__ __forceinline__ Tile<Element> GetTile(const Element* a,
                                                 const Element* b,
                                                 const KernelParameters& p) {
  constexpr uint32_t kGroupRows = 8;
  const uint32_t tile_rows = (p.m + kHeight - 1) / kHeight;
  const uint32_t tile_columns = (p.n + kWidth - 1) / kWidth;
  const int64_t batch = blockIdx.x / (tile_rows * tile_columns);
  const uint32_t in_matrix = blockIdx.x % (tile_rows * tile_columns);
  const uint32_t group_row =
      in_matrix / (kGroupRows * tile_columns) * kGroupRows;
  const uint32_t in_group = in_matrix - group_row * tile_columns;
  const uint32_t group_rows = min(kGroupRows, tile_rows - group_row);
  const int64_t row = (group_row + in_group % group_rows) * kHeight;
  const int64_t column = in_group / group_rows * kWidth;
  return {MakePanel(a, p.a, p.is_a_k_contiguous, batch, row,
                    min(kHeight, p.m - row)),
          MakePanel(b, p.b, p.is_b_k_contiguous, batch, column,
                    min(kWidth, p.n - column)),
          batch * p.c.batch_stride + row * p.c.leading_dimension + column};
}

template <typename T, int kCount>
struct alignas(sizeof(T) * kCount) Vector {
  T values[kCount];
};

// Sets the `kCount` elements at `c` to alpha * `sums` + beta * `c`. Both are
// aligned to that many elements.
template <typename Element, int kCount, typename Output>
__device__ __forceinline__ void StoreResults(const KernelParameters& p,
                                             const Sum<Element>* sums,
                                             Output* c) {
  const Sum<Element> alpha = Arithmetic<Element>::FromBits(p.alpha);
  const Sum<Element> beta = Arithmetic<Element>::FromBits(p.beta);
  auto scaled = *reinterpret_cast<const Vector<Sum<Element>, kCount>*>(sums);
  for (Sum<Element>& value : scaled.values) value *= alpha;
  Vector<Output, kCount> results;
  if (beta != 0) {
    results = *reinterpret_cast<decltype(results)*>(c);
    for (int i = 0; i < kCount; ++i) {
      scaled.values[i] += beta * static_cast<Sum<Element>>(results.values[i]);
    }
  }
  for (int i = 0; i < kCount; ++i) results.values[i] = scaled.values[i];
  *reinterpret_cast<decltype(results)*>(c) = results;
}

// Calls `visit` with `c` as a pointer to its element type.
template <typename Element, typename Visit>
__device__ __forceinline__ void VisitOutput(const KernelParameters& p, void* c,
                                            Visit visit) {
  if constexpr (sizeof(Element) == 2) {
    if (!p.is_c_wide) return visit(static_cast<Element*>(c));
  }
  visit(static_cast<Sum<Element>*>(c));
}

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_KERNELS_TILE_H_
