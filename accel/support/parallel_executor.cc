#include "accel/support/parallel_executor.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <tuple>
#include <utility>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "accel/support/backoff.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/clock.h"
#include "accel/support/thread_pool.h"

namespace accel::core {
namespace {

constexpr std::chrono::seconds kWorkerIdleTimeout(2);

uint64_t DivideRoundingUp(uint64_t dividend, uint64_t divisor) {
  return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

}  // namespace

// The state of one ParallelFor() call, which later calls reuse. A worker reads
// the call's parameters only after it has claimed a chunk, and the call cannot
// return before that chunk finishes.
class ParallelExecutor::Loop {
 public:
  ~Loop() { delete next(); }

  Loop* next() const { return next_; }
  uint32_t unclaimed_count() const { return unclaimed_count_; }
  uint32_t unfinished_count() const { return unfinished_count_; }

  // Returns next(), which it creates if this is the end of the list.
  Loop* GetOrCreateNext() {
    if (Loop* expected = next_; expected == nullptr) {
      auto loop = std::make_unique<Loop>();
      if (next_.compare_exchange_strong(expected, loop.get())) {
        std::ignore = loop.release();
      }
    }
    return next_;
  }

  bool TryAcquire() { return !is_acquired_.exchange(true); }

  // Makes the chunks of [0, count) available to RunChunks().
  void Start(uint64_t count, uint64_t chunk_size, const Body* body) {
    count_ = count;
    chunk_size_ = chunk_size;
    chunk_count_ = DivideRoundingUp(count, chunk_size);
    body_ = body;
    has_failed_.store(false, std::memory_order_relaxed);
    unfinished_count_.store(chunk_count_, std::memory_order_relaxed);
    unclaimed_count_ = chunk_count_;
  }

  // Claims and runs chunks until none is left.
  void RunChunks() {
    for (uint32_t remaining = unclaimed_count_; remaining > 0;) {
      if (!unclaimed_count_.compare_exchange_weak(remaining, remaining - 1)) {
        continue;
      }
      if (!has_failed_) RunChunk(chunk_count_ - remaining);
      if (--unfinished_count_ == 0) unfinished_count_.notify_one();
      --remaining;
    }
  }

  // Waits for all chunks, and sleeps after `spin_timeout`. Then undoes
  // TryAcquire() and returns the first error.
  absl::Status Finish(Clock::duration spin_timeout) {
    Backoff::SpinUntil([this] { return unfinished_count_ == 0; }, spin_timeout);
    while (const uint32_t remaining = unfinished_count_) {
      unfinished_count_.wait(remaining);
    }
    absl::Status status = std::exchange(status_, absl::OkStatus());
    is_acquired_.store(false, std::memory_order_release);
    return status;
  }

 private:
  void RunChunk(uint64_t index) {
    const uint64_t begin = index * chunk_size_;
    const uint64_t end = begin + std::min(chunk_size_, count_ - begin);
    absl::Status status = CatchExceptions([&] { return (*body_)(begin, end); });
    if (!status.ok() && !has_failed_.exchange(true)) {
      status_ = std::move(status);
    }
  }

  std::atomic<bool> is_acquired_ = false;
  std::atomic<bool> has_failed_ = false;
  uint32_t chunk_count_ = 0;
  uint64_t count_ = 0;
  uint64_t chunk_size_ = 0;
  const Body* body_ = nullptr;
  // Written by the thread that sets `has_failed_`.
  absl::Status status_;
  // Idle workers poll this cache line.
  alignas(ABSL_CACHELINE_SIZE) std::atomic<uint32_t> unclaimed_count_ = 0;
  std::atomic<Loop*> next_ = nullptr;
  alignas(ABSL_CACHELINE_SIZE) std::atomic<uint32_t> unfinished_count_ = 0;
};

ParallelExecutor::ParallelExecutor(const char* name, const Options& options)
    : options_(options),
      first_loop_(std::make_unique<Loop>()),
      pool_(name, options.thread_count - 1, ThreadPool::Workload::kCompute,
            kWorkerIdleTimeout) {}

ParallelExecutor::~ParallelExecutor() = default;

absl::Status ParallelExecutor::RunLoop(uint64_t count, uint64_t grain_size,
                                       Body body) {
  const uint64_t max_chunk_count =
      options_.thread_count * options_.max_chunks_per_thread;
  const uint64_t chunk_size =
      grain_size * DivideRoundingUp(count, grain_size * max_chunk_count);
  Loop& loop = AcquireLoop();
  loop.Start(count, chunk_size, &body);
  WakeWorkers();
  loop.RunChunks();
  return loop.Finish(Backoff::kSpinDuration + options_.poll_duration);
}

ParallelExecutor::Loop& ParallelExecutor::AcquireLoop() {
  Loop* loop = first_loop_.get();
  while (!loop->TryAcquire()) loop = loop->GetOrCreateNext();
  return *loop;
}

ParallelExecutor::Loop* ParallelExecutor::FindRunnableLoop() const {
  Loop* loop = first_loop_.get();
  while (loop != nullptr && loop->unclaimed_count() == 0) loop = loop->next();
  return loop;
}

void ParallelExecutor::WakeWorkers() {
  size_t worker_count = worker_count_;
  if (worker_count + 1 == options_.thread_count ||
      FindRunnableLoop() == nullptr) {
    return;
  }
  size_t chunk_count = 0;
  for (const Loop* loop = first_loop_.get(); loop != nullptr;
       loop = loop->next()) {
    chunk_count += loop->unfinished_count();
  }
  const size_t thread_count = std::min(chunk_count, options_.thread_count);

  for (size_t posted_count = 0; posted_count < options_.wakeup_fan_out &&
                                worker_count + 1 < thread_count;) {
    if (!worker_count_.compare_exchange_weak(worker_count, worker_count + 1)) {
      continue;
    }
    try {
      pool_.Post([this] { RunWorker(); });
    } catch (const std::exception&) {
      --worker_count_;  // The caller of ParallelFor() runs the chunks instead.
      return;
    }
    ++posted_count;
    worker_count = worker_count_;
  }
}

void ParallelExecutor::RunWorker() {
  WakeWorkers();
  Loop* loop = nullptr;
  const auto find_loop = [&] {
    loop = FindRunnableLoop();
    return loop != nullptr;
  };
  while (Backoff::SpinUntil(find_loop, options_.poll_duration)) {
    loop->RunChunks();
  }
  --worker_count_;
  // A loop that started after the last poll may have counted this worker.
  WakeWorkers();
}

}  // namespace accel::core
