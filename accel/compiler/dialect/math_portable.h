// CUDA's special functions, for the targets whose library lacks them. Real is
// float or double. The formulas' numbers refer to the NIST Digital Library of
// Mathematical Functions.

#ifndef ACCEL_COMPILER_DIALECT_MATH_PORTABLE_H_
#define ACCEL_COMPILER_DIALECT_MATH_PORTABLE_H_

#include "math_standard.h"

namespace __accel {

template <typename Real>
struct Numbers {
  static constexpr Real kInfinity = __builtin_inff();
  static constexpr Real kPi = 3.14159265358979323846;
  static constexpr Real kSqrtPi = 1.77245385090551602730;
  static constexpr Real kSqrt2 = 1.41421356237309504880;
  // The rounding error of kSqrt2.
  static constexpr Real kSqrt2Error =
      sizeof(Real) == 4 ? 2.4203234e-8 : -9.667293313452913e-17;
};

// Returns sin(pi * x + quarter_turns * pi / 2). The reduction is exact.
template <typename Real>
__ACCEL_INLINE Real SinPi(Real x, int quarter_turns) {
  const Real reduced = fmod(x, Real(2));
  const Real nearest = rint(2 * reduced);
  const Real angle = Numbers<Real>::kPi * (reduced - nearest / 2);
  const int quadrant = Truncate<int>(nearest) + quarter_turns;
  const Real result = quadrant & 1 ? cos(angle) : sin(angle);
  if (result == 0) return quarter_turns == 0 ? 0 * x : 0;
  return quadrant & 2 ? -result : result;
}

// Returns the length of the vector of `count` `values`, or its reciprocal.
template <bool kReciprocal, typename Real>
__ACCEL_INLINE Real GetNorm(int count, const Real* values) {
  Real largest = 0;
  for (int i = 0; i < count; ++i) largest = fmax(largest, fabs(values[i]));
  if (isinf(largest)) return kReciprocal ? 0 : largest;
  const int exponent = largest == 0 ? 0 : ilogb(largest);
  Real sum = 0;
  for (int i = 0; i < count; ++i) {
    const Real scaled = ldexp(values[i], -exponent);
    sum += scaled * scaled;
  }
  return kReciprocal ? ldexp(rsqrt(sum), -exponent)
                     : ldexp(sqrt(sum), exponent);
}

template <bool kReciprocal, typename Real, typename... Rest>
__ACCEL_INLINE Real GetNormOfScalars(Real first, Rest... rest) {
  const Real values[] = {first, rest...};
  return GetNorm<kReciprocal>(1 + sizeof...(rest), values);
}

// Returns exp(x * x) * erfc(x).
template <typename Real>
__ACCEL_INLINE Real ScaledErfc(Real x) {
  if (x > 9) {
    // The continued fraction 7.9.1.
    Real denominator = x;
    for (int k = 12; k > 0; --k) denominator = x + Real(k) / 2 / denominator;
    return 1 / Numbers<Real>::kSqrtPi / denominator;
  }
  const Real square = x * x;
  const Real result = exp(square) * erfc(x);
  return isinf(result) ? result : fma(result, fma(x, x, -square), result);
}

// Returns the x >= 0 for which erf(x) is `p` and erfc(x) is `q`. Only the
// smaller of the two needs to be exact.
template <typename Real>
__ACCEL_INLINE Real InvertErf(Real p, Real q) {
  constexpr Real kHalfSqrtPi = Numbers<Real>::kSqrtPi / 2;
  if (q == 0) return Numbers<Real>::kInfinity;
  const bool is_tail = !(p < q);
  const Real log_q = log(q);
  // Newton's method, in the tail on the logarithm, which is almost a parabola.
  Real x = is_tail ? sqrt(-log_q - log(1 - 3 * log_q) / 2 + Real(0.1))
                   : kHalfSqrtPi * p * (1 + Real(0.29) * p * p);
  for (int step = 0; step < (sizeof(Real) == 4 ? 3 : 4); ++step) {
    if (is_tail) {
      const Real scaled = ScaledErfc(x);
      x += kHalfSqrtPi * scaled * (log(scaled) - fma(x, x, log_q));
    } else {
      x += kHalfSqrtPi * exp(x * x) * (p - erf(x));
    }
  }
  return x;
}

template <typename Real>
__ACCEL_INLINE Real InverseErf(Real x) {
  return copysign(InvertErf(fabs(x), 1 - fabs(x)), x);
}

template <typename Real>
__ACCEL_INLINE Real InverseErfc(Real x) {
  return x > 1 ? -InvertErf(x - 1, 2 - x) : InvertErf(1 - x, x);
}

template <typename Real>
__ACCEL_INLINE Real NormalCdf(Real x) {
  constexpr Real kScale = -Numbers<Real>::kSqrt2 / 2;
  const Real z = kScale * x;
  const Real result = erfc(z) / 2;
  if (!(z > 1) || result == 0) return result;
  // In the tail, erfc magnifies the rounding error of z.
  const Real error = fma(kScale, x, -z) - Numbers<Real>::kSqrt2Error / 2 * x;
  return fma(result, -2 * z * error, result);
}

template <typename Real>
__ACCEL_INLINE Real InverseNormalCdf(Real x) {
  return 0 - Numbers<Real>::kSqrt2 * InverseErfc(2 * x);
}

template <typename Real>
__ACCEL_INLINE Real ReciprocalCbrt(Real x) {
  return 1 / cbrt(x);
}

// From this argument on, the Bessel functions use their asymptotic expansions.
constexpr int kAsymptoticBessel = 25;

// Sums the terms a_k(order) / x^k of 10.17.1 by the remainder of k modulo 4.
template <typename Real>
struct HankelSums {
  __ACCEL_INLINE HankelSums(int order, Real x) {
    Real term = 1;
    for (int k = 0; k < 20; k += 4) {
      for (int i = 0; i < 4; ++i) {
        sums[i] += term;
        const int odd = 2 * (k + i) + 1;
        term *= Real(4 * order * order - odd * odd) / (4 * odd + 4) / x;
      }
    }
  }
  Real sums[4] = {};
};

// Returns the modified Bessel function I of `order` 0 or 1.
template <typename Real>
__ACCEL_INLINE Real BesselI(int order, Real x) {
  const Real magnitude = fabs(x);
  Real result = 1;
  if (magnitude < kAsymptoticBessel) {
    // 10.25.2.
    const Real y = magnitude / 2;
    for (int k = 45; k > 0; --k)
      result = 1 + result * y * y / (k * (k + order));
    if (order == 1) result *= y;
  } else {
    // 10.40.1. exp(magnitude) would overflow before the result does.
    const auto [sums] = HankelSums<Real>(order, magnitude);
    const Real root = exp(magnitude / 2);
    const Real series = (sums[0] - sums[1]) + (sums[2] - sums[3]);
    result = isinf(root) ? root
                         : root * series *
                               rsqrt(2 * Numbers<Real>::kPi * magnitude) * root;
  }
  return order == 1 ? copysign(result, x) : result;
}

// The Bessel functions J and Y of orders 0 and 1 at a finite x > 0.
template <typename Real>
struct BesselValues {
  __ACCEL_INLINE explicit BesselValues(Real x) {
    if (x < kAsymptoticBessel) {
      SumNeumannSeries(x);
      return;
    }
    // 10.17.3 and 10.17.4.
    const Real scale = rsqrt(x) / Numbers<Real>::kSqrtPi;
    const Real sum = scale * (sin(x) + cos(x));
    const Real difference = scale * (sin(x) - cos(x));
    for (int order = 0; order < 2; ++order) {
      const auto [sums] = HankelSums<Real>(order, x);
      const Real cosine = order == 0 ? sum : difference;
      const Real sine = order == 0 ? difference : -sum;
      j[order] = (sums[0] - sums[2]) * cosine - (sums[1] - sums[3]) * sine;
      y[order] = (sums[0] - sums[2]) * sine + (sums[1] - sums[3]) * cosine;
    }
  }

