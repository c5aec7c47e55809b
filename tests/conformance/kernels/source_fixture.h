// A fixture for tests that compile kernels for the device under test.

#ifndef TESTS_CONFORMANCE_KERNELS_SOURCE_FIXTURE_H_
#define TESTS_CONFORMANCE_KERNELS_SOURCE_FIXTURE_H_

#include <gtest/gtest.h>

#include <string_view>

#include "accel/accel.hpp"
#include "tests/conformance/kernels/device_array.h"

namespace accel::kernel_tests {

// Skips its tests unless Clang or NVRTC compiles source for the device.
class SourceFixture : public testing::Test {
 protected:
  void SetUp() override {
    try {
      Compile(R"(
          #if !defined(__ACCEL_PASSES) && !defined(ACCEL_TARGET_NVIDIA)
          #error "this test needs Clang"
          #endif
          __global__ void probe() {})");
    } catch (const Error& error) {
      if (error.code() != Code::kFailedPrecondition &&
          !std::string_view(error.what()).contains("this test needs Clang")) {
        throw;
      }
      GTEST_SKIP() << error.what();
    }
  }

  // The kernel cache makes it cheap for several tests to pass the same source.
  Module Compile(std::string_view source) const {
    return queue_.device.LoadModule(
        {.format = ModuleFormat::kSource, .image = source});
  }

  const Queue queue_;
};

}  // namespace accel::kernel_tests

#endif  // TESTS_CONFORMANCE_KERNELS_SOURCE_FIXTURE_H_
