// Tests a kernel that traps. Its GPU never recovers.

#include <chrono>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/level_zero/support.h"

namespace accel::level_zero {
namespace {

TEST(TrapTest, FailsLaterWaitsOfItsDeviceOnly) {
  const Device device = OpenDevice("level_zero:0");
  const Stream stream = device.CreateStream();
  const Buffer buffer = device.Allocate(16);
  const Kernel kernel =
      device.LoadModule({.image = ReadFile(kKernelsPath)}).GetKernel("trap_at");
  const LaunchConfig config = {.block = {4}, .shared_memory = 16};
  stream.Launch(kernel, config, buffer.data(), 4U);
  unsigned values[4] = {};
  stream.Copy(values, buffer.data(), sizeof(values));
  EXPECT_THAT(values, testing::ElementsAre(3, 2, 1, 0));

  const Event event = device.CreateEvent();
  stream.Launch(kernel, config, buffer.data(), 2U);
  stream.Record(event);
  const auto reports_trap = FailsWith(Code::kInternal, "__trap()");
  EXPECT_THAT([&] { event.Wait(std::chrono::seconds(30)); }, reports_trap);
  EXPECT_THAT([&] { stream.Synchronize(); }, reports_trap);

  const Device other = OpenDevice("level_zero:1");
  const Stream other_stream = other.CreateStream();
  const Buffer other_buffer = other.Allocate(16);
  other_stream.Memset({.dst = other_buffer.data(), .width = 16});
  EXPECT_NO_THROW(other_stream.Synchronize());
}

}  // namespace
}  // namespace accel::level_zero
