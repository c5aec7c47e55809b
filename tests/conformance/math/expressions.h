// Compares expressions in device code with references on the host.

#ifndef TESTS_CONFORMANCE_MATH_EXPRESSIONS_H_
#define TESTS_CONFORMANCE_MATH_EXPRESSIONS_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/conformance/math/number_types.h"

namespace accel::kernel_tests {

// A result is accepted if it is within either bound. If both are 0, the sign of
// a zero counts too.
struct Tolerance {
  double ulps = 0;
  double absolute = 0;
};

struct Check {
  // In terms of the operands x, y and z, and their type T.
  std::string expression;
  // The exact type of `expression`.
  NumberType type;
  // Returns nullopt for operands whose result is unspecified.
  std::function<std::optional<Wide>(Operands)> get_expected;
  Tolerance tolerance = {};
};

struct CheckGroup {
  NumberType operand_type;
  std::vector<Operands> operands;
  std::vector<Check> checks = {};
};

// Evaluates each check on each of its group's operands, in one module that
// starts with `preamble` and is built with `flag`. Adds a test failure for each
// check that has a wrong result.
void ExpectResults(const std::vector<CheckGroup>& groups,
                   std::string_view preamble = "", std::string_view flag = "");

// Returns the exact result of `operation` on `operands`, rounded once to
// `type`.
Wide RoundExactResult(Wide (*operation)(Operands), Operands operands,
                      const NumberType& type,
                      Rounding rounding = Rounding::kNearest);

// Returns what NVIDIA GPUs convert `value`, of the type `from`, to.
Wide Convert(Wide value, const NumberType& from, const NumberType& to,
             Rounding rounding);

}  // namespace accel::kernel_tests

// A reference that evaluates its argument, in terms of x, y and z, on the host.
#define ACCEL_REFERENCE(...)                                    \
  [=](Operands reference_operands) -> std::optional<Wide> {     \
    [[maybe_unused]] const auto [x, y, z] = reference_operands; \
    return __VA_ARGS__;                                         \
  }

#endif  // TESTS_CONFORMANCE_MATH_EXPRESSIONS_H_
