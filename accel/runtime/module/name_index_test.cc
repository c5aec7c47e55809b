#include "accel/runtime/module/name_index.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/image/metadata.h"

namespace accel::core {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;

constexpr char kFloat4[] = "_Z1kIfLi4EEvv";
constexpr char kFloat8[] = "_Z1kIfLi8EEvv";
constexpr char kInt4[] = "_Z1kIiLi4EEvv";

absl::StatusOr<std::string> FindSymbol(const std::vector<std::string>& symbols,
                                       std::string_view text) {
  const ModuleMetadata metadata;
  return NameIndex("kernel", symbols, metadata).FindSymbol(text);
}

TEST(NameIndexTest, FindsStaticAndAnonymousKernels) {
  for (const char* symbol : {"_ZL1kv", "_ZN12_GLOBAL__N_11kEv"}) {
    EXPECT_EQ(FindSymbol({symbol}, "k").value(), symbol);
  }
}

TEST(NameIndexTest, TrailingArgumentsAreOptionalUnlessAmbiguous) {
  const std::vector<std::string> symbols = {kFloat4, kFloat8, kInt4};
  EXPECT_EQ(FindSymbol(symbols, "k<int>").value(), kInt4);
  EXPECT_EQ(FindSymbol({kInt4}, "k").value(), kInt4);
  EXPECT_EQ(FindSymbol({kInt4}, "k<>").value(), kInt4);
  EXPECT_THAT(FindSymbol(symbols, "k<float>").status().ToString(),
              AllOf(HasSubstr("INVALID_ARGUMENT"), HasSubstr("k<float, 4>"),
                    HasSubstr("k<float, 8>")));
  EXPECT_TRUE(absl::IsNotFound(FindSymbol(symbols, "k<int, 8>").status()));
}

TEST(NameIndexTest, ExactArgumentsWinOverOmittedNamespaces) {
  const std::vector<std::string> symbols = {"_Z1kI1TEvv", "_Z1kIN1a1TEEvv"};
  EXPECT_EQ(FindSymbol(symbols, "k<T>").value(), symbols[0]);
  EXPECT_EQ(FindSymbol({symbols[1]}, "k<T>").value(), symbols[1]);
  EXPECT_TRUE(absl::IsNotFound(FindSymbol(symbols, "k<b::T>").status()));
}

TEST(NameIndexTest, ParameterListSelectsAnOverload) {
  const std::vector<std::string> symbols = {"_Z1kPKfj", "_Z1kPij"};
  EXPECT_EQ(FindSymbol(symbols, "k(const float* x, const unsigned n)").value(),
            symbols[0]);
  EXPECT_EQ(FindSymbol(symbols, "_Z1kPij(void*, int)").value(), symbols[1]);
  EXPECT_TRUE(absl::IsInvalidArgument(FindSymbol(symbols, "k").status()));
}

TEST(NameIndexTest, MissListsAtMostFiveNamesNearestFirst) {
  EXPECT_THAT(
      std::string(FindSymbol({"zzzzzz", "b", "sum", "c", "sums", "d"}, "summ")
                      .status()
                      .message()),
      EndsWith(R"(the nearest names are "sum", "sums", "b", "c", "d")"));
  EXPECT_EQ(FindSymbol({}, "").status(),
            absl::NotFoundError("the module has no kernel \"\""));
}

}  // namespace
}  // namespace accel::core
