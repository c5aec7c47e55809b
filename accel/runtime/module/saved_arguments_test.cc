#include "accel/runtime/module/saved_arguments.h"

#include <array>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "accel/runtime/address/interval.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

TEST(SavedArgumentsTest, CopiesAreAlignedAndSurviveMove) {
  std::array<std::string, 4> texts = {"a", "", std::string(16, 'b'),
                                      std::string(33, 'c')};
  const auto expected = texts;
  std::vector<const void*> values;
  std::vector<size_t> sizes;
  for (const std::string& text : texts) {
    values.push_back(text.data());
    sizes.push_back(text.size());
  }
  SavedArguments original({texts.size(), values.data(), sizes.data()});
  const SavedArguments saved = std::move(original);
  for (std::string& text : texts) std::ranges::fill(text, 'x');

  const accel_launch_args args = saved.get();
  ASSERT_EQ(args.count, expected.size());
  for (size_t i = 0; i < args.count; ++i) {
    EXPECT_EQ(ToAddress(args.values[i]) % 16, 0U);
    EXPECT_EQ(
        std::string(static_cast<const char*>(args.values[i]), args.sizes[i]),
        expected[i]);
  }
}

}  // namespace

}  // namespace accel::core
