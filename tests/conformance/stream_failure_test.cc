// Tests which calls report dropped work, and that deadlocked work is aborted.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

using std::chrono::milliseconds;

class StreamFailureTest : public DeviceTest {
 protected:
  // The streams of earlier tests are destroyed in the background.
  void SetUp() override { device().Synchronize(); }

  void EnqueueFill(const Stream& stream) const {
    stream.Memset({.dst = flag_.data(), .width = 1, .value = 1});
  }
  bool HasFillRun() const {
    std::byte flag{};
    device().CreateStream().Copy(&flag, flag_.data(), 1);
    return flag == std::byte{1};
  }
  void EnqueueTimeout(const Stream& stream) const {
    stream.Wait({.semaphore = unsignalled_timeline_,
                 .value = 1,
                 .timeout = milliseconds(1)});
    EnqueueFill(stream);
  }

  const Buffer flag_ = [this] {
    Buffer flag = Upload({0});
    stream_.Synchronize();
    return flag;
  }();
  const Semaphore unsignalled_timeline_ = CreateTimeline(0);
  const Stream other_ = device().CreateStream();
};

TEST_F(StreamFailureTest, DeviceSynchronizeDoesNotClearStreamFailures) {
  EnqueueTimeout(stream_);
  EnqueueTimeout(other_);
  EXPECT_ERROR(device().Synchronize(), Code::kDeadlineExceeded, "2 streams");
  EnqueueFill(stream_);
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);
  EXPECT_ERROR(device().Synchronize(), Code::kDeadlineExceeded);
  EXPECT_ERROR(other_.Synchronize(), Code::kDeadlineExceeded);
  device().Synchronize();
  EXPECT_FALSE(HasFillRun());
}

TEST_F(StreamFailureTest, DeviceSynchronizeReportsADestroyedStreamOnce) {
  for (const bool fails_early : {false, true}) {
    Stream stream = device().CreateStream();
    stream.SetName("worker");
    const Semaphore unblock = BlockStream(stream);
    stream.Call([] { throw std::runtime_error("no input"); });
    EnqueueFill(stream);
    if (fails_early) {
      unblock.Signal(1);
      EXPECT_ERROR(stream.Flush(), Code::kUnknown);
    }
    stream = {};
    if (!fails_early) unblock.Signal(1);
    EXPECT_ERROR(device().Synchronize(), Code::kUnknown, "\"worker\"");
    device().Synchronize();
  }
  EXPECT_FALSE(HasFillRun());
}

TEST_F(StreamFailureTest, DestroyReportsOnlyNewlyDroppedWork) {
  for (const bool drops_more : {false, true}) {
    Stream stream = device().CreateStream();
    EnqueueTimeout(stream);
    EXPECT_ERROR(device().Synchronize(), Code::kDeadlineExceeded);
    if (drops_more) EnqueueFill(stream);
    stream = {};
    if (drops_more) {
      EXPECT_ERROR(device().Synchronize(), Code::kDeadlineExceeded);
    }
    device().Synchronize();
  }
}

TEST_F(StreamFailureTest, AbandonedPipelineIsAbortedAndReleasesItsMemory) {
  {
    const Semaphore timeline = CreateTimeline(0);
    for (const uint64_t stage : {1, 2, 3}) {
      const Stream stream = device().CreateStream();
      stream.Wait({.semaphore = timeline, .value = stage});
      stream.Launch(GetKernel("store"), {}, stream.Allocate(4).data(), 1U);
      EnqueueFill(stream);
      stream.Signal(timeline, stage + 1);
    }
  }
  EXPECT_ERROR(device().Synchronize(), Code::kAborted, "was destroyed at 0");
  EXPECT_TRUE(WaitUntil([] { return device().GetPoolStats().reserved == 0; }));
  EXPECT_FALSE(HasFillRun());
}

TEST_F(StreamFailureTest, CycleThroughAnEventIsAbortedWithItsLastHandle) {
  Semaphore timeline = CreateTimeline(0);
  const Event event = device().CreateEvent();
  stream_.Wait({.semaphore = timeline, .value = 1});
  stream_.Record(event);
  other_.WaitEvent(event);
  EnqueueFill(other_);
  other_.Signal(timeline, 1);
  EXPECT_FALSE(other_.Flush(milliseconds(5)));
  timeline = {};
  EXPECT_ERROR(stream_.Synchronize(), Code::kAborted, "destroyed");
  EXPECT_ERROR(other_.Synchronize(), Code::kAborted);
  EXPECT_FALSE(HasFillRun());
}

TEST_F(StreamFailureTest, CycleOfKeyedMutexWaitsIsAborted) {
  {
    const Semaphore mutex = CreateKeyedMutex(0);
    stream_.Wait({.semaphore = mutex, .key = 1});
    stream_.Signal(mutex, 2);
    other_.Wait({.semaphore = mutex, .key = 2});
    other_.Signal(mutex, 1);
  }
  EXPECT_ERROR(stream_.Synchronize(), Code::kAborted, "key 1");
  EXPECT_ERROR(other_.Synchronize(), Code::kAborted, "key 2");
}

TEST_F(StreamFailureTest, PipelineBehindALiveHandleOutlivesItsOtherHandles) {
  const Semaphore unblock = BlockStream(stream_);
  const Stream last = device().CreateStream();
  {
    const Semaphore timeline = CreateTimeline(0);
    const Semaphore mutex = CreateKeyedMutex(0);
    stream_.Signal(timeline, 1);
    other_.Wait({.semaphore = timeline, .value = 1});
    other_.Wait({.semaphore = mutex, .key = 0});
    other_.Signal(mutex, 1);
    last.Wait({.semaphore = mutex, .key = 1});
    EnqueueFill(last);
  }
  EXPECT_FALSE(last.Flush(milliseconds(20)));
  unblock.Signal(1);
  last.Synchronize();
  EXPECT_TRUE(HasFillRun());
}

TEST_F(StreamFailureTest, WaitIsAbortedOnceItsLastSignalIsBelowItsValue) {
  const Semaphore unblock = BlockStream(stream_);
  {
    const Semaphore timeline = CreateTimeline(0);
    stream_.Signal(timeline, 1);
    other_.Wait({.semaphore = timeline, .value = 2});
  }
  EXPECT_FALSE(other_.Flush(milliseconds(5)));
  unblock.Signal(1);
  EXPECT_ERROR(other_.Synchronize(), Code::kAborted, "waited for 2");
}

}  // namespace
}  // namespace accel::conformance
