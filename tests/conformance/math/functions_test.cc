// The math functions that DialectTest does not cover, and --use_fast_math.
// docs/kernels.md has the same error bounds.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <functional>
#include <numbers>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/conformance/math/expressions.h"
#include "tests/conformance/math/number_types.h"

// NOLINTBEGIN(google-runtime-float): the literals have the type Wide.
namespace accel::kernel_tests {
namespace {

constexpr Wide kPi = std::numbers::pi_v<Wide>;
constexpr Wide kSqrt2 = std::numbers::sqrt2_v<Wide>;

Wide SinPi(Wide x) {
  const Wide reduced = std::remainder(x, 2.0L);
  return std::sin(kPi * (std::abs(reduced) <= 0.5L
                             ? reduced
                             : std::copysign(1.0L, reduced) - reduced));
}

Wide CosPi(Wide x) { return SinPi(0.5L - std::abs(std::remainder(x, 2.0L))); }

// Returns the x from 0 to 30 at which `is_above` becomes true.
Wide Bisect(const std::function<bool(Wide)>& is_above) {
  Wide low = 1e-400L;
  Wide high = 30;
  for (int step = 0; step < 76; ++step) {
    const Wide middle =
        high > 2 * low ? std::sqrt(low * high) : (low + high) / 2;
    (is_above(middle) ? high : low) = middle;
  }
  return high;
}

Wide InverseErfc(Wide y) {
  if (!(y >= 0 && y <= 2)) return kNan;
  if (y > 1) return -InverseErfc(2 - y);
  if (y == 0) return kInfinity;
  return Bisect([&](Wide x) {
    return y < 0.5L ? std::erfc(x) < y : std::erf(x) > 1 - y;
  });
}

Wide InverseErf(Wide y) {
  return std::copysign(std::abs(y) < 0.5L ? Bisect([&](Wide x) {
                         return std::erf(x) > std::abs(y);
                       })
                       : std::abs(y) <= 1 ? InverseErfc(1 - std::abs(y))
                                          : kNan,
                       y);
}

Wide ScaledErfc(Wide x) {
  if (x < -27) return kInfinity;
  if (!(x > 25)) return std::exp(x * x) * std::erfc(x);
  Wide series = 1;
  for (int k = 20; k > 0; --k) series = 1 - series * (2 * k - 1) / (2 * x * x);
  return series / (x * std::sqrt(kPi));
}

Wide BesselI(int order, Wide x) {
  const Wide factor = order == 0 ? 1 : x / 2;
  if (std::abs(x) > 750) return factor * kInfinity;
  Wide series = 1;
  for (int k = 800; k > 0; --k) {
    series = 1 + series * x * x / (4 * k * (k + order));
  }
  return factor * series;
}

// As hypot, infinite if any value is.
Wide GetNorm(Wide x, Wide y, Wide z, Wide w = 0) {
  return std::hypot(std::hypot(x, y), std::hypot(z, w));
}

std::optional<Wide> GetQuotientBits(Wide x, Wide y) {
  int quotient = 0;
  if (std::isnan(std::remquo(x, y, &quotient))) return std::nullopt;
  return quotient % 8;
}

std::optional<Wide> GetExponent(Wide x) {
  if (!std::isfinite(x)) return std::nullopt;
  return x == 0 ? 0 : std::ilogb(x) + 1;
}

// Returns the results that a function stores through a pointer.
constexpr char kPreamble[] = R"(
template <typename Output, typename Call>
__device__ Output GetOutput(Call call) {
  Output output, other;
  call(&output, &other);
  return output;
}
#define OUTPUT(Output, call) \
  GetOutput<Output>([=](Output* out, Output* other) { call; })
#define RESULT(Output, call) [=] { Output out[1]; return call; }()
#define ARRAY(call) [=] { const T values[] = {x, y, z}; return call; }()
)";

CheckGroup MakeFunctionChecks(const NumberType& type) {
  const bool is_float = type.width == 32;
  CheckGroup group = {type, MakeOperands(type)};
  // In `expression`, {0} is the suffix of the function for `type`.
  const auto add = [&](std::string_view expression, const NumberType& result,
                       auto reference, Tolerance tolerance = {}) {
    const std::string_view suffix = is_float ? "f" : "";
    group.checks.push_back(
        {std::vformat(expression, std::make_format_args(suffix)), result,
         reference, tolerance});
  };
  const auto to_integer = [=](Wide value, const NumberType& result) {
    return Convert(value, type, result, Rounding::kZero);
  };

  add("ilogb{0}(x)", kInt32,
      ACCEL_REFERENCE(std::isnan(x) ? -0x1p31L
                                    : to_integer(std::logb(x), kInt32)));
  add("llrint{0}(x)", kInt64,
      ACCEL_REFERENCE(to_integer(std::rint(x), kInt64)));
  add("lround{0}(x)", kLong, ACCEL_REFERENCE(to_integer(std::round(x), kLong)));
  add("ldexp{0}(x, -9)", type, ACCEL_REFERENCE(type.Round(x / 512)));
  add("scalbn{0}(x, 100)", type, ACCEL_REFERENCE(type.Round(x * 0x1p100L)));
  add("scalbln{0}(x, 1L << 40)", type,
      ACCEL_REFERENCE(x == 0 ? x : x * kInfinity));
  add("RESULT(int, frexp{0}(x, out))", type,
      ACCEL_REFERENCE(
          std::ldexp(x, -static_cast<int>(GetExponent(x).value_or(0)))));
  add("OUTPUT(int, frexp{0}(x, out))", kInt32, ACCEL_REFERENCE(GetExponent(x)));
  add("RESULT(T, modf{0}(x, out))", type,
      ACCEL_REFERENCE(
          std::copysign(std::isinf(x) ? 0 : std::fmod(x, 1.0L), x)));
  add("OUTPUT(T, modf{0}(x, out))", type, ACCEL_REFERENCE(std::trunc(x)));
  add("RESULT(int, remquo{0}(x, y, out))", type,
      ACCEL_REFERENCE(std::remainder(x, y)));
  add("OUTPUT(int, remquo{0}(x, y, out)) % 8", kInt32,
      ACCEL_REFERENCE(GetQuotientBits(x, y)));
  add("max(x, y) + T(0)", type, ACCEL_REFERENCE(std::fmax(x, y) + 0));

  constexpr Tolerance kSmall = {.ulps = 4};
  add("sinpi{0}(x)", type, ACCEL_REFERENCE(SinPi(x)), kSmall);
  add("cospi{0}(x)", type, ACCEL_REFERENCE(CosPi(x)), kSmall);
  add("OUTPUT(T, sincos{0}(x, out, other))", type, ACCEL_REFERENCE(std::sin(x)),
      kSmall);
  add("OUTPUT(T, sincospi{0}(x, other, out))", type, ACCEL_REFERENCE(CosPi(x)),
      kSmall);
  constexpr Tolerance kMedium = {.ulps = 8};
  add("rcbrt{0}(x)", type, ACCEL_REFERENCE(1 / std::cbrt(x)), kMedium);
  add("rhypot{0}(x, y)", type, ACCEL_REFERENCE(1 / GetNorm(x, y, 0)), kSmall);
  add("norm3d{0}(x, y, z)", type, ACCEL_REFERENCE(GetNorm(x, y, z)), kSmall);
  add("rnorm3d{0}(x, y, z)", type, ACCEL_REFERENCE(1 / GetNorm(x, y, z)),
      kSmall);
  add("norm4d{0}(x, y, z, x)", type, ACCEL_REFERENCE(GetNorm(x, y, z, x)),
      kSmall);
  add("rnorm4d{0}(x, y, z, y)", type, ACCEL_REFERENCE(1 / GetNorm(x, y, z, y)),
      kSmall);
  add("ARRAY(norm{0}(3, values))", type, ACCEL_REFERENCE(GetNorm(x, y, z)),
      kSmall);
  add("ARRAY(rnorm{0}(3, values))", type, ACCEL_REFERENCE(1 / GetNorm(x, y, z)),
      kSmall);

  constexpr Tolerance kLarge = {.ulps = 32};
  add("erfinv{0}(x)", type, ACCEL_REFERENCE(InverseErf(x)), kLarge);
  add("erfcinv{0}(x)", type, ACCEL_REFERENCE(InverseErfc(x)), kLarge);
  add("erfcx{0}(x)", type, ACCEL_REFERENCE(ScaledErfc(x)), kLarge);
  add("normcdf{0}(x)", type, ACCEL_REFERENCE(std::erfc(-x / kSqrt2) / 2),
      kLarge);
  add("normcdfinv{0}(x)", type, ACCEL_REFERENCE(-kSqrt2 * InverseErfc(2 * x)),
      kLarge);
  add("cyl_bessel_i0{0}(x)", type, ACCEL_REFERENCE(BesselI(0, x)), kLarge);
  add("cyl_bessel_i1{0}(x)", type, ACCEL_REFERENCE(BesselI(1, x)), kLarge);

  // Near a zero, these have only an absolute bound.
  const Tolerance oscillating = {.ulps = 32,
                                 .absolute = is_float ? 0x1p-18 : 0x1p-37};
  add("j0{0}(x)", type, ACCEL_REFERENCE(j0l(x)), oscillating);
  add("j1{0}(x)", type, ACCEL_REFERENCE(j1l(x)), oscillating);
  add("jn{0}(5, x)", type, ACCEL_REFERENCE(jnl(5, x)), oscillating);
  add("jn{0}(40, x)", type, ACCEL_REFERENCE(jnl(40, x)), oscillating);
  add("y0{0}(x)", type, ACCEL_REFERENCE(y0l(x)), oscillating);
  add("y1{0}(x)", type, ACCEL_REFERENCE(y1l(x)), oscillating);
  add("yn{0}(3, x)", type, ACCEL_REFERENCE(ynl(3, x)), oscillating);
  add("lgamma{0}(fabs(x))", type, ACCEL_REFERENCE(std::lgamma(std::abs(x))),
      oscillating);
  return group;
}

TEST(MathFunctionTest, FloatFunctionsAreWithinTheirBounds) {
  ExpectResults({MakeFunctionChecks(kFloat)}, kPreamble);
}

TEST(MathFunctionTest, DoubleFunctionsAreWithinTheirBounds) {
  // Mixed operands are promoted to double.
  const CheckGroup mixed = {
      kFloat,
      MakeOperands(kFloat),
      {{"pow(x, 2)", kDouble, ACCEL_REFERENCE(x * x), {.ulps = 16}},
       {"fmod(x, 3)", kDouble, ACCEL_REFERENCE(std::fmod(x, 3.0L))},
       {"min(x, 0.1)", kDouble, ACCEL_REFERENCE(std::fmin(x, Wide{0.1}))}}};
  ExpectResults({MakeFunctionChecks(kDouble), mixed}, kPreamble);
}

TEST(MathFunctionTest, FastMathApproximatesOnlyWhatNvccDoes) {
  std::vector<Operands> operands = MakeOperands(kFloat, 8192);
  std::erase_if(operands, [](Operands values) {
    return !std::ranges::all_of(
        std::array{values.x, values.y, values.z},
        [](Wide value) { return value >= 0.25L && value <= 1.25L; });
  });
  const auto divide = [](Operands values) { return values.x / values.y; };
  const auto take_root = [](Operands values) { return std::sqrt(values.x); };
  // The bound of Level Zero. DialectTest has the tighter one of the others.
  constexpr Tolerance kFast = {.ulps = 0x1p13, .absolute = 0x1p-10};
  ExpectResults(
      {{kFloat,
        operands,
        {{"sinf(x)", kFloat, ACCEL_REFERENCE(std::sin(x)), kFast},
         {"cos(x)", kFloat, ACCEL_REFERENCE(std::cos(x)), kFast},
         {"tanf(x)", kFloat, ACCEL_REFERENCE(std::tan(x)), kFast},
         {"expf(x)", kFloat, ACCEL_REFERENCE(std::exp(x)), kFast},
         {"logf(x)", kFloat, ACCEL_REFERENCE(std::log(x)), kFast},
         {"powf(x, y)", kFloat, ACCEL_REFERENCE(std::pow(x, y)), kFast},
         {"tanhf(x)", kFloat, ACCEL_REFERENCE(std::tanh(x)), kFast},
         {"x / y", kFloat, ACCEL_REFERENCE(x / y), kFast},
         {"(x + 0x1p20f) - 0x1p20f", kFloat,
          ACCEL_REFERENCE(std::rint(8 * x) / 8)},
         {"isnan(__int_as_float(__float_as_int(x) | 0x7FC00000)) ? 1 : 0",
          kInt32, ACCEL_REFERENCE(1)},
         {"isinf(x * 0x1p127f * 16) ? 1 : 0", kInt32, ACCEL_REFERENCE(1)},
         {"__fdiv_rn(x, y)", kFloat,
          ACCEL_REFERENCE(RoundExactResult(divide, {x, y, z}, kFloat))},
         {"__fsqrt_rn(x)", kFloat,
          ACCEL_REFERENCE(RoundExactResult(take_root, {x, y, z}, kFloat))}}}},
      "", "--use_fast_math");
}

}  // namespace
}  // namespace accel::kernel_tests
// NOLINTEND(google-runtime-float)
