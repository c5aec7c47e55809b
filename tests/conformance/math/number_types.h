// The number types of kernels, modeled on the host.

#ifndef TESTS_CONFORMANCE_MATH_NUMBER_TYPES_H_
#define TESTS_CONFORMANCE_MATH_NUMBER_TYPES_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

namespace accel::kernel_tests {

// Represents every value of every type exactly. Its 11 bits beyond a double's
// make the host's own error negligible.
using Wide = long double;  // NOLINT(google-runtime-float)

inline constexpr Wide kInfinity = std::numeric_limits<Wide>::infinity();
inline constexpr Wide kNan = std::numeric_limits<Wide>::quiet_NaN();

enum class Rounding { kNearest, kZero, kUp, kDown };

struct RoundingMode {
  Rounding rounding;
  // As in the names of CUDA's intrinsics.
  std::string_view suffix;
};
inline constexpr RoundingMode kRoundingModes[] = {{Rounding::kNearest, "rn"},
                                                  {Rounding::kZero, "rz"},
                                                  {Rounding::kUp, "ru"},
                                                  {Rounding::kDown, "rd"}};

struct NumberType {
  enum class Kind {
    kSigned,
    kUnsigned,
    kIeee,
    // No infinity, and NaN has all bits of the magnitude set.
    kFinite,
    // No infinity, and NaN takes the place of -0.
    kFiniteUnsignedZero,
    kFiniteWithoutNan,
  };

  bool IsInteger() const { return mantissa_bits == 0; }
  Wide GetMax() const;

  // Returns the value of the lowest `width` of `bits`.
  Wide Decode(uint64_t bits) const;
  // The type must represent `value`.
  uint64_t Encode(Wide value) const;

  // Overflows as IEEE 754 does, or for an integer type saturates. `value` is
  // not NaN for an integer type.
  Wide Round(Wide value, Rounding rounding = Rounding::kNearest) const;

  // Returns the error of `actual` in units in the last place of `expected`. It
  // is infinite if only one is NaN, or if `actual` misses an exact infinity.
  Wide GetUlpError(Wide actual, Wide expected) const;

  // As kernels spell it.
  std::string_view name;
  Kind kind;
  int width;
  int mantissa_bits = 0;
  int bias = 0;
};

using enum NumberType::Kind;
inline constexpr NumberType kBool = {"bool", kUnsigned, 8};
inline constexpr NumberType kInt8 = {"signed char", kSigned, 8};
inline constexpr NumberType kUint8 = {"unsigned char", kUnsigned, 8};
inline constexpr NumberType kInt16 = {"short", kSigned, 16};
inline constexpr NumberType kUint16 = {"unsigned short", kUnsigned, 16};
inline constexpr NumberType kInt32 = {"int", kSigned, 32};
inline constexpr NumberType kUint32 = {"unsigned", kUnsigned, 32};
inline constexpr NumberType kLong = {"long", kSigned, 64};
inline constexpr NumberType kInt64 = {"long long", kSigned, 64};
inline constexpr NumberType kUint64 = {"unsigned long long", kUnsigned, 64};
inline constexpr NumberType kHalf = {"__half", kIeee, 16, 10, 15};
inline constexpr NumberType kBfloat16 = {"__nv_bfloat16", kIeee, 16, 7, 127};
inline constexpr NumberType kFloat = {"float", kIeee, 32, 23, 127};
inline constexpr NumberType kDouble = {"double", kIeee, 64, 52, 1023};

struct Operands {
  Wide x, y, z;
};

// Returns every pair of special values of `type`, and then seeded random values
// at several scales, one of which is from 1/4 to 5/4.
std::vector<Operands> MakeOperands(const NumberType& type, size_t count = 2048);

// Returns each value of `type`, which has at most 16 bits, as x.
std::vector<Operands> ListAllValues(const NumberType& type);

// Returns as x the special values of `source`, and its values at and next to
// each point halfway between two values of `target`, which has at most 16 bits.
std::vector<Operands> ListRoundingBoundaries(const NumberType& source,
                                             const NumberType& target);

}  // namespace accel::kernel_tests

#endif  // TESTS_CONFORMANCE_MATH_NUMBER_TYPES_H_
