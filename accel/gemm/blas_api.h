// The parts of CBLAS, cuBLAS and hipBLAS that accel calls, so that it builds
// without their headers. Enums are declared as `int`, and handles as `void*`.

#ifndef ACCEL_GEMM_BLAS_API_H_
#define ACCEL_GEMM_BLAS_API_H_

#include <cstddef>
#include <cstdint>

namespace accel::gemm {

namespace cblas {

inline constexpr int kRowMajor = 101;
inline constexpr int kNoTranspose = 111;
inline constexpr int kTranspose = 112;

using Sgemm = void(int layout, int a_operation, int b_operation, int m, int n,
                   int k, float alpha, const float* a, int lda, const float* b,
                   int ldb, float beta, float* c, int ldc);

}  // namespace cblas

// cuBLAS and hipBLAS have the same signatures, in which a status of 0 is
// success and matrices are column-major.
namespace gpu_blas {

using Create = int(void** handle);
using Destroy = int(void* handle);
using SetStream = int(void* handle, void* stream);
using GetStatusName = const char*(int status);
using GemmEx = int(void* handle, int a_operation, int b_operation, int m, int n,
                   int k, const void* alpha, const void* a, int a_type, int lda,
                   const void* b, int b_type, int ldb, const void* beta,
                   void* c, int c_type, int ldc, int compute_type,
                   int algorithm);
using GemmStridedBatchedEx = int(void* handle, int a_operation, int b_operation,
                                 int m, int n, int k, const void* alpha,
                                 const void* a, int a_type, int lda,
                                 int64_t a_stride, const void* b, int b_type,
                                 int ldb, int64_t b_stride, const void* beta,
                                 void* c, int c_type, int ldc, int64_t c_stride,
                                 int batch_count, int compute_type,
                                 int algorithm);

// cudaDataType and hipDataType, in the order of accel_element_type.
inline constexpr int kDataTypes[] = {0, 2, 14, 3, 10};

// The enumerators whose values differ.
struct Enumerators {
  int no_transpose;
  int transpose;
  int compute_float32;
  int compute_int32;
  int default_algorithm;
  int allocation_failed;
};
inline constexpr Enumerators kCublas = {0, 1, 68, 72, -1, 3};
inline constexpr Enumerators kHipblas = {111, 112, 2, 9, 160, 2};

// Only for cuBLAS.
using SetMathMode = int(void* handle, int mode);
using SetWorkspace = int(void* handle, void* workspace, size_t size);
inline constexpr int kDisallowReducedPrecisionReduction = 16;

}  // namespace gpu_blas
}  // namespace accel::gemm

#endif  // ACCEL_GEMM_BLAS_API_H_
