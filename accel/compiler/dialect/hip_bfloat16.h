// <hip/hip_bfloat16.h>: HIP's older bfloat16 type, which computes in float.

#ifndef ACCEL_COMPILER_DIALECT_HIP_BFLOAT16_H_
#define ACCEL_COMPILER_DIALECT_HIP_BFLOAT16_H_

#include "half_formats.h"

struct hip_bfloat16 {
  enum truncate_t { truncate };

  hip_bfloat16() = default;
  __ACCEL_HOST_DEVICE explicit hip_bfloat16(float value)
      : data(__accel::Bfloat16::Narrow(value)) {}
  __ACCEL_HOST_DEVICE explicit hip_bfloat16(float value, truncate_t)
      : data(__accel::NarrowNumber<__accel::Bfloat16>(value,
                                                      __accel::Rounding::rz)) {}

  template <typename... Mode>
  static __ACCEL_HOST_DEVICE hip_bfloat16 round_to_bfloat16(float value,
                                                            Mode... mode) {
    return hip_bfloat16(value, mode...);
  }

  __ACCEL_HOST_DEVICE operator float() const {
    return __accel::Bfloat16::Widen(data);
  }
  __ACCEL_HOST_DEVICE hip_bfloat16& operator=(float value) {
    return *this = hip_bfloat16(value);
  }

  uint16_t data;
};

#define __ACCEL_OPERATOR(op)                                     \
  __ACCEL_HOST_DEVICE hip_bfloat16 operator op(hip_bfloat16 a,   \
                                               hip_bfloat16 b) { \
    return hip_bfloat16(float(a) op float(b));                   \
  }                                                              \
  __ACCEL_HOST_DEVICE hip_bfloat16& operator op## =              \
      (hip_bfloat16 & a, hip_bfloat16 b) {                       \
    return a = a op b;                                           \
  }
#define __ACCEL_STEP(op, step)                                         \
  __ACCEL_HOST_DEVICE hip_bfloat16& operator op(hip_bfloat16& a) {     \
    return a = float(a) + step;                                        \
  }                                                                    \
  __ACCEL_HOST_DEVICE hip_bfloat16 operator op(hip_bfloat16& a, int) { \
    const hip_bfloat16 old = a;                                        \
    op a;                                                              \
    return old;                                                        \
  }
__ACCEL_OPERATOR(+)
__ACCEL_OPERATOR(-)
__ACCEL_OPERATOR(*)
__ACCEL_OPERATOR(/)
__ACCEL_STEP(++, 1)
__ACCEL_STEP(--, -1)
#undef __ACCEL_STEP
#undef __ACCEL_OPERATOR

__ACCEL_HOST_DEVICE hip_bfloat16 operator+(hip_bfloat16 a) { return a; }
__ACCEL_HOST_DEVICE hip_bfloat16 operator-(hip_bfloat16 a) {
  a.data ^= 0x8000;
  return a;
}

#endif  // ACCEL_COMPILER_DIALECT_HIP_BFLOAT16_H_
