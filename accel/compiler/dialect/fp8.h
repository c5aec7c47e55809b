// <cuda_fp8.h>: the 8-bit formats of the Open Compute Project.

#ifndef ACCEL_COMPILER_DIALECT_FP8_H_
#define ACCEL_COMPILER_DIALECT_FP8_H_

#include "fp8_formats.h"

#define __CUDA_FP8_TYPES_EXIST__

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned int __nv_fp8x4_storage_t;

enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

namespace __accel {

template <typename Function>
__ACCEL_HOST_DEVICE auto DispatchFp8(__nv_fp8_interpretation_t interpretation,
                                     Function function) {
  return interpretation == __NV_E4M3 ? function(E4M3()) : function(E5M2());
}

}  // namespace __accel

__ACCEL_TINY_TYPES(__nv_fp8, e4m3, __accel::E4M3, explicit)
__ACCEL_TINY_TYPES(__nv_fp8, e5m2, __accel::E5M2, explicit)
__ACCEL_TINY_TYPES(__nv_fp8, e8m0, __accel::E8M0, explicit)
__ACCEL_FP8_FUNCTIONS(__nv, __accel::DispatchFp8)

// `rounding` is cudaRoundPosInf or cudaRoundZero.
#define __ACCEL_TO_E8M0(name, Raw, Value, pair_name, RawPair, Pair)      \
  __ACCEL_HOST_DEVICE uint8_t __nv_cvt_##name##_to_e8m0(                 \
      Raw raw, __nv_saturation_t saturate, cudaRoundMode rounding) {     \
    return __accel::E8M0::Narrow(__accel::PrepareNarrowing<Value>(raw),  \
                                 saturate, rounding == cudaRoundPosInf); \
  }                                                                      \
  __ACCEL_HOST_DEVICE uint16_t __nv_cvt_##pair_name##_to_e8m0x2(         \
      RawPair raw, __nv_saturation_t saturate, cudaRoundMode rounding) { \
    const Pair pair = raw;                                               \
    return __nv_cvt_##name##_to_e8m0(pair.x, saturate, rounding) |       \
           __nv_cvt_##name##_to_e8m0(pair.y, saturate, rounding) << 8;   \
  }
__ACCEL_TO_E8M0(float, float, float, float2, float2, float2)
__ACCEL_TO_E8M0(double, double, double, double2, double2, double2)
__ACCEL_TO_E8M0(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat16, bfloat162raw,
                __nv_bfloat162_raw, __nv_bfloat162)
#undef __ACCEL_TO_E8M0

__ACCEL_HOST_DEVICE __nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(uint8_t code) {
  const uint32_t bits = __accel::BitCast<uint32_t>(__accel::E8M0::Widen(code));
  return {static_cast<uint16_t>(bits >> 16)};
}
__ACCEL_HOST_DEVICE __nv_bfloat162_raw
__nv_cvt_e8m0x2_to_bf162raw(uint16_t pair) {
  return {__nv_cvt_e8m0_to_bf16raw(pair).x,
          __nv_cvt_e8m0_to_bf16raw(pair >> 8).x};
}

#endif  // ACCEL_COMPILER_DIALECT_FP8_H_
