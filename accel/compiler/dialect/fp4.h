// <cuda_fp4.h>: the 4-bit format of the Open Compute Project.

#ifndef ACCEL_COMPILER_DIALECT_FP4_H_
#define ACCEL_COMPILER_DIALECT_FP4_H_

#include "fp8.h"

#define __CUDA_FP4_TYPES_EXIST__

typedef unsigned char __nv_fp4_storage_t;
typedef unsigned char __nv_fp4x2_storage_t;
typedef unsigned short __nv_fp4x4_storage_t;

enum __nv_fp4_interpretation_t { __NV_E2M1 };

__ACCEL_TINY_TYPES(__nv_fp4, e2m1, __accel::E2M1, explicit)

// `rounding` is cudaRoundNearest or cudaRoundZero.
#define __ACCEL_TO_FP4(name, Raw, Value, RawPair, Pair)                        \
  __ACCEL_HOST_DEVICE uint8_t __nv_cvt_##name##_to_fp4(                        \
      Raw raw, __nv_fp4_interpretation_t, cudaRoundMode rounding) {            \
    const float value = __accel::PrepareNarrowing<Value>(raw);                 \
    const uint8_t nearest = __accel::E2M1::Narrow(value, true);                \
    return nearest - (rounding == cudaRoundZero &&                             \
                      fabsf(__accel::E2M1::Widen(nearest)) > fabsf(value));    \
  }                                                                            \
  __ACCEL_HOST_DEVICE uint8_t __nv_cvt_##name##2_to_fp4x2(                     \
      RawPair raw, __nv_fp4_interpretation_t format, cudaRoundMode rounding) { \
    const Pair pair = raw;                                                     \
    return __nv_cvt_##name##_to_fp4(pair.x, format, rounding) |                \
           __nv_cvt_##name##_to_fp4(pair.y, format, rounding) << 4;            \
  }
__ACCEL_TO_FP4(float, float, float, float2, float2)
__ACCEL_TO_FP4(double, double, double, double2, double2)
__ACCEL_TO_FP4(halfraw, __half_raw, __half, __half2_raw, __half2)
__ACCEL_TO_FP4(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat16,
               __nv_bfloat162_raw, __nv_bfloat162)
#undef __ACCEL_TO_FP4

__ACCEL_HOST_DEVICE __half2_raw
__nv_cvt_fp4x2_to_halfraw2(uint8_t pair, __nv_fp4_interpretation_t) {
  return __accel::E2M1::WidenToHalf2(pair);
}
__ACCEL_HOST_DEVICE __half_raw
__nv_cvt_fp4_to_halfraw(uint8_t code, __nv_fp4_interpretation_t) {
  return __accel::E2M1::WidenToHalf2(code).x;
}

#endif  // ACCEL_COMPILER_DIALECT_FP4_H_
