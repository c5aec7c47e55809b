"""Compares accel/gemm/blas_api.h with the vendors' headers, where installed."""

import os
import pathlib
import subprocess

import pytest

# Maps each parameter to the type that blas_api.h declares for it.
PRELUDE = """
#include <type_traits>
#include "accel/gemm/blas_api.h"
using namespace accel::gemm;
using namespace accel::gemm::gpu_blas;

template <typename T> struct Erased { using Type = T; };
template <typename T> using Erase = typename Erased<T>::Type;
template <> struct Erased<long long> { using Type = int64_t; };
template <typename T> requires(std::is_enum_v<T> && sizeof(T) == sizeof(int))
struct Erased<T> { using Type = int; };
template <typename T> requires std::is_class_v<T>
struct Erased<T*> { using Type = void*; };
template <typename T> struct Erased<T**> { using Type = Erase<T*>*; };
template <typename Result, typename... Parameters>
struct Erased<Result(Parameters...)> {
  using Type = Erase<Result>(Erase<Parameters>...);
};

#define MATCHES(function, Declared) \\
  static_assert(std::is_same_v<Erase<std::remove_pointer_t<decltype(+function)>>, Declared>)
"""

CBLAS = """
#include <cblas.h>
MATCHES(cblas_sgemm, cblas::Sgemm);
static_assert(cblas::kRowMajor == CblasRowMajor);
static_assert(cblas::kNoTranspose == CblasNoTrans && cblas::kTranspose == CblasTrans);
"""

# Valid for both libraries, once the prefixes are replaced.
GPU_BLAS = """
MATCHES(cublasCreate, Create);
MATCHES(cublasDestroy, Destroy);
MATCHES(cublasSetStream, SetStream);
// The header may overload these two, so the casts select by the compute type.
template <typename... Stride> struct Strides {
  template <typename... Count> using Pointer = cublasStatus_t (*)(
      cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
      const void*, cudaDataType, int, Stride..., const void*, cudaDataType, int,
      Stride..., const void*, void*, cudaDataType, int, Stride..., Count...,
      cublasComputeType_t, cublasGemmAlgo_t);
};
MATCHES(static_cast<Strides<>::Pointer<>>(cublasGemmEx), GemmEx);
MATCHES(static_cast<Strides<BatchStride>::Pointer<int>>(cublasGemmStridedBatchedEx),
        GemmStridedBatchedEx);
static_assert(CUBLAS_STATUS_SUCCESS == 0);
static_assert(kCublas.allocation_failed == CUBLAS_STATUS_ALLOC_FAILED);
static_assert(kCublas.no_transpose == CUBLAS_OP_N && kCublas.transpose == CUBLAS_OP_T);
static_assert(kCublas.compute_float32 == CUBLAS_COMPUTE_32F);
static_assert(kCublas.compute_int32 == CUBLAS_COMPUTE_32I);
static_assert(kCublas.default_algorithm == CUBLAS_GEMM_DEFAULT);
static_assert(kDataTypes[0] == CUDA_R_32F && kDataTypes[1] == CUDA_R_16F);
static_assert(kDataTypes[2] == CUDA_R_16BF && kDataTypes[3] == CUDA_R_8I);
static_assert(kDataTypes[4] == CUDA_R_32I);
"""

CUBLAS = f"""
#include <cublas_v2.h>
using BatchStride = long long;
{GPU_BLAS}
MATCHES(cublasGetStatusName, GetStatusName);
MATCHES(cublasSetMathMode, SetMathMode);
MATCHES(cublasSetWorkspace, SetWorkspace);
static_assert(kDisallowReducedPrecisionReduction ==
              CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
"""

HIPBLAS = """
#define __HIP_PLATFORM_AMD__
#define HIPBLAS_V2
#include <hipblas/hipblas.h>
using BatchStride = hipblasStride;
MATCHES(hipblasStatusToString, GetStatusName);
""" + (
    GPU_BLAS.replace("cublas", "hipblas")
    .replace("Cublas", "Hipblas")
    .replace("CUBLAS", "HIPBLAS")
    .replace("cuda", "hip")
    .replace("CUDA", "HIP")
)

CUDA_HOME = os.environ.get("CUDA_HOME", "/usr/local/cuda")
ROCM_PATH = os.environ.get("ROCM_PATH", "/opt/rocm")


@pytest.mark.parametrize(
    ("directory", "header", "checks"),
    [
        ("/usr/include/x86_64-linux-gnu", "cblas.h", CBLAS),
        (f"{CUDA_HOME}/include", "cublas_v2.h", CUBLAS),
        (f"{ROCM_PATH}/include", "hipblas/hipblas.h", HIPBLAS),
    ],
    ids=["cblas", "cublas", "hipblas"],
)
def test_declarations_match_header(directory: str, header: str, checks: str) -> None:
    if not pathlib.Path(directory, header).exists():
        pytest.skip(f"{directory} has no {header}")
    command = [os.environ["CXX"], "-std=c++23", "-fsyntax-only", "-I."]
    command += ["-idirafter", directory, "-xc++", "-"]
    subprocess.run(command, input=PRELUDE + checks, text=True, check=True)
