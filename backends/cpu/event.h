#ifndef BACKENDS_CPU_EVENT_H_
#define BACKENDS_CPU_EVENT_H_

#include <atomic>
#include <functional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"

namespace accel::cpu {

// Completes once, with a status. Thread-safe. A waiter may wake before
// Complete() has returned, so its caller must share ownership of the event.
class Event {
 public:
  void Complete(const absl::Status& status);

  bool is_complete() const {
    return is_complete_.load(std::memory_order_acquire);
  }
  // Both require is_complete().
  absl::Status status() const;
  core::Clock::time_point time() const { return time_; }

  // Blocks until the event is complete, and returns its status.
  absl::Status Wait();

  // Registers `callback` for Complete() to call. Returns false, and never calls
  // it, if the event is already complete.
  bool CallOnCompletion(std::function<void()> callback);

 private:
  std::atomic<bool> is_complete_ = false;
  absl::Status status_;
  core::Clock::time_point time_;

  core::Mutex mutex_;
  core::CondVar completed_;
  std::vector<std::function<void()>> callbacks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_EVENT_H_
