// What <hip/hip_runtime.h> has beyond CUDA.

#ifndef ACCEL_COMPILER_DIALECT_HIP_H_
#define ACCEL_COMPILER_DIALECT_HIP_H_

#ifdef __ACCEL_HOSTED
// Programs rely on hipcc to include these.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <tuple>
#include <type_traits>

#include "api/hip_extensions.h"

inline constexpr int hipBoundaryModeZero = cudaBoundaryModeZero,
                     hipBoundaryModeClamp = cudaBoundaryModeClamp,
                     hipBoundaryModeTrap = cudaBoundaryModeTrap;
#else
#include "standard.h"
#endif

#include "hip_vectors.h"

#define __HIP__ 1
#define __HIPCC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 4
#define HIP_VERSION_PATCH 0
#define HIP_VERSION 60400000

// Source takes the AMD platform to mean AMD's instructions and wavefronts. The
// other targets have NVIDIA's warps and some of its PTX.
#undef __HIP_PLATFORM_AMD__
#undef __HIP_PLATFORM_NVIDIA__
#ifdef ACCEL_TARGET_AMD
#define __HIP_PLATFORM_AMD__ 1
#undef __NVCC__
#else
#define __HIP_PLATFORM_NVIDIA__ 1
#endif

#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

#define __HIP_ARCH_HAS_GLOBAL_INT32_ATOMICS__ 1
#define __HIP_ARCH_HAS_GLOBAL_INT64_ATOMICS__ 1
#define __HIP_ARCH_HAS_DOUBLES__ 1
#define __HIP_ARCH_HAS_WARP_BALLOT__ 1
#define __HIP_ARCH_HAS_WARP_SHUFFLE__ 1
#define __HIP_ARCH_HAS_WARP_VOTE__ 1

// Returns `width` bits of `value`, from the bit `offset` on.
__ACCEL_INLINE unsigned __bitextract_u32(unsigned value, unsigned offset,
                                         unsigned width) {
  return value >> offset % 32 & ((1u << width % 32) - 1);
}

#endif  // ACCEL_COMPILER_DIALECT_HIP_H_
