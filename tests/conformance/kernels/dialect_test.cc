#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <string_view>
#include <vector>

#include "accel/accel.hpp"
#include "tests/conformance/kernels/device_array.h"
#include "tests/conformance/kernels/dialect_bundle.h"
#include "tests/conformance/kernels/doubles_bundle.h"
#include "tests/conformance/kernels/math_accuracy.h"
#include "tests/conformance/kernels/workloads.h"

namespace accel::kernel_tests {
namespace {

// Returns the half nearest to `value`, with ties to even. `value` is not NaN.
uint16_t RoundToHalf(double value) {
  uint16_t below = 0;
  for (uint16_t bit = 0x4000; bit != 0; bit >>= 1) {
    if ((below | bit) < 0x7C00 &&
        HalfToDouble(below | bit) <= std::abs(value)) {
      below |= bit;
    }
  }
  const double above = below == 0x7BFF ? 65536 : HalfToDouble(below + 1);
  const double excess = 2 * std::abs(value) - (HalfToDouble(below) + above);
  const bool round_up = excess > 0 || (excess == 0 && below % 2 == 1);
  return (std::signbit(value) ? 0x8000 : 0) | (below + (round_up ? 1 : 0));
}

class DialectTest : public testing::Test {
 protected:
  template <typename T>
  DeviceArray<T> MakeZeros(size_t count) const {
    return DeviceArray<T>::MakeZeros(queue_, count);
  }

  template <typename... Args>
  void Launch(const char* name, const LaunchConfig& config, Args... args) {
    queue_.stream.Launch(module_.GetKernel(name), config, args...);
  }

