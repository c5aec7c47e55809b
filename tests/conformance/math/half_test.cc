// half and bfloat16.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/conformance/math/expressions.h"
#include "tests/conformance/math/number_types.h"

// NOLINTBEGIN(google-runtime-float): the literals have the type Wide.
namespace accel::kernel_tests {
namespace {

// Pair() puts a value in the high lane, where a wrong shift would lose it.
constexpr char kPreamble[] = R"(
#include <cuda_bf16.h>
__device__ inline __half2 Pair(__half a) { return {__half(1.0f), a}; }
__device__ inline __nv_bfloat162 Pair(__nv_bfloat16 a) { return {__nv_bfloat16(1.0f), a}; }
)";

struct HalfType {
  NumberType type;
  // As in the names of conversions.
  std::string_view name;

  friend std::ostream& operator<<(std::ostream& stream, const HalfType& half) {
    return stream << half.name;
  }
};

constexpr std::pair<std::string_view, NumberType> kIntegers[] = {
    {"short", kInt16}, {"ushort", kUint16}, {"int", kInt32},
    {"uint", kUint32}, {"ll", kInt64},      {"ull", kUint64}};

class HalfTest : public testing::TestWithParam<HalfType> {
 protected:
  const NumberType type_ = GetParam().type;
  const std::string_view name_ = GetParam().name;
};

TEST_P(HalfTest, UnaryFunctionsAreCorrectForEveryValue) {
  const NumberType type = type_;
  CheckGroup group = {type, ListAllValues(type)};
  const auto add = [&](std::string expression, const NumberType& result,
                       auto reference, Tolerance tolerance = {}) {
    group.checks.push_back(
        {std::move(expression), result, reference, tolerance});
  };
  add(std::format("__{}2float(x)", name_), kFloat, ACCEL_REFERENCE(x));
  add("__high2float(Pair(x))", kFloat, ACCEL_REFERENCE(x));
  add("__half(x)", kHalf, ACCEL_REFERENCE(kHalf.Round(x)));
  for (const auto& [name, integer] : kIntegers) {
    for (const RoundingMode mode : kRoundingModes) {
      add(std::format("__{}2{}_{}(x)", name_, name, mode.suffix), integer,
          [=, &integer](Operands in) {
            return Convert(in.x, type, integer, mode.rounding);
          });
    }
  }
  add("static_cast<signed char>(x)", kInt8,
      ACCEL_REFERENCE(Convert(x, type, kInt8, Rounding::kZero)));
  add("static_cast<bool>(x)", kBool, ACCEL_REFERENCE(x != 0));
  add("__hisnan(x)", kBool, ACCEL_REFERENCE(std::isnan(x)));
  add("__hisinf(x)", kInt32,
      ACCEL_REFERENCE(std::isinf(x) ? std::copysign(1.0L, x) : 0));
  add("-x", type, ACCEL_REFERENCE(-x));
  add("__habs2(Pair(x)).y", type, ACCEL_REFERENCE(std::abs(x)));
  add("hceil(x)", type, ACCEL_REFERENCE(std::ceil(x)));
  add("hfloor(x)", type, ACCEL_REFERENCE(std::floor(x)));
  add("hrint(x)", type, ACCEL_REFERENCE(std::rint(x)));
  add("h2trunc(Pair(x)).y", type, ACCEL_REFERENCE(std::trunc(x)));

  // Approximate instructions may flush a subnormal float to zero.
  constexpr Tolerance kOneUlp = {.ulps = 1, .absolute = 0x1p-126};
  add("hsqrt(x)", type, ACCEL_REFERENCE(std::sqrt(x)), kOneUlp);
  add("hrsqrt(x)", type, ACCEL_REFERENCE(1 / std::sqrt(x)), kOneUlp);
  add("hrcp(x)", type, ACCEL_REFERENCE(1 / x), kOneUlp);
  add("h2exp(Pair(x)).y", type, ACCEL_REFERENCE(std::exp(x)), kOneUlp);
  add("hexp2(x)", type, ACCEL_REFERENCE(std::exp2(x)), kOneUlp);
  add("hexp10(x)", type, ACCEL_REFERENCE(std::pow(10.0L, x)), kOneUlp);
  add("hlog(x)", type, ACCEL_REFERENCE(std::log(x)), kOneUlp);
  add("hlog2(x)", type, ACCEL_REFERENCE(std::log2(x)), kOneUlp);
  add("hlog10(x)", type, ACCEL_REFERENCE(std::log10(x)), kOneUlp);
  add("hsin(x)", type, ACCEL_REFERENCE(std::sin(x)), kOneUlp);
  add("hcos(x)", type, ACCEL_REFERENCE(std::cos(x)), kOneUlp);
  add("htanh(x)", type, ACCEL_REFERENCE(std::tanh(x)), kOneUlp);
  ExpectResults({group}, kPreamble);
}

TEST_P(HalfTest, NarrowingRoundsOnceAtEveryBoundary) {
  const NumberType type = type_;
  std::vector<CheckGroup> groups;
  const auto add_group = [&](std::string_view name, const NumberType& source) {
    CheckGroup& group =
        groups.emplace_back(source, ListRoundingBoundaries(source, type));
    group.checks.push_back({std::format("{}(x)", type.name), type,
                            ACCEL_REFERENCE(type.Round(x))});
    if (name.empty()) return;
    for (const RoundingMode mode : kRoundingModes) {
      group.checks.push_back(
          {std::format("__{}2{}_{}(x)", name, name_, mode.suffix), type,
           ACCEL_REFERENCE(type.Round(x, mode.rounding))});
    }
  };
  add_group("", kDouble);
  for (const auto& [name, integer] : kIntegers) add_group(name, integer);
  add_group("float", kFloat);
  groups.back().checks.push_back({std::format("__floats2{}2_rn(y, x).y", name_),
                                  type, ACCEL_REFERENCE(type.Round(x))});
  ExpectResults(groups, kPreamble);
}

// Orders -0 below +0, and ignores a NaN.
Wide GetMaximum(Wide x, Wide y) {
  return x == y && std::signbit(x) ? y : x == y ? x : std::fmax(x, y);
}

Wide Saturate(Wide value) { return value > 0 ? std::min(value, 1.0L) : 0; }

TEST_P(HalfTest, ArithmeticRoundsOnce) {
  const NumberType type = type_;
  CheckGroup group = {type, MakeOperands(type, 16384)};
  // Products halfway between two values, with the smallest addend.
  const Wide odd = 1 + std::ldexp(1.0L, -type.mantissa_bits);
  group.operands.push_back({256 * odd, 1.5L, type.Decode(1)});
  group.operands.push_back({256 * odd, 1.5L, -type.Decode(1)});

  const auto round = [=](Wide (*operation)(Operands)) {
    return [=](Operands in) { return RoundExactResult(operation, in, type); };
  };
  const auto add = round([](Operands in) { return in.x + in.y; });
  const auto subtract = round([](Operands in) { return in.x - in.y; });
  const auto multiply = round([](Operands in) { return in.x * in.y; });
  const auto divide = round([](Operands in) { return in.x / in.y; });
  const auto fuse =
      round([](Operands in) { return std::fma(in.x, in.y, in.z); });
  group.checks = {
      {"x + y", type, add},
      {"(Pair(x) + Pair(y)).y", type, add},
      {"__hadd_rn(x, y)", type, add},
      {"x - y", type, subtract},
      {"__hsub2_rn(Pair(x), Pair(y)).y", type, subtract},
      {"x * y", type, multiply},
      {"__hmul2(Pair(x), Pair(y)).y", type, multiply},
      {"__hmul_rn(x, y) + z", type,
       ACCEL_REFERENCE(add({multiply({x, y, 0}), z, 0}))},
      {"x / y", type, divide},
      {"__hfma(x, y, z)", type, fuse},
      {"__hfma2(Pair(x), Pair(y), Pair(z)).y", type, fuse},
      {"__hadd_sat(x, y)", type, ACCEL_REFERENCE(Saturate(add({x, y, z})))},
      {"__hfma2_sat(Pair(x), Pair(y), Pair(z)).y", type,
       ACCEL_REFERENCE(Saturate(fuse({x, y, z})))},
      {"__hfma_relu(x, y, z)", type,
       ACCEL_REFERENCE(fuse({x, y, z}) <= 0 ? 0 : fuse({x, y, z}))},
      {"__hcmadd(Pair(x), Pair(y), Pair(z)).y", type,
       ACCEL_REFERENCE(add({x, add({y, z, 0}), 0}))},
      {"[](T value) { value++; return value; }(x)", type,
       ACCEL_REFERENCE(add({x, 1, 0}))},
      {"__hmax(x, y)", type, ACCEL_REFERENCE(GetMaximum(x, y))},
      {"__hmin2(Pair(x), Pair(y)).y", type,
       ACCEL_REFERENCE(-GetMaximum(-x, -y))},
      {"__hmax_nan(x, y)", type,
       ACCEL_REFERENCE(std::isunordered(x, y) ? kNan : GetMaximum(x, y))},
      {"x < y", kBool, ACCEL_REFERENCE(x < y)},
      {"x != y", kBool, ACCEL_REFERENCE(x != y)},
      {"__hne(x, y)", kBool, ACCEL_REFERENCE(std::islessgreater(x, y))},
      {"__hgeu(x, y)", kBool, ACCEL_REFERENCE(!(x < y))},
      {"__hle2(Pair(x), Pair(y)).y", type, ACCEL_REFERENCE(x <= y)},
      {"__hgt2_mask(Pair(x), Pair(y))", kUint32,
       ACCEL_REFERENCE(x > y ? 0xFFFF0000 : 0)},
      {"Pair(x) == Pair(y)", kBool, ACCEL_REFERENCE(x == y)},
      {"__lowhigh2highlow(Pair(x)).x", type, ACCEL_REFERENCE(x)}};
  ExpectResults({group}, kPreamble);
}

INSTANTIATE_TEST_SUITE_P(Formats, HalfTest,
                         testing::Values(HalfType{kHalf, "half"},
                                         HalfType{kBfloat16, "bfloat16"}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace accel::kernel_tests
// NOLINTEND(google-runtime-float)
