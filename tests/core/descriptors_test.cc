#include <array>
#include <cstddef>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <type_traits>
#include <unordered_set>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"

namespace accel {
namespace {

std::string ToString(const auto& value) {
  return (std::ostringstream() << value).str();
}

// Expects every field to affect comparison, hashing and printing. `values[0]`
// is the smallest value, and each other element increases one field.
template <typename T>
void ExpectValueSemantics(const std::vector<T>& values) {
  static_assert(std::is_aggregate_v<T>);
  std::set<size_t> hashes;
  std::set<std::string> texts;
  for (const T& value : values) {
    EXPECT_EQ(T(value), value);
    EXPECT_EQ(std::hash<T>()(T(value)), std::hash<T>()(value));
    EXPECT_EQ(values[0] < value, &value != values.data()) << value;
    hashes.insert(std::hash<T>()(value));
    texts.insert(ToString(value));
  }
  EXPECT_EQ(hashes.size(), values.size());
  EXPECT_EQ(texts.size(), values.size());
  EXPECT_EQ(std::unordered_set<T>(values.begin(), values.end()).size(),
            values.size());
}

TEST(DescriptorsTest, DescriptorsHaveValueSemantics) {
  int target = 0;
  ExpectValueSemantics<MemsetDesc>({{},
                                    {.dst = &target},
                                    {.element_size = 2},
                                    {.width = 1},
                                    {.height = 2},
                                    {.pitch = 1},
                                    {.value = 1},
                                    {.value_high = 1},
                                    {.depth = 2},
                                    {.slice_pitch = 1}});
  ExpectValueSemantics<MemAccessDesc>({{},
                                       {.location = kHostLocation},
                                       {.location = {.backend = 1}},
                                       {.location = {.index = 1}},
                                       {.flags = Access::kRead}});
  constexpr AccessProperty kNormal = AccessProperty::kNormal;
  ExpectValueSemantics<AccessPolicyWindow>({{.hit = kNormal, .miss = kNormal},
                                            {.base = &target},
                                            {.size = 1},
                                            {.hit_ratio = 2},
                                            {.miss = kNormal},
                                            {.hit = kNormal}});
  ExpectValueSemantics<WaitDesc>({{.timeout = {}},
                                  {.semaphore = CreateTimeline(0)},
                                  {.value = 1},
                                  {.key = 1},
                                  {}});
  ExpectValueSemantics<ModuleDesc>({{},
                                    {.format = ModuleFormat::kSpirv},
                                    {.image = "x"},
                                    {.build_flags = "-O1"},
                                    {.constants = {{1, 2}}}});
}

TEST(DescriptorsTest, PrintShowsDefaultValues) {
  EXPECT_EQ(ToString(MemsetDesc()),
            "MemsetDesc{.dst = 0, .element_size = 1, .width = 0, .height = 1, "
            ".pitch = 0, .value = 0, .value_high = 0, .depth = 1, "
            ".slice_pitch = 0}");
  EXPECT_EQ(ToString(AccessPolicyWindow()),
            "AccessPolicyWindow{.base = 0, .size = 0, .hit_ratio = 1, "
            ".hit = kPersisting, .miss = kStreaming}");
  EXPECT_EQ(ToString(WaitDesc()),
            "WaitDesc{.semaphore = Semaphore(0), .value = 0, .key = 0, "
            ".timeout = forever}");
  EXPECT_EQ(ToString(ModuleDesc{.image = "abc", .constants = {{1, 2}}}),
            "ModuleDesc{.format = kAuto, .image = <3 bytes>, .build_flags = "
            "\"\", .constants = {Constant{.id = 1, .value = 2}}}");
}

TEST(DescriptorsTest, CInitializersMatchTheDefaults) {
  EXPECT_EQ(MemsetDesc(ACCEL_MEMSET_DESC_INIT), MemsetDesc());
  EXPECT_EQ(CopyDesc(ACCEL_COPY_DESC_INIT), CopyDesc());
  EXPECT_EQ(AccessPolicyWindow(ACCEL_ACCESS_POLICY_WINDOW_INIT),
            AccessPolicyWindow());
}

TEST(DescriptorsTest, ImageAcceptsAnyByteRange) {
  const std::array bytes = {std::byte{'a'}, std::byte{0}, std::byte{'b'}};
  const Image expected = std::string("a\0b", 3);
  EXPECT_EQ(Image(bytes), expected);
  EXPECT_EQ(Image(std::span(bytes)), expected);
  EXPECT_EQ(Image(std::vector<unsigned char>{'a', 0, 'b'}), expected);
  EXPECT_EQ(Image("text").bytes(), "text");
}

}  // namespace
}  // namespace accel
