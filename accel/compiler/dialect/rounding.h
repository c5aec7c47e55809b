// Conversions between number types in each of IEEE 754's rounding modes.
//
// Most targets round only to nearest. A directed result is then the nearest
// value or its neighbor, depending on the sign of the rounding error.

#ifndef ACCEL_COMPILER_DIALECT_ROUNDING_H_
#define ACCEL_COMPILER_DIALECT_ROUNDING_H_

// Starts a block whose operations Clang does not fuse.
#ifdef __clang__
#define __ACCEL_NO_CONTRACTION _Pragma("clang fp contract(off)")
#else
#define __ACCEL_NO_CONTRACTION
#endif

namespace __accel {

// The enumerators are named after the suffixes of CUDA's intrinsics.
enum class Rounding { rn, rz, ru, rd };

// Applies X to the arguments, followed by each suffix.
#define __ACCEL_FOR_EACH_ROUNDING(X, ...) \
  X(__VA_ARGS__, rn) X(__VA_ARGS__, rz) X(__VA_ARGS__, ru) X(__VA_ARGS__, rd)

template <typename Real>
__ACCEL_HOST_DEVICE bool HasSignBit(Real x) {
  return BitCast<Bits<Real>>(x) >> (8 * sizeof(Real) - 1);
}

// Returns an exact value rounded in the direction `mode`, given its `nearest`
// value. `error` has the sign of the exact value minus `nearest`.
template <typename Real, typename Error>
__ACCEL_HOST_DEVICE Real Redirect(Real nearest, Error error, Rounding mode) {
  if (mode == Rounding::rn || !(error < 0 || error > 0)) return nearest;
  const bool is_negative = HasSignBit(nearest);
  const bool is_magnitude_low = (error < 0) == is_negative;
  const bool rounds_away = mode == (is_negative ? Rounding::rd : Rounding::ru);
  if (is_magnitude_low != rounds_away) return nearest;
  const Bits<Real> bits = BitCast<Bits<Real>>(nearest);
  return BitCast<Real, Bits<Real>>(rounds_away ? bits + 1 : bits - 1);
}

template <typename Integer>
struct IntegerLimits {
  static constexpr bool kIsSigned = Integer(-1) < Integer(1);
  static constexpr Integer kMax = Bits<Integer>(~0ULL) >> kIsSigned;
  static constexpr Integer kMin = static_cast<Integer>(~kMax);
  // kMax + 1, which is exact.
  static constexpr float kEnd = 2.0f * (kMax / 2 + 1);
};

// Returns -1, 0 or 1 as `exact` is below, at or above its `nearest` value.
template <typename Exact, typename Real>
__ACCEL_HOST_DEVICE int GetErrorSign(Exact exact, Real nearest) {
  if constexpr (kIsInteger<Exact>) {
    if (nearest >= IntegerLimits<Exact>::kEnd) return -1;
  }
  const Exact restored = static_cast<Exact>(nearest);
  return (exact > restored) - (exact < restored);
}

// Returns an exact value rounded to odd, from which a second rounding to a
// narrower type gives the same result as a single one. See Redirect().
template <typename Error>
__ACCEL_HOST_DEVICE float RoundToOdd(float nearest, Error error) {
  const float truncated = Redirect(nearest, error, Rounding::rz);
  return BitCast<float>(BitCast<unsigned>(truncated) |
                        unsigned{error < 0 || error > 0});
}

// Converts as NVIDIA GPUs do: toward zero, with saturation. A NaN becomes 0, or
// the integer's highest bit if either type has 64 bits.
template <typename Integer, typename Real>
__ACCEL_HOST_DEVICE Integer Truncate(Real x) {
#if defined(__ACCEL_PASSES) && !defined(ACCEL_TARGET_NVIDIA)
  // passes/arithmetic.cc gives every conversion these results.
  return static_cast<Integer>(x);
#else
  using Limits = IntegerLimits<Integer>;
  if (x != x) {
    const bool is_wide = sizeof(Integer) == 8 || sizeof(Real) == 8;
    return Bits<Integer>{is_wide} << (8 * sizeof(Integer) - 1);
  }
  if (x >= Limits::kEnd) return Limits::kMax;
  if (x <= Real(Limits::kMin)) return Limits::kMin;
  return static_cast<Integer>(x);
#endif
}

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_ROUNDING_H_
