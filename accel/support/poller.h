#ifndef ACCEL_SUPPORT_POLLER_H_
#define ACCEL_SUPPORT_POLLER_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/btree_map.h"
#include "absl/functional/any_invocable.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"
#include "accel/support/process.h"

namespace accel::core {

// The thread that detects completed device work and expired timers. It polls
// because a driver's own callbacks are slow and may not call the driver. It
// sleeps while nothing is watched. Callbacks run with no lock held.
class Poller {
 public:
  // A deadline and a unique id.
  using Timer = std::pair<Clock::time_point, uint64_t>;

  // Returns the library's instance, and starts its thread on first use.
  static Poller& Get();

  // Calls `poll` until it returns true.
  void Watch(absl::AnyInvocable<bool()> poll);

  // Calls `callback` once, at or after `deadline`.
  Timer Schedule(Clock::time_point deadline,
                 absl::AnyInvocable<void()> callback);

  // Cancels `timer`. Does not wait for a callback that has started.
  void Cancel(Timer timer);

 private:
  Poller();
  [[noreturn]] void Run();

  Mutex mutex_;
  CondVar changed_;
  std::vector<absl::AnyInvocable<bool()>> new_watches_ ABSL_GUARDED_BY(mutex_);
  absl::btree_map<Timer, absl::AnyInvocable<void()>> timers_
      ABSL_GUARDED_BY(mutex_);
  uint64_t last_timer_id_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_POLLER_H_
