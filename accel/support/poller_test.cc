#include "accel/support/poller.h"

#include <chrono>
#include <future>
#include <memory>
#include <utility>
#include <vector>

#include "accel/support/clock.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

using ::testing::ElementsAre;

// Blocks until the poller has run the timers that expire by `deadline`.
void WaitForTimers(Clock::time_point deadline = Clock::now()) {
  std::promise<void> promise;
  const std::future<void> future = promise.get_future();
  Poller::Get().Schedule(deadline, [promise = std::move(promise)]() mutable {
    promise.set_value();
  });
  future.wait();
}

TEST(PollerTest, WatchPollsUntilTheCallbackReturnsTrue) {
  int poll_count = 0;
  Poller::Get().Watch([&] { return ++poll_count == 3; });
  // Each of these waits for a separate iteration of the poller's loop.
  for (int i = 0; i < 5; ++i) WaitForTimers();
  EXPECT_EQ(poll_count, 3);
}

TEST(PollerTest, TimerDoesNotExpireEarly) {
  const Clock::time_point deadline =
      Clock::now() + std::chrono::milliseconds(1);
  WaitForTimers(deadline);
  EXPECT_GE(Clock::now(), deadline);
}

TEST(PollerTest, TimersRunInDeadlineOrder) {
  const Clock::time_point start = Clock::now();
  std::vector<int> order;
  // Scheduled from a callback, so that none runs before all exist.
  Poller::Get().Schedule(start, [&] {
    for (const int age : {1, 3, 2}) {
      Poller::Get().Schedule(start - Clock::duration(age),
                             [&order, age] { order.push_back(age); });
    }
  });
  for (int i = 0; i < 2; ++i) WaitForTimers();
  EXPECT_THAT(order, ElementsAre(3, 2, 1));
}

TEST(PollerTest, CancelDestroysTheCallbackWithoutCallingIt) {
  const auto call_count = std::make_shared<int>(0);
  const Poller::Timer timer = Poller::Get().Schedule(
      Clock::time_point::max(), [copy = call_count] { ++*copy; });
  Poller::Get().Cancel(timer);
  Poller::Get().Cancel(timer);
  EXPECT_EQ(call_count.use_count(), 1);
  EXPECT_EQ(*call_count, 0);
}

}  // namespace
}  // namespace accel::core
