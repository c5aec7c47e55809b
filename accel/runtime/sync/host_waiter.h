#ifndef ACCEL_RUNTIME_SYNC_HOST_WAITER_H_
#define ACCEL_RUNTIME_SYNC_HOST_WAITER_H_

#include <cstdint>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"
#include "accel/support/process.h"

namespace accel::core {

// A blocked host thread.
class HostWaiter final : public Waiter {
 public:
  // Calls `attempt(waiter, wakeups)` until it returns true or fails. Sleeps in
  // between, until `waiter` is woken. Returns false after `timeout_ns`.
  static absl::StatusOr<bool> WaitUntil(int64_t timeout_ns, auto attempt) {
    const Clock::time_point deadline = DeadlineAfter(timeout_ns);
    const BlockedCaller blocked;
    const auto self = std::make_shared<HostWaiter>();
    while (true) {
      const bool has_timed_out = Clock::now() >= deadline;
      Wakeups wakeups;
      absl::StatusOr<bool> is_complete = attempt(self, wakeups);
      if (!is_complete.ok() || *is_complete || has_timed_out) {
        return is_complete;
      }
      wakeups.Run();
      const MutexLock lock(self->mutex_);
      if (!self->is_woken_) self->woken_.WaitUntil(self->mutex_, deadline);
      self->is_woken_ = false;
    }
  }

  void Wake(Wakeups&) override {
    const MutexLock lock(mutex_);
    is_woken_ = true;
    woken_.NotifyOne();
  }

 private:
  Mutex mutex_;
  CondVar woken_;
  bool is_woken_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_HOST_WAITER_H_
