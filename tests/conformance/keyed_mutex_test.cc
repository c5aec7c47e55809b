#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

using std::chrono::milliseconds;

class KeyedMutexTest : public DeviceTest {
 protected:
  // Enqueues a wait that fails `stream_` after 2 ms.
  void EnqueueTimeout() const {
    stream_.Wait({.semaphore = CreateTimeline(0),
                  .value = 1,
                  .timeout = milliseconds(2)});
  }

  const Semaphore mutex_ = CreateKeyedMutex(0);
};

TEST_F(KeyedMutexTest, WaitAcquiresOnlyWithTheMatchingKey) {
  EXPECT_FALSE(mutex_.Wait(1, milliseconds(1)));
  EXPECT_TRUE(mutex_.Wait(0, milliseconds(0)));
  EXPECT_FALSE(mutex_.Wait(0, milliseconds(1)));
  const std::jthread releaser([&] { mutex_.Signal(UINT64_MAX); });
  EXPECT_TRUE(mutex_.Wait(UINT64_MAX));
}

TEST_F(KeyedMutexTest, InvalidCallsAreRejected) {
  EXPECT_ERROR(mutex_.Signal(1), Code::kFailedPrecondition,
               "released with key 0");
  EXPECT_ERROR(stream_.Signal(mutex_, 1), Code::kFailedPrecondition);
  EXPECT_ERROR(stream_.Wait({.semaphore = mutex_, .value = 1}),
               Code::kInvalidArgument, "takes a key");
  EXPECT_ERROR(mutex_.value(), Code::kInvalidArgument);
  EXPECT_ERROR(WaitAny({{mutex_, 0}}), Code::kInvalidArgument, "point 0");

  stream_.Wait({.semaphore = mutex_, .key = 0});
  stream_.Signal(mutex_, 1);
  EXPECT_ERROR(stream_.Signal(mutex_, 2), Code::kFailedPrecondition);
  stream_.Synchronize();
  EXPECT_TRUE(mutex_.Wait(1, milliseconds(0)));
}

TEST_F(KeyedMutexTest, OwnershipPassesBetweenStreamsAndTheHost) {
  constexpr uint8_t kFrameCount = 20;
  const Stream consumer = device().CreateStream();
  const Buffer frame = device().Allocate(1);
  const Buffer consumed = device().AllocateHost(1);
  // The consumer's waits all come first.
  for (uint8_t i = 1; i <= kFrameCount; ++i) {
    consumer.Wait({.semaphore = mutex_, .key = 1});
    consumer.Copy(consumed.data(), frame.data(), 1);
    consumer.Signal(mutex_, 2);
  }
  for (uint8_t i = 1; i <= kFrameCount; ++i) {
    stream_.Wait({.semaphore = mutex_, .key = 0, .timeout = kTestTimeout});
    stream_.Memset({.dst = frame.data(), .width = 1, .value = i});
    stream_.Signal(mutex_, 1);
  }
  for (uint8_t i = 1; i <= kFrameCount; ++i) {
    ASSERT_TRUE(mutex_.Wait(2, kTestTimeout));
    EXPECT_EQ(*consumed.data(), std::byte{i});
    // A stream may release what the host acquired.
    i % 2 == 0 ? mutex_.Signal(0) : device().CreateStream().Signal(mutex_, 0);
  }
}

TEST_F(KeyedMutexTest, TimedOutAcquireHasNoEffect) {
  ASSERT_TRUE(mutex_.Wait(0));
  stream_.Wait({.semaphore = mutex_, .key = 1, .timeout = milliseconds(2)});
  stream_.Signal(mutex_, 2);
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded,
               "key 1 of a keyed mutex that is held");

  // The same, with the release enqueued only after the failure.
  stream_.Wait({.semaphore = mutex_, .key = 1, .timeout = milliseconds(0)});
  const Event dropped = device().CreateEvent();
  stream_.Record(dropped);
  EXPECT_ERROR(dropped.Synchronize(), Code::kDeadlineExceeded);
  stream_.Signal(mutex_, 2);
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);

  // The same, with a dropped release of the host's acquisition.
  EnqueueTimeout();
  stream_.Signal(mutex_, 2);
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);

  mutex_.Signal(1);
  EXPECT_TRUE(mutex_.Wait(1, milliseconds(0)));
}

TEST_F(KeyedMutexTest, FailedAcquireIsNotPairedWithALaterRelease) {
  const Stream releaser = device().CreateStream();
  const Event acquired = device().CreateEvent();
  const Semaphore unblock = BlockStream(stream_);
  stream_.Wait({.semaphore = mutex_, .key = 7, .timeout = milliseconds(1)});
  stream_.Record(acquired);
  releaser.WaitEvent(acquired);
  releaser.Signal(mutex_, 1);
  unblock.Signal(1);
  EXPECT_ERROR(releaser.Synchronize(), Code::kDeadlineExceeded);
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);

  stream_.Wait({.semaphore = mutex_, .key = 0});
  stream_.Signal(mutex_, 1);
  EXPECT_TRUE(mutex_.Wait(1, kTestTimeout));
}

TEST_F(KeyedMutexTest, UnsatisfiableWaitIsAborted) {
  stream_.Wait({.semaphore = CreateKeyedMutex(0), .key = 1});
  EXPECT_ERROR(stream_.Synchronize(), Code::kAborted, "destroyed");
}

TEST_F(KeyedMutexTest, OwnerFailureAbandonsTheMutex) {
  const Stream waiter = device().CreateStream();
  waiter.Wait({.semaphore = mutex_, .key = 1});
  stream_.Wait({.semaphore = mutex_, .key = 0});
  EnqueueTimeout();
  EXPECT_ERROR(mutex_.Wait(7, kTestTimeout), Code::kAborted, "abandoned");
  EXPECT_ERROR(waiter.Synchronize(), Code::kAborted, "abandoned");
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);
  EXPECT_ERROR(mutex_.Signal(1), Code::kFailedPrecondition, "abandoned");
}

TEST_F(KeyedMutexTest, FailureAfterReleaseDoesNotAbandonTheMutex) {
  stream_.Wait({.semaphore = mutex_, .key = 0});
  stream_.Signal(mutex_, 1);
  EnqueueTimeout();
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);
  EXPECT_TRUE(mutex_.Wait(1, milliseconds(0)));
}

}  // namespace
}  // namespace accel::conformance
