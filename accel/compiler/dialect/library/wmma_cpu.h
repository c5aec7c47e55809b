// Matrix products in the CPU's vector registers. One thread computes a whole
// product, also where a warp shares the fragments.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_CPU_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_CPU_H_

namespace __accel::wmma {

#if defined(__ACCEL_F16C) || defined(__AVX2__)
constexpr int kVectorSize = 32;
#else
constexpr int kVectorSize = 16;
#endif

// Computes `d` = `a` * `b` + `c` for row-major matrices. `d` may be `c`.
template <int kM, int kN, int kK, typename Number>
__device__ __attribute__((noinline)) void MultiplyMatrices(Number* d,
                                                           const Number* a,
                                                           const Number* b,
                                                           const Number* c) {
  typedef Number Vector
      __attribute__((vector_size(kVectorSize), aligned(sizeof(Number))));
  static_assert(kN % 8 == 0, "a fragment's N must be a multiple of 8");
  // Each block of sums stays in registers. There are 16, and eight sums hide
  // the latency of two FMA units.
  constexpr int kWidth = kVectorSize / sizeof(Number);
  constexpr int kVectors = kN % (2 * kWidth) == 0 ? 2 : 1;
  constexpr int kRows = kM % 6 == 0 ? 6 : kM % 4 == 0 ? 4 : 1;
  const auto load = [](const Number* from) {
    return *reinterpret_cast<const Vector*>(from);
  };

#pragma GCC unroll 1
  for (int column = 0; column < kN; column += kVectors * kWidth) {
#pragma GCC unroll 1
    for (int row = 0; row < kM; row += kRows) {
      const auto get_offset = [=](int sum) {
        return (row + sum / kVectors) * kN + column + sum % kVectors * kWidth;
      };
      Vector sums[kRows * kVectors];
#pragma GCC unroll 16
      for (int i = 0; i < kRows * kVectors; ++i) {
        sums[i] = load(c + get_offset(i));
      }
#pragma GCC unroll 4
      for (size_t k = 0; k < kK; ++k) {
#pragma GCC unroll 16
        for (int i = 0; i < kRows * kVectors; ++i) {
          sums[i] += (a + row * kK)[i / kVectors * kK + k] *
                     load(b + column + k * kN + i % kVectors * kWidth);
        }
      }
#pragma GCC unroll 16
      for (int i = 0; i < kRows * kVectors; ++i) {
        *reinterpret_cast<Vector*>(d + get_offset(i)) = sums[i];
      }
    }
  }
}

// The arguments with which one thread has called mma_sync.
struct ProductArguments {
  void* d;
  const void *a, *b, *c;
};

// Has an element for each thread of the block. The name keeps it out of a
// kernel's size of shared memory.
static __ACCEL_THREAD_LOCAL ProductArguments
    product_arguments[ACCEL_CPU_MAX_BLOCK_THREADS] __asm__(
        "__accel_cpu_product_arguments");

// Consecutive threads hold consecutive elements of a row-major matrix.
template <int kThreads, int kHeight, int kWidth>
using ConsecutivePart = RectangularPart < kThreads,
      kHeight, kWidth, kHeight<kThreads ? kHeight * kWidth / kThreads : kWidth>;

template <int kThreads, int kM, int kN, int kK, typename T>
class MatrixUnit
    : public MappedUnit<kThreads, ConsecutivePart<kThreads, kM, kK>,
                        ConsecutivePart<kThreads, kK, kN>,
                        ConsecutivePart<kThreads, kM, kN>> {
 public:
  static constexpr bool kIsScalar = false;

  template <int kLayouts, typename Element, typename Sum>
  static __ACCEL_INLINE void Multiply(Sum* d, const Element* a,
                                      const Element* b, const Sum* c) {
    if constexpr (kThreads == 1 && kIsSame<T, Widened<T>>) {
      MultiplyMatrices<kM, kN, kK>(d, a, b, c);
    } else if constexpr (kThreads == 1) {
      const ProductArguments arguments = {d, a, b, c};
      MultiplyParts<Element, Sum>(&arguments);
    } else {
      ProductArguments& arguments = product_arguments[GetThreadRank()];
      arguments = {d, a, b, c};
      const unsigned lanes = __ballot_sync(~0u, true);
      if (lanes != ~0u) {
        __assert_fail("every lane of the warp calls mma_sync", __FILE__,
                      __LINE__, "");
      }
      if (GetLaneIndex() == 0) MultiplyParts<Element, Sum>(&arguments);
      __syncwarp();
    }
  }

 private:
  using Number = Widened<T>;

  // Computes the product for the arguments of kThreads `threads`.
  template <typename Element, typename Sum>
  static __device__ __attribute__((noinline)) void MultiplyParts(
      const ProductArguments* threads) {
    constexpr int kCountA = kM * kK / kThreads, kCountB = kK * kN / kThreads,
                  kCountC = kM * kN / kThreads;
    alignas(64) Number a[kM * kK], b[kK * kN], sums[kM * kN];
#pragma GCC unroll 1
    for (int i = 0; i < kThreads; ++i) {
      WidenPart<T, Element, kCountA>(a + i * kCountA, threads[i].a);
      WidenPart<T, Element, kCountB>(b + i * kCountB, threads[i].b);
      WidenPart<Sum, Sum, kCountC>(sums + i * kCountC, threads[i].c);
    }
    MultiplyMatrices<kM, kN, kK>(sums, a, b, sums);
#pragma GCC unroll 1
    for (int i = 0; i < kThreads; ++i) {
      Sum* const d = static_cast<Sum*>(threads[i].d);
      for (int j = 0; j < kCountC; ++j) {
        d[j] = static_cast<Sum>(sums[i * kCountC + j]);
      }
    }
  }

  template <typename Format, typename Element, int kCount>
  static __ACCEL_INLINE void WidenPart(Number* to, const void* from) {
    for (int i = 0; i < kCount; ++i) {
      to[i] = Widen<Format>(static_cast<const Element*>(from)[i]);
    }
  }
};

}  // namespace __accel::wmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_CPU_H_
