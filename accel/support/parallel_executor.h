#ifndef ACCEL_SUPPORT_PARALLEL_EXECUTOR_H_
#define ACCEL_SUPPORT_PARALLEL_EXECUTOR_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/support/clock.h"
#include "accel/support/thread_pool.h"

namespace accel::core {

// Runs loops in chunks, on the calling thread and on worker threads that all
// callers share. Thread-safe.
class ParallelExecutor {
 public:
  using Body = absl::FunctionRef<absl::Status(uint64_t begin, uint64_t end)>;

  struct Options {
    // Includes the caller of ParallelFor().
    size_t thread_count = 1;
    // More than 1, so that a slow core or uneven work does not delay a loop.
    size_t max_chunks_per_thread = 8;
    // How many workers one thread wakes. Each of those wakes as many again, so
    // a small value moves that cost from the caller to the workers.
    size_t wakeup_fan_out = SIZE_MAX;
    // How long every worker polls for another loop before it returns to the
    // thread pool.
    Clock::duration poll_duration = {};
  };

  // `name` names the worker threads; see ThreadPool.
  ParallelExecutor(const char* name, const Options& options);
  ~ParallelExecutor();

  // Covers [0, count) with calls to `body`, each starting at a multiple of
  // `grain_size`. Returns the first error, which cancels the calls that have
  // not started. The caller runs every chunk that no worker claims, so it never
  // waits for a worker that is busy with another loop.
  absl::Status ParallelFor(uint64_t count, uint64_t grain_size, Body body) {
    if (options_.thread_count == 1 || count / 2 < grain_size) {
      return body(0, count);
    }
    return RunLoop(count, grain_size, body);
  }

 private:
  class Loop;

  absl::Status RunLoop(uint64_t count, uint64_t grain_size, Body body);
  // Returns a Loop for the caller's exclusive use. Allocates only if more loops
  // are running than ever before.
  Loop& AcquireLoop();
  // Returns a Loop with an unclaimed chunk, or null.
  Loop* FindRunnableLoop() const;
  // Posts up to `wakeup_fan_out` workers, while chunks outnumber threads.
  void WakeWorkers();
  void RunWorker();

  const Options options_;
  // The head of a list that only grows, so workers traverse it without a lock.
  const std::unique_ptr<Loop> first_loop_;
  // The number of RunWorker() tasks that are queued or running.
  std::atomic<size_t> worker_count_ = 0;
  // Last, because its destructor waits for the workers.
  ThreadPool pool_;
};

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_PARALLEL_EXECUTOR_H_
