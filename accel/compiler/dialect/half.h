// <cuda_fp16.h> and <hip/hip_fp16.h>: IEEE 754's 16-bit format.

#ifndef ACCEL_COMPILER_DIALECT_HALF_H_
#define ACCEL_COMPILER_DIALECT_HALF_H_

#include "half_formats.h"

#define __ACCEL_FORMAT __accel::Float16
#define __ACCEL_HALF(tail) __half##tail
#define __ACCEL_NAME(head, tail) head##half##tail
#include "half_types.h"
#undef __ACCEL_NAME
#undef __ACCEL_HALF
#undef __ACCEL_FORMAT

typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;

template <typename = void>
__ACCEL_HOST_DEVICE __half2 __half2half2(__half a) {
  return {a, a};
}

#define __CUDA_FP16_TYPES_EXIST__

#define CUDART_INF_FP16 __ushort_as_half(0x7C00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7BFF)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_NAN_FP16 __ushort_as_half(0x7FFF)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3C00)
#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)

#define HIPRT_INF_FP16 __ushort_as_half(0x7C00)
#define HIPRT_MAX_NORMAL_FP16 __ushort_as_half(0x7BFF)
#define HIPRT_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define HIPRT_NAN_FP16 __ushort_as_half(0x7FFF)
#define HIPRT_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define HIPRT_ONE_FP16 __ushort_as_half(0x3C00)
#define HIPRT_ZERO_FP16 __ushort_as_half(0x0000)

#endif  // ACCEL_COMPILER_DIALECT_HALF_H_
