#include "accel/support/thread_pool.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "accel/support/adaptive_lock.h"
#include "accel/support/backoff.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"
#include "accel/support/poller.h"
#include "accel/support/process.h"

namespace accel::core {
namespace {

using CleanupThreads = std::array<ThreadPool*, kCleanupThreadCount>;

constinit Mutex cleanup_mutex;
constinit CleanupThreads cleanup_threads ABSL_GUARDED_BY(cleanup_mutex) = {};

CleanupThreads ListCleanupThreads() {
  const MutexLock lock(cleanup_mutex);
  return cleanup_threads;
}

}  // namespace

ThreadPool::~ThreadPool() {
  const MutexLock lock(mutex_);
  is_stopping_ = true;
  task_posted_.NotifyAll();
  while (thread_count_ > 0 || is_check_scheduled_) work_finished_.Wait(mutex_);
}

absl::Status ThreadPool::Start() {
  return CatchExceptions([this] {
    const MutexLock lock(mutex_);
    AddThreads(/*task_count=*/1);
    return absl::OkStatus();
  });
}

void ThreadPool::Post(absl::AnyInvocable<void()> task) {
  {
    const AdaptiveLock lock(mutex_);
    const size_t task_count = posted_count_ - finished_count_ + 1;
    if (thread_count_ < task_count) AddThreads(task_count);
    tasks_.push_back(std::move(task));
    ++posted_count_;
    has_queued_tasks_.store(true, std::memory_order_relaxed);
    if (has_spinning_thread_ && tasks_.size() == 1) return;
  }
  task_posted_.NotifyOne();
}

bool ThreadPool::Flush() {
  const BlockedCaller blocked;
  const MutexLock lock(mutex_);
  const uint64_t target_count = posted_count_;
  while (finished_count_ < target_count) work_finished_.Wait(mutex_);
  return finished_count_ == posted_count_;
}

uint64_t ThreadPool::WaitUntilIdle(Clock::time_point deadline) {
  const MutexLock lock(mutex_);
  while (finished_count_ < posted_count_ &&
         work_finished_.WaitUntil(mutex_, deadline)) {
  }
  return finished_count_;
}

size_t ThreadPool::GetThreadCount() const {
  const MutexLock lock(mutex_);
  return thread_count_;
}

void ThreadPool::AddThreads(size_t task_count, size_t eager_limit) {
  const bool is_background = workload_ == Workload::kBackground;
  const size_t target_count = std::min(task_count, max_threads_);
  const size_t eager_count =
      is_background ? std::min(target_count, eager_limit) : target_count;
  try {
    for (; thread_count_ < eager_count; ++thread_count_) {
      StartThread(name_, [this] { RunTasks(); });
    }
  } catch (const std::system_error&) {
    if (thread_count_ == 0) throw;
  }
  // The running tasks may be waiting for one that has no thread.
  if (is_background && thread_count_ < target_count) ScheduleStarvationCheck();
}

void ThreadPool::ScheduleStarvationCheck() {
  if (is_check_scheduled_) return;
  constexpr std::chrono::milliseconds kCheckInterval(5);
  Poller::Get().Schedule(
      Clock::now() + kCheckInterval, [this, previous_count = finished_count_] {
        const MutexLock lock(mutex_);
        is_check_scheduled_ = false;
        work_finished_.NotifyAll();
        const bool is_starved = finished_count_ == previous_count;
        AddThreads(posted_count_ - finished_count_,
                   is_starved ? 2 * thread_count_ : kMaxEagerThreads);
      });
  is_check_scheduled_ = true;
}

void ThreadPool::RunTasks() {
  const MutexLock lock(mutex_);
  while (WaitForTask()) {
    absl::AnyInvocable<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    has_queued_tasks_.store(!tasks_.empty(), std::memory_order_relaxed);
    mutex_.unlock();
    {
      std::optional<BackgroundStep> step;
      if (workload_ == Workload::kBackground) step.emplace();
      std::exchange(task, nullptr)();
    }
    LockAdaptively(mutex_);
    ++finished_count_;
    work_finished_.NotifyAll();
  }
  --thread_count_;
  work_finished_.NotifyAll();
}

bool ThreadPool::WaitForTask() {
  if (workload_ == Workload::kCompute && tasks_.empty() &&
      !has_spinning_thread_) {
    has_spinning_thread_ = true;
    mutex_.unlock();
    Backoff::SpinUntil([this] { return HasQueuedTasks(); });
    LockAdaptively(mutex_);
    has_spinning_thread_ = false;
  }
  if (!tasks_.empty()) return true;

  const Clock::time_point deadline = Clock::now() + idle_timeout_;
  while (tasks_.empty() && !is_stopping_) {
    if (thread_count_ == 1) {
      task_posted_.Wait(mutex_);
    } else if (!task_posted_.WaitUntil(mutex_, deadline)) {
      break;
    }
  }
  return !tasks_.empty();
}

ThreadPool& GetCleanupThread(size_t index) {
  const MutexLock lock(cleanup_mutex);
  ThreadPool*& pool = cleanup_threads[index];
  if (pool == nullptr) pool = new ThreadPool("accel-cleanup");
  return *pool;
}

void WaitUntilCleanupThreadsIdle(Clock::time_point deadline) {
  // A task may post to a pool that a pass has already visited, so the passes
  // repeat until no task finishes between two of them.
  uint64_t finished_count = 0;
  uint64_t previous_count = 0;
  do {
    previous_count = std::exchange(finished_count, 0);
    for (ThreadPool* pool : ListCleanupThreads()) {
      if (pool != nullptr) finished_count += pool->WaitUntilIdle(deadline);
    }
  } while (finished_count != previous_count && Clock::now() < deadline);
}

}  // namespace accel::core
