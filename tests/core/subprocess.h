#ifndef TESTS_CORE_SUBPROCESS_H_
#define TESTS_CORE_SUBPROCESS_H_

#include <cstdlib>
#include <functional>
#include <iostream>

#include "gtest/gtest.h"

namespace accel {

// Runs `body` in a new process, in which accel has not started, and expects it
// to pass and the process to exit cleanly.
inline void RunInNewProcess(const std::function<void()>& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    body();
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) {
      std::cerr << result.GetTestPartResult(i);
    }
    std::exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace accel

#endif  // TESTS_CORE_SUBPROCESS_H_
