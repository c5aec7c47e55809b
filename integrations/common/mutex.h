// Mutexes that Clang's thread-safety analysis understands. The integrations use
// only accel's public interface, so they cannot include accel/support/mutex.h.

#ifndef INTEGRATIONS_COMMON_MUTEX_H_
#define INTEGRATIONS_COMMON_MUTEX_H_

#include <mutex>
#include <shared_mutex>

#ifdef __clang__
#define ACCEL_ANNOTATE(attribute) __attribute__((attribute))
#else
#define ACCEL_ANNOTATE(attribute)
#endif

#define ACCEL_CAPABILITY ACCEL_ANNOTATE(capability("mutex"))
#define ACCEL_SCOPED_CAPABILITY ACCEL_ANNOTATE(scoped_lockable)
#define ACCEL_GUARDED_BY(mutex) ACCEL_ANNOTATE(guarded_by(mutex))
#define ACCEL_ACQUIRE(mutex) ACCEL_ANNOTATE(acquire_capability(mutex))
#define ACCEL_ACQUIRE_SHARED(mutex) \
  ACCEL_ANNOTATE(acquire_shared_capability(mutex))
#define ACCEL_RELEASE() ACCEL_ANNOTATE(release_capability())
#define ACCEL_NO_THREAD_SAFETY_ANALYSIS \
  ACCEL_ANNOTATE(no_thread_safety_analysis)

namespace accel::integrations {

class ACCEL_CAPABILITY Mutex : public std::mutex {};
class ACCEL_CAPABILITY SharedTimedMutex : public std::shared_timed_mutex {};

// Holds a Mutex for its lifetime.
class ACCEL_SCOPED_CAPABILITY MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ACCEL_ACQUIRE(mutex) : lock_(mutex) {}
  ~MutexLock() ACCEL_RELEASE() = default;

 private:
  std::lock_guard<std::mutex> lock_;
};

}  // namespace accel::integrations

#endif  // INTEGRATIONS_COMMON_MUTEX_H_
