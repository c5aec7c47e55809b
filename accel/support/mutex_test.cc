#include "accel/support/mutex.h"

#include <thread>
#include <vector>

#include "accel/support/adaptive_lock.h"
#include "accel/support/clock.h"
#include "accel/support/spin_lock.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

template <typename Lockable, typename Lock>
void ExpectMutualExclusion() {
  constexpr int kThreadCount = 4;
  constexpr int kIncrementCount = 200;
  Lockable mutex;
  int counter = 0;
  std::vector<std::jthread> threads(kThreadCount);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < kIncrementCount; ++i) {
        const Lock lock(mutex);
        const int value = counter;
        if (i % 50 == 0) std::this_thread::yield();
        counter = value + 1;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(counter, kThreadCount * kIncrementCount);
}

TEST(SpinLockTest, ExcludesOtherThreads) {
  ExpectMutualExclusion<SpinLock, MutexLock<SpinLock>>();
}

TEST(AdaptiveLockTest, ExcludesOtherThreads) {
  ExpectMutualExclusion<Mutex, AdaptiveLock>();
}

TEST(CondVarTest, NotifyAllWakesEveryWaiter) {
  Mutex mutex;
  CondVar changed;
  int arrived_count = 0;
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const MutexLock lock(mutex);
      if (++arrived_count == 3) changed.NotifyAll();
      while (arrived_count < 3) changed.Wait(mutex);
    });
  }
  threads.clear();
  EXPECT_EQ(arrived_count, 3);
}

TEST(CondVarTest, WaitUntilReturnsFalseAfterTheDeadline) {
  Mutex mutex;
  CondVar changed;
  const MutexLock lock(mutex);
  const Clock::time_point deadline = DeadlineAfter(/*timeout_ns=*/100'000);
  while (changed.WaitUntil(mutex, deadline)) {
  }
  EXPECT_GE(Clock::now(), deadline);
}

TEST(CondVarTest, WaitUntilAcceptsTheMaximumDeadline) {
  Mutex mutex;
  CondVar changed;
  bool is_set = false;
  const MutexLock lock(mutex);
  const std::jthread notifier([&] {
    const MutexLock notifier_lock(mutex);
    is_set = true;
    changed.NotifyOne();
  });
  while (!is_set) {
    EXPECT_TRUE(changed.WaitUntil(mutex, Clock::time_point::max()));
  }
}

}  // namespace
}  // namespace accel::core
