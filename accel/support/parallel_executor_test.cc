#include "accel/support/parallel_executor.h"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <latch>
#include <new>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

void ExpectEachIndexVisitedOnce(ParallelExecutor& executor, uint64_t count) {
  constexpr uint64_t kGrainSize = 3;
  std::vector<int> visit_counts(count);
  const auto visit = [&](uint64_t begin, uint64_t end) {
    EXPECT_EQ(begin % kGrainSize, 0U);
    for (uint64_t i = begin; i < end; ++i) ++visit_counts[i];
    return absl::OkStatus();
  };
  EXPECT_EQ(executor.ParallelFor(count, kGrainSize, visit), absl::OkStatus());
  EXPECT_EQ(visit_counts, std::vector<int>(count, 1));
}

// Runs a loop that finishes only if `thread_count` threads take part.
void ExpectConcurrency(ParallelExecutor& executor, int thread_count) {
  std::latch started(thread_count);
  const auto wait_for_others = [&](uint64_t, uint64_t) {
    started.arrive_and_wait();
    return absl::OkStatus();
  };
  EXPECT_EQ(executor.ParallelFor(thread_count, 1, wait_for_others),
            absl::OkStatus());
}

TEST(ParallelForTest, VisitsEachIndexOnceInWholeGrains) {
  for (const size_t thread_count : {1, 2, 5}) {
    ParallelExecutor executor("test", {.thread_count = thread_count});
    for (const uint64_t count : {0, 1, 6, 7, 100, 4099}) {
      ExpectEachIndexVisitedOnce(executor, count);
    }
  }
}

TEST(ParallelForTest, UsesEveryThreadForEveryLoop) {
  for (const size_t fan_out : {size_t{1}, SIZE_MAX}) {
    for (const int poll_microseconds : {0, 50}) {
      ParallelExecutor executor(
          "test",
          {.thread_count = 4,
           .wakeup_fan_out = fan_out,
           .poll_duration = std::chrono::microseconds(poll_microseconds)});
      for (int i = 0; i < 50; ++i) ExpectConcurrency(executor, 4);
    }
  }
}

TEST(ParallelForTest, SupportsConcurrentCallers) {
  ParallelExecutor executor("test", {.thread_count = 3});
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int i = 0; i < 200; ++i) ExpectEachIndexVisitedOnce(executor, i);
    });
  }
}

TEST(ParallelForTest, BlockedLoopDoesNotBlockOtherLoops) {
  ParallelExecutor executor("test", {.thread_count = 3});
  std::latch started(2);
  std::latch released(1);
  const auto block = [&](uint64_t, uint64_t) {
    started.count_down();
    released.wait();
    return absl::OkStatus();
  };
  const std::jthread caller(
      [&] { EXPECT_EQ(executor.ParallelFor(2, 1, block), absl::OkStatus()); });
  started.wait();
  ExpectConcurrency(executor, 2);
  released.count_down();
}

TEST(ParallelForTest, CoversTheLargestGrid) {
  constexpr uint64_t kCount = uint64_t{INT32_MAX} * UINT16_MAX * UINT16_MAX;
  std::atomic<uint64_t> visited_count = 0;
  const auto visit = [&](uint64_t begin, uint64_t end) {
    visited_count += end - begin;
    return absl::OkStatus();
  };
  ParallelExecutor executor("test", {.thread_count = 3});
  EXPECT_EQ(executor.ParallelFor(kCount, 1, visit), absl::OkStatus());
  EXPECT_EQ(visited_count, kCount);
}

TEST(ParallelForTest, ErrorAffectsOnlyItsOwnLoop) {
  const auto fail_last_chunk = [](uint64_t, uint64_t end) {
    return end == 1000 ? absl::AbortedError("trap") : absl::OkStatus();
  };
  ParallelExecutor executor("test", {.thread_count = 3});
  EXPECT_EQ(executor.ParallelFor(1000, 1, fail_last_chunk).message(), "trap");
  ExpectEachIndexVisitedOnce(executor, 1000);
}

TEST(ParallelForTest, ExceptionInAChunkCancelsTheRest) {
  std::atomic<int> call_count = 0;
  const auto fail = [&](uint64_t, uint64_t) -> absl::Status {
    ++call_count;
    throw std::bad_alloc();
  };
  ParallelExecutor executor("test", {.thread_count = 3});
  EXPECT_TRUE(absl::IsResourceExhausted(executor.ParallelFor(1000, 1, fail)));
  EXPECT_LE(call_count, 3);
}

}  // namespace
}  // namespace accel::core
