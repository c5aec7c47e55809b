#ifndef ACCEL_SUPPORT_THREAD_POOL_H_
#define ACCEL_SUPPORT_THREAD_POOL_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"
#include "accel/support/process.h"

namespace accel::core {

// Starts tasks in FIFO order on threads that it creates on demand. With one
// thread they also finish in that order. Thread-safe.
class ThreadPool {
 public:
  enum class Workload {
    // Tasks may block or call a driver, so each runs as a BackgroundStep. The
    // Poller adds threads while the running tasks make no progress.
    kBackground,
    // Tasks only compute, and keep running during exit. One idle thread spins
    // before it sleeps. Never starts the Poller, so a plugin can use it.
    kCompute,
  };

  // `name` is a literal of at most 15 characters, which debuggers show. Every
  // thread but the last exits when it has been idle for `idle_timeout`.
  explicit ThreadPool(const char* name, size_t max_threads = 1,
                      Workload workload = Workload::kBackground,
                      Clock::duration idle_timeout = std::chrono::seconds(10))
      : name_(name),
        max_threads_(max_threads),
        workload_(workload),
        idle_timeout_(idle_timeout) {}
  // Waits for all tasks.
  ~ThreadPool();

  // Creates the first thread. Once it exists every task runs, even if no other
  // thread can be created.
  absl::Status Start();

  // Enqueues `task`. Throws std::system_error if the pool has no thread and
  // cannot create one.
  void Post(absl::AnyInvocable<void()> task);

  // Waits for the tasks posted so far. Returns true if no others are left.
  bool Flush();

  // Waits until no task is left or `deadline` passes. Returns the number of
  // tasks that have finished since construction.
  uint64_t WaitUntilIdle(Clock::time_point deadline);

  // Returns whether a task is waiting for a thread. Takes no lock.
  bool HasQueuedTasks() const {
    return has_queued_tasks_.load(std::memory_order_relaxed);
  }

  size_t GetThreadCount() const;

 private:
  // A kBackground pool creates up to this many threads as soon as tasks need
  // them, and more only if all stay blocked, so a burst of short tasks uses
  // few.
  static constexpr size_t kMaxEagerThreads = 64;

  // Creates threads until there is one for each of `task_count` tasks. A
  // kBackground pool stops at `eager_limit` and schedules a starvation check.
  void AddThreads(size_t task_count, size_t eager_limit = kMaxEagerThreads)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ScheduleStarvationCheck() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  void RunTasks();
  // Returns false if the calling thread should exit.
  bool WaitForTask() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const char* const name_;
  const size_t max_threads_;
  const Workload workload_;
  const Clock::duration idle_timeout_;

  mutable Mutex mutex_;
  CondVar task_posted_;
  // Notified when a task, a thread or a starvation check ends.
  CondVar work_finished_;
  std::deque<absl::AnyInvocable<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> has_queued_tasks_ = false;
  size_t thread_count_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t posted_count_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t finished_count_ ABSL_GUARDED_BY(mutex_) = 0;
  bool has_spinning_thread_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_check_scheduled_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_stopping_ ABSL_GUARDED_BY(mutex_) = false;
};

inline constexpr size_t kCleanupThreadCount = 64;

// Returns the single-threaded pool at `index`, which is less than
// kCleanupThreadCount, and creates it on first use. These pools make the driver
// calls that destroy objects, since those may block. They are never destroyed.
ThreadPool& GetCleanupThread(size_t index);

// Waits until all cleanup threads are idle at once, or `deadline` passes.
void WaitUntilCleanupThreadsIdle(Clock::time_point deadline);

// Deletes `object`, whose destructor may block, on cleanup thread 0.
template <typename T>
void DeleteInBackground(T* object) {
  GetCleanupThread(0).Post([object] { delete object; });
}

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_THREAD_POOL_H_
