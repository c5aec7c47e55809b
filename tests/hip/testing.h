// Helpers for the HIP tests.

#ifndef TESTS_HIP_TESTING_H_
#define TESTS_HIP_TESTING_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/hip/kernel_bundle.h"

namespace accel::fake_gpu {

// Returns the address of `symbol` in the runtime that the plugin opens.
void* FindRuntimeSymbol(const char* symbol);

// Matches a callable that throws an Error with `code` and a message that
// contains `text`.
testing::Matcher<std::function<void()>> FailsWith(Code code,
                                                  const std::string& text = "");

// Works on hip:1, which is not any thread's current device.
class HipTest : public testing::Test {
 protected:
  template <typename T = uint8_t>
  std::vector<T> Download(const void* data, size_t count) const {
    std::vector<T> values(count);
    stream.Copy(values.data(), data, count * sizeof(T));
    return values;
  }

  Kernel GetKernel(const char* name) const {
    return gpu.LoadModule({.image = GetKernelBundle()}).GetKernel(name);
  }

  const Device gpu = OpenDevice("hip:1");
  const Stream stream = gpu.CreateStream();
  const Buffer buffer = gpu.Allocate(4096);
};

}  // namespace accel::fake_gpu

#endif  // TESTS_HIP_TESTING_H_
