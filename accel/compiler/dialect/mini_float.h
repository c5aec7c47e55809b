// Conversions in integer arithmetic between float and the narrower formats.

#ifndef ACCEL_COMPILER_DIALECT_MINI_FLOAT_H_
#define ACCEL_COMPILER_DIALECT_MINI_FLOAT_H_

#include "rounding.h"

namespace __accel {

// A binary format with subnormals. Its codes here have no sign, infinity or
// NaN, so the exponent has no upper limit.
template <int kMantissaBits, int kBias>
struct MiniFloat {
  static constexpr int kShift = 23 - kMantissaBits;
  static constexpr uint32_t kRebias = uint32_t{127 - kBias} << 23;
  static constexpr uint32_t kMinNormal = kRebias + (1 << 23);
  // A float whose last place has the value of the smallest subnormal.
  static constexpr uint32_t kAlignment = kMinNormal + (kShift << 23);

  // Rounds the absolute value of `value` to nearest, with ties to even.
  static __ACCEL_HOST_DEVICE uint32_t Encode(float value) {
    const uint32_t magnitude = BitCast<uint32_t>(value) & 0x7FFFFFFF;
    const float aligned =
        BitCast<float>(magnitude) + BitCast<float>(kAlignment);
    const uint32_t to_even =
        (1 << (kShift - 1)) - 1 + (magnitude >> kShift & 1);
    return magnitude < kMinNormal ? BitCast<uint32_t>(aligned) - kAlignment
                                  : (magnitude - kRebias + to_even) >> kShift;
  }

  static __ACCEL_HOST_DEVICE float Decode(uint32_t code) {
    return code >> kMantissaBits == 0
               ? BitCast<float>(kAlignment + code) - BitCast<float>(kAlignment)
               : BitCast<float>((code << kShift) + kRebias);
  }
};

// Returns `magnitude`, negated if `is_negative`.
__ACCEL_HOST_DEVICE float AttachSign(float magnitude, bool is_negative) {
  return BitCast<float>(BitCast<uint32_t>(magnitude) | uint32_t{is_negative}
                                                           << 31);
}

// Converts a number to a float that rounds to any narrower format, in any mode,
// as the number itself does.
template <typename Number>
__ACCEL_HOST_DEVICE float PrepareNarrowing(Number number) {
  const float nearest = static_cast<float>(number);
  if constexpr (sizeof(Number) > 2 && !kIsSame<Number, float>) {
    return RoundToOdd(nearest, GetErrorSign(+number, nearest));
  } else {
    return nearest;
  }
}

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_MINI_FLOAT_H_
