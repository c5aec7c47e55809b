// The formats of 8 and 4 bits.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/conformance/math/expressions.h"
#include "tests/conformance/math/number_types.h"

// NOLINTBEGIN(google-runtime-float): the literals have the type Wide.
namespace accel::kernel_tests {
namespace {

constexpr char kPreamble[] = R"(
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp8.h>
template <typename Type>
__device__ Type FromBits(unsigned bits) {
  Type value;
  value.__x = bits;
  return value;
}
)";

struct TinyType {
  // The type of `lanes` values, such as "x2".
  std::string GetName(std::string_view lanes) const {
    return std::format("{}{}_{}", prefix, lanes, suffix);
  }

  std::string_view prefix;
  std::string_view suffix;
  NumberType type;
  // A conversion of x that does not saturate, if there is one.
  std::string_view unsaturated;
};

constexpr TinyType kTypes[] = {
    {"__nv_fp8",
     "e4m3",
     {"__nv_fp8_e4m3", kFinite, 8, 3, 7},
     "__nv_cvt_float_to_fp8(x, __NV_NOSAT, __NV_E4M3)"},
    {"__nv_fp8",
     "e5m2",
     {"__nv_fp8_e5m2", kIeee, 8, 2, 15},
     "__nv_cvt_float_to_fp8(x, __NV_NOSAT, __NV_E5M2)"},
    {"__nv_fp4", "e2m1", {"__nv_fp4_e2m1", kFiniteWithoutNan, 4, 1, 1}, ""},
    {"__hip_fp8",
     "e4m3_fnuz",
     {"__hip_fp8_e4m3_fnuz", kFiniteUnsignedZero, 8, 3, 8},
     "__hip_cvt_float_to_fp8(x, __HIP_NOSAT, __HIP_E4M3_FNUZ)"},
    {"__hip_fp8",
     "e5m2_fnuz",
     {"__hip_fp8_e5m2_fnuz", kFiniteUnsignedZero, 8, 2, 16},
     "__hip_cvt_float_to_fp8(x, __HIP_NOSAT, __HIP_E5M2_FNUZ)"}};

Wide Narrow(const NumberType& type, Wide value, bool saturate) {
  const Wide max = type.GetMax();
  if (std::isnan(value)) return type.kind == kFiniteWithoutNan ? max : value;
  const Wide rounded = type.Round(value);
  if (std::isinf(rounded)) {
    if (saturate) return std::copysign(max, value);
    return type.kind == kIeee ? rounded : kNan;
  }
  return rounded == 0 && type.kind == kFiniteUnsignedZero ? 0 : rounded;
}

void AddChecks(const TinyType& tiny, std::vector<CheckGroup>& groups) {
  const NumberType type = tiny.type;
  const std::string from_bits = std::format("FromBits<{}>", type.name);
  const auto saturated = ACCEL_REFERENCE(Narrow(type, x, true));

  const NumberType code = {"unsigned char", kUnsigned, type.width};
  const auto decoded = ACCEL_REFERENCE(type.Decode(static_cast<uint64_t>(x)));
  groups.push_back(
      {code,
       ListAllValues(code),
       {{std::format("float({}(x))", from_bits), kFloat, decoded},
        {std::format("__half({}(x))", from_bits), kHalf, decoded},
        {std::format("__nv_bfloat16({}(x))", from_bits), kBfloat16, decoded},
        {std::format("FromBits<{}>(x << {}).operator __half2().y",
                     tiny.GetName("x2"), type.width),
         kHalf, decoded},
        {std::format("FromBits<{}>(unsigned(x) << {}).operator float4().w",
                     tiny.GetName("x4"), 3 * type.width),
         kFloat, decoded}}});

  for (const NumberType& source : {kHalf, kBfloat16, kInt32, kDouble, kFloat}) {
    groups.push_back({source,
                      source.width == 16 ? ListAllValues(source)
                                         : ListRoundingBoundaries(source, type),
                      {{std::format("{}(x)", type.name), type, saturated}}});
  }
  std::vector<Check>& from_float = groups.back().checks;
  from_float.push_back(
      {std::format("{}({}(make_float4(0, 0, 0, x)).__x >> {})", from_bits,
                   tiny.GetName("x4"), 3 * type.width),
       type, saturated});
  if (tiny.unsaturated.empty()) return;
  from_float.push_back({std::format("{}({})", from_bits, tiny.unsaturated),
                        type, ACCEL_REFERENCE(Narrow(type, x, false))});
}

// Returns the exponent code of the power of two that is not below `value`.
Wide GetScaleCode(Wide value) {
  if (std::isnan(value)) return 255;
  const Wide magnitude = std::clamp(std::abs(value), 0x1p-127L, 0x1p127L);
  const int exponent = std::ilogb(magnitude);
  return 127 + exponent + (magnitude > std::ldexp(1.0L, exponent) ? 1 : 0);
}

TEST(TinyFloatTest, ConversionsAreCorrectForEveryCodeAndBoundary) {
  std::vector<CheckGroup> groups = {
      {kUint8,
       ListAllValues(kUint8),
       {{"__nv_bfloat16(__nv_cvt_e8m0_to_bf16raw(x))", kBfloat16,
         ACCEL_REFERENCE(x == 255 ? kNan : std::exp2(x - 127))}}},
      {kFloat,
       MakeOperands(kFloat),
       {{"__nv_fp8_e8m0(x).__x", kUint8, ACCEL_REFERENCE(GetScaleCode(x))},
        {"float(hip_bfloat16(x))", kFloat, ACCEL_REFERENCE(kBfloat16.Round(x))},
        {"float(hip_bfloat16(x, hip_bfloat16::truncate))", kFloat,
         ACCEL_REFERENCE(kBfloat16.Round(x, Rounding::kZero))}}}};
  for (const TinyType& tiny : kTypes) AddChecks(tiny, groups);
  ExpectResults(groups, kPreamble);
}

}  // namespace
}  // namespace accel::kernel_tests
// NOLINTEND(google-runtime-float)
