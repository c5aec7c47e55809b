// The BLAS library: handles and the most used routines.

#ifndef ACCEL_COMPILER_DIALECT_API_CUDA_BLAS_H_
#define ACCEL_COMPILER_DIALECT_API_CUDA_BLAS_H_

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../library/cuda_complex.h"
#include "cuda_runtime.h"

// Programs test this include guard of the vendor's header.
#define CUBLAS_API_H_
#define CUBLAS_VER_MAJOR 13
#define CUBLAS_VER_MINOR 0
#define CUBLAS_VERSION 130000

using cublasHandle_t = struct cublasContext*;

enum cublasStatus_t {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_NOT_INITIALIZED = 1,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_ARCH_MISMATCH = 8,
  CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR = 14,
  CUBLAS_STATUS_NOT_SUPPORTED = 15,
  CUBLAS_STATUS_LICENSE_ERROR = 16,
};
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };
enum cublasFillMode_t {
  CUBLAS_FILL_MODE_LOWER,
  CUBLAS_FILL_MODE_UPPER,
  CUBLAS_FILL_MODE_FULL,
};
enum cublasDiagType_t { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT };
enum cublasSideMode_t { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT };
enum cublasPointerMode_t {
  CUBLAS_POINTER_MODE_HOST,
  CUBLAS_POINTER_MODE_DEVICE,
};
enum cublasMath_t {
  CUBLAS_DEFAULT_MATH,
  CUBLAS_TENSOR_OP_MATH,
  CUBLAS_PEDANTIC_MATH,
  CUBLAS_TF32_TENSOR_OP_MATH,
};
enum cublasGemmAlgo_t {
  CUBLAS_GEMM_DFALT = -1,
  CUBLAS_GEMM_DEFAULT = -1,
  CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
};
enum cublasComputeType_t {
  CUBLAS_COMPUTE_16F = 64,
  CUBLAS_COMPUTE_32F = 68,
  CUBLAS_COMPUTE_32F_PEDANTIC = 69,
  CUBLAS_COMPUTE_64F = 70,
  CUBLAS_COMPUTE_32I = 72,
  CUBLAS_COMPUTE_32F_FAST_16F = 74,
  CUBLAS_COMPUTE_32F_FAST_16BF = 75,
  CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
};

cublasStatus_t cublasCreate(cublasHandle_t* handle);
cublasStatus_t cublasDestroy(cublasHandle_t handle);
cublasStatus_t cublasGetVersion(cublasHandle_t handle, int* version);
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream);
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle,
                                    cublasPointerMode_t* mode);
cublasStatus_t cublasSetPointerMode(cublasHandle_t handle,
                                    cublasPointerMode_t mode);
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace,
                                  size_t size);
const char* cublasGetStatusName(cublasStatus_t status);
const char* cublasGetStatusString(cublasStatus_t status);

cublasStatus_t cublasSetVector(int n, int element_size, const void* x, int incx,
                               void* y, int incy);
cublasStatus_t cublasGetVector(int n, int element_size, const void* x, int incx,
                               void* y, int incy);
cublasStatus_t cublasSetMatrix(int rows, int columns, int element_size,
                               const void* a, int lda, void* b, int ldb);
cublasStatus_t cublasGetMatrix(int rows, int columns, int element_size,
                               const void* a, int lda, void* b, int ldb);

// The leading parameters of each matrix product.
#define __ACCEL_PRODUCT                                                      \
  cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, \
      int m, int n, int k

// Each macro declares routines for the element type `T`, whose letter is `X`.
#define __ACCEL_PRODUCTS(X, T)                                                \
  cublasStatus_t cublas##X##gemm(__ACCEL_PRODUCT, const T* alpha, const T* a, \
                                 int lda, const T* b, int ldb, const T* beta, \
                                 T* c, int ldc);                              \
  cublasStatus_t cublas##X##gemmBatched(                                      \
      __ACCEL_PRODUCT, const T* alpha, const T* const a[], int lda,           \
      const T* const b[], int ldb, const T* beta, T* const c[], int ldc,      \
      int batch_count);                                                       \
  cublasStatus_t cublas##X##gemmStridedBatched(                               \
      __ACCEL_PRODUCT, const T* alpha, const T* a, int lda,                   \
      long long stride_a, const T* b, int ldb, long long stride_b,            \
      const T* beta, T* c, int ldc, long long stride_c, int batch_count)
