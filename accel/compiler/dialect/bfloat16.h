// <cuda_bf16.h> and <hip/hip_bf16.h>: the upper 16 bits of a float.

#ifndef ACCEL_COMPILER_DIALECT_BFLOAT16_H_
#define ACCEL_COMPILER_DIALECT_BFLOAT16_H_

#include "half.h"
#include "half_formats.h"

#define __ACCEL_FORMAT __accel::Bfloat16
#define __ACCEL_HALF(tail) __nv_bfloat16##tail
#define __ACCEL_NAME(head, tail) head##bfloat16##tail
#include "half_types.h"
#undef __ACCEL_NAME
#undef __ACCEL_HALF
#undef __ACCEL_FORMAT

typedef __nv_bfloat16 nv_bfloat16, __hip_bfloat16;
typedef __nv_bfloat162 nv_bfloat162, __hip_bfloat162;
typedef __nv_bfloat16_raw __hip_bfloat16_raw;
typedef __nv_bfloat162_raw __hip_bfloat162_raw;

template <typename = void>
__ACCEL_HOST_DEVICE __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 a) {
  return {a, a};
}

#define __CUDA_BF16_TYPES_EXIST__

#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7F80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7F7F)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7FFF)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3F80)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)

#define HIPRT_INF_BF16 __ushort_as_bfloat16(0x7F80)
#define HIPRT_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7F7F)
#define HIPRT_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define HIPRT_NAN_BF16 __ushort_as_bfloat16(0x7FFF)
#define HIPRT_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define HIPRT_ONE_BF16 __ushort_as_bfloat16(0x3F80)
#define HIPRT_ZERO_BF16 __ushort_as_bfloat16(0x0000)

#endif  // ACCEL_COMPILER_DIALECT_BFLOAT16_H_
