// The math functions that CUDA adds to those of <cmath>.

#ifndef ACCEL_COMPILER_DIALECT_MATH_SPECIAL_H_
#define ACCEL_COMPILER_DIALECT_MATH_SPECIAL_H_

#include "math_library.h"
#include "math_standard.h"

// Defines `name` as the function `symbol` of the target's library.
#define __ACCEL_FROM_LIBRARY(name, symbol, parameters, arguments)         \
  __ACCEL_IMPORT(symbol, parameters)                                      \
  __ACCEL_DEFINE_MATH(name, parameters, __ACCEL_SINGLE(symbol) arguments, \
                      __ACCEL_DOUBLE(symbol) arguments)

// Defines a function that only libdevice has. Elsewhere it returns `portable`.
#ifdef ACCEL_TARGET_NVIDIA
#define __ACCEL_LIBDEVICE(name, parameters, arguments, portable) \
  __ACCEL_FROM_LIBRARY(name, name, parameters, arguments)
#else
#include "math_portable.h"
#define __ACCEL_LIBDEVICE(name, parameters, arguments, portable) \
  __ACCEL_DEFINE_GENERIC(name, parameters, __accel::portable)
#endif

// Defines a function of x that ROCm's library has too, as `amd_name`.
#ifdef ACCEL_TARGET_AMD
#define __ACCEL_SPECIAL(name, amd_name, portable)      \
  __ACCEL_FROM_LIBRARY(name, amd_name, __ACCEL_X, (x)) \
  __ACCEL_PROMOTE_X(name)
#else
#define __ACCEL_SPECIAL(name, amd_name, portable)   \
  __ACCEL_LIBDEVICE(name, __ACCEL_X, (x), portable) \
  __ACCEL_PROMOTE_X(name)
#endif

__ACCEL_SPECIAL(cyl_bessel_i0, i0, BesselI(0, x))
__ACCEL_SPECIAL(cyl_bessel_i1, i1, BesselI(1, x))
__ACCEL_SPECIAL(erfcinv, erfcinv, InverseErfc(x))
__ACCEL_SPECIAL(erfcx, erfcx, ScaledErfc(x))
__ACCEL_SPECIAL(erfinv, erfinv, InverseErf(x))
__ACCEL_SPECIAL(j0, j0, BesselJ(0, x))
__ACCEL_SPECIAL(j1, j1, BesselJ(1, x))
__ACCEL_SPECIAL(normcdf, ncdf, NormalCdf(x))
__ACCEL_SPECIAL(normcdfinv, ncdfinv, InverseNormalCdf(x))
__ACCEL_SPECIAL(rcbrt, rcbrt, ReciprocalCbrt(x))
__ACCEL_SPECIAL(y0, y0, BesselY(0, x))
__ACCEL_SPECIAL(y1, y1, BesselY(1, x))

#ifdef ACCEL_TARGET_CPU
__ACCEL_DERIVED(cospi, __accel::SinPi(x, 1))
__ACCEL_DERIVED(sinpi, __accel::SinPi(x, 0))
#else
__ACCEL_ACCURATE(cospi, X, x)
__ACCEL_ACCURATE(sinpi, X, x)
#endif

__ACCEL_LIBDEVICE(jn, __ACCEL_N_X, (n, x), BesselJ(n, x))
__ACCEL_LIBDEVICE(yn, __ACCEL_N_X, (n, x), BesselY(n, x))

__ACCEL_LIBDEVICE(norm, __ACCEL_ARRAY, (n, values), GetNorm<false>(n, values))
__ACCEL_LIBDEVICE(rnorm, __ACCEL_ARRAY, (n, values), GetNorm<true>(n, values))
__ACCEL_LIBDEVICE(rhypot, __ACCEL_XY, (x, y), GetNormOfScalars<true>(x, y))
__ACCEL_LIBDEVICE(norm3d, __ACCEL_XYZ, (x, y, z),
                  GetNormOfScalars<false>(x, y, z))
__ACCEL_LIBDEVICE(rnorm3d, __ACCEL_XYZ, (x, y, z),
                  GetNormOfScalars<true>(x, y, z))
__ACCEL_LIBDEVICE(norm4d, __ACCEL_XYZW, (x, y, z, w),
                  GetNormOfScalars<false>(x, y, z, w))
__ACCEL_LIBDEVICE(rnorm4d, __ACCEL_XYZW, (x, y, z, w),
                  GetNormOfScalars<true>(x, y, z, w))

__ACCEL_DEFINE_GENERIC(sincos, __ACCEL_X_SINE_COSINE,
                       void((*sine = sin(x), *cosine = cos(x))))
__ACCEL_DEFINE_GENERIC(sincospi, __ACCEL_X_SINE_COSINE,
                       void((*sine = sinpi(x), *cosine = cospi(x))))

inline namespace __accel_math {

__ACCEL_INLINE float fdividef(float x, float y) {
#ifdef __ACCEL_FAST_MATH
  return __fdividef(x, y);
#else
  return x / y;
#endif
}

// CUDA also has these for host code, which is only parsed. As templates they
// yield to the C library's functions and to the user's.
#ifdef __ACCEL_HOSTED
#define __ACCEL_DECLARE_FOR_HOST(name, parameters, Single, Double) \
  template <typename = void>                                       \
  __host__ Single name##f parameters(float);                       \
  template <typename = void>                                       \
  __host__ Double name parameters(double);
#define __ACCEL_HOST_UNARY(name) \
  __ACCEL_DECLARE_FOR_HOST(name, __ACCEL_X, float, double)
__ACCEL_HOST_UNARY(cospi)
__ACCEL_HOST_UNARY(erfcinv)
__ACCEL_HOST_UNARY(erfcx)
__ACCEL_HOST_UNARY(erfinv)
__ACCEL_HOST_UNARY(normcdf)
__ACCEL_HOST_UNARY(normcdfinv)
__ACCEL_HOST_UNARY(rcbrt)
__ACCEL_HOST_UNARY(rsqrt)
__ACCEL_HOST_UNARY(sinpi)
__ACCEL_DECLARE_FOR_HOST(sincospi, __ACCEL_X_SINE_COSINE, void, void)
template <typename = void>
__host__ void sincos(float x, float* sine, float* cosine);
#undef __ACCEL_HOST_UNARY
#undef __ACCEL_DECLARE_FOR_HOST
#endif

}  // namespace __accel_math

#undef __ACCEL_SPECIAL
#undef __ACCEL_LIBDEVICE
#undef __ACCEL_FROM_LIBRARY

#endif  // ACCEL_COMPILER_DIALECT_MATH_SPECIAL_H_
