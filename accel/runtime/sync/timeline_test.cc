#include "accel/runtime/sync/timeline.h"

#include <unistd.h>

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/runtime/sync/remote_counter.h"
#include "accel/runtime/sync/shared_page.h"
#include "accel/runtime/sync/wait_many.h"
#include "accel/support/unique_fd.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

struct CountingWaiter final : Waiter {
  void Wake(Wakeups&) override { ++wake_count; }
  int wake_count = 0;
};

absl::Status SignalAndWake(Timeline& timeline, uint64_t value) {
  Wakeups wakeups;
  return timeline.Signal(value, wakeups);
}

TEST(TimelineTest, SignalRejectsLowerValue) {
  const auto timeline = std::make_shared<Timeline>(5);
  EXPECT_TRUE(SignalAndWake(*timeline, 5).ok());
  EXPECT_TRUE(absl::IsInvalidArgument(SignalAndWake(*timeline, 4)));
  EXPECT_TRUE(timeline->Wait(5, 0).value());
  EXPECT_FALSE(timeline->Wait(6, 0).value());
}

TEST(TimelineTest, SignalWakesEachSatisfiedWaiterOnce) {
  const auto timeline = std::make_shared<Timeline>(0);
  const auto waiter = std::make_shared<CountingWaiter>();
  Wakeups wakeups;
  for (uint64_t value = 1; value <= 4; ++value) {
    EXPECT_FALSE(
        timeline->TryWait({value, waiter.get()}, waiter, wakeups).value());
  }
  timeline->Cancel({3, waiter.get()});
  ASSERT_TRUE(SignalAndWake(*timeline, 2).ok());
  EXPECT_EQ(waiter->wake_count, 2);
  ASSERT_TRUE(SignalAndWake(*timeline, 9).ok());
  EXPECT_EQ(waiter->wake_count, 3);
}

TEST(TimelineTest, FailKeepsReachedValuesAndFirstCause) {
  const auto timeline = std::make_shared<Timeline>(1);
  Wakeups wakeups;
  timeline->Fail(absl::AbortedError("first"), wakeups);
  timeline->Fail(absl::AbortedError("second"), wakeups);
  EXPECT_TRUE(timeline->Wait(1, 0).value());
  EXPECT_EQ(timeline->Wait(2, 0).status().message(), "first");
}

TEST(TimelineTest, WaitForTimelinesCountsReachedPoints) {
  const std::vector<TimelinePoint> points = {
      {std::make_shared<Timeline>(0), 1}, {std::make_shared<Timeline>(1), 1}};
  EXPECT_EQ(WaitForTimelines(points, 1, 0).value(), 1U);
  EXPECT_FALSE(WaitForTimelines(points, 2, 0).value().has_value());
  ASSERT_TRUE(SignalAndWake(*points[0].timeline, 1).ok());
  EXPECT_TRUE(WaitForTimelines(points, 2, 0).value().has_value());
}

TEST(TimelineTest, FdCounterStaysSignalledAfterDrain) {
  std::array<int, 2> fds = {};
  ASSERT_EQ(pipe(fds.data()), 0);
  const UniqueFd read_end(fds[0]);
  const UniqueFd write_end(fds[1]);
  const std::shared_ptr<RemoteCounter> counter = MakeFdCounter(fds[0]).value();
  EXPECT_EQ(counter->Read().value, 0U);
  char byte = 0;
  ASSERT_EQ(write(fds[1], &byte, 1), 1);
  EXPECT_EQ(counter->Read().value, 1U);
  ASSERT_EQ(read(fds[0], &byte, 1), 1);
  EXPECT_EQ(counter->Read().value, 1U);
}

TEST(TimelineTest, SharedCounterFailsIfPeerClosesBeforeDeclaredSignal) {
  for (const uint64_t raised_value : {1, 2}) {
    auto page = SharedPage::Create(ACCEL_SEMAPHORE_TIMELINE, 0).value();
    const UniqueFd fd(page->Export().value());
    const auto counter = MakeSharedCounter(std::move(page));
    auto peer = MakeSharedCounter(SharedPage::Open(fd.get()).value());
    ASSERT_TRUE(peer->DeclareSignal(2).ok());
    ASSERT_TRUE(peer->Raise(raised_value).ok());
    peer = nullptr;
    const RemoteCounter::Sample sample = counter->Read();
    EXPECT_EQ(sample.value, raised_value);
    EXPECT_EQ(sample.failure.ok(), raised_value == 2);
  }
}

}  // namespace
}  // namespace accel::core
