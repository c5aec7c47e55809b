// The runtime API.

#ifndef ACCEL_COMPILER_DIALECT_API_CUDA_RUNTIME_H_
#define ACCEL_COMPILER_DIALECT_API_CUDA_RUNTIME_H_

#include "cuda_copy.h"
#include "cuda_device.h"
#include "cuda_graph.h"
#include "cuda_interop.h"
#include "cuda_launch.h"
#include "cuda_memory.h"
#include "cuda_stream.h"
#include "cuda_texture.h"

// The element types that the numerical libraries take.
enum cudaDataType {
  CUDA_R_32F = 0,
  CUDA_R_64F = 1,
  CUDA_R_16F = 2,
  CUDA_R_8I = 3,
  CUDA_C_32F = 4,
  CUDA_C_64F = 5,
  CUDA_C_16F = 6,
  CUDA_R_8U = 8,
  CUDA_R_32I = 10,
  CUDA_R_32U = 12,
  CUDA_R_16BF = 14,
  CUDA_C_16BF = 15,
  CUDA_R_8F_E4M3 = 28,
  CUDA_R_8F_E5M2 = 29,
  CUDA_R_4F_E2M1 = 33,
};
using cudaDataType_t = cudaDataType;

#endif  // ACCEL_COMPILER_DIALECT_API_CUDA_RUNTIME_H_
