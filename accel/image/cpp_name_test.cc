#include "accel/image/cpp_name.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "accel/c/module_types.h"
#include "accel/image/metadata.h"

namespace accel {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Optional;

ParameterMetadata ParseParameter(const std::string& text) {
  const auto parameters = ParseCppName("k(" + text + ")").parameters.value();
  EXPECT_EQ(parameters.size(), 1) << text;
  return parameters.at(0);
}

TEST(ParseCppNameTest, EquivalentSpellingsAreEqual) {
  const Enumerators enumerators = {{"n::Mode::kFast", 2}};
  const std::pair<std::string_view, std::string_view> pairs[] = {
      {"void n::k<float, true>(int*)", " ::n :: k < float,1 > "},
      {"k<unsigned int>", "k<unsigned>"},
      {"k<unsigned long long>", "k<long unsigned long int>"},
      {"k<long, unsigned char>", "k<std::int64_t, uint8_t>"},
      {"k<float const*>", "k<const float *>"},
      {"k<P<P<int> > >", "k<struct P<P<int>>>"},
      {"k<16u>", "k<1 << 4>"},
      {"k<14>", "k<2 + 3 * (0x10 >> 2)>"},
      {"k<-3, 1000, 5, 8>", "k<-7 / 2, 1'000, 0b100 | 1, 010>"},
      {"k<(char)97, (short)-1>", "k<'a', ~0>"},
      {"k<(n::Mode)2>", "k<Mode::kFast>"},
      {"(anonymous namespace)::k", "k"},
      {"_INTERNAL_00000000_9_module_cu_k::n::v", "n::v"},
      {"std::enable_if<true, void>::type k<int>(int)", "k<int>"}};
  for (const auto& [demangled, spelled] : pairs) {
    EXPECT_EQ(ParseCppName(demangled).name,
              ParseCppName(spelled, enumerators).name);
  }
}

TEST(ParseCppNameTest, DifferentTypesStayDifferent) {
  const std::pair<std::string_view, std::string_view> pairs[] = {
      {"k<char>", "k<signed char>"},
      {"k<long>", "k<long long>"},
      {"k<double>", "k<long double>"},
      {"k<const int*>", "k<int* const>"},
      {"k<int (*)(int)>", "k<int (*)()>"},
      {"k<0>", "k<1 / 0>"},
      {"k<0>", "k<1 << 64>"},
      {"k", "k;"}};
  for (const auto& [first, second] : pairs) {
    EXPECT_NE(ParseCppName(first).name, ParseCppName(second).name);
  }
}

TEST(ParseCppNameTest, DescribesValueParameters) {
  EXPECT_EQ(ParseParameter("const long unsigned n = f(1, 2)"),
            (ParameterMetadata{"n", "unsigned long", ACCEL_VALUE_UNSIGNED, 8}));
  EXPECT_EQ(ParseParameter("half").kind, ACCEL_VALUE_HALF);
  EXPECT_EQ(ParseParameter("Tile<int, 4> half"),
            (ParameterMetadata{"half", "Tile<int, 4>"}));
  EXPECT_EQ(ParseParameter("long double x").kind, ACCEL_VALUE_UNKNOWN);
  EXPECT_THAT(ParseCppName("k(void)").parameters, Optional(IsEmpty()));
  EXPECT_FALSE(ParseCppName("k").parameters.has_value());
}

TEST(ParseCppNameTest, DescribesPointerParameters) {
  const struct {
    const char* text;
    accel_value_kind element_kind;
    bool is_const;
  } cases[] = {{"const float* __restrict__ x", ACCEL_VALUE_FLOAT, true},
               {"float* const y", ACCEL_VALUE_FLOAT, false},
               {"int const rows[]", ACCEL_VALUE_SIGNED, true},
               {"const float** table", ACCEL_VALUE_POINTER, false},
               {"uint8_t* bytes", ACCEL_VALUE_UNSIGNED, false},
               {"unsigned char* bytes", ACCEL_VALUE_UNKNOWN, false},
               {"float (*rows)[4]", ACCEL_VALUE_UNKNOWN, false}};
  for (const auto& [text, element_kind, is_const] : cases) {
    const ParameterMetadata parameter = ParseParameter(text);
    EXPECT_EQ(parameter.kind, ACCEL_VALUE_POINTER) << text;
    EXPECT_EQ(parameter.element_kind, element_kind) << text;
    EXPECT_EQ(parameter.is_const, is_const) << text;
  }
}

TEST(ParseCppNameTest, ParsesMalformedText) {
  constexpr std::string_view kTokens[] = {"<", ">", "(",    ")", ",",     "*",
                                          "-", "1", "int ", "k", "::",    "'",
                                          "[", "=", "/",    "0", "const "};
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    std::string text = "k<";
    for (size_t count = random() % 12; count > 0; --count) {
      text += kTokens[random() % std::size(kTokens)];
    }
    EXPECT_THAT(ParseCppName(text).name, testing::Not(IsEmpty())) << text;
  }
  EXPECT_EQ(ParseCppName("k<" + std::string(100'000, '(')).name.size(),
            100'002);
}

TEST(SymbolTest, MangledSymbolHasANameAndParameters) {
  const std::string symbol = "_ZN12_GLOBAL__N_15scaleIfLi4EEEvPKT_S1_";
  EXPECT_EQ(GetSourceName(symbol, {}), "scale<float, 4>");
  std::vector<std::string> types;
  for (const auto& parameter : FindParameters(symbol, {}).value()) {
    types.push_back(parameter.type_name);
  }
  EXPECT_THAT(types, ElementsAre("const float*", "float"));
  EXPECT_EQ(GetSourceName("i", {}), "i");
  EXPECT_FALSE(FindParameters("i", {}).has_value());
}

}  // namespace
}  // namespace accel
