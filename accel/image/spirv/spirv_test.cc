#include "accel/image/spirv/spirv.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace accel {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using Kind = SpirvParameter::Kind;

// Each instruction is an opcode and its operands.
std::string Assemble(
    std::initializer_list<std::vector<uint32_t>> instructions) {
  std::vector<uint32_t> words = {0x07230203, 0x00010200, 0, 100, 0};
  for (std::vector<uint32_t> instruction : instructions) {
    instruction[0] |= instruction.size() << 16;
    words.insert(words.end(), instruction.begin(), instruction.end());
  }
  return {reinterpret_cast<const char*>(words.data()), words.size() * 4};
}

std::string AssembleSample() {
  return Assemble({
      {14, 2, 2},           // Physical64 OpenCL
      {15, 6, 30, 'k'},     // kernel k
      {5, 50, 'u'},         // the name of an uncalled function
      {71, 7, 10},          // %7 is packed
      {71, 20, 1, 42},      // %20 is constant 42
      {71, 21, 1, 3},       // %21 is constant 3
      {21, 1, 8, 0},        // %1 char
      {21, 2, 64, 0},       // %2 long
      {22, 3, 32},          // %3 float
      {23, 4, 3, 3},        // %4 float3
      {43, 2, 19, 3, 0},    // %19 = 3
      {28, 5, 1, 19},       // %5 char[3]
      {30, 6, 1, 2, 5},     // %6 {char, long, char[3]}
      {30, 7, 1, 2, 5},     // %7 the same, packed
      {32, 8, 5, 3},        // %8 global float*
      {32, 9, 4, 3},        // %9 local float*
      {32, 10, 7, 6},       // %10 by-value %6
      {32, 11, 7, 7},       // %11 by-value %7
      {26, 12},             // %12 sampler
      {20, 13},             // %13 bool
      {50, 2, 20, 7, 0},    // %20
      {48, 13, 21},         // %21
      {54, 14, 30, 0, 15},  // k(
      {55, 1, 31},          //
      {55, 4, 32},          //
      {55, 8, 33},          //
      {55, 9, 34},          //
      {55, 10, 35},         //
      {55, 11, 36},         //
      {55, 12, 37},         // ) {
      {57, 14, 38, 40},     //   %40();
      {56},                 // }
      {54, 14, 40, 0, 16},  // %40
      {56},                 //
      {54, 14, 50, 0, 16},  // u
      {56},                 //
  });
}

TEST(SpirvTest, ReadsKernelsAndConstants) {
  const auto module = ParseSpirv(AssembleSample());
  ASSERT_TRUE(module.ok()) << module.status();
  const std::vector<SpirvParameter> parameters = {
      {Kind::kValue, 1},        {Kind::kValue, 16}, {Kind::kPointer, 8},
      {Kind::kSharedMemory, 0}, {Kind::kValue, 24}, {Kind::kValue, 12},
      {Kind::kOpaque, 0}};
  EXPECT_THAT(module->kernels, ElementsAre(Pair("k", parameters)));
  EXPECT_THAT(module->constants, ElementsAre(Pair(3, 1), Pair(42, 8)));
}

TEST(SpirvTest, RejectsEveryTruncation) {
  const std::string image = AssembleSample();
  for (size_t size = 0; size < image.size(); ++size) {
    EXPECT_EQ(ParseSpirv(image.substr(0, size)).status().code(),
              absl::StatusCode::kInvalidArgument)
        << size;
  }
}

TEST(SpirvTest, ErrorDescribesTheDefect) {
  const auto get_message = [](const std::string& image) {
    return std::string(ParseSpirv(image).status().message());
  };
  EXPECT_THAT(get_message(std::string(64, 'x')), HasSubstr("0x78787878"));
  EXPECT_THAT(get_message(Assemble({{14, 0, 1}})), HasSubstr("Physical64"));
  EXPECT_THAT(get_message(Assemble({{15, 5, 1, 'k'}})), HasSubstr("shader"));
  EXPECT_THAT(get_message(Assemble({{15, 6, 1, ~0U}})),
              HasSubstr("unterminated"));
  EXPECT_THAT(get_message(Assemble({{23, 1}})), HasSubstr("needs 3"));
  EXPECT_THAT(get_message(Assemble({{56}})), HasSubstr("outside a function"));
  EXPECT_THAT(get_message(AssembleSample() + std::string(4, '\0')),
              HasSubstr("declares 0"));
}

TEST(SpirvTest, CorruptImageIsRejectedOrHasBoundedSizes) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string image = AssembleSample();
    for (int i = 0; i < 3; ++i) {
      image[random() % image.size()] = static_cast<char>(random());
    }
    const auto module = ParseSpirv(image);
    if (!module.ok()) {
      ASSERT_EQ(module.status().code(), absl::StatusCode::kInvalidArgument);
      continue;
    }
    for (const auto& [name, parameters] : module->kernels) {
      for (const SpirvParameter& parameter : parameters) {
        ASSERT_LE(parameter.size, size_t{1} << 31);
      }
    }
  }
}

}  // namespace
}  // namespace accel
