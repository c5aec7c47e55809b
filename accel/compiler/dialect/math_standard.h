// The functions of <cmath> and <cstdlib>, with CUDA's rsqrt, exp10, min and
// max.
//
// This precedes <cmath>, whose constexpr overloads are then host functions.
// Clang allows that only for device functions in a system header.

#ifndef ACCEL_COMPILER_DIALECT_MATH_STANDARD_H_
#define ACCEL_COMPILER_DIALECT_MATH_STANDARD_H_

#pragma GCC system_header

#include "math_approximate.h"
#include "math_library.h"
#include "rounding.h"

// Functions that are one instruction on most targets.
#define __ACCEL_INSTRUCTION(name, arity, ...)                                  \
  __ACCEL_DEFINE_MATH(name, __ACCEL_##arity, __builtin_##name##f(__VA_ARGS__), \
                      __builtin_##name(__VA_ARGS__))                           \
  __ACCEL_PROMOTE_##arity(name)

// Functions of the target's library.
#define __ACCEL_ACCURATE(name, arity, ...)               \
  __ACCEL_IMPORT(name, __ACCEL_##arity)                  \
  __ACCEL_DEFINE_MATH(name, __ACCEL_##arity,             \
                      __ACCEL_SINGLE(name)(__VA_ARGS__), \
                      __ACCEL_DOUBLE(name)(__VA_ARGS__)) \
  __ACCEL_PROMOTE_##arity(name)

// Those of them that --use_fast_math replaces, for float.
#ifdef __ACCEL_FAST_MATH
#define __ACCEL_REPLACEABLE(name, arity, ...)                          \
  __ACCEL_IMPORT(name, __ACCEL_##arity)                                \
  __ACCEL_DEFINE_MATH(name, __ACCEL_##arity, __##name##f(__VA_ARGS__), \
                      __ACCEL_DOUBLE(name)(__VA_ARGS__))               \
  __ACCEL_PROMOTE_##arity(name)
#else
#define __ACCEL_REPLACEABLE __ACCEL_ACCURATE
#endif

// Functions of one argument that are the expression `result` in either type.
#define __ACCEL_DERIVED(name, result)             \
  __ACCEL_DEFINE_GENERIC(name, __ACCEL_X, result) \
  __ACCEL_PROMOTE_X(name)

__ACCEL_INSTRUCTION(ceil, X, x)
__ACCEL_INSTRUCTION(copysign, XY, x, y)
__ACCEL_INSTRUCTION(fabs, X, x)
__ACCEL_INSTRUCTION(floor, X, x)
__ACCEL_INSTRUCTION(fmax, XY, x, y)
__ACCEL_INSTRUCTION(fmin, XY, x, y)
__ACCEL_INSTRUCTION(rint, X, x)
__ACCEL_INSTRUCTION(sqrt, X, x)
__ACCEL_INSTRUCTION(trunc, X, x)
__ACCEL_DEFINE_MATH(fma, __ACCEL_XYZ, __builtin_fmaf(x, y, z),
                    __builtin_fma(x, y, z))

__ACCEL_ACCURATE(acos, X, x)
__ACCEL_ACCURATE(acosh, X, x)
__ACCEL_ACCURATE(asin, X, x)
__ACCEL_ACCURATE(asinh, X, x)
__ACCEL_ACCURATE(atan, X, x)
__ACCEL_ACCURATE(atan2, XY, x, y)
__ACCEL_ACCURATE(atanh, X, x)
__ACCEL_ACCURATE(cbrt, X, x)
__ACCEL_ACCURATE(cosh, X, x)
__ACCEL_ACCURATE(erf, X, x)
__ACCEL_ACCURATE(erfc, X, x)
__ACCEL_ACCURATE(exp2, X, x)
__ACCEL_ACCURATE(expm1, X, x)
__ACCEL_ACCURATE(fdim, XY, x, y)
__ACCEL_ACCURATE(fmod, XY, x, y)
__ACCEL_ACCURATE(hypot, XY, x, y)
__ACCEL_ACCURATE(log1p, X, x)
__ACCEL_ACCURATE(logb, X, x)
__ACCEL_ACCURATE(nextafter, XY, x, y)
__ACCEL_ACCURATE(remainder, XY, x, y)
__ACCEL_ACCURATE(round, X, x)
__ACCEL_ACCURATE(sinh, X, x)
__ACCEL_ACCURATE(tgamma, X, x)

__ACCEL_REPLACEABLE(cos, X, x)
__ACCEL_REPLACEABLE(exp, X, x)
__ACCEL_REPLACEABLE(exp10, X, x)
__ACCEL_REPLACEABLE(log, X, x)
__ACCEL_REPLACEABLE(log10, X, x)
__ACCEL_REPLACEABLE(log2, X, x)
__ACCEL_REPLACEABLE(pow, XY, x, y)
__ACCEL_REPLACEABLE(sin, X, x)
__ACCEL_REPLACEABLE(tan, X, x)
__ACCEL_REPLACEABLE(tanh, X, x)

__ACCEL_IMPORT(ldexp, __ACCEL_X_N)
__ACCEL_DEFINE_MATH(ldexp, __ACCEL_X_N, __ACCEL_SINGLE(ldexp)(x, n),
                    __ACCEL_DOUBLE(ldexp)(x, n))

#ifdef ACCEL_TARGET_CPU
namespace __accel {
// lgamma itself writes the global signgam, on which threads would race.
__device__ float LogGamma(float x, int* sign) __asm__("lgammaf_r");
__device__ double LogGamma(double x, int* sign) __asm__("lgamma_r");
template <typename Real>
__ACCEL_INLINE Real LogGamma(Real x) {
  int sign;
  return LogGamma(x, &sign);
}
}  // namespace __accel
__ACCEL_DERIVED(lgamma, __accel::LogGamma(x))
__ACCEL_DERIVED(rsqrt, 1 / sqrt(x))
#else
__ACCEL_ACCURATE(lgamma, X, x)
__ACCEL_ACCURATE(rsqrt, X, x)
#endif

__ACCEL_DERIVED(ilogb,
                x != x ? -__INT_MAX__ - 1 : __accel::Truncate<int>(logb(x)))
__ACCEL_DERIVED(llrint, __accel::Truncate<long long>(rint(x)))
__ACCEL_DERIVED(llround, __accel::Truncate<long long>(round(x)))
__ACCEL_DERIVED(lrint, __accel::Truncate<long>(rint(x)))
__ACCEL_DERIVED(lround, __accel::Truncate<long>(round(x)))
__ACCEL_DERIVED(nearbyint, rint(x))

inline namespace __accel_math {

#define __ACCEL_FLOATING(T)                                                   \
  __ACCEL_INLINE bool isnan(T x) { return x != x; }                           \
  __ACCEL_INLINE bool isinf(T x) { return fabs(x) == T(__builtin_inff()); }   \
  __ACCEL_INLINE bool isfinite(T x) { return fabs(x) < T(__builtin_inff()); } \
  __ACCEL_INLINE bool signbit(T x) { return __accel::HasSignBit(x); }         \
  __ACCEL_INLINE T abs(T x) { return fabs(x); }                               \
  __ACCEL_INLINE T min(T x, T y) { return fmin(x, y); }                       \
  __ACCEL_INLINE T max(T x, T y) { return fmax(x, y); }
__ACCEL_FLOATING(float)
__ACCEL_FLOATING(double)
#undef __ACCEL_FLOATING

// CUDA also has the C library's internal names.
#define __ACCEL_CLASSIFY(name, function)                      \
  __ACCEL_INLINE int name##f(float x) { return function(x); } \
  __ACCEL_INLINE int name(double x) { return function(x); }
__ACCEL_CLASSIFY(__finite, isfinite)
__ACCEL_CLASSIFY(__isinf, isinf)
__ACCEL_CLASSIFY(__isnan, isnan)
__ACCEL_CLASSIFY(__signbit, signbit)
#undef __ACCEL_CLASSIFY

#define __ACCEL_INTEGRAL(T)                                          \
  __ACCEL_INLINE constexpr T min(T x, T y) { return y < x ? y : x; } \
  __ACCEL_INLINE constexpr T max(T x, T y) { return y > x ? y : x; }
__ACCEL_INTEGRAL(int)
__ACCEL_INTEGRAL(unsigned)
__ACCEL_INTEGRAL(long)
__ACCEL_INTEGRAL(unsigned long)
__ACCEL_INTEGRAL(long long)
__ACCEL_INTEGRAL(unsigned long long)
#undef __ACCEL_INTEGRAL

__ACCEL_INLINE int abs(int x) { return x < 0 ? 0U - x : x; }
__ACCEL_INLINE long abs(long x) { return x < 0 ? 0UL - x : x; }
__ACCEL_INLINE long long abs(long long x) { return x < 0 ? 0ULL - x : x; }
__ACCEL_INLINE long labs(long x) { return abs(x); }
__ACCEL_INLINE long long llabs(long long x) { return abs(x); }

__ACCEL_INLINE float nanf(const char*) { return __builtin_nanf(""); }
__ACCEL_INLINE double nan(const char*) { return __builtin_nan(""); }

}  // namespace __accel_math

__ACCEL_PROMOTE_X(isfinite)
__ACCEL_PROMOTE_X(isinf)
__ACCEL_PROMOTE_X(isnan)
__ACCEL_PROMOTE_X(signbit)

namespace __accel {

// Returns the smaller or the larger operand, after the usual conversions. A NaN
// is ignored.
template <bool kLarger, typename First, typename Second>
__ACCEL_HOST_DEVICE constexpr auto SelectExtreme(First a, Second b)
    -> decltype(+a + +b) {
  const decltype(+a + +b) x = a, y = b;
  return (kLarger ? y > x : y < x) || x != x ? y : x;
}

template <typename Real>
__ACCEL_INLINE Real SplitExponent(Real x, int* exponent) {
  *exponent = isfinite(x) && x != 0 ? ilogb(x) + 1 : 0;
  return ldexp(x, -*exponent);
}

template <typename Real>
__ACCEL_INLINE Real SplitFraction(Real x, Real* integral) {
  *integral = trunc(x);
  return copysign(isinf(x) ? 0 : x - *integral, x);
}

// Stores the sign and the three lowest bits of x / y in `*quotient`.
template <typename Real>
__ACCEL_INLINE Real DivideWithRemainder(Real x, Real y, int* quotient) {
  const Real result = remainder(x, y);
  const Real reduced = fmod(x, 8 * y);
  const int low_bits = Truncate<int>(rint(reduced / y - result / y));
  *quotient = low_bits % 8;
  return result;
}

}  // namespace __accel

__ACCEL_DEFINE_GENERIC(frexp, __ACCEL_X_OUT, __accel::SplitExponent(x, out))
__ACCEL_DEFINE_GENERIC(modf, __ACCEL_X_PART, __accel::SplitFraction(x, part))
__ACCEL_DEFINE_GENERIC(remquo, __ACCEL_XY_OUT,
                       __accel::DivideWithRemainder(x, y, out))
__ACCEL_DEFINE_GENERIC(scalbln, __ACCEL_X_LONG,
                       ldexp(x, static_cast<int>(max(-4096L, min(n, 4096L)))))
__ACCEL_DEFINE_GENERIC(scalbn, __ACCEL_X_N, ldexp(x, n))

inline namespace __accel_math {

template <typename First, typename Second, typename Third,
          typename = __accel::IfNumbers<First, Second, Third>>
__ACCEL_INLINE double fma(First x, Second y, Third z) {
  return __builtin_fma(x, y, z);
}
template <typename First, typename = __accel::IfNumbers<First>>
__ACCEL_INLINE double ldexp(First x, int n) {
  return __accel_math::ldexp(static_cast<double>(x), n);
}

// For mixed types, and for host code. With a parameter pack, these lose to
// std::min, std::max and any template of the user's.
template <typename... Numbers, typename = __accel::IfNumbers<Numbers...>>
__ACCEL_HOST_DEVICE constexpr auto min(Numbers... operands)
    -> decltype(__accel::SelectExtreme<false>(operands...)) {
  return __accel::SelectExtreme<false>(operands...);
}
template <typename... Numbers, typename = __accel::IfNumbers<Numbers...>>
__ACCEL_HOST_DEVICE constexpr auto max(Numbers... operands)
    -> decltype(__accel::SelectExtreme<true>(operands...)) {
  return __accel::SelectExtreme<true>(operands...);
}

}  // namespace __accel_math

#undef __ACCEL_REPLACEABLE
#undef __ACCEL_INSTRUCTION

#endif  // ACCEL_COMPILER_DIALECT_MATH_STANDARD_H_
