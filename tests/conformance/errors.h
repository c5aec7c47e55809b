#ifndef TESTS_CONFORMANCE_ERRORS_H_
#define TESTS_CONFORMANCE_ERRORS_H_

#include <chrono>
#include <functional>
#include <string_view>
#include <thread>

#include "accel/accel.hpp"
#include "gtest/gtest.h"

// Expects `statement` to throw an Error with a given code and, optionally, a
// given substring in its message.
#define EXPECT_ERROR(statement, ...) \
  EXPECT_TRUE(::accel::conformance::Throws([&] { statement; }, __VA_ARGS__))

namespace accel::conformance {

// The timeout for waits that end promptly unless the test fails.
inline constexpr std::chrono::seconds kTestTimeout(60);

// Polls `condition` until it is true. Returns false after kTestTimeout.
inline bool WaitUntil(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kTestTimeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

inline testing::AssertionResult Throws(const std::function<void()>& call,
                                       Code code, std::string_view text = "") {
  try {
    call();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() == code && message.contains(text)) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "expected " << code << " with \"" << text << "\", got "
           << error.code() << ": " << message;
  }
  return testing::AssertionFailure() << "expected " << code << ", got no error";
}

}  // namespace accel::conformance

#endif  // TESTS_CONFORMANCE_ERRORS_H_
