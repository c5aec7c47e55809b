// Tests a GPU that is lost after a kernel fault. It never recovers, so each
// test uses a different GPU.

#include <chrono>
#include <cstddef>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/level_zero/support.h"

namespace accel::level_zero {
namespace {

// Only a failing test waits this long.
constexpr std::chrono::seconds kTimeout(30);

auto ReportsLostDevice() {
  return FailsWith(Code::kUnavailable, "DEVICE_LOST");
}

TEST(LostDeviceTest, QueriesAndWaitsReportLostDevice) {
  const Device device = OpenDevice("level_zero:0");
  const Stream stream = device.CreateStream();
  const Buffer buffer = device.Allocate(8);
  const Event event = device.CreateEvent();
  const Semaphore timeline = CreateTimeline(0);
  GetProbe().LoseDevice(0);
  stream.Memset({.dst = buffer.data(), .width = 8});
  stream.Record(event);
  stream.Signal(timeline, 1);

  ASSERT_THAT([&] { event.Wait(kTimeout); }, ReportsLostDevice());
  EXPECT_THAT([&] { event.IsComplete(); }, ReportsLostDevice());
  EXPECT_THROW(timeline.Wait(1, kTimeout), Error);
  // With its handle exposed, the stream has to ask the driver's list.
  const Stream exposed = device.CreateStream();
  exposed.native();
  EXPECT_THAT([&] { exposed.IsIdle(); }, ReportsLostDevice());
  EXPECT_THAT([&] { stream.Synchronize(); }, ReportsLostDevice());
}

TEST(LostDeviceTest, SynchronizeOnCopyEngineReportsLostDevice) {
  if (!IsDriverAtLeast("23.26")) GTEST_SKIP() << "no zeDeviceGetStatus";
  constexpr size_t kSize = size_t{1} << 20;
  const Device device = OpenDevice("level_zero:1");
  const Stream stream = device.CreateStream();
  const Buffer host = device.AllocateHost(kSize);
  const Buffer buffer = device.Allocate(kSize);
  GetProbe().LoseDevice(1);
  stream.Copy(host.data(), buffer.data(), kSize);
  EXPECT_THAT([&] { stream.Synchronize(); }, ReportsLostDevice());
}

}  // namespace
}  // namespace accel::level_zero
