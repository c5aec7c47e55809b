// Locks that Clang's thread-safety analysis understands. They wrap the standard
// library's, because the prebuilt absl::Mutex is opaque to ThreadSanitizer.

#ifndef ACCEL_SUPPORT_MUTEX_H_
#define ACCEL_SUPPORT_MUTEX_H_

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>

#include "absl/base/thread_annotations.h"
#include "accel/support/clock.h"

namespace accel::core {

class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  bool try_lock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) {
    return mutex_.try_lock();
  }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

  // Tells the analysis that the caller holds the mutex, where it cannot see
  // that, such as in a callback. Checks nothing at run time.
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}

 private:
  friend class CondVar;

  std::mutex mutex_;
};

class ABSL_LOCKABLE SharedMutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  void lock_shared() ABSL_SHARED_LOCK_FUNCTION() { mutex_.lock_shared(); }
  void unlock_shared() ABSL_UNLOCK_FUNCTION() { mutex_.unlock_shared(); }

  // See Mutex::AssertHeld().
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}
  void AssertReaderHeld() const ABSL_ASSERT_SHARED_LOCK() {}

 private:
  std::shared_mutex mutex_;
};

// Holds a Mutex, SharedMutex or SpinLock exclusively, like std::unique_lock.
template <typename Lockable>
class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Lockable& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex)
      : lock_(mutex) {}
  MutexLock(Lockable& mutex, std::adopt_lock_t adopt)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex)
      : lock_(mutex, adopt) {}
  ~MutexLock() ABSL_UNLOCK_FUNCTION() = default;

  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { lock_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { lock_.unlock(); }

 private:
  std::unique_lock<Lockable> lock_;
};

// Holds a SharedMutex for reading.
class ABSL_SCOPED_LOCKABLE ReaderMutexLock {
 public:
  explicit ReaderMutexLock(SharedMutex& mutex) ABSL_SHARED_LOCK_FUNCTION(mutex)
      : lock_(mutex) {}
  ~ReaderMutexLock() ABSL_UNLOCK_FUNCTION() = default;

 private:
  std::shared_lock<SharedMutex> lock_;
};

// A condition variable. Its waits may return spuriously, so call them in a
// loop.
class CondVar {
 public:
  void Wait(Mutex& mutex) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    condition_.wait(lock);
    lock.release();
  }

  // Returns false, without waiting, if `deadline` has passed.
  bool WaitUntil(Mutex& mutex, Clock::time_point deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    const Clock::time_point now = Clock::now();
    if (now >= deadline) return false;
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    // Before glibc 2.30, the deadline is converted to the system clock, where
    // a distant one overflows into the past.
    condition_.wait_until(lock,
                          std::min(deadline, now + std::chrono::hours(1)));
    lock.release();
    return true;
  }

  void NotifyOne() { condition_.notify_one(); }
  void NotifyAll() { condition_.notify_all(); }

 private:
  std::condition_variable condition_;
};

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_MUTEX_H_