  // Returns J_k(x) / J_{k-1}(x), given the same ratio for k + 1 (10.10.1).
  static __ACCEL_INLINE Real GetRatio(int k, Real x, Real next_ratio) {
    const Real denominator = fma(-x, next_ratio, 2 * Real(k));
    return x / (denominator == 0 ? Real(1e-18) : denominator);
  }

  // Miller's algorithm, normalized by 10.12.4, with 10.23.16 for Y. Each sum is
  // in Horner's form, relative to J_0.
  __ACCEL_INLINE void SumNeumannSeries(Real x) {
    Real ratio = 0, norm_sum = 0, even_sum = 0, odd_sum = 0;
    for (int k = 64; k > 0; --k) {
      const int m = k / 2;
      const Real sign = m % 2 == 0 ? 1 : -1;
      if (k % 2 == 0) {
        norm_sum += 2;
        even_sum += 2 * sign / m;
      } else if (m > 0) {
        odd_sum += sign * k / (m * (m + 1));
      }
      ratio = GetRatio(k, x, ratio);
      norm_sum *= ratio;
      even_sum *= ratio;
      odd_sum *= ratio;
    }
    constexpr Real kEulerMinusLog2 = -0.11593151565841244881;
    constexpr Real kScale = 2 / Numbers<Real>::kPi;
    const Real logarithm = log(x) + kEulerMinusLog2;
    j[0] = 1 / (1 + norm_sum);
    j[1] = j[0] * ratio;
    y[0] = kScale * j[0] * (logarithm - even_sum);
    y[1] = j[0] * (kScale * ((logarithm - 1) * ratio - odd_sum) - kScale / x);
  }

  Real j[2];
  Real y[2];
};

// Returns a Bessel function of `order` from its `first` two orders (10.6.1).
template <typename Real>
__ACCEL_INLINE Real RaiseOrder(int order, Real x, const Real (&first)[2]) {
  Real previous = first[0], current = first[1];
  for (int k = 1; k < order && !isinf(current); ++k) {
    const Real next = 2 * Real(k) / x * current - previous;
    previous = current;
    current = next;
  }
  return order == 0 ? previous : current;
}

template <typename Real>
__ACCEL_INLINE Real BesselJ(int order, Real x) {
  if (order < 0) return __builtin_nanf("");
  const Real magnitude = fabs(x);
  if (isinf(x)) return 0;
  const BesselValues<Real> values(magnitude);
  Real result = values.j[0];
  if (order < magnitude) {
    result = RaiseOrder(order, magnitude, values.j);
  } else {
    // The forward recurrence is unstable here.
    Real ratio = 0;
    for (int k = order + 40 + order / 4; k > 0; --k) {
      ratio = values.GetRatio(k, magnitude, ratio);
      if (k <= order) result *= ratio;
    }
  }
  return order % 2 == 1 && signbit(x) ? -result : result;
}

template <typename Real>
__ACCEL_INLINE Real BesselY(int order, Real x) {
  if (order < 0 || x < 0) return __builtin_nanf("");
  if (x == 0) return -Numbers<Real>::kInfinity;
  return isinf(x) ? 0 : RaiseOrder(order, x, BesselValues<Real>(x).y);
}

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_MATH_PORTABLE_H_
