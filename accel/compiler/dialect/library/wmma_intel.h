// The matrix units of Intel GPUs whose DPAS instruction has 16 columns, through
// SPV_INTEL_subgroup_matrix_multiply_accumulate.
//
// The instruction multiplies 8 rows of 32 bytes by 16 columns. Each of its
// matrices is a row-major array of 16 words in a row, and the subgroup's lanes
// take consecutive words, so each half of a warp holds every other row. A word
// of A has 16 bits. A word of B has 32, from consecutive rows of the matrix.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_INTEL_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_INTEL_H_

#include "wmma_registers.h"

template <typename Sums>
__device__ Sums __spirv_SubgroupMatrixMultiplyAccumulateINTEL(
    int depth, __accel::wmma::Vector<short, 4> a,
    __accel::wmma::Vector<int, 4> b, Sums c, int operands);

namespace __accel::wmma {

// The instruction's Matrix Multiply Accumulate Operands for a format, or 0.
template <typename T>
constexpr int kDpasOperands = kIsSame<T, __half>          ? 0xC00
                              : kIsSame<T, __nv_bfloat16> ? 0x3000
                              : kIsSame<T, signed char>   ? 0x33
                              : kIsSame<T, unsigned char> ? 0x30
                                                          : 0;

// Each lane of A and B supplies one word for every 16 elements along K. For
// bytes, the other half of each word is 0.
template <int kK>
struct DpasParts {
  using C = ColumnPart<32, 16, 16>;

  struct A : C {
    static constexpr int kColumns = kK / 16;
    static __ACCEL_INLINE int GetColumn(int column) {
      return 16 * column + GetLaneIndex() % 16;
    }
  };

  struct B : C {
    static constexpr int kRows = kK / 2;
    static __ACCEL_INLINE int GetRow(int row) {
      return row / 2 * 4 + GetLaneIndex() / 16 * 2 + row % 2;
    }
  };
};

template <int kK, typename T, typename Parts = DpasParts<kK>>
class DpasUnit : public MappedUnit<32, typename Parts::A, typename Parts::B,
                                   typename Parts::C> {
 public:
  static constexpr bool kIsScalar = false;

  template <int kLayouts, typename Element, typename Sum>
  static __ACCEL_INLINE void Multiply(Sum* d, const Element* a,
                                      const Element* b, const Sum* c) {
    constexpr int kStepCount = kK / 16;
#pragma unroll
    for (int row = 0; row < 8; row += 4) {
      auto sums = LoadSums<4>(c + row);
#pragma unroll
      for (int step = 0; step < kStepCount; ++step) {
        Vector<short, 4> left;
        Vector<int, 4> right;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          left[i] = GetBits(a[(row + i) * kStepCount + step]);
          right[i] = GetBits(b[8 * step + 2 * i]) |
                     GetBits(b[8 * step + 2 * i + 1]) << 16;
        }
        sums = __spirv_SubgroupMatrixMultiplyAccumulateINTEL(
            32 / sizeof(Element), left, right, sums, kDpasOperands<T>);
      }
      StoreSums(d + row, sums);
    }
  }

 private:
  template <typename Element>
  static __ACCEL_INLINE unsigned GetBits(Element element) {
    return BitCast<Bits<Element>>(element);
  }
};

template <int kThreads, int kM, int kN, int kK, typename T>
using MatrixUnit = Conditional<
    kM != 16 || kN != 16 || kK % 16 != 0, FallbackUnit<kThreads, kM, kN, kK, T>,
    Conditional<kDpasOperands<T> != 0, DpasUnit<kK, T>,
                ScalarUnit<kThreads, ColumnPart<kThreads, kM, kN>, kK, T>>>;

}  // namespace __accel::wmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_INTEL_H_