#define __ACCEL_ROUTINES(X, T)                                                 \
  __ACCEL_PRODUCTS(X, T);                                                      \
  cublasStatus_t cublas##X##axpy(cublasHandle_t handle, int n, const T* alpha, \
                                 const T* x, int incx, T* y, int incy);        \
  cublasStatus_t cublas##X##copy(cublasHandle_t handle, int n, const T* x,     \
                                 int incx, T* y, int incy);                    \
  cublasStatus_t cublas##X##scal(cublasHandle_t handle, int n, const T* alpha, \
                                 T* x, int incx);                              \
  cublasStatus_t cublas##X##gemv(                                              \
      cublasHandle_t handle, cublasOperation_t trans, int m, int n,            \
      const T* alpha, const T* a, int lda, const T* x, int incx,               \
      const T* beta, T* y, int incy);                                          \
  cublasStatus_t cublas##X##geam(                                              \
      cublasHandle_t handle, cublasOperation_t transa,                         \
      cublasOperation_t transb, int m, int n, const T* alpha, const T* a,      \
      int lda, const T* beta, const T* b, int ldb, T* c, int ldc);             \
  cublasStatus_t cublas##X##trsm(                                              \
      cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,     \
      cublasOperation_t trans, cublasDiagType_t diag, int m, int n,            \
      const T* alpha, const T* a, int lda, T* b, int ldb);                     \
  cublasStatus_t cublas##X##trsmBatched(                                       \
      cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,     \
      cublasOperation_t trans, cublasDiagType_t diag, int m, int n,            \
      const T* alpha, const T* const a[], int lda, T* const b[], int ldb,      \
      int batch_count);                                                        \
  cublasStatus_t cublas##X##getrfBatched(cublasHandle_t handle, int n,         \
                                         T* const a[], int lda, int* pivots,   \
                                         int* info, int batch_count)
#define __ACCEL_REAL_ROUTINES(X, T)                                         \
  __ACCEL_ROUTINES(X, T);                                                   \
  cublasStatus_t cublas##X##dot(cublasHandle_t handle, int n, const T* x,   \
                                int incx, const T* y, int incy, T* result); \
  cublasStatus_t cublas##X##nrm2(cublasHandle_t handle, int n, const T* x,  \
                                 int incx, T* result);                      \
  cublasStatus_t cublas##X##asum(cublasHandle_t handle, int n, const T* x,  \
                                 int incx, T* result)
__ACCEL_PRODUCTS(H, __half);
__ACCEL_REAL_ROUTINES(S, float);
__ACCEL_REAL_ROUTINES(D, double);
__ACCEL_ROUTINES(C, cuFloatComplex);
__ACCEL_ROUTINES(Z, cuDoubleComplex);

// `compute_type` is a cublasComputeType_t or a cudaDataType.
cublasStatus_t cublasGemmEx(__ACCEL_PRODUCT, const void* alpha, const void* a,
                            cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta,
                            void* c, cudaDataType c_type, int ldc,
                            int compute_type, cublasGemmAlgo_t algorithm);
cublasStatus_t cublasGemmBatchedEx(
    __ACCEL_PRODUCT, const void* alpha, const void* const a[],
    cudaDataType a_type, int lda, const void* const b[], cudaDataType b_type,
    int ldb, const void* beta, void* const c[], cudaDataType c_type, int ldc,
    int batch_count, int compute_type, cublasGemmAlgo_t algorithm);
cublasStatus_t cublasGemmStridedBatchedEx(
    __ACCEL_PRODUCT, const void* alpha, const void* a, cudaDataType a_type,
    int lda, long long stride_a, const void* b, cudaDataType b_type, int ldb,
    long long stride_b, const void* beta, void* c, cudaDataType c_type, int ldc,
    long long stride_c, int batch_count, int compute_type,
    cublasGemmAlgo_t algorithm);

#undef __ACCEL_REAL_ROUTINES
#undef __ACCEL_ROUTINES
#undef __ACCEL_PRODUCTS
#undef __ACCEL_PRODUCT

#endif  // ACCEL_COMPILER_DIALECT_API_CUDA_BLAS_H_
