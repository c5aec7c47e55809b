// The intrinsics with a rounding mode in their name, such as __fadd_rz and
// __float2int_rd. The arithmetic ones are never fused or approximated.

#ifndef ACCEL_COMPILER_DIALECT_MATH_ROUNDED_H_
#define ACCEL_COMPILER_DIALECT_MATH_ROUNDED_H_

#include "math_library.h"
#include "math_standard.h"
#include "rounding.h"

enum cudaRoundMode {
  cudaRoundNearest,
  cudaRoundZero,
  cudaRoundPosInf,
  cudaRoundMinInf,
};

// Defines __name_mode, which is an instruction on NVIDIA GPUs. Elsewhere it
// calls __accel::portable, a template on the mode, with `arguments`.
#ifdef ACCEL_TARGET_NVIDIA
#define __ACCEL_ROUNDED(Result, name, parameters, arguments, portable, mode) \
  __device__ Result __##name##_##mode parameters __asm__("__nv_" #name       \
                                                         "_" #mode);
#else
#include "rounded_arithmetic.h"
#define __ACCEL_ROUNDED(Result, name, parameters, arguments, portable, mode) \
  template <__accel::Rounding kMode = __accel::Rounding::mode>               \
  __ACCEL_INLINE Result __##name##_##mode parameters {                       \
    return __accel::portable<kMode, Result> arguments;                       \
  }
#endif

#define __ACCEL_ARITHMETIC(T, prefix, fma_name)                             \
  __ACCEL_FOR_EACH_ROUNDING(__ACCEL_ROUNDED, T, prefix##add, (T x, T y),    \
                            (x, y), RoundSum)                               \
  __ACCEL_FOR_EACH_ROUNDING(__ACCEL_ROUNDED, T, prefix##sub, (T x, T y),    \
                            (x, -y), RoundSum)                              \
  __ACCEL_FOR_EACH_ROUNDING(__ACCEL_ROUNDED, T, prefix##mul, (T x, T y),    \
                            (x, y), RoundProduct)                           \
  __ACCEL_FOR_EACH_ROUNDING(__ACCEL_ROUNDED, T, prefix##div, (T x, T y),    \
                            (x, y), RoundQuotient)                          \
  __ACCEL_FOR_EACH_ROUNDING(__ACCEL_ROUNDED, T, prefix##rcp, (T x), (1, x), \
                            RoundQuotient)                                  \
  __ACCEL_FOR_EACH_ROUNDING(__ACCEL_ROUNDED, T, prefix##sqrt, (T x), (x),   \
                            RoundSqrt)                                      \
  __ACCEL_FOR_EACH_ROUNDING(__ACCEL_ROUNDED, T, fma_name, (T x, T y, T z),  \
                            (x, y, z), RoundFma)
__ACCEL_ARITHMETIC(float, f, fmaf)
__ACCEL_ARITHMETIC(double, d, fma)
#undef __ACCEL_ARITHMETIC
__ACCEL_FOR_EACH_ROUNDING(__ACCEL_ROUNDED, float, fmaf_ieee,
                          (float x, float y, float z), (x, y, z), RoundFma)
__ACCEL_ROUNDED(float, frsqrt, (float x), (x), RoundRsqrt, rn)

#define __ACCEL_CONVERSION(name, From, To) \
  __ACCEL_FOR_EACH_ROUNDING(__ACCEL_ROUNDED, To, name, (From x), (x), Convert)
__ACCEL_CONVERSION(double2float, double, float)
__ACCEL_CONVERSION(double2int, double, int)
__ACCEL_CONVERSION(double2ll, double, long long)
__ACCEL_CONVERSION(double2uint, double, unsigned)
__ACCEL_CONVERSION(double2ull, double, unsigned long long)
__ACCEL_CONVERSION(float2int, float, int)
__ACCEL_CONVERSION(float2ll, float, long long)
__ACCEL_CONVERSION(float2uint, float, unsigned)
__ACCEL_CONVERSION(float2ull, float, unsigned long long)
__ACCEL_CONVERSION(int2float, int, float)
__ACCEL_CONVERSION(ll2double, long long, double)
__ACCEL_CONVERSION(ll2float, long long, float)
__ACCEL_CONVERSION(uint2float, unsigned, float)
__ACCEL_CONVERSION(ull2double, unsigned long long, double)
__ACCEL_CONVERSION(ull2float, unsigned long long, float)
#undef __ACCEL_CONVERSION
#undef __ACCEL_ROUNDED

__ACCEL_INLINE double __int2double_rn(int x) { return x; }
__ACCEL_INLINE double __uint2double_rn(unsigned x) { return x; }

// Clamps to [0, 1], and takes NaN to 0.
__ACCEL_INLINE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

#endif  // ACCEL_COMPILER_DIALECT_MATH_ROUNDED_H_
