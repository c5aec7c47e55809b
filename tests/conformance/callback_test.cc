#include <memory>
#include <stdexcept>
#include <thread>
#include <utility>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

using CallbackTest = DeviceTest;

TEST_F(CallbackTest, CallbackRunsInStreamOrderOnAnotherThread) {
  const Buffer pinned = device().AllocateHost(1);
  const Buffer result = device().Allocate(1);
  std::thread::id thread = std::this_thread::get_id();
  stream_.Memset({.dst = pinned.data(), .width = 1, .value = 5});
  stream_.Call([&] {
    *pinned.data() <<= 1;
    thread = std::this_thread::get_id();
  });
  stream_.Copy(result.data(), pinned.data(), 1);
  EXPECT_EQ(Download(result), Bytes({10}));
  EXPECT_NE(thread, std::this_thread::get_id());
}

TEST_F(CallbackTest, CallbackMayCallAccelAndFreeBuffers) {
  const Buffer result = device().Allocate(1);
  const Semaphore enqueued = CreateTimeline(0);
  stream_.Call([&, temporary = device().Allocate(1 << 20)]() mutable {
    temporary = {};
    const Stream other = device().CreateStream();
    other.Memset({.dst = result.data(), .width = 1, .value = 1});
    other.Synchronize();
    EXPECT_ERROR(stream_.Synchronize(), Code::kFailedPrecondition,
                 "own stream");
    stream_.Signal(enqueued, 1);
  });
  ASSERT_TRUE(enqueued.Wait(1, kTestTimeout));
  EXPECT_EQ(Download(result), Bytes({1}));
}

TEST_F(CallbackTest, BlockedCallbackDoesNotBlockOtherStreams) {
  const Semaphore timeline = CreateTimeline(0);
  const Stream other = device().CreateStream();
  stream_.Call([&] {
    timeline.Signal(1);
    EXPECT_TRUE(timeline.Wait(2, kTestTimeout));
  });
  other.Wait({.semaphore = timeline, .value = 1});
  other.Call([&] { timeline.Signal(2); });
  device().Synchronize();
}

TEST_F(CallbackTest, ExceptionFailsTheStreamAndDropsLaterCallbacks) {
  const Semaphore destroyed = CreateTimeline(0);
  std::shared_ptr<void> token(nullptr, [=](void*) { destroyed.Signal(1); });
  stream_.Call([] { throw std::runtime_error("callback error"); });
  stream_.Call([token = std::move(token)] { ADD_FAILURE() << "was called"; });
  EXPECT_ERROR(stream_.Synchronize(), Code::kUnknown, "callback error");
  EXPECT_EQ(destroyed.value(), 1);
}

}  // namespace
}  // namespace accel::conformance
