// The math expressions that the suite checks, for the kernels and for the host.

#ifndef TESTS_CONFORMANCE_KERNELS_MATH_FUNCTIONS_H_
#define TESTS_CONFORMANCE_KERNELS_MATH_FUNCTIONS_H_

// clang-format off

// X(max_ulps, expression) for any x, y and z of type T. docs/kernels.md has the
// same bounds. The sign of fmin(0, -0) is unspecified, so 0 is added to it.
#define ACCEL_TEST_MATH_FUNCTIONS(X)                                           \
  X(0, ceil(x)) X(0, floor(x)) X(0, trunc(x)) X(0, round(x)) X(0, rint(x))     \
  X(0, nearbyint(x)) X(0, fabs(x)) X(0, logb(x)) X(0, copysign(T(3), x))       \
  X(0, fdim(x, y)) X(0, fmin(x, y) + T(0)) X(0, fmax(x, y) + T(0))             \
  X(0, fmod(x, y)) X(0, remainder(x, y)) X(0, nextafter(x, y))                 \
  X(0, fma(x, y, z))                                                           \
  X(0, isnan(x) ? 1 : 0) X(0, isinf(x) ? 1 : 0) X(0, isfinite(x) ? 1 : 0)      \
  X(0, signbit(x) ? 1 : 0)                                                     \
  X(0, fabs(x) < T(1e6) ? lrint(x) : 0) X(0, fabs(x) < T(1e6) ? lround(x) : 0) \
  X(2, log1p(x)) X(2, rsqrt(x))                                                \
  X(3, x / y) X(3, sqrt(x)) X(3, exp(x)) X(3, std::exp2(x)) X(3, exp10(x))     \
  X(3, expm1(x)) X(3, log(x)) X(3, log2(x)) X(3, log10(x))                     \
  X(4, cbrt(x)) X(4, hypot(x, y)) X(4, sin(x)) X(4, cos(x)) X(4, asin(x))      \
  X(4, acos(x)) X(4, sinh(x)) X(4, cosh(x)) X(4, asinh(x)) X(4, acosh(x))      \
  X(5, tan(x)) X(5, atan(x)) X(5, tanh(x)) X(5, atanh(x))                      \
  X(6, atan2(x, y))                                                            \
  X(16, pow(x, y)) X(16, erf(x)) X(16, erfc(x)) X(16, tgamma(x))

// X(expression, reference) for functions with a bound on the absolute error,
// for x and y from 1/4 to 5/4.
#define ACCEL_TEST_APPROXIMATE_FUNCTIONS(X)                                    \
  X(lgamma(x), lgamma(x)) X(__expf(x), exp(x)) X(__exp10f(x), exp10(x))        \
  X(__logf(x), log(x)) X(__log2f(x), log2(x)) X(__log10f(x), log10(x))         \
  X(__sinf(x), sin(x)) X(__cosf(x), cos(x)) X(__tanf(x), tan(x))               \
  X(__powf(x, y), pow(x, y)) X(__fdividef(x, y), x / y)

// clang-format on

#endif  // TESTS_CONFORMANCE_KERNELS_MATH_FUNCTIONS_H_
