// <hip/hip_fp8.h>: the 8-bit formats of the Open Compute Project, and AMD's
// forms that are finite and have an unsigned zero.

#ifndef ACCEL_COMPILER_DIALECT_HIP_FP8_H_
#define ACCEL_COMPILER_DIALECT_HIP_FP8_H_

#include "fp8_formats.h"

#define HIP_FP8_TYPE_FNUZ 1
#define HIP_FP8_TYPE_OCP 1

typedef unsigned char __hip_fp8_storage_t;
typedef unsigned short __hip_fp8x2_storage_t;
typedef unsigned int __hip_fp8x4_storage_t;

enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };
enum __hip_fp8_interpretation_t {
  __HIP_E4M3,
  __HIP_E5M2,
  __HIP_E4M3_FNUZ,
  __HIP_E5M2_FNUZ,
};

namespace __accel {

template <typename Function>
__ACCEL_HOST_DEVICE auto DispatchFp8(__hip_fp8_interpretation_t interpretation,
                                     Function function) {
  if (interpretation == __HIP_E4M3) return function(E4M3());
  if (interpretation == __HIP_E5M2) return function(E5M2());
  if (interpretation == __HIP_E4M3_FNUZ) return function(E4M3Fnuz());
  return function(E5M2Fnuz());
}

}  // namespace __accel

__ACCEL_TINY_TYPES(__hip_fp8, e4m3, __accel::E4M3, )
__ACCEL_TINY_TYPES(__hip_fp8, e5m2, __accel::E5M2, )
__ACCEL_TINY_TYPES(__hip_fp8, e4m3_fnuz, __accel::E4M3Fnuz, )
__ACCEL_TINY_TYPES(__hip_fp8, e5m2_fnuz, __accel::E5M2Fnuz, )
__ACCEL_FP8_FUNCTIONS(__hip, __accel::DispatchFp8)

#endif  // ACCEL_COMPILER_DIALECT_HIP_FP8_H_
