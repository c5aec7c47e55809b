// Tests when the plugin waits for a new mapping on hip:1, an RDNA 4 GPU.
//
// The tests of ForeignCommands each need a process of their own.

#include <dlfcn.h>

#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <functional>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/hip/testing.h"

namespace accel::fake_gpu {
namespace {

class MappingDelay : public HipTest {
 protected:
  // Returns whether mapping a block and then calling `command` takes the whole
  // delay in each of many attempts. A busy host cannot make the result false.
  bool IsAlwaysDelayed(const std::function<void()>& command) const {
    constexpr size_t kAttemptCount = 50;
    const size_t size = gpu.info().granularity;
    const AddressRange range = gpu.Reserve(kAttemptCount * size);
    for (size_t i = 0; i < kAttemptCount; ++i) {
      const auto start = std::chrono::steady_clock::now();
      range.Commit(i * size, size);
      command();
      if (std::chrono::steady_clock::now() - start <
          std::chrono::milliseconds(3)) {
        return false;
      }
    }
    return true;
  }
};

TEST_F(MappingDelay, CommitDoesNotWait) {
  EXPECT_FALSE(IsAlwaysDelayed([] {}));
}

TEST_F(MappingDelay, MemsetOnOtherGpuDoesNotWait) {
  const Device other = OpenDevice("hip:0");
  const Stream other_stream = other.CreateStream();
  const Buffer memory = other.Allocate(8);
  EXPECT_FALSE(IsAlwaysDelayed(
      [&] { other_stream.Memset({.dst = memory.data(), .width = 8}); }));
}

TEST_F(MappingDelay, EachKindOfCommandWaits) {
  std::byte* const data = buffer.data();
  const Kernel kernel = GetKernel("count_blocks");
  const CommandList list = gpu.CreateCommandList();
  list.Memset({.dst = data, .width = 8});
  list.Launch(kernel, {}, data);
  const Graph graph = list.Compile();
  EXPECT_TRUE(
      IsAlwaysDelayed([&] { stream.Memset({.dst = data, .width = 8}); }));
  EXPECT_TRUE(IsAlwaysDelayed([&] { stream.Copy(data + 8, data, 8); }));
  EXPECT_TRUE(IsAlwaysDelayed([&] { stream.Launch(kernel, {}, data); }));
  EXPECT_TRUE(IsAlwaysDelayed([&] { stream.Submit(graph); }));
}

using ForeignCommands = MappingDelay;

TEST_F(ForeignCommands, NativeHandles) {
  gpu.native();
  EXPECT_TRUE(IsAlwaysDelayed([] {}));
}

TEST_F(ForeignCommands, BorrowedStream) {
  gpu.BorrowStream(nullptr);
  EXPECT_TRUE(IsAlwaysDelayed([] {}));
}

TEST_F(ForeignCommands, GlobalRuntime) {
  ASSERT_NE(dlopen(std::getenv("ACCEL_HIP_LIBRARY"), RTLD_NOW | RTLD_GLOBAL),
            nullptr);
  EXPECT_TRUE(IsAlwaysDelayed([] {}));
}

}  // namespace
}  // namespace accel::fake_gpu
