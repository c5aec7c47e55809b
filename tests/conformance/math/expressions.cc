#include "tests/conformance/math/expressions.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <format>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tests/conformance/math/number_types.h"
#include "tests/conformance/math/runner.h"

namespace accel::kernel_tests {
namespace {

// A value is the low bytes of a word. Each row of the grid evaluates one check.
constexpr std::string_view kKernelHead = R"(
template <typename T>
__device__ T Load(const unsigned long long* word) {
  return *reinterpret_cast<const T*>(word);
}
template <typename T>
struct Result {
  static __device__ void Store(unsigned long long* word, T value) {
    *reinterpret_cast<T*>(word) = value;
  }
  template <typename Other>
  static __device__ void Store(unsigned long long* word, Other value) = delete;
};
extern "C" __global__ void test(unsigned long long* words) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned row = blockIdx.y;
)";

// Appends the operands of `group` to `words`, and then space for its results.
// Returns the code for the rows from `first_row` on.
std::string AppendGroup(const CheckGroup& group, size_t first_row,
                        std::vector<uint64_t>& words) {
  const NumberType& type = group.operand_type;
  const size_t count = group.operands.size();
  std::string code = std::format(R"(
  if (row - {} < {} && index < {}) {{
    typedef {} T;
    const unsigned long long* in = words + {} + 3 * index;
    [[maybe_unused]] const T x = Load<T>(in), y = Load<T>(in + 1), z = Load<T>(in + 2);
    switch (row) {{
)",
                                 first_row, group.checks.size(), count,
                                 type.name, words.size());
  for (const auto [x, y, z] : group.operands) {
    words.insert(words.end(), {type.Encode(x), type.Encode(y), type.Encode(z)});
  }
  for (size_t row = first_row; const Check& check : group.checks) {
    code += std::format(
        "case {}: Result<{}>::Store(words + {} + index, {}); break;\n", row++,
        check.type.name, words.size(), check.expression);
    words.resize(words.size() + count);
  }
  return code + "}}\n";
}

bool IsAcceptable(const Check& check, Wide actual, Wide expected) {
  const auto [ulps, absolute] = check.tolerance;
  if (ulps == 0 && absolute == 0 && expected == 0 && !check.type.IsInteger() &&
      std::signbit(actual) != std::signbit(expected)) {
    return false;
  }
  return check.type.GetUlpError(actual, expected) <= ulps ||
         std::abs(actual - expected) <= absolute;
}

void Verify(const Check& check, std::span<const Operands> operands,
            std::span<const uint64_t> results) {
  size_t checked_count = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::optional<Wide> expected = check.get_expected(operands[i]);
    if (!expected.has_value()) continue;
    ++checked_count;
    const Wide actual = check.type.Decode(results[i]);
    ASSERT_TRUE(IsAcceptable(check, actual, *expected)) << std::format(
        "{} is {:.20}; expected {:.20} (x={:.20}, y={:.20}, z={:.20}, "
        "ulps={:.3})",
        check.expression, actual, *expected, operands[i].x, operands[i].y,
        operands[i].z, check.type.GetUlpError(actual, *expected));
  }
  EXPECT_GT(checked_count, 0) << check.expression;
}

// Evaluates `operation` under the host's rounding mode `mode`.
Wide EvaluateInMode(Wide (*operation)(Operands), Operands operands, int mode) {
  // The compiler cannot move a call through this pointer.
  Wide (*const volatile opaque)(Operands) = operation;
  std::fesetround(mode);
  const Wide result = opaque(operands);
  std::fesetround(FE_TONEAREST);
  return result;
}

}  // namespace

void ExpectResults(const std::vector<CheckGroup>& groups,
                   std::string_view preamble, std::string_view flag) {
  KernelRun run = {.source = std::format("{}\n{}", preamble, kKernelHead),
                   .flag = std::string(flag),
                   .row_count = 0};
  std::vector<uint64_t> words;
  for (const CheckGroup& group : groups) {
    run.source += AppendGroup(group, run.row_count, words);
    run.row_count += group.checks.size();
    run.column_count = std::max<uint32_t>(
        run.column_count,
        (group.operands.size() + kBlockSize - 1) / kBlockSize);
  }
  run.source += "}\n";
  if (!RunKernel(run, words)) return;

  std::span<const uint64_t> rest = words;
  for (const CheckGroup& group : groups) {
    const size_t count = group.operands.size();
    SCOPED_TRACE(std::format("T is {}", group.operand_type.name));
    rest = rest.subspan(3 * count);
    for (const Check& check : group.checks) {
      Verify(check, group.operands, rest.first(count));
      rest = rest.subspan(count);
    }
  }
}

Wide RoundExactResult(Wide (*operation)(Operands), Operands operands,
                      const NumberType& type, Rounding rounding) {
  const Wide below = EvaluateInMode(operation, operands, FE_DOWNWARD);
  const Wide above = EvaluateInMode(operation, operands, FE_UPWARD);
  if (!(below < above)) {
    return type.Round(rounding == Rounding::kDown ? below : above, rounding);
  }
  // The neighbor with an odd mantissa rounds as the exact result does.
  const Wide mantissa = std::ldexp(below, 63 - std::ilogb(below));
  return type.Round(std::fmod(mantissa, 2) == 0 ? above : below, rounding);
}

Wide Convert(Wide value, const NumberType& from, const NumberType& to,
             Rounding rounding) {
  if (!to.IsInteger() || !std::isnan(value)) return to.Round(value, rounding);
  const bool is_wide = from.width == 64 || to.width == 64;
  return is_wide ? to.Decode(uint64_t{1} << (to.width - 1)) : 0;
}

}  // namespace accel::kernel_tests
