// The FFT library: plans and their execution.

#ifndef ACCEL_COMPILER_DIALECT_API_CUDA_FFT_H_
#define ACCEL_COMPILER_DIALECT_API_CUDA_FFT_H_

#include "../library/cuda_complex.h"
#include "cuda_runtime.h"

// Programs test this include guard of the vendor's header.
#define _CUFFT_H_
#define CUFFT_FORWARD (-1)
#define CUFFT_INVERSE 1
#define CUFFT_BACKWARD 1

using cufftHandle = int;
using cufftReal = float;
using cufftDoubleReal = double;
using cufftComplex = cuFloatComplex;
using cufftDoubleComplex = cuDoubleComplex;

enum cufftResult_t {
  CUFFT_SUCCESS,
  CUFFT_INVALID_PLAN,
  CUFFT_ALLOC_FAILED,
  CUFFT_INVALID_TYPE,
  CUFFT_INVALID_VALUE,
  CUFFT_INTERNAL_ERROR,
  CUFFT_EXEC_FAILED,
  CUFFT_SETUP_FAILED,
  CUFFT_INVALID_SIZE,
  CUFFT_UNALIGNED_DATA,
  CUFFT_INCOMPLETE_PARAMETER_LIST,
  CUFFT_INVALID_DEVICE,
  CUFFT_PARSE_ERROR,
  CUFFT_NO_WORKSPACE,
  CUFFT_NOT_IMPLEMENTED,
  CUFFT_LICENSE_ERROR,
  CUFFT_NOT_SUPPORTED,
  CUFFT_MISSING_DEPENDENCY,
  CUFFT_NVRTC_FAILURE,
  CUFFT_NVJITLINK_FAILURE,
  CUFFT_NVSHMEM_FAILURE,
};
using cufftResult = cufftResult_t;
enum cufftType {
  CUFFT_C2C = 0x29,
  CUFFT_R2C = 0x2A,
  CUFFT_C2R = 0x2C,
  CUFFT_Z2Z = 0x69,
  CUFFT_D2Z = 0x6A,
  CUFFT_Z2D = 0x6C,
};

cufftResult cufftCreate(cufftHandle* plan);
cufftResult cufftDestroy(cufftHandle plan);
cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream);
cufftResult cufftPlan1d(cufftHandle* plan, int x, cufftType type,
                        int batch_count);
cufftResult cufftPlan2d(cufftHandle* plan, int x, int y, cufftType type);
cufftResult cufftPlan3d(cufftHandle* plan, int x, int y, int z, cufftType type);
cufftResult cufftPlanMany(cufftHandle* plan, int rank, int* sizes,
                          int* input_sizes, int input_stride,
                          int input_distance, int* output_sizes,
                          int output_stride, int output_distance,
                          cufftType type, int batch_count);
cufftResult cufftMakePlan1d(cufftHandle plan, int x, cufftType type,
                            int batch_count, size_t* workspace_size);
cufftResult cufftMakePlan2d(cufftHandle plan, int x, int y, cufftType type,
                            size_t* workspace_size);
cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* input,
                         cufftComplex* output, int direction);
cufftResult cufftExecR2C(cufftHandle plan, float* input, cufftComplex* output);
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex* input, float* output);
cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex* input,
                         cufftDoubleComplex* output, int direction);
cufftResult cufftExecD2Z(cufftHandle plan, double* input,
                         cufftDoubleComplex* output);
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex* input,
                         double* output);

#endif  // ACCEL_COMPILER_DIALECT_API_CUDA_FFT_H_
