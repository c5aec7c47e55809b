#include "accel/support/thread_pool.h"

#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <latch>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "accel/support/backoff.h"
#include "accel/support/clock.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

using Workload = ThreadPool::Workload;

class ThreadPoolTest : public testing::TestWithParam<Workload> {};

INSTANTIATE_TEST_SUITE_P(, ThreadPoolTest,
                         testing::Values(Workload::kBackground,
                                         Workload::kCompute),
                         [](const auto& info) {
                           return info.param == Workload::kBackground
                                      ? "Background"
                                      : "Compute";
                         });

TEST_P(ThreadPoolTest, StartCreatesOneThread) {
  ThreadPool pool("test", /*max_threads=*/4, GetParam());
  EXPECT_EQ(pool.GetThreadCount(), 0U);
  EXPECT_EQ(pool.Start(), absl::OkStatus());
  EXPECT_EQ(pool.Start(), absl::OkStatus());
  EXPECT_EQ(pool.GetThreadCount(), 1U);
}

TEST_P(ThreadPoolTest, SingleThreadRunsTasksInOrder) {
  std::vector<int> expected(1000);
  std::ranges::iota(expected, 0);
  std::vector<int> actual;
  ThreadPool pool("test", /*max_threads=*/1, GetParam());
  for (const int value : expected) {
    pool.Post([&actual, value] { actual.push_back(value); });
  }
  EXPECT_TRUE(pool.Flush());
  EXPECT_EQ(actual, expected);
}

TEST_P(ThreadPoolTest, GrowsForBlockedTasksAndShrinksToOneThread) {
  // More than a kBackground pool creates before a starvation check.
  constexpr size_t kTaskCount = 70;
  std::latch started(kTaskCount);
  std::latch released(1);
  ThreadPool pool("test", kTaskCount, GetParam(), std::chrono::milliseconds(1));
  for (size_t i = 0; i < kTaskCount; ++i) {
    pool.Post([&] {
      started.count_down();
      released.wait();
    });
  }
  started.wait();
  EXPECT_EQ(pool.GetThreadCount(), kTaskCount);
  released.count_down();
  for (const Backoff backoff; pool.GetThreadCount() > 1;) backoff.Sleep();
  EXPECT_EQ(pool.GetThreadCount(), 1U);
}

TEST_P(ThreadPoolTest, QueuesTasksBeyondMaxThreads) {
  std::latch released(1);
  ThreadPool pool("test", /*max_threads=*/2, GetParam());
  for (int i = 0; i < 3; ++i) pool.Post([&] { released.wait(); });
  EXPECT_EQ(pool.GetThreadCount(), 2U);
  EXPECT_TRUE(pool.HasQueuedTasks());
  EXPECT_EQ(pool.WaitUntilIdle(Clock::now()), 0U);
  released.count_down();
  EXPECT_EQ(pool.WaitUntilIdle(Clock::time_point::max()), 3U);
  EXPECT_FALSE(pool.HasQueuedTasks());
}

TEST_P(ThreadPoolTest, FlushWaitsForTheDestructionOfCaptures) {
  const auto capture = std::make_shared<int>();
  ThreadPool pool("test", /*max_threads=*/1, GetParam());
  pool.Post([copy = capture] {});
  EXPECT_TRUE(pool.Flush());
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_P(ThreadPoolTest, DestructorWaitsForTasks) {
  std::atomic<int> finished_count = 0;
  {
    ThreadPool pool("test", /*max_threads=*/3, GetParam());
    for (int i = 0; i < 100; ++i) pool.Post([&] { ++finished_count; });
  }
  EXPECT_EQ(finished_count, 100);
}

TEST_P(ThreadPoolTest, ThreadsBlockOnlyAsynchronousSignals) {
  sigset_t blocked;
  ThreadPool("test", /*max_threads=*/1, GetParam()).Post([&] {
    pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  });
  EXPECT_EQ(sigismember(&blocked, SIGINT), 1);
  EXPECT_EQ(sigismember(&blocked, SIGSEGV), 0);
}

TEST_P(ThreadPoolTest, ThreadsDoNotInheritTheRoundingMode) {
  int rounding_mode = FE_UPWARD;
  std::fesetround(FE_UPWARD);
  ThreadPool("test", /*max_threads=*/1, GetParam()).Post([&] {
    rounding_mode = std::fegetround();
  });
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(rounding_mode, FE_TONEAREST);
}

TEST(CleanupThreadTest, BlockedThreadDoesNotBlockOthers) {
  std::latch released(1);
  GetCleanupThread(0).Post([&] { released.wait(); });
  GetCleanupThread(kCleanupThreadCount - 1).Post([&] {
    released.count_down();
  });
  EXPECT_TRUE(GetCleanupThread(0).Flush());
  EXPECT_TRUE(GetCleanupThread(kCleanupThreadCount - 1).Flush());
}

// Posts a task to each cleanup thread from `index` down to 0, one from another.
void PostChain(size_t index, size_t& finished_count) {
  GetCleanupThread(index).Post([index, &finished_count] {
    std::this_thread::yield();
    ++finished_count;
    if (index > 0) PostChain(index - 1, finished_count);
  });
}

TEST(CleanupThreadTest, WaitIncludesTasksPostedToOtherThreads) {
  size_t finished_count = 0;
  PostChain(/*index=*/15, finished_count);
  WaitUntilCleanupThreadsIdle(Clock::time_point::max());
  EXPECT_EQ(finished_count, 16U);
}

}  // namespace
}  // namespace accel::core