  const Queue queue_;
  Module module_ = queue_.device.LoadModule({.image = GetDialectBundle()});
};

TEST_F(DialectTest, IntegerAtomicsAreCorrect) {
  const auto s = MakeZeros<int>(8);
  const DeviceArray<unsigned> u(queue_, {0, ~0U, 0, 0, 0, 0});
  const auto wide = MakeZeros<uint64_t>(2);
  Launch("integer_atomics", {.grid = {10}, .block = {64}}, s.data(), u.data(),
         wide.data());
  EXPECT_EQ(s.Read(),
            (std::vector{640 * 639 / 2, -1280, -634, 634, 7 * 639, 7, 1, 9}));
  EXPECT_EQ(u.Read(),
            (std::vector{0xFFFFFU, ~0xFFFFFU, 6U, 40U, 60U, 0x80000000 + 639}));
  EXPECT_EQ(wide.Read(),
            (std::vector{uint64_t{640} << 33, (uint64_t{1} << 40) + 639}));
}

TEST_F(DialectTest, FloatAtomicsAreCorrect) {
  const auto total = MakeZeros<float>(1);
  Launch("float_atomics", {.grid = {10}, .block = {64}}, total.data());
  EXPECT_EQ(total.Read()[0], 320);
}

TEST_F(DialectTest, ThreadfencePublishesToOtherBlocks) {
  const auto partial_sums = MakeZeros<int>(200);
  const auto finished = MakeZeros<unsigned>(1);
  const auto total = MakeZeros<int>(1);
  Launch("fenced_sum", {.grid = {200}}, partial_sums.data(), finished.data(),
         total.data());
  EXPECT_EQ(total.Read()[0], 200 * 201 / 2);
}

TEST_F(DialectTest, SyncthreadsVariantsReducePredicates) {
  const auto out = MakeZeros<int>(96);
  Launch("counting_barriers", {.block = {96}}, out.data());
  EXPECT_EQ(out.Read(), std::vector(96, 3201));
}

TEST_F(DialectTest, FloatMathIsAccurate) {
  ExpectAccurateMath<float>(queue_, module_.GetKernel("float_math"));
}

TEST_F(DialectTest, DoubleMathAndAtomicsAreAccurate) {
  try {
    module_ = queue_.device.LoadModule({.image = GetDoublesBundle()});
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (!message.contains("Double type is not supported")) throw;
    GTEST_SKIP() << "the device has no double precision";
  }
  ExpectAccurateMath<double>(queue_, module_.GetKernel("double_math"));
  const auto total = MakeZeros<double>(1);
  Launch("double_atomics", {.grid = {10}, .block = {64}}, total.data());
  EXPECT_EQ(total.Read()[0], 160);
}

TEST_F(DialectTest, IntegerIntrinsicsAreCorrect) {
  const auto out = MakeZeros<uint64_t>(10);
  Launch("integer_intrinsics", {}, out.data(), 0xF1028304U, 0x0506FF08U);
  const __uint128_t wide = 0xF10283040506FF08;
  EXPECT_EQ(out.Read(),
            (std::vector<uint64_t>{
                10, 5, 3, 0x10FF60A0, uint64_t{0xF1028304} * 0x0506FF08 >> 32,
                static_cast<uint64_t>(wide * wide >> 64), 0x05088304,
                0x06FF08F1, 100000 - 15 * 5 + 2 * 6 + 125 + 4 * 8,
                1 + 241 * 5 + 2 * 6 + 131 * 255 + 4 * 8}));
}

TEST_F(DialectTest, VectorTypesPassByValue) {
  struct alignas(16) {
    float values[4] = {1, 2, 3, 4};
  } floats;
  const auto out = MakeZeros<float>(4);
  Launch("vectors", {}, out.data(), floats, 0xC81E140AU);
  EXPECT_EQ(out.Read(), (std::vector<float>{11, 23, 35, 207}));
}

TEST_F(DialectTest, ShufflesAndVotesSpanTheRequiredWarp) {
  const auto out = MakeZeros<int64_t>(size_t{9} * 96);
  Launch("warps", {.block = {96}}, out.data());
  const std::vector<int64_t> actual = out.Read();
  for (int64_t i = 0; i < 96; ++i) {
    const int64_t warp = i / 32;
    const int64_t thirds[] = {0x49249249, 0x92492492, 0x24924924};
    ASSERT_EQ(std::vector(&actual[9 * i], &actual[9 * i] + 9),
              (std::vector<int64_t>{32, 32 * warp + 5, i % 32 < 2 ? i : i - 2,
                                    i % 8 < 5 ? i + 3 : i,
                                    (int64_t{1} << 40) + (i ^ 1), thirds[warp],
                                    warp == 1, warp != 1, i ^ 4}))
        << "thread " << i;
  }
}

TEST_F(DialectTest, DynamicSharedArraysAliasEachOtherOnly) {
  std::vector<int64_t> values(128);
  std::iota(values.begin(), values.end(), 0);
  const DeviceArray<int64_t> data(queue_, values);
  Launch("shared_memory",
         {.block = {128}, .shared_memory = 128 * sizeof(int64_t)}, data.data());
  for (int64_t& value : values) value = 1001 * (127 - value);
  EXPECT_EQ(data.Read(), values);
}

TEST_F(DialectTest, WideningIsExactForEveryHalfAndBfloat16) {
  const auto from_half = MakeZeros<float>(65536);
  const auto from_bfloat = MakeZeros<uint32_t>(65536);
  Launch("widen", {.grid = {256}, .block = {256}}, from_half.data(),
         from_bfloat.data());
  const std::vector<float> halves = from_half.Read();
  const std::vector<uint32_t> bfloats = from_bfloat.Read();
  for (uint32_t bits = 0; bits < 65536; ++bits) {
    const double expected = HalfToDouble(bits);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(halves[bits])
                                     : halves[bits] == expected)
        << bits;
    ASSERT_EQ(bfloats[bits], bits << 16);
  }
}

TEST_F(DialectTest, NarrowingRoundsToNearestEven) {
  std::vector<float> values = {0,     -0.0F,    65504,    65519.996F,
                               65520, 0x1p-25F, 0x3p-25F, INFINITY};
  std::mt19937 random(1);
  while (values.size() < 4096) {
    // Few bits, so that there are many ties.
    const auto digits = static_cast<float>(random() % 16384) - 8192;
    values.push_back(std::ldexp(digits, static_cast<int>(random() % 46) - 40));
  }
  const DeviceArray<float> in(queue_, values);
  const auto as_half = MakeZeros<uint16_t>(values.size());
  const auto as_bfloat = MakeZeros<uint16_t>(values.size());
  Launch("narrow", {.grid = {16}, .block = {256}}, as_half.data(),
         as_bfloat.data(), in.data());
  const std::vector<uint16_t> halves = as_half.Read();
  const std::vector<uint16_t> bfloats = as_bfloat.Read();
  for (size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(halves[i], RoundToHalf(values[i])) << values[i];
    int exponent = 0;
    const float digits = std::nearbyint(256 * std::frexp(values[i], &exponent));
    ASSERT_EQ(std::bit_cast<float>(uint32_t{bfloats[i]} << 16),
              std::ldexp(digits / 256, exponent));
  }
}

TEST_F(DialectTest, HalfArithmeticRoundsOnce) {
  std::mt19937 random(2);
  std::vector<uint16_t> operands(size_t{3} * 1024);
  // From 1/256 to 256, where a double represents each result exactly.
  for (uint16_t& bits : operands) {
    bits = (0x1C00 + random() % 0x4000) | (random() & 0x8000);
  }
  // A product halfway between two halves, and an addend that a float would
  // lose.
  operands[0] = 0x5C02;
  operands[1024] = 0x3D00;
  operands[2048] = 0x0010;
  const DeviceArray<uint16_t> in(queue_, operands);
  const auto out = MakeZeros<uint16_t>(operands.size());
  Launch("half_arithmetic", {.grid = {4}, .block = {256}}, out.data(),
         in.data(), in.data() + 1024, in.data() + 2048);
  const std::vector<uint16_t> actual = out.Read();
  for (size_t i = 0; i < 1024; ++i) {
    const double a = HalfToDouble(operands[i]);
    const double b = HalfToDouble(operands[1024 + i]);
    const double c = HalfToDouble(operands[2048 + i]);
    ASSERT_EQ(std::vector(&actual[3 * i], &actual[3 * i] + 3),
              (std::vector{RoundToHalf(a - b), RoundToHalf(a * b),
                           RoundToHalf(a * b + c)}))
        << a << ", " << b << ", " << c;
  }
}

TEST_F(DialectTest, ConstantMemoryIsInitialized) {
  const auto out = MakeZeros<int>(4);
  Launch("constant_memory", {.block = {4}}, out.data());
  EXPECT_EQ(out.Read(), (std::vector{2, 3, 5, 7}));
}

TEST_F(DialectTest, TargetMacrosSelectVendorCode) {
  const auto out = MakeZeros<int>(4);
  Launch("native_lane", {.block = {4}}, out.data());
  EXPECT_EQ(out.Read(), (std::vector{0, 1, 2, 3}));
}

}  // namespace
}  // namespace accel::kernel_tests
