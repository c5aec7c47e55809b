#include "tests/conformance/math/number_types.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

// NOLINTBEGIN(google-runtime-float): the literals have the type Wide.
namespace accel::kernel_tests {
namespace {

uint64_t MakeMask(int bit_count) { return ~uint64_t{0} >> (64 - bit_count); }

// Returns the bits of the largest finite value.
uint64_t GetMaxCode(const NumberType& type) {
  const uint64_t all_ones = MakeMask(type.width - 1);
  if (type.kind == kIeee) return all_ones - MakeMask(type.mantissa_bits) - 1;
  return type.kind == kFinite ? all_ones - 1 : all_ones;
}

// Returns the exponent of the last place of `value`.
int GetUlpExponent(const NumberType& type, Wide value) {
  return std::max(std::ilogb(value), 1 - type.bias) - type.mantissa_bits;
}

Wide RoundToInteger(Wide value, Rounding rounding) {
  if (rounding == Rounding::kNearest) return std::nearbyint(value);
  if (rounding == Rounding::kZero) return std::trunc(value);
  return rounding == Rounding::kUp ? std::ceil(value) : std::floor(value);
}

std::vector<Wide> ListSpecialValues(const NumberType& type) {
  std::vector<Wide> values;
  if (type.IsInteger()) {
    for (const uint64_t bits :
         {0x0ULL, 0x1ULL, 0x7FULL, 0x80ULL, 0x7F807F80ULL, 0x7FFF8000ULL,
          0x1010001ULL, 0x7FFFFFFFULL, 0x7FFFFFFFFFFFFFFFULL}) {
      values.insert(values.end(), {type.Decode(bits), type.Decode(~bits)});
    }
    return values;
  }
  values = {kNan};
  for (const Wide value :
       {0.0L, type.Decode(1), std::ldexp(1.0L, 1 - type.bias), 0.5L, 1.0L, 2.0L,
        2.5L, 3.0L, type.GetMax(), kInfinity}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

Wide MakeRandomValue(const NumberType& type, size_t scale,
                     std::mt19937_64& random) {
  // Standard distributions are not portable.
  const uint64_t bits = random();
  if (type.IsInteger()) {
    return type.Decode(scale < 4 ? bits : bits >> random() % 64);
  }
  const Wide fraction = std::ldexp(static_cast<Wide>(bits), -64);
  if (scale == 0) return type.Round(0.25L + fraction);
  const int min_exponent = 2 - type.bias - type.mantissa_bits;
  const int exponent_count = type.bias + 1 - min_exponent;
  const int exponents[] = {
      0, 3, 7, static_cast<int>(random() % 60) - 30,
      static_cast<int>(random() % exponent_count) + min_exponent};
  return type.Round(std::ldexp(2 * fraction - 1, exponents[scale - 1]));
}

}  // namespace

Wide NumberType::GetMax() const {
  if (IsInteger()) return MakeMask(kind == kSigned ? width - 1 : width);
  return Decode(GetMaxCode(*this));
}

Wide NumberType::Decode(uint64_t bits) const {
  const uint64_t code = bits & MakeMask(width - 1);
  const bool has_sign_bit = (bits >> (width - 1) & 1) != 0;
  if (IsInteger()) {
    const Wide top = has_sign_bit ? std::ldexp(1.0L, width - 1) : 0;
    return kind == kSigned ? code - top : code + top;
  }
  if (kind == kFiniteUnsignedZero && has_sign_bit && code == 0) return kNan;
  const int exponent = static_cast<int>(code >> mantissa_bits);
  const Wide mantissa = (code & MakeMask(mantissa_bits)) |
                        uint64_t{exponent != 0} << mantissa_bits;
  Wide magnitude =
      std::ldexp(mantissa, std::max(exponent, 1) - bias - mantissa_bits);
  if (const uint64_t max_code = GetMaxCode(*this); code > max_code) {
    magnitude = kind == kIeee && code == max_code + 1 ? kInfinity : kNan;
  }
  return has_sign_bit ? -magnitude : magnitude;
}

uint64_t NumberType::Encode(Wide value) const {
  if (IsInteger()) {
    return value < 0 ? -static_cast<uint64_t>(-value)
                     : static_cast<uint64_t>(value);
  }
  if (std::isnan(value)) {
    return MakeMask(width - 1) + (kind == kFiniteUnsignedZero ? 1 : 0);
  }
  const uint64_t sign = uint64_t{std::signbit(value)} << (width - 1);
  if (std::isinf(value)) return sign | (GetMaxCode(*this) + 1);
  const int ulp_exponent = GetUlpExponent(*this, value);
  const uint64_t exponent = ulp_exponent + mantissa_bits + bias - 1;
  const auto mantissa =
      static_cast<uint64_t>(std::ldexp(std::abs(value), -ulp_exponent));
  return sign | ((exponent << mantissa_bits) + mantissa);
}

Wide NumberType::Round(Wide value, Rounding rounding) const {
  const Wide max = GetMax();
  if (IsInteger()) {
    return std::clamp(RoundToInteger(value, rounding),
                      kind == kSigned ? -max - 1 : 0, max);
  }
  if (!std::isfinite(value)) return value;
  const int exponent = GetUlpExponent(*this, value);
  const Wide rounded = std::ldexp(
      RoundToInteger(std::ldexp(value, -exponent), rounding), exponent);
  if (std::abs(rounded) <= max) return rounded;
  const bool overflows =
      rounding == Rounding::kNearest ||
      rounding == (value < 0 ? Rounding::kDown : Rounding::kUp);
  return std::copysign(overflows ? kInfinity : max, value);
}

Wide NumberType::GetUlpError(Wide actual, Wide expected) const {
  if (std::isnan(actual) || std::isnan(expected)) {
    return std::isnan(actual) && std::isnan(expected) ? 0 : kInfinity;
  }
  if (actual == expected) return 0;
  if (std::isinf(expected) || IsInteger()) return kInfinity;
  // An overflow counts as the number after the largest.
  const Wide max = GetMax();
  const Wide overflow = max + std::ldexp(1.0L, GetUlpExponent(*this, max));
  const Wide difference = std::clamp(actual, -overflow, overflow) -
                          std::clamp(expected, -overflow, overflow);
  return std::ldexp(std::abs(difference),
                    -GetUlpExponent(*this, std::clamp(expected, -max, max)));
}

std::vector<Operands> MakeOperands(const NumberType& type, size_t count) {
  const std::vector<Wide> special = ListSpecialValues(type);
  std::mt19937_64 random(3);
  std::vector<Operands> operands;
  for (const Wide x : special) {
    for (const Wide y : special) {
      operands.push_back({x, y, special[random() % special.size()]});
    }
  }
  while (operands.size() < count) {
    const size_t scale = operands.size() % 6;
    operands.push_back({MakeRandomValue(type, scale, random),
                        MakeRandomValue(type, scale, random),
                        MakeRandomValue(type, scale, random)});
  }
  return operands;
}

std::vector<Operands> ListAllValues(const NumberType& type) {
  std::vector<Operands> operands(size_t{1} << type.width);
  for (size_t bits = 0; bits < operands.size(); ++bits) {
    operands[bits].x = type.Decode(bits);
  }
  return operands;
}

std::vector<Operands> ListRoundingBoundaries(const NumberType& source,
                                             const NumberType& target) {
  std::vector<Operands> operands;
  for (const Wide x : ListSpecialValues(source)) operands.push_back({x, 0, 0});
  for (const Operands& value : ListAllValues(target)) {
    if (!std::isfinite(value.x)) continue;
    const Wide half_ulp = std::ldexp(0.5L, GetUlpExponent(target, value.x));
    const Wide halfway = value.x + std::copysign(half_ulp, value.x);
    if (source.Round(halfway) != halfway) continue;
    const uint64_t bits = source.Encode(halfway);
    for (const uint64_t neighbor : {bits - 1, bits, bits + 1}) {
      operands.push_back({source.Decode(neighbor), 0, 0});
    }
  }
  return operands;
}

}  // namespace accel::kernel_tests
// NOLINTEND(google-runtime-float)
