// Tests that the runtime neither leaks objects nor releases them too early
// after a failure.

#include <chrono>
#include <cstddef>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"
#include "tests/core/faulty_plugin.h"

namespace accel {
namespace {

// Enqueues a wait that only a later signal of `stream` itself could satisfy.
void WaitForOwnSignal(const Stream& stream, bool is_keyed) {
  const Semaphore semaphore =
      is_keyed ? CreateKeyedMutex(0) : CreateTimeline(0);
  stream.Wait({.semaphore = semaphore,
               .value = is_keyed ? 0U : 1,
               .key = is_keyed ? 1U : 0});
  stream.Signal(semaphore, 1);
}

TEST(RecoveryTest, WaitForTheStreamsOwnSignalIsAborted) {
  for (const bool is_keyed : {false, true}) {
    const Stream stream = OpenDevice().CreateStream();
    WaitForOwnSignal(stream, is_keyed);
    EXPECT_ERROR(stream.Synchronize(), Code::kAborted, "destroyed");
    WaitForOwnSignal(OpenDevice().CreateStream(), is_keyed);
  }
  // Objects are reclaimed in the background.
  EXPECT_TRUE(conformance::WaitUntil(
      [] { return GetFaultyControls().count_objects() <= 0; }));
}

TEST(RecoveryTest, DeferredSignalOnAnotherStreamKeepsAWaitAlive) {
  const Device device = OpenDevice();
  const Stream waiter = device.CreateStream();
  const Stream other = device.CreateStream();
  const Semaphore unblock = CreateTimeline(0);
  const Semaphore passed = CreateTimeline(0);
  {
    const Semaphore timeline = CreateTimeline(0);
    other.Wait({.semaphore = unblock, .value = 1});
    other.Signal(timeline, 1);
    waiter.Wait({.semaphore = timeline, .value = 1});
    waiter.Signal(passed, 1);
    waiter.Wait({.semaphore = timeline, .value = 2});
    waiter.Signal(timeline, 2);
  }
  EXPECT_FALSE(waiter.Flush(std::chrono::milliseconds(5)));
  unblock.Signal(1);
  EXPECT_TRUE(passed.Wait(1, conformance::kTestTimeout));
  EXPECT_ERROR(waiter.Synchronize(), Code::kAborted, "waited for 2");
}

// Calls `use` on a temporary stream, and returns true if the next
// CreateStream() makes no driver call.
bool IsReusedAfter(const Device& device, auto use) {
  use(device.CreateStream());
  GetFaultyControls().faults() = {.countdown = 1};
  const Stream next = device.CreateStream();
  const bool is_reused =
      std::exchange(GetFaultyControls().faults(), {}).countdown == 1;
  next.native();  // Keeps this stream out of the cache.
  return is_reused;
}

TEST(RecoveryTest, CreateStreamReusesOnlyIdleUnexposedNativeStreams) {
  const Device device = OpenDevice("faulty:1");
  const Buffer buffer = device.Allocate(1);
  const auto fill = [&](const Stream& stream) {
    stream.Memset({.dst = buffer.data(), .width = 1});
  };
  EXPECT_TRUE(IsReusedAfter(device, [&](const Stream& stream) {
    fill(stream);
    stream.Synchronize();
  }));
  EXPECT_FALSE(IsReusedAfter(device, fill));
  EXPECT_FALSE(IsReusedAfter(device, [](const Stream& stream) {
    stream.EnqueueNative([](const NativeHandles&) {});
    stream.Synchronize();
  }));
  EXPECT_FALSE(IsReusedAfter(device, [](const Stream& stream) {
    stream.native();
    stream.Synchronize();
  }));
}

TEST(RecoveryTest, ExplainWaitsReportsAStreamBlockedInTheDriver) {
  const Device device = OpenDevice();
  const Stream stream = device.CreateStream();
  stream.SetName("stuck");
  const Buffer buffer = device.Allocate(1);
  GetFaultyControls().set_health(Health::kQueueFull);
  const std::jthread filler(
      [&] { stream.Memset({.dst = buffer.data(), .width = 1}); });
  std::string text;
  while (text.empty()) text = ExplainWaits();
  GetFaultyControls().set_health(Health::kWorking);
  EXPECT_THAT(text, testing::HasSubstr("\"stuck\" of faulty:0 is busy"));
}

TEST(RecoveryTest, FailedEventQueryIsNotTreatedAsCompletion) {
  const Device device = OpenDevice();
  const Stream stream = device.CreateStream();
  const Event event = device.CreateEvent();
  GetFaultyControls().set_health(Health::kStalled);
  stream.Record(event);
  GetFaultyControls().faults() = {.countdown = 0};
  EXPECT_FALSE(event.IsComplete());
  EXPECT_LT(GetFaultyControls().faults().countdown, 0);
  GetFaultyControls().set_health(Health::kWorking);
  event.Synchronize();
}

}  // namespace
}  // namespace accel
