#include "accel/support/environment.h"

#include <pwd.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace accel {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Returns the name of a variable that has `value`.
const char* SetVariable(const std::string& value) {
  setenv("TEST_VARIABLE", value.c_str(), /*replace=*/1);
  return "TEST_VARIABLE";
}

TEST(GetEnvironmentVariableTest, ExpandsALeadingTilde) {
  setenv("HOME", "/home/a [b]*", /*replace=*/1);
  EXPECT_EQ(GetEnvironmentVariable(SetVariable("~")), "/home/a [b]*");
  EXPECT_EQ(GetEnvironmentVariable(SetVariable(" ~/x*/~ ")),
            "/home/a [b]*/x*/~");
  EXPECT_EQ(GetEnvironmentVariable(SetVariable("./~/x")), "./~/x");
  EXPECT_EQ(GetEnvironmentVariable(SetVariable("~absent-user/x")),
            "~absent-user/x");
  EXPECT_THAT(GetEnvironmentList(SetVariable("~:x: ~/y"), ':'),
              ElementsAre("/home/a [b]*", "x", "/home/a [b]*/y"));
}

TEST(GetEnvironmentVariableTest, ExpandsAUserName) {
  const passwd* user = getpwuid(getuid());
  if (user == nullptr) GTEST_SKIP() << "the user has no passwd entry";
  EXPECT_EQ(GetEnvironmentVariable(
                SetVariable(std::string("~") + user->pw_name + "/x")),
            std::string(user->pw_dir) + "/x");
}

TEST(GetEnvironmentNumberTest, AcceptsWordsOnlyWhereTheyAreUnambiguous) {
  const auto parse = [](const char* value, uint64_t min, uint64_t max) {
    return GetEnvironmentNumber(SetVariable(value), /*fallback=*/7, min, max);
  };
  for (const char* off : {"0", "off", "False", "NO"}) {
    EXPECT_EQ(parse(off, 0, 512).value(), 0);
    EXPECT_THAT(parse(off, 1, 512).status().message(), HasSubstr(off));
  }
  for (const char* on : {"on", "True", "YES"}) {
    EXPECT_EQ(parse(on, 0, 1).value(), 1);
    EXPECT_THAT(parse(on, 0, 512).status().message(), HasSubstr(on));
  }
  EXPECT_EQ(parse("1", 0, 512).value(), 1);
}

}  // namespace
}  // namespace accel
