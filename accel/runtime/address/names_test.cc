#include "accel/runtime/address/names.h"

#include <optional>

#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/interval.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

TEST(SetNameTest, NameCoversItsBytesUntilTheyAreFreed) {
  GenerationCounter counter;
  SetName({4096, 8192}, counter.GetSnapshot(), "weights");
  counter.RecordChange();
  EXPECT_EQ(FindName(ToPointer(8191)), "weights");
  EXPECT_EQ(FindName(ToPointer(4095)), "");
  EXPECT_EQ(FindName(ToPointer(8192)), "");
  counter.MarkFreed();
  EXPECT_EQ(FindName(ToPointer(4096)), "");
}

TEST(ObjectNameTest, DescribeEscapesTheName) {
  ObjectName name;
  EXPECT_EQ(name.Describe("a", "graph"), "a graph");
  name.Set("two\nlines");
  EXPECT_EQ(name.Describe("a", "graph"), R"(graph "two\nlines")");
}

TEST(ObjectNameTest, DestructorRemovesTheName) {
  std::optional<ObjectName> name(std::in_place);
  const void* const address = &name.value();
  name.value().Set("step");
  name.reset();
  EXPECT_EQ(FindName(address), "");
}

}  // namespace

}  // namespace accel::core
