#include "backends/cpu/stream.h"

#include <gtest/gtest.h>

#include <chrono>
#include <deque>
#include <latch>
#include <memory>
#include <thread>

#include "absl/status/status.h"
#include "accel/support/clock.h"
#include "accel/support/thread_pool.h"
#include "backends/cpu/event.h"

namespace accel::cpu {
namespace {

using std::chrono::microseconds;

constexpr microseconds kNoDelay(0);

Stream::Work Increment(int& counter) {
  return [&counter] {
    ++counter;
    return absl::OkStatus();
  };
}

// Returns work that increments `counter`, and fails unless it was `expected`.
Stream::Work IncrementFrom(int expected, int& counter) {
  return [expected, &counter] {
    return counter++ == expected ? absl::OkStatus()
                                 : absl::InternalError("out of order");
  };
}

class StreamTest : public testing::Test {
 protected:
  std::shared_ptr<Event> start_event_ = std::make_shared<Event>();
  int counter_ = 0;
  core::ThreadPool pool_{"test", 2, core::ThreadPool::Workload::kCompute};
};

TEST_F(StreamTest, RunsCommandsInOrder) {
  Stream stream(pool_, kNoDelay);
  for (int i = 0; i < 10'000; ++i) stream.Submit(IncrementFrom(i, counter_));
  EXPECT_TRUE(stream.Synchronize().ok());
  EXPECT_EQ(counter_, 10'000);
}

TEST_F(StreamTest, WaitingStreamsDoNotBlockOtherStreams) {
  constexpr int kStreams = 3000;
  std::deque<Stream> streams;
  std::shared_ptr<Event> previous = start_event_;
  for (int i = 1; i <= kStreams; ++i) {
    Stream& stream = streams.emplace_back(pool_, kNoDelay);
    stream.Wait(previous);
    stream.Submit(IncrementFrom(i, counter_));
    previous = stream.Record();
  }
  Stream other(pool_, kNoDelay);
  other.Submit(IncrementFrom(0, counter_));
  EXPECT_TRUE(other.Synchronize().ok());
  EXPECT_FALSE(previous->is_complete());

  start_event_->Complete(absl::OkStatus());
  EXPECT_TRUE(previous->Wait().ok());
  EXPECT_EQ(counter_, kStreams + 1);
}

TEST_F(StreamTest, RunningWorkDoesNotBlockOtherStreams) {
  Stream busy(pool_, kNoDelay);
  Stream other(pool_, kNoDelay);
  busy.Submit([this] { return start_event_->Wait(); });
  other.Submit(Increment(counter_));
  EXPECT_TRUE(other.Synchronize().ok());
  EXPECT_EQ(counter_, 1);
  start_event_->Complete(absl::OkStatus());
}

TEST_F(StreamTest, EventsOrderDelayedStreams) {
  Stream streams[] = {{pool_, microseconds(50)}, {pool_, microseconds(50)}};
  for (int i = 0; i < 200; ++i) {
    streams[i % 2].Submit(IncrementFrom(i, counter_));
    streams[1 - i % 2].Wait(streams[i % 2].Record());
  }
  EXPECT_TRUE(streams[0].Synchronize().ok());
  EXPECT_EQ(counter_, 200);
}

TEST_F(StreamTest, EventTimesEncloseTheWork) {
  Stream stream(pool_, kNoDelay);
  core::Clock::time_point work_time;
  const std::shared_ptr<Event> start = stream.Record();
  stream.Submit([&] {
    work_time = core::Clock::now();
    return absl::OkStatus();
  });
  const std::shared_ptr<Event> end = stream.Record();
  ASSERT_TRUE(end->Wait().ok());
  EXPECT_LE(start->time(), work_time);
  EXPECT_LE(work_time, end->time());
}

TEST_F(StreamTest, FailureDropsLaterWorkAndPropagatesToWaiters) {
  Stream stream(pool_, kNoDelay);
  Stream waiter(pool_, kNoDelay);
  const std::shared_ptr<Event> before = stream.Record();
  stream.Submit([] { return absl::AbortedError("trap"); });
  stream.Submit(Increment(counter_));
  waiter.Wait(stream.Record());
  waiter.Submit(Increment(counter_));

  EXPECT_TRUE(before->Wait().ok());
  EXPECT_EQ(waiter.Synchronize().message(), "trap");
  EXPECT_EQ(stream.Synchronize().message(), "trap");
  EXPECT_EQ(stream.Synchronize().message(), "trap");
  EXPECT_EQ(counter_, 0);
}

TEST_F(StreamTest, SubmitResumesAfterFullQueueDrains) {
  constexpr int kCommands = Stream::kMaxQueued + 2;
  Stream stream(pool_, kNoDelay);
  stream.Wait(start_event_);
  std::latch full(1);
  std::thread submitter([&] {
    for (int i = 0; i < kCommands; ++i) {
      if (i == kCommands - 3) full.count_down();
      stream.Submit(Increment(counter_));
    }
  });
  full.wait();
  start_event_->Complete(absl::OkStatus());
  submitter.join();
  EXPECT_TRUE(stream.Synchronize().ok());
  EXPECT_EQ(counter_, kCommands);
}

TEST_F(StreamTest, DestructorWaitsForWork) {
  for (int i = 0; i < 300; ++i) {
    Stream(pool_, kNoDelay).Submit(Increment(counter_));
  }
  EXPECT_EQ(counter_, 300);
}

}  // namespace
}  // namespace accel::cpu
