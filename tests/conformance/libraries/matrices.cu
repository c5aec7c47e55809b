#if defined(HIP_SPELLING)
#include <rocwmma/rocwmma.hpp>
namespace wmma = rocwmma;
constexpr int kGroupSize = wmma::Constants::AMDGCN_WAVE_SIZE;
#elif defined(PORTABLE_SPELLING)
#include <accel/wmma.h>
namespace wmma = accel::wmma;
constexpr int kGroupSize = ACCEL_WMMA_THREADS;
#else
#include <mma.h>
namespace wmma = nvcuda::wmma;
constexpr int kGroupSize = 32;
#endif

// Intel's CPU runtime takes seconds to compile each kernel, and longer if its
// operands are strided.
#if defined(ACCEL_TARGET_SPIRV) && !ACCEL_HAS_MATRIX_UNITS
#define FEWER_CASES
#endif

constexpr int kGroupCount = 2 * kGroupSize <= kThreadCount ? 2 : 1;

// Selects wmma::col_major or wmma::row_major.
template <bool kIsColumnMajor>
struct Layout {
  using Type = wmma::row_major;
};
template <>
struct Layout<true> {
  using Type = wmma::col_major;
};

// Returns 10 pseudorandom bits.
__device__ int Hash(unsigned matrix, unsigned row, unsigned column) {
  unsigned bits = (matrix << 16 | row << 8 | column) * 2654435761u;
  return (bits ^ bits >> 15) * 2246822519u >> 22;
}

// A matrix with padding, in shared memory.
template <typename T, int kHeight, int kWidth, bool kIsColumnMajor>
struct alignas(32) Matrix {
  static constexpr int kStride = (kIsColumnMajor ? kHeight : kWidth) + 16;

  __device__ T& operator()(int row, int column) {
    return data[kIsColumnMajor ? column * kStride + row
                               : row * kStride + column];
  }

  // The block sets each element to `get(row, column)`.
  template <typename Get>
  __device__ void Fill(Get get) {
#pragma unroll 1
    for (unsigned i = GetRank(); i < kHeight * kWidth; i += kThreadCount) {
      const int row = i / kWidth, column = i % kWidth;
      (*this)(row, column) = T(static_cast<float>(get(row, column)));
    }
  }

  T data[(kIsColumnMajor ? kWidth : kHeight) * kStride];
};

// Checks D = 2 * ((g + 1) * A * B + C) in each group of threads g, so that the
// groups have different matrices and diverge. The operands are integers from
// kMin to kMax, a power of two of them. Bits 0 to 2 of kLayouts make A, B and C
// column-major, and D has the other layout than C.
template <int kM, int kN, int kK, typename Operand, typename Sum, int kLayouts,
          int kMin = -4, int kMax = 3>
