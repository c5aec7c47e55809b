// HIP, Level Zero and cpu devices in one process.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"

namespace accel::level_zero {
namespace {

// Large enough for a copy engine.
constexpr size_t kWordCount = 1 << 18;
constexpr size_t kBytes = kWordCount * sizeof(uint32_t);

struct TestDevice {
  explicit TestDevice(const char* name) : device(OpenDevice(name)) {}

  std::vector<uint32_t> Download() const {
    std::vector<uint32_t> words(kWordCount);
    stream.Copy(words.data(), buffer.data(), kBytes);
    return words;
  }

  Device device;
  Stream stream = device.CreateStream();
  Buffer buffer = device.Allocate(kBytes);
};

class MixedBackendsTest : public testing::Test {
 protected:
  const TestDevice devices_[4] = {TestDevice("hip"), TestDevice("level_zero:0"),
                                  TestDevice("cpu"),
                                  TestDevice("level_zero:1")};
};

TEST_F(MixedBackendsTest, CopyWorksBetweenAnyTwoDevicesOnEitherStream) {
  std::vector<uint32_t> words(kWordCount);
  uint32_t first = 0;
  for (const TestDevice& from : devices_) {
    for (const TestDevice& to : devices_) {
      if (&from == &to) continue;
      for (const TestDevice* copier : {&from, &to}) {
        std::iota(words.begin(), words.end(), ++first);
        from.stream.Copy(from.buffer.data(), words.data(), kBytes);
        from.stream.Synchronize();
        copier->stream.Copy(to.buffer.data(), from.buffer.data(), kBytes);
        copier->stream.Synchronize();
        ASSERT_TRUE(to.Download() == words)
            << from.device.info().id() << " to " << to.device.info().id()
            << " on " << copier->device.info().id();
      }
    }
  }
}

TEST_F(MixedBackendsTest, TimelineOrdersAllDevices) {
  const Semaphore timeline = CreateTimeline();
  // Each device copies its predecessor's words and overwrites one. The last
  // device submits first.
  for (uint64_t i = std::size(devices_); i-- > 0;) {
    const TestDevice& test_device = devices_[i];
    std::byte* const data = test_device.buffer.data();
    test_device.stream.Wait({.semaphore = timeline, .value = i + 1});
    if (i == 0) {
      test_device.stream.Memset({.dst = data, .width = kBytes});
    } else {
      test_device.stream.Copy(data, devices_[i - 1].buffer.data(), kBytes);
    }
    test_device.stream.Memset(
        {.dst = data + 4 * i, .element_size = 4, .width = 1, .value = 10 + i});
    test_device.stream.Signal(timeline, i + 2);
  }
  EXPECT_EQ(timeline.value(), 0);
  timeline.Signal(1);
  ASSERT_TRUE(timeline.Wait(5, std::chrono::minutes(1)));

  std::vector<uint32_t> expected(kWordCount);
  std::iota(expected.begin(), expected.begin() + 4, 10);
  EXPECT_TRUE(devices_[3].Download() == expected);
}

}  // namespace
}  // namespace accel::level_zero
