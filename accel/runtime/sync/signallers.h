#ifndef ACCEL_RUNTIME_SYNC_SIGNALLERS_H_
#define ACCEL_RUNTIME_SYNC_SIGNALLERS_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "accel/runtime/sync/deadlock.h"
#include "accel/support/mutex.h"

namespace accel::core {

// What can still signal a semaphore in this process: its handle, and the
// streams that have deferred signals of it. Thread-safe.
class Signallers {
 public:
  bool has_handle() const { return has_handle_; }
  // Once a wait has seen this, no signal is added.
  void RemoveHandle() { has_handle_ = false; }

  // Counts one deferred signal on the stream `stream_id`.
  void AddSignal(uint64_t stream_id) {
    const MutexLock lock(mutex_);
    ++signal_counts_[stream_id];
  }

  // Undoes AddSignal(), once the signal has been submitted or dropped.
  void RemoveSignal(uint64_t stream_id) {
    MutexLock lock(mutex_);
    if (--signal_counts_[stream_id] != 0) return;
    signal_counts_.erase(stream_id);
    lock.unlock();
    if (!has_handle_) ScheduleDeadlockCheck();
  }

  std::vector<uint64_t> ListStreams() const {
    const MutexLock lock(mutex_);
    return signal_counts_ | std::views::keys | std::ranges::to<std::vector>();
  }

 private:
  std::atomic<bool> has_handle_ = true;
  mutable Mutex mutex_;
  absl::flat_hash_map<uint64_t, size_t> signal_counts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_SIGNALLERS_H_
