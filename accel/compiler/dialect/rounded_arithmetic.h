// Correctly rounded arithmetic in each rounding mode, for the targets that
// round only to nearest. Real is float or double.

#ifndef ACCEL_COMPILER_DIALECT_ROUNDED_ARITHMETIC_H_
#define ACCEL_COMPILER_DIALECT_ROUNDED_ARITHMETIC_H_

#include "math_standard.h"
#include "rounding.h"

namespace __accel {

// Returns `x`. GCC cannot fuse the operation that made it with another.
template <typename Real>
__ACCEL_INLINE Real PreventContraction(Real x) {
#ifndef __clang__
  __asm__("" : "+x"(x));
#endif
  return x;
}

// passes/math_calls.cc finds these two by name, and removes the flags of
// --use_fast_math from them.
template <typename Real>
__ACCEL_INLINE Real DivideExactly(Real a, Real b) {
  return a / b;
}

template <typename Real>
__ACCEL_INLINE Real SqrtExactly(Real x) {
  if constexpr (sizeof(Real) == 4) {
    return __builtin_sqrtf(x);
  } else {
    return __builtin_sqrt(x);
  }
}

// Returns the rounding error of `sum`, which is a + b.
template <typename Real>
__ACCEL_INLINE Real GetSumError(Real a, Real b, Real sum) {
  __ACCEL_NO_CONTRACTION
  const Real part = sum - a;
  return (a - (sum - part)) + (b - part);
}

// Returns a value with the sign of the exact a * b + c - rounded, where
// `rounded` is 0 or the value nearest to a * b + c.
template <typename Real>
__ACCEL_INLINE Real GetResidual(Real a, Real b, Real c, Real rounded) {
  __ACCEL_NO_CONTRACTION
  if (!isfinite(a) || !isfinite(b) || !isfinite(c) || a == 0 || b == 0) {
    return fma(a, b, c) - rounded;
  }
  // Scaling prevents overflow and underflow. Of an operand that is kMaxGap bits
  // below the other, only the sign matters.
  constexpr int kMaxGap = sizeof(Real) == 4 ? 72 : 160;
  int a_exponent, b_exponent, c_exponent;
  a = frexp(a, &a_exponent);
  b = frexp(b, &b_exponent);
  c = frexp(c, &c_exponent);
  int scale = a_exponent + b_exponent;
  if (c != 0) scale = max(scale, c_exponent - kMaxGap);
  c = ldexp(c, max(c_exponent - scale, -kMaxGap));
  rounded = ldexp(rounded, -scale);

  // Boldo and Muller, "Exact and approximated error of the FMA", 2011.
  const Real product = PreventContraction(a * b);
  const Real product_error = fma(a, b, -product);
  const Real low = c + product_error;
  const Real high = product + low;
  return ((high - rounded) + GetSumError(product, low, high)) +
         GetSumError(c, product_error, low);
}

template <Rounding kMode, typename Real>
__ACCEL_INLINE Real RoundFma(Real a, Real b, Real c) {
  __ACCEL_NO_CONTRACTION
  if constexpr (kMode == Rounding::rn) {
    return fma(a, b, c);
  } else if constexpr (kMode == Rounding::rd) {
    // This makes an exact cancellation -0.
    return -PreventContraction(RoundFma<Rounding::ru>(-a, b, -c));
  } else {
    const Real nearest = fma(a, b, c);
    return Redirect(nearest, GetResidual(a, b, c, nearest), kMode);
  }
}

template <Rounding kMode, typename Real>
__ACCEL_INLINE Real RoundSum(Real a, Real b) {
  __ACCEL_NO_CONTRACTION
  if constexpr (kMode == Rounding::rd) {
    return -RoundSum<Rounding::ru>(-a, -b);
  } else {
    const Real sum = PreventContraction(a) + PreventContraction(b);
    const bool is_a_larger = fabs(a) > fabs(b);
    const Real error = is_a_larger ? b - (sum - a) : a - (sum - b);
    return Redirect(sum, error, kMode);
  }
}

template <Rounding kMode, typename Real>
__ACCEL_INLINE Real RoundProduct(Real a, Real b) {
  __ACCEL_NO_CONTRACTION
  const Real product = PreventContraction(a * b);
  if constexpr (kMode == Rounding::rn) return product;
  return Redirect(product, GetResidual(a, b, Real(0), product), kMode);
}

template <Rounding kMode, typename Real>
__ACCEL_INLINE Real RoundQuotient(Real a, Real b) {
  __ACCEL_NO_CONTRACTION
  const Real quotient = DivideExactly(a, b);
  if constexpr (kMode == Rounding::rn) return quotient;
  const Real remainder = GetResidual(-quotient, b, a, Real(0));
  return Redirect(quotient, b < 0 ? -remainder : remainder, kMode);
}

template <Rounding kMode, typename Real>
__ACCEL_INLINE Real RoundSqrt(Real x) {
  __ACCEL_NO_CONTRACTION
  const Real root = SqrtExactly(x);
  if constexpr (kMode == Rounding::rn) return root;
  return Redirect(root, GetResidual(-root, root, x, Real(0)), kMode);
}

// Returns 1 / sqrt(x). kMode is Rounding::rn.
template <Rounding kMode, typename Real>
__ACCEL_INLINE Real RoundRsqrt(Real x) {
  __ACCEL_NO_CONTRACTION
  const Real estimate = 1 / sqrt(x);
  if (!(x > 0) || isinf(x)) return estimate;
  // One step of third order, on the residual 1 - x * estimate^2.
  const Real root = PreventContraction(x * estimate);
  const Real residual =
      fma(-fma(x, estimate, -root), estimate, fma(-root, estimate, Real(1)));
  return fma(fma(Real(0.375), residual, Real(0.5)), estimate * residual,
             estimate);
}

// Converts `x` to the type To. An integer result saturates.
template <Rounding kMode, typename To, typename From>
__ACCEL_INLINE To Convert(From x) {
  if constexpr (kIsInteger<To>) {
    return Truncate<To>(kMode == Rounding::rn   ? rint(x)
                        : kMode == Rounding::ru ? ceil(x)
                        : kMode == Rounding::rd ? floor(x)
                                                : x);
  } else {
    const To nearest = static_cast<To>(x);
    return Redirect(nearest, GetErrorSign(x, nearest), kMode);
  }
}

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_ROUNDED_ARITHMETIC_H_