__device__ void CheckProduct(int* report) {
#ifdef FEWER_CASES
  constexpr bool kA = false, kB = true, kC = kLayouts >> 2;
#else
  constexpr bool kA = kLayouts & 1, kB = kLayouts >> 1 & 1, kC = kLayouts >> 2;
#endif
  wmma::fragment<wmma::matrix_a, kM, kN, kK, Operand, typename Layout<kA>::Type>
      left;
  wmma::fragment<wmma::matrix_b, kM, kN, kK, Operand, typename Layout<kB>::Type>
      right;
  wmma::fragment<wmma::accumulator, kM, kN, kK, Sum> sum;
  using Element = typename decltype(left)::storage_element_type;
  __shared__ Matrix<Element, kM, kK, kA> a[kGroupCount];
  __shared__ Matrix<Element, kK, kN, kB> b[kGroupCount];
  __shared__ Matrix<Sum, kM, kN, kC> c;
  __shared__ Matrix<Sum, kM, kN, !kC> d[kGroupCount];
  const auto get_operand = [](int matrix, int row, int column) {
    return kMin + (Hash(matrix, row, column) & (kMax - kMin));
  };
  const auto get_c = [](int i, int j) { return Hash(4, i, j) & 63; };
#pragma unroll 1
  for (int g = 0; g < kGroupCount; ++g) {
    a[g].Fill([=](int i, int j) { return get_operand(g, i, j); });
    b[g].Fill([=](int i, int j) { return get_operand(g + 2, i, j); });
  }
  c.Fill(get_c);
  __syncthreads();

  if (const int g = GetRank() / kGroupSize; g < kGroupCount) {
    wmma::load_matrix_sync(left, a[g].data, a[g].kStride);
    wmma::load_matrix_sync(right, b[g].data, b[g].kStride);
    wmma::load_matrix_sync(sum, c.data, c.kStride,
                           kC ? wmma::mem_col_major : wmma::mem_row_major);
#pragma unroll 1
    for (int i = 0; i <= g; ++i) wmma::mma_sync(sum, left, right, sum);
    for (int i = 0; i < sum.num_elements; ++i) sum.x[i] += sum.x[i];
    wmma::store_matrix_sync(d[g].data, sum, d[g].kStride,
                            kC ? wmma::mem_row_major : wmma::mem_col_major);
  }
  __syncthreads();

#pragma unroll 1
  for (unsigned i = GetRank(); i < kGroupCount * kM * kN; i += kThreadCount) {
    const int g = i / (kM * kN), row = i / kN % kM, column = i % kN;
    int product = 0;
#pragma unroll 1
    for (int k = 0; k < kK; ++k) {
      product += get_operand(g, row, k) * get_operand(g + 2, k, column);
    }
    CHECK(static_cast<float>(d[g](row, column)) ==
          2 * ((g + 1) * product + get_c(row, column)));
  }
}

#if defined(HIP_SPELLING)

TEST(MultipliesHalves) {
  CheckProduct<16, 16, 32, wmma::float16_t, wmma::float32_t, 1>(report);
}
TEST(MultipliesBfloats) {
  CheckProduct<32, 32, 8, wmma::bfloat16_t, wmma::float32_t, 6>(report);
}
TEST(MultipliesFloats) {
  CheckProduct<16, 16, 4, wmma::float32_t, wmma::float32_t, 3>(report);
}
TEST(MultipliesDoubles) {
  CheckProduct<16, 16, 4, wmma::float64_t, wmma::float64_t, 4>(report);
}

TEST(StoresInTheLayoutOfTheType) {
  __shared__ Matrix<float, 16, 16, true> matrix;
  if (GetRank() < kGroupSize) {
    wmma::fragment<wmma::accumulator, 16, 16, 16, float, wmma::col_major> sum;
    wmma::fill_fragment(sum, 1);
    for (unsigned i = 0; i < sum.size(); ++i) sum[i] += 2;
    wmma::store_matrix_sync(matrix.data, sum, matrix.kStride);
  }
  wmma::synchronize_workgroup();
  CHECK(matrix(GetRank() % 16, GetRank() / 5) == 3);
}

#else

TEST(MultipliesHalves) { CheckProduct<16, 16, 16, half, float, 2>(report); }
TEST(MultipliesSignedBytes) {
  CheckProduct<16, 16, 16, signed char, int, 0, -128, 127>(report);
}
TEST(MultipliesTf32) {
  CheckProduct<16, 16, 8, wmma::precision::tf32, float, 3, -512, 511>(report);
}

#ifndef FEWER_CASES
TEST(MultipliesBfloats) {
  CheckProduct<16, 16, 16, nv_bfloat16, float, 5>(report);
}
TEST(MultipliesUnsignedBytes) {
  CheckProduct<16, 16, 16, unsigned char, int, 7, 0, 255>(report);
}
#endif

#ifndef PORTABLE_SPELLING
TEST(MultipliesTallMatrices) {
  CheckProduct<32, 8, 16, nv_bfloat16, float, 1>(report);
}
TEST(MultipliesDoubles) { CheckProduct<8, 8, 4, double, double, 2>(report); }
#ifndef FEWER_CASES
TEST(AccumulatesInHalves) { CheckProduct<8, 32, 16, half, half, 2>(report); }
#endif
#endif

#endif

#if defined(PORTABLE_SPELLING) && defined(ACCEL_TARGET_CPU)
TEST(MultipliesFloats) { CheckProduct<12, 32, 5, float, float, 4>(report); }
#endif
