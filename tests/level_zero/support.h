// Helpers for the Level Zero tests.

#ifndef TESTS_LEVEL_ZERO_SUPPORT_H_
#define TESTS_LEVEL_ZERO_SUPPORT_H_

#include <dlfcn.h>

#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/level_zero/driver/probe.h"

namespace accel::level_zero {

inline constexpr char kKernelsPath[] = "tests/level_zero/kernels.accel";
inline constexpr char kConstantsPath[] = "tests/level_zero/constants.spv";

inline std::string ReadFile(const std::string& path) {
  std::ifstream file(path);
  EXPECT_TRUE(file.is_open()) << path;
  return {std::istreambuf_iterator<char>(file), {}};
}

// Matches a function that throws `code` with `text` in its message.
inline auto FailsWith(Code code, const std::string& text) {
  return testing::Throws<Error>(testing::AllOf(
      testing::Property(&Error::code, code),
      testing::Property(&Error::what, testing::HasSubstr(text))));
}

inline fake_driver::Probe& GetProbe() {
  void* library = dlopen(std::getenv("ZE_ENABLE_ALT_DRIVERS"), RTLD_NOW);
  return **static_cast<fake_driver::Probe**>(
      dlsym(library, "accel_fake_driver_probe"));
}

// Returns how often `body` calls the entry point `function`, or any.
int CountCalls(auto body, const char* function = "") {
  const int before = GetProbe().GetCallCount(function);
  body();
  return GetProbe().GetCallCount(function) - before;
}

// Calls Level Zero as another library would. The arguments have the exact
// types.
template <typename... Args>
ze_result_t CallLoader(const char* name, Args... args) {
  void* loader = dlopen(std::getenv("ACCEL_LEVEL_ZERO_LIBRARY"), RTLD_NOW);
  return reinterpret_cast<ze_result_t (*)(Args...)>(dlsym(loader, name))(
      args...);
}

// Returns whether the fake driver models `release`, such as "25.22", or a later
// one.
inline bool IsDriverAtLeast(const std::string& release) {
  return std::getenv("FAKE_ZE_RELEASE") >= release;
}

class DeviceTest : public testing::Test {
 protected:
  void TearDown() override { device_.Synchronize(); }

  template <typename T>
  std::vector<T> Download(const void* source, size_t count) const {
    std::vector<T> values(count);
    stream_.Copy(values.data(), source, count * sizeof(T));
    return values;
  }

  Buffer AllocateZeroed(size_t size) const {
    Buffer buffer = device_.Allocate(size);
    stream_.Memset({.dst = buffer.data(), .width = size});
    return buffer;
  }

  Kernel GetKernel(const char* name) const {
    return device_.LoadModule({.image = ReadFile(kKernelsPath)})
        .GetKernel(name);
  }

  const Device device_ = OpenDevice("level_zero:0");
  const Stream stream_ = device_.CreateStream();
};

}  // namespace accel::level_zero

#endif  // TESTS_LEVEL_ZERO_SUPPORT_H_
