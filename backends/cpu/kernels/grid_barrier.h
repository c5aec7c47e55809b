#ifndef BACKENDS_CPU_KERNELS_GRID_BARRIER_H_
#define BACKENDS_CPU_KERNELS_GRID_BARRIER_H_

#include <cstdint>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "accel/support/mutex.h"

namespace accel::cpu {

// A barrier for the blocks of a cooperative launch, each of which has a thread.
// Unlike std::barrier, it can be cancelled. Thread-safe.
class GridBarrier {
 public:
  explicit GridBarrier(uint64_t block_count) : block_count_(block_count) {}

  // Blocks until every unfinished block has called this. Returns false if a
  // block has failed.
  bool ArriveAndWait() {
    const core::MutexLock lock(mutex_);
    const uint64_t phase = phase_;
    ++arrival_count_;
    AdvanceIfComplete();
    while (phase_ == phase && status_.ok()) changed_.Wait(mutex_);
    return status_.ok();
  }

  // Removes a block that has finished with `status`. An error releases the
  // waiting blocks.
  void Finish(absl::Status status) {
    const core::MutexLock lock(mutex_);
    status_.Update(std::move(status));
    --block_count_;
    AdvanceIfComplete();
  }

  // Returns the first error that was passed to Finish().
  absl::Status GetStatus() const {
    const core::MutexLock lock(mutex_);
    return status_;
  }

 private:
  void AdvanceIfComplete() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (arrival_count_ < block_count_ && status_.ok()) return;
    arrival_count_ = 0;
    ++phase_;
    changed_.NotifyAll();
  }

  mutable core::Mutex mutex_;
  core::CondVar changed_;
  uint64_t block_count_ ABSL_GUARDED_BY(mutex_);
  uint64_t arrival_count_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t phase_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_KERNELS_GRID_BARRIER_H_
