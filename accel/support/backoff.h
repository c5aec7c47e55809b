#ifndef ACCEL_SUPPORT_BACKOFF_H_
#define ACCEL_SUPPORT_BACKOFF_H_

#include <algorithm>
#include <chrono>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"

namespace accel::core {

// Paces a polling loop. It spins, then yields, then sleeps for a fraction of
// the elapsed time, so the latency that it adds stays small relative to the
// wait.
class Backoff {
 public:
  // How long a wait spins before it yields. This is about the cost of sleeping
  // and being woken, and yielding costs more than a short kernel takes.
  static constexpr Clock::duration kSpinDuration =
      std::chrono::microseconds(30);

  // Polls `is_ready`, without sleeping, until it returns true or `timeout`
  // expires. Returns its last result.
  static bool SpinUntil(auto is_ready,
                        Clock::duration timeout = kSpinDuration) {
    if (is_ready()) return true;
    const Backoff backoff;
    while (!is_ready()) {
      const Clock::duration elapsed = backoff.GetElapsedTime();
      if (elapsed >= timeout) return false;
      SpinOrYield(elapsed);
    }
    return true;
  }

  void Reset() { start_ = Clock::now(); }

  // Delays the next poll.
  void Pause() const {
    const Clock::duration elapsed = GetElapsedTime();
    if (elapsed < kSleepThreshold) return SpinOrYield(elapsed);
    std::this_thread::sleep_for(GetSleepDuration(elapsed));
  }

  // Delays the next poll, with `mutex` released. Returns early if `wakeup` is
  // notified or `deadline` passes.
  void Pause(Mutex& mutex, CondVar& wakeup, Clock::time_point deadline) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    const Clock::duration elapsed = GetElapsedTime();
    if (elapsed < kSleepThreshold) {
      mutex.unlock();
      SpinOrYield(elapsed);
      mutex.lock();
    } else {
      wakeup.WaitUntil(
          mutex,
          std::min(deadline, start_ + elapsed + GetSleepDuration(elapsed)));
    }
  }

  // Delays the next poll without spinning.
  void Sleep() const {
    std::this_thread::sleep_for(GetSleepDuration(GetElapsedTime()));
  }

 private:
  static constexpr Clock::duration kSleepThreshold =
      std::chrono::microseconds(200);
  static constexpr Clock::duration kMaxSleepDuration =
      std::chrono::milliseconds(4);

  static void SpinOrYield(Clock::duration elapsed) {
    if (elapsed < kSpinDuration) {
      __builtin_ia32_pause();
    } else {
      std::this_thread::yield();
    }
  }

  static Clock::duration GetSleepDuration(Clock::duration elapsed) {
    return std::min(elapsed / 32, kMaxSleepDuration);
  }

  Clock::duration GetElapsedTime() const { return Clock::now() - start_; }

  Clock::time_point start_ = Clock::now();
};

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_BACKOFF_H_
