// What the targets of Clang's CUDA and HIP modes share.

#ifndef ACCEL_COMPILER_DIALECT_CLANG_GPU_H_
#define ACCEL_COMPILER_DIALECT_CLANG_GPU_H_

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))

#include "basics.h"
#include "indices.h"
#include "vector_types.h"

#endif  // ACCEL_COMPILER_DIALECT_CLANG_GPU_H_
