#ifndef ACCEL_SUPPORT_ADAPTIVE_LOCK_H_
#define ACCEL_SUPPORT_ADAPTIVE_LOCK_H_

#include "absl/base/thread_annotations.h"
#include "accel/support/backoff.h"
#include "accel/support/mutex.h"

namespace accel::core {

// Locks `mutex`, and spins before it blocks. For critical sections that are
// shorter than a sleep and a wakeup. The analysis cannot follow a lock that is
// acquired in a callback.
inline void LockAdaptively(Mutex& mutex)
    ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  const auto try_lock = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    return mutex.try_lock();
  };
  if (!Backoff::SpinUntil(try_lock)) mutex.lock();
}

// Holds a Mutex that it acquires with LockAdaptively().
class ABSL_SCOPED_LOCKABLE AdaptiveLock {
 public:
  explicit AdaptiveLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex)
      : mutex_(mutex) {
    LockAdaptively(mutex);
  }
  AdaptiveLock(const AdaptiveLock&) = delete;
  AdaptiveLock& operator=(const AdaptiveLock&) = delete;
  ~AdaptiveLock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_ADAPTIVE_LOCK_H_
