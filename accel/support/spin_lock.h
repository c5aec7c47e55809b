#ifndef ACCEL_SUPPORT_SPIN_LOCK_H_
#define ACCEL_SUPPORT_SPIN_LOCK_H_

#include <atomic>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/base/thread_annotations.h"
#include "accel/support/backoff.h"

namespace accel::core {

// A lock for critical sections of a few nanoseconds, where the second atomic
// instruction of a Mutex would be much of the cost. Waiters poll with a
// Backoff, so unlock() needs no wakeup.
class ABSL_LOCKABLE SpinLock {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    if (ABSL_PREDICT_FALSE(!TryAcquire())) AcquireContended();
  }
  void unlock() ABSL_UNLOCK_FUNCTION() {
    is_locked_.store(false, std::memory_order_release);
  }

  // See Mutex::AssertHeld().
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}

 private:
  bool TryAcquire() {
    return !is_locked_.exchange(true, std::memory_order_acquire);
  }

  ABSL_ATTRIBUTE_NOINLINE void AcquireContended() {
    const Backoff backoff;
    while (is_locked_.load(std::memory_order_relaxed) || !TryAcquire()) {
      backoff.Pause();
    }
  }

  std::atomic<bool> is_locked_ = false;
};

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_SPIN_LOCK_H_
