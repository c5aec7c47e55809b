#include "tests/conformance/kernels/math_accuracy.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <limits>
#include <type_traits>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/kernels/device_array.h"
#include "tests/conformance/kernels/math_functions.h"
#include "tests/conformance/math/number_types.h"

namespace accel::kernel_tests {
namespace {

constexpr uint32_t kBlockSize = 64;
constexpr uint32_t kInputCount = 2048;

// The approximate functions' domain, and their error relative to the result or
// to 1, whichever is larger.
constexpr double kMinApproximateInput = 0.25;
constexpr double kMaxApproximateInput = 1.25;
constexpr double kMaxApproximateError = 0x1p-18;
// OpenCL leaves the error of its native functions to the device.
constexpr double kMaxLevelZeroApproximateError = 0x1p-10;

template <typename T>
constexpr NumberType kType = sizeof(T) == 4 ? kFloat : kDouble;

template <typename T>
struct Input {
  T x, y, z;
};

template <typename T>
std::vector<Input<T>> MakeInputs() {
  std::vector<Input<T>> inputs;
  inputs.reserve(kInputCount);
  for (const auto [x, y, z] : MakeOperands(kType<T>, kInputCount)) {
    inputs.push_back({T(x), T(y), T(z)});
  }
  return inputs;
}

// The host's overloads, under the names that the kernels use.
namespace host {

using namespace std;  // NOLINT(google-build-using-namespace)

template <typename T>
T rsqrt(T x) {  // NOLINT(readability-identifier-naming)
  return 1 / sqrt(x);
}

template <typename T>
T exp10(T x) {  // NOLINT(readability-identifier-naming)
  return pow(T(10), x);
}

template <typename T>
struct Function {
  const char* expression;
  // Negative for an approximate function.
  int max_ulps;
  Wide (*get_expected)(T x, T y, T z);
};

// In the order of the kernel's results. Exact functions are evaluated in the
// kernel's type, since a wider result would be rounded twice.
template <typename Operand>
std::vector<Function<Operand>> ListFunctions() {
#define FUNCTION(name, max_ulps, reference)                        \
  {name, max_ulps, [](Operand a, Operand b, Operand c) -> Wide {   \
     using T = std::conditional_t<(max_ulps) == 0, Operand, Wide>; \
     [[maybe_unused]] const T x = a, y = b, z = c;                 \
     return reference;                                             \
   }},
#define ACCURATE(max_ulps, expression) \
  FUNCTION(#expression, max_ulps, expression)
#define APPROXIMATE(expression, reference) FUNCTION(#expression, -1, reference)
  return {ACCEL_TEST_MATH_FUNCTIONS(ACCURATE)
              ACCEL_TEST_APPROXIMATE_FUNCTIONS(APPROXIMATE)};
#undef APPROXIMATE
#undef ACCURATE
#undef FUNCTION
}

}  // namespace host

template <typename T>
bool IsAccurate(const host::Function<T>& function, Input<T> input, T actual,
                double max_approximate_error) {
  const auto get_expected = [&] {
    return function.get_expected(input.x, input.y, input.z);
  };
  if (function.max_ulps >= 0) {
    const Wide expected = get_expected();
    // Any other zero may be an underflow, whose sign is within the error.
    const bool is_exact_zero =
        expected == 0 && (function.max_ulps == 0 || input.x == 0);
    if (is_exact_zero && std::signbit(actual) != std::signbit(expected)) {
      return false;
    }
    return kType<T>.GetUlpError(actual, expected) <= function.max_ulps;
  }
  for (const T operand : {input.x, input.y}) {
    if (!(kMinApproximateInput <= operand && operand <= kMaxApproximateInput)) {
      return true;
    }
  }
  const Wide expected = get_expected();
  return std::abs(actual - expected) <=
         max_approximate_error * std::max<Wide>(1, std::abs(expected));
}

}  // namespace

template <typename T>
void ExpectAccurateMath(const Queue& queue, const Kernel& kernel) {
  const std::vector<host::Function<T>> functions = host::ListFunctions<T>();
  const std::vector<Input<T>> inputs = MakeInputs<T>();
  const DeviceArray<Input<T>> operands(queue, inputs);
  const auto results =
      DeviceArray<T>::MakeZeros(queue, functions.size() * kInputCount);
  queue.stream.Launch(
      kernel, {.grid = {kInputCount / kBlockSize}, .block = {kBlockSize}},
      results.data(), operands.data());

  const double max_error = queue.device.info().backend == "level_zero"
                               ? kMaxLevelZeroApproximateError
                               : kMaxApproximateError;
  const std::vector<T> actual = results.Read();
  for (size_t row = 0; row < functions.size(); ++row) {
    const host::Function<T>& function = functions[row];
    for (size_t i = 0; i < kInputCount; ++i) {
      const T result = actual[row * kInputCount + i];
      if (IsAccurate(function, inputs[i], result, max_error)) continue;
      const auto [x, y, z] = inputs[i];
      ADD_FAILURE() << std::setprecision(std::numeric_limits<T>::max_digits10)
                    << function.expression << " is " << result << "; expected "
                    << function.get_expected(x, y, z) << " (x=" << x
                    << ", y=" << y << ", z=" << z << ")";
      break;
    }
  }
}

template void ExpectAccurateMath<float>(const Queue&, const Kernel&);
template void ExpectAccurateMath<double>(const Queue&, const Kernel&);

}  // namespace accel::kernel_tests
