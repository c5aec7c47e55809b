// The names of <cmath> and <cstdlib> that kernels can call.

#ifndef ACCEL_COMPILER_DIALECT_MATH_NAMES_H_
#define ACCEL_COMPILER_DIALECT_MATH_NAMES_H_

// clang-format off

// Applies X to each function that also has a form with the suffix f.
#define __ACCEL_MATH_NAMES(X)                                                  \
  X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atan2) X(atanh) X(cbrt) X(ceil)  \
  X(copysign) X(cos) X(cosh) X(erf) X(erfc) X(exp) X(exp2) X(expm1) X(fabs)    \
  X(fdim) X(floor) X(fma) X(fmax) X(fmin) X(fmod) X(frexp) X(hypot) X(ilogb)   \
  X(ldexp) X(lgamma) X(llrint) X(llround) X(log) X(log10) X(log1p) X(log2)     \
  X(logb) X(lrint) X(lround) X(modf) X(nan) X(nearbyint) X(nextafter) X(pow)   \
  X(remainder) X(remquo) X(rint) X(round) X(scalbln) X(scalbn) X(sin) X(sinh)  \
  X(sqrt) X(tan) X(tanh) X(tgamma) X(trunc)

// clang-format on

#endif  // ACCEL_COMPILER_DIALECT_MATH_NAMES_H_
