// How the threads that share a fragment divide its matrix, and a product in
// scalar arithmetic for the targets, shapes and types without an instruction.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_LANES_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_LANES_H_

#include "lanes.h"
#include "wmma_types.h"

#ifdef ACCEL_TARGET_CPU
#define __ACCEL_UNROLL_ON_GPU
#else
#define __ACCEL_UNROLL_ON_GPU _Pragma("unroll")
#endif

namespace __accel::wmma {

// A part is the elements of a matrix that one thread holds, by rows: those in
// kRows of its rows and kColumns of its columns. GetRow() and GetColumn() map
// the part's indices to the matrix's.
//
// This part is a rectangle. Consecutive lanes hold consecutive rectangles of a
// matrix of kWidth columns.
template <int kThreads, int kHeight, int kWidth, int kPartColumns>
struct RectangularPart {
  static constexpr int kColumns = kPartColumns;
  static constexpr int kRows = kHeight * kWidth / kThreads / kColumns;
  static constexpr int kLanesInRow = kWidth / kColumns;
  static_assert(kLanesInRow * kColumns == kWidth &&
                    kThreads % kLanesInRow == 0 &&
                    kThreads / kLanesInRow * kRows == kHeight,
                "the threads of a warp cannot share a fragment of this shape");

  static __ACCEL_INLINE int GetRow(int row) {
    return GetLaneIndex() % kThreads / kLanesInRow * kRows + row;
  }
  static __ACCEL_INLINE int GetColumn(int column) {
    return GetLaneIndex() % kLanesInRow * kColumns + column;
  }
};

// The memory accesses of a unit whose parts are A, B and C.
template <int kThreads, typename A, typename B, typename C>
class MappedUnit {
  template <typename Use>
  using Part = Conditional<kIsSame<Use, matrix_a>, A,
                           Conditional<kIsSame<Use, matrix_b>, B, C>>;

 public:
  template <typename Use>
  static constexpr int kElementCount = Part<Use>::kRows * Part<Use>::kColumns;

  template <typename Use, bool kIsColumnMajor, typename Element>
  static __ACCEL_INLINE void Load(Element* part, const Element* from,
                                  unsigned stride) {
    ForEachElement<Part<Use>, kIsColumnMajor>(
        stride, [=](int index, size_t offset) { part[index] = from[offset]; });
  }

  template <bool kIsColumnMajor, typename Sum>
  static __ACCEL_INLINE void Store(Sum* to, const Sum* part, unsigned stride) {
    ForEachElement<C, kIsColumnMajor>(
        stride, [=](int index, size_t offset) { to[offset] = part[index]; });
  }

 private:
  // Calls `access` with each element's index in the part and offset in memory.
  // On NVIDIA these accesses are ordered with the rest of the warp's, and
  // kernels rely on that.
  template <typename P, bool kIsColumnMajor, typename Access>
  static __ACCEL_INLINE void ForEachElement(size_t stride, Access access) {
    if (kThreads > 1) __syncwarp();
    __ACCEL_UNROLL_ON_GPU
    for (int i = 0; i < P::kRows; ++i) {
      __ACCEL_UNROLL_ON_GPU
      for (int j = 0; j < P::kColumns; ++j) {
        const size_t row = P::GetRow(i), column = P::GetColumn(j);
        access(i * P::kColumns + j,
               kIsColumnMajor ? column * stride + row : row * stride + column);
      }
    }
    if (kThreads > 1) __syncwarp();
  }
};

// The whole rows of A, and columns of B, that the part C of a product needs.
template <typename C, int kK>
struct WholeRows : C {
  static constexpr int kColumns = kK;
  static __ACCEL_INLINE int GetColumn(int column) { return column; }
};
template <typename C, int kK>
struct WholeColumns : C {
  static constexpr int kRows = kK;
  static __ACCEL_INLINE int GetRow(int row) { return row; }
};

// Each lane computes its part C of the product, and exchanges nothing.
template <int kThreads, typename C, int kK, typename T>
struct ScalarUnit
    : MappedUnit<kThreads, WholeRows<C, kK>, WholeColumns<C, kK>, C> {
  static constexpr bool kIsScalar = true;

  template <int kLayouts, typename Element, typename Sum>
  static __ACCEL_INLINE void Multiply(Sum* d, const Element* a,
                                      const Element* b, const Sum* c) {
    __ACCEL_UNROLL_ON_GPU
    for (int i = 0; i < C::kRows * C::kColumns; ++i) {
      auto sum = Widen<Sum>(c[i]);
      __ACCEL_UNROLL_ON_GPU
      for (int k = 0; k < kK; ++k) {
        sum += Widen<T>(a[i / C::kColumns * kK + k]) *
               Widen<T>(b[k * C::kColumns + i % C::kColumns]);
      }
      d[i] = static_cast<Sum>(sum);
    }
  }
};

// The scalar unit for a shape whose accumulators no instruction takes. With two
// columns, a lane holds fewer operands than with one.
template <int kThreads, int kM, int kN, int kK, typename T>
using FallbackUnit =
    ScalarUnit<kThreads,
               RectangularPart<kThreads, kM, kN, kM * kN == kThreads ? 1 : 2>,
               kK, T>;

// The part of an accumulator for AMD's and Intel's instructions: consecutive
// rows of one column. Their units permute the rows of A to get this order.
template <int kThreads, int kM, int kN>
using ColumnPart = RectangularPart<kThreads, kM, kN, 1>;

}  // namespace __accel::wmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_LANES_H_
