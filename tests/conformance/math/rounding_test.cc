// The intrinsics with a rounding mode in their name.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/conformance/math/expressions.h"
#include "tests/conformance/math/number_types.h"

// NOLINTBEGIN(google-runtime-float): the literals have the type Wide.
namespace accel::kernel_tests {
namespace {

struct Operation {
  std::string_view float_name;
  std::string_view double_name;
  std::string_view arguments;
  Wide (*evaluate)(Operands);
};

constexpr Operation kOperations[] = {
    {"fadd", "dadd", "x, y", [](Operands in) { return in.x + in.y; }},
    {"fsub", "dsub", "x, y", [](Operands in) { return in.x - in.y; }},
    {"fmul", "dmul", "x, y", [](Operands in) { return in.x * in.y; }},
    {"fdiv", "ddiv", "x, y", [](Operands in) { return in.x / in.y; }},
    {"frcp", "drcp", "x", [](Operands in) { return 1 / in.x; }},
    {"fsqrt", "dsqrt", "x", [](Operands in) { return std::sqrt(in.x); }},
    {"fmaf", "fma", "x, y, z",
     [](Operands in) { return std::fma(in.x, in.y, in.z); }}};

CheckGroup MakeArithmeticChecks(const NumberType& type) {
  const bool is_float = type.width == 32;
  CheckGroup group = {type, MakeOperands(type)};
  // Sums in which the leading bits cancel.
  for (const auto [x, y, z] : MakeOperands(type, 1024)) {
    group.operands.push_back({x, y, type.Round(-x * y)});
  }
  for (const Operation& operation : kOperations) {
    for (const RoundingMode mode : kRoundingModes) {
      group.checks.push_back(
          {std::format("__{}_{}({})",
                       is_float ? operation.float_name : operation.double_name,
                       mode.suffix, operation.arguments),
           type,
           ACCEL_REFERENCE(RoundExactResult(operation.evaluate, {x, y, z}, type,
                                            mode.rounding))});
    }
  }
  // The product is not fused with the sum.
  const auto multiply = kOperations[2].evaluate;
  const auto add = kOperations[0].evaluate;
  group.checks.push_back(
      {is_float ? "__fmul_rn(x, y) + z" : "__dmul_rn(x, y) + z", type,
       ACCEL_REFERENCE(RoundExactResult(
           add, {RoundExactResult(multiply, {x, y, 0}, type), z, 0}, type))});
  return group;
}

using NamedType = std::pair<std::string_view, NumberType>;
constexpr NamedType kNamedFloat = {"float", kFloat};
constexpr NamedType kNamedDouble = {"double", kDouble};
constexpr NamedType kIntegers[] = {
    {"int", kInt32}, {"uint", kUint32}, {"ll", kInt64}, {"ull", kUint64}};

void AddConversions(const NamedType& from, const NamedType& to,
                    CheckGroup& group) {
  for (const RoundingMode mode : kRoundingModes) {
    group.checks.push_back(
        {std::format("__{}2{}_{}(x)", from.first, to.first, mode.suffix),
         to.second,
         ACCEL_REFERENCE(Convert(x, from.second, to.second, mode.rounding))});
  }
}

// Returns the arithmetic on `real`, and its conversions from and to integers.
std::vector<CheckGroup> MakeChecks(const NamedType& real) {
  std::vector<CheckGroup> groups = {MakeArithmeticChecks(real.second)};
  for (const Wide limit : {0x1p31L, 0x1p32L, 0x1p63L, 0x1p64L}) {
    for (const Wide x : {limit, limit - 0.5L, limit * (1 - 0x1p-24L)}) {
      groups[0].operands.push_back({real.second.Round(x), 1, 1});
      groups[0].operands.push_back({real.second.Round(-x), 1, 1});
    }
  }
  for (const NamedType& integer : kIntegers) {
    AddConversions(real, integer, groups[0]);
    if (integer.second.width <= real.second.mantissa_bits) continue;
    groups.push_back({integer.second, MakeOperands(integer.second)});
    AddConversions(integer, real, groups.back());
  }
  return groups;
}

TEST(RoundingModeTest, FloatIntrinsicsRoundCorrectly) {
  std::vector<CheckGroup> groups = MakeChecks(kNamedFloat);
  groups[0].checks.push_back({"__frsqrt_rn(x)", kFloat,
                              ACCEL_REFERENCE(kFloat.Round(1 / std::sqrt(x)))});
  groups[0].checks.push_back({"__saturatef(x) + 0.0f", kFloat,
                              ACCEL_REFERENCE(x > 0 ? std::min(x, 1.0L) : 0)});
  ExpectResults(groups);
}

TEST(RoundingModeTest, DoubleIntrinsicsRoundCorrectly) {
  std::vector<CheckGroup> groups = MakeChecks(kNamedDouble);
  AddConversions(kNamedDouble, kNamedFloat, groups[0]);
  groups[0].checks.push_back(
      {"__hiloint2double(__double2hiint(x), __double2loint(x))", kDouble,
       ACCEL_REFERENCE(x)});
  ExpectResults(groups);
}

}  // namespace
}  // namespace accel::kernel_tests
// NOLINTEND(google-runtime-float)
