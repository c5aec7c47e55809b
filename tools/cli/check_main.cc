// The program that `accel check` runs: the conformance suite, with the exit
// status of a command.

#include <cstdio>

#include "gtest/gtest.h"
#include "tools/cli/standard_output.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  int status = RUN_ALL_TESTS();
  // The start time is 0 after --help and --gtest_list_tests.
  const testing::UnitTest& suite = *testing::UnitTest::GetInstance();
  if (suite.start_timestamp() != 0 && suite.test_to_run_count() == 0) {
    std::fprintf(stderr, "accel: --gtest_filter=%s matches no test\n",
                 GTEST_FLAG_GET(filter).c_str());
    status = 1;
  }
  return accel::cli::FlushStandardOutput() ? status : 1;
}
