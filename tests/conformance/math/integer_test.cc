// The integer, SIMD and dynamic programming intrinsics.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tests/conformance/math/expressions.h"
#include "tests/conformance/math/number_types.h"

namespace accel::kernel_tests {
namespace {

// The lanes of a word.
struct Lanes {
  int64_t Get(uint64_t word, int index) const {
    const uint64_t lane = word << (64 - width * (index + 1));
    return is_signed ? static_cast<int64_t>(lane) >> (64 - width)
                     : static_cast<int64_t>(lane >> (64 - width));
  }
  int64_t Saturate(int64_t value) const {
    const int64_t end = int64_t{1} << (is_signed ? width - 1 : width);
    return std::clamp(value, is_signed ? -end : 0, end - 1);
  }

  int width;
  bool is_signed;
};

// The operands, or one lane of each.
struct Values {
  int64_t a, b, c;
  Lanes lanes;
};
using LaneFunction = int64_t (*)(Values);

#define LANE_FUNCTION(...)                                 \
  [](Values values) -> int64_t {                           \
    [[maybe_unused]] const auto [a, b, c, lanes] = values; \
    return __VA_ARGS__;                                    \
  }

// Checks that each of the `lanes` of `expression` is `function` of the
// operands'.
Check MakeCheck(std::string_view expression, Lanes lanes,
                LaneFunction function) {
  return {std::format("static_cast<unsigned>({})", expression), kUint32,
          [=](Operands in) {
            const auto get = [&](Wide word, int index) {
              return lanes.Get(static_cast<uint64_t>(word), index);
            };
            uint64_t word = 0;
            for (int i = 0; i < 32 / lanes.width; ++i) {
              const int64_t result =
                  function({get(in.x, i), get(in.y, i), get(in.z, i), lanes});
              word |= Lanes{lanes.width, false}.Get(result, 0)
                      << (i * lanes.width);
            }
            return static_cast<Wide>(word);
          }};
}

// Returns the sum of `function` over the lanes of `a`, and as many of `b`.
int64_t SumLanes(int64_t a, Lanes a_lanes, int64_t b, Lanes b_lanes,
                 LaneFunction function) {
  int64_t sum = 0;
  for (int i = 0; i < 32 / a_lanes.width; ++i) {
    sum += function({a_lanes.Get(a, i), b_lanes.Get(b, i), 0, a_lanes});
  }
  return sum;
}

int64_t Dot(Values in, int a_width, int b_shift) {
  return in.c + SumLanes(in.a, {a_width, in.lanes.is_signed}, in.b >> b_shift,
                         {8, in.lanes.is_signed}, LANE_FUNCTION(a * b));
}

int64_t PermuteBytes(Values in) {
  const uint64_t bytes = static_cast<uint64_t>(in.b) << 32 | in.a;
  int64_t result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= Lanes{8, false}.Get(bytes, in.c >> (4 * i) & 7) << (8 * i);
  }
  return result;
}

// Returns the position of the third set bit of `mask` from bit `base` upward.
int64_t FindThirdSetBit(uint32_t mask, int64_t base) {
  mask &= ~0U << base;
  mask &= mask - 1;
  mask &= mask - 1;
  return mask == 0 ? -1 : std::countr_zero(mask);
}

void AddScalarChecks(CheckGroup& group) {
  const auto add = [&](bool is_signed, std::string_view expression,
                       LaneFunction function) {
    group.checks.push_back(MakeCheck(expression, {32, is_signed}, function));
  };
  add(true, "__hadd(int(x), int(y))", LANE_FUNCTION((a + b) >> 1));
  add(true, "__rhadd(x, y)", LANE_FUNCTION((a + b + 1) >> 1));
  add(false, "__uhadd(x, y)", LANE_FUNCTION((a + b) >> 1));
  add(false, "__urhadd(x, y)", LANE_FUNCTION((a + b + 1) >> 1));
  add(true, "__sad(x, y, z)", LANE_FUNCTION(std::abs(a - b) + c));
  add(false, "__usad(x, y, z)", LANE_FUNCTION(std::abs(a - b) + c));
  add(true, "__mul24(x, y)",
      LANE_FUNCTION(Lanes(24, true).Get(a, 0) * Lanes(24, true).Get(b, 0)));
  add(false, "__umul24(x, y)", LANE_FUNCTION((a & 0xFFFFFF) * (b & 0xFFFFFF)));
  add(true, "__mulhi(x, y)", LANE_FUNCTION(a * b >> 32));
  add(false, "__clz(x)", LANE_FUNCTION(std::countl_zero<uint32_t>(a)));
  add(false, "__ffs(x)",
      LANE_FUNCTION(a == 0 ? 0 : std::countr_zero<uint32_t>(a) + 1));
  add(false, "__fns(x, y % 32, 3)", LANE_FUNCTION(FindThirdSetBit(a, b % 32)));
  add(false, "__byte_perm(x, y, z)", PermuteBytes);
  add(false, "__funnelshift_r(x, y, z)",
      LANE_FUNCTION((b << 32 | a) >> c % 32));
  add(false, "__funnelshift_rc(x, y, z % 64)",
      LANE_FUNCTION((b << 32 | a) >> std::min<int64_t>(c % 64, 32)));
  add(false, "__funnelshift_lc(x, y, z % 64)",
      LANE_FUNCTION((b << 32 | a) << std::min<int64_t>(c % 64, 32) >> 32));
  add(false, "min(int(x), y)", LANE_FUNCTION(std::min(a, b)));
  add(false, "umax(x, y)", LANE_FUNCTION(std::max(a, b)));
  for (const auto& [is_signed, arguments] :
       {std::pair(true, "(int(x), int(y), int(z))"),
        std::pair(false, "(x, y, z)")}) {
    add(is_signed, std::string("__dp4a") + arguments,
        LANE_FUNCTION(Dot(values, 8, 0)));
    add(is_signed, std::string("__dp2a_lo") + arguments,
        LANE_FUNCTION(Dot(values, 16, 0)));
    add(is_signed, std::string("__dp2a_hi") + arguments,
        LANE_FUNCTION(Dot(values, 16, 16)));
  }
}

void AddSimdChecks(Lanes lanes, CheckGroup& group) {
  const int count = 32 / lanes.width;
  const char sign = lanes.is_signed ? 's' : 'u';
  // In `pattern`, {0} is the sign's letter and {1} the lane count.
  const auto add = [&](std::string_view pattern, LaneFunction function) {
    group.checks.push_back(
        MakeCheck(std::vformat(pattern, std::make_format_args(sign, count)),
                  lanes, function));
  };
  add("__vabsdiff{0}{1}(x, y)", LANE_FUNCTION(std::abs(a - b)));
  add("__vadd{0}s{1}(x, y)", LANE_FUNCTION(lanes.Saturate(a + b)));
  add("__vsub{0}s{1}(x, y)", LANE_FUNCTION(lanes.Saturate(a - b)));
  add("__vavg{0}{1}(x, y)", LANE_FUNCTION((a + b + (a + b >= 0 ? 1 : 0)) >> 1));
  add("__vmax{0}{1}(x, y)", LANE_FUNCTION(std::max(a, b)));
  add("__vmin{0}{1}(x, y)", LANE_FUNCTION(std::min(a, b)));
  add("__vcmpge{0}{1}(x, y)", LANE_FUNCTION(a >= b ? -1 : 0));
  add("__vcmplt{0}{1}(x, y)", LANE_FUNCTION(a < b ? -1 : 0));
  add("__vsetgt{0}{1}(x, y)", LANE_FUNCTION(a > b ? 1 : 0));
  add("__vsetle{0}{1}(x, y)", LANE_FUNCTION(a <= b ? 1 : 0));
  if (lanes.is_signed) {
    add("__vabs{1}(x)", LANE_FUNCTION(std::abs(a)));
    add("__vabsss{1}(x)", LANE_FUNCTION(lanes.Saturate(std::abs(a))));
    add("__vneg{1}(x)", LANE_FUNCTION(-a));
    add("__vnegss{1}(x)", LANE_FUNCTION(lanes.Saturate(-a)));
  } else {
    add("__vadd{1}(x, y)", LANE_FUNCTION(a + b));
    add("__vsub{1}(x, y)", LANE_FUNCTION(a - b));
    add("__vhaddu{1}(x, y)", LANE_FUNCTION((a + b) >> 1));
    add("__vcmpeq{1}(x, y)", LANE_FUNCTION(a == b ? -1 : 0));
    add("__vcmpne{1}(x, y)", LANE_FUNCTION(a != b ? -1 : 0));
    add("__vseteq{1}(x, y)", LANE_FUNCTION(a == b ? 1 : 0));
    add("__vsetne{1}(x, y)", LANE_FUNCTION(a != b ? 1 : 0));
  }
  group.checks.push_back(
      {std::format("__vsad{}{}(x, y)", sign, count), kUint32, [=](Operands in) {
         return static_cast<Wide>(SumLanes(static_cast<int64_t>(in.x), lanes,
                                           static_cast<int64_t>(in.y), lanes,
                                           LANE_FUNCTION(std::abs(a - b))));
       }});
}

void AddDynamicProgrammingChecks(Lanes lanes, CheckGroup& group) {
  const std::string type = std::format("{}{}", lanes.is_signed ? 's' : 'u',
                                       lanes.width == 32 ? "32" : "16x2");
  const auto add = [&](std::string_view pattern, LaneFunction function) {
    group.checks.push_back(MakeCheck(
        std::vformat(pattern, std::make_format_args(type)), lanes, function));
  };
  add("__vimax3_{}(x, y, z)", LANE_FUNCTION(std::max({a, b, c})));
  add("__viaddmin_{}(x, y, z)",
      LANE_FUNCTION(std::min(lanes.Get(a + b, 0), c)));
  add(lanes.width == 32 ? "[=] {{ bool p; __vibmax_{}(x, y, &p); return p; }}()"
                        : "[=] {{ bool p, q; __vibmax_{}(x, y, &p, &q); return "
                          "p << 16 | q; }}()",
      LANE_FUNCTION(a >= b ? 1 : 0));
  if (!lanes.is_signed) return;
  add("__vimin_{}_relu(x, y)",
      LANE_FUNCTION(std::max<int64_t>(std::min(a, b), 0)));
  add("__vimin3_{}_relu(x, y, z)",
      LANE_FUNCTION(std::max<int64_t>(std::min({a, b, c}), 0)));
  add("__viaddmax_{}_relu(x, y, z)",
      LANE_FUNCTION(std::max<int64_t>({lanes.Get(a + b, 0), c, 0})));
}

#undef LANE_FUNCTION

TEST(IntegerIntrinsicTest, ResultsMatchTheReferences) {
  CheckGroup group = {kUint32, MakeOperands(kUint32)};
  AddScalarChecks(group);
  for (const bool is_signed : {false, true}) {
    AddSimdChecks({8, is_signed}, group);
    AddSimdChecks({16, is_signed}, group);
    AddDynamicProgrammingChecks({16, is_signed}, group);
    AddDynamicProgrammingChecks({32, is_signed}, group);
  }
  ExpectResults({group});
}

}  // namespace
}  // namespace accel::kernel_tests
