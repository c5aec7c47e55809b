// The memory behind a semaphore that is shared between processes.

#ifndef ACCEL_RUNTIME_SYNC_SHARED_PAGE_H_
#define ACCEL_RUNTIME_SYNC_SHARED_PAGE_H_

#include <atomic>
#include <climits>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/clock.h"
#include "accel/support/futex.h"
#include "accel/support/unique_fd.h"
#include "accel/types.h"

namespace accel::core {

// Holds no lock and no pointer, so a process can die at any moment without
// blocking the others.
struct SharedState {
  // Wakes the waiters of all processes. Call it after each change.
  void NotifyWaiters() {
    ++change_count;
    FutexWake(change_count, INT_MAX);
  }
  // Sleeps for up to `timeout`, unless `change_count` differs from `seen`.
  void WaitForChange(uint32_t seen, Clock::duration timeout) const {
    if (timeout > Clock::duration::zero()) {
      FutexWait(change_count, seen, timeout);
    }
  }

  // A timeline's value, or the key that a keyed mutex was released with.
  std::atomic<uint64_t> value = 0;
  // Not 0 if a timeline has failed. A keyed mutex has its own encoding.
  std::atomic<uint64_t> status = 0;
  std::atomic<uint32_t> change_count = 0;
};

// One process's mapping of a sealed memory file.
class SharedPage {
 public:
  static absl::StatusOr<std::unique_ptr<SharedPage>> Create(
      accel_semaphore_kind kind, uint64_t value);
  // Maps a duplicate of `fd`. Rejects a descriptor that is not from Export().
  static absl::StatusOr<std::unique_ptr<SharedPage>> Open(int fd);

  SharedPage(const SharedPage&) = delete;
  SharedPage& operator=(const SharedPage&) = delete;
  ~SharedPage();

  accel_semaphore_kind kind() const;
  SharedState& state() const;
  // Returns a new file descriptor, which the caller owns.
  absl::StatusOr<int> Export() const;

  // Each mapping of a keyed mutex has a member number, from 1. IsAlive() is
  // false once that mapping is closed, however its process exited.
  uint32_t member() const { return member_; }
  bool IsAlive(uint32_t member) const;

  // Publishes the signals that this mapping's streams have enqueued: the
  // highest value for a timeline, or how many releases of a keyed mutex are
  // queued. Calls come from one thread at a time.
  absl::Status SetOutstandingSignal(uint64_t outstanding);
  // Detects a mapping that closed with a signal outstanding. May lag by 20 ms.
  bool HasLostSignal();

 private:
  struct Layout;
  struct Slot;

  static absl::StatusOr<std::unique_ptr<SharedPage>> Map(UniqueFd file);

  SharedPage(UniqueFd file, Layout* layout)
      : file_(std::move(file)), layout_(layout) {}
  // Assigns `member_`, and takes the lock that IsAlive() tests.
  absl::Status AddMember();
  absl::Status ClaimSlot();
  bool HasOutstandingSignal(const Slot& slot) const;

  const UniqueFd file_;
  Layout* const layout_;
  uint32_t member_ = 0;
  // Holds a lock on byte `member_` of the file; -1 before AddMember().
  int liveness_fd_ = -1;
  // Null until this mapping first has a signal outstanding.
  Slot* slot_ = nullptr;
  std::atomic<Clock::time_point> next_liveness_check_ = Clock::time_point();
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_SHARED_PAGE_H_
