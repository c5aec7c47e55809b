#include "backends/cpu/event.h"

#include <atomic>
#include <functional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "accel/support/backoff.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::cpu {

void Event::Complete(const absl::Status& status) {
  status_ = CopyStatus(status);
  time_ = core::Clock::now();
  std::vector<std::function<void()>> callbacks;
  {
    const core::MutexLock lock(mutex_);
    is_complete_.store(true, std::memory_order_release);
    callbacks.swap(callbacks_);
  }
  completed_.NotifyAll();
  for (const std::function<void()>& callback : callbacks) callback();
}

absl::Status Event::status() const { return CopyStatus(status_); }

absl::Status Event::Wait() {
  if (!core::Backoff::SpinUntil([this] { return is_complete(); })) {
    const core::MutexLock lock(mutex_);
    while (!is_complete()) completed_.Wait(mutex_);
  }
  return status();
}

bool Event::CallOnCompletion(std::function<void()> callback) {
  const core::MutexLock lock(mutex_);
  if (is_complete()) return false;
  callbacks_.push_back(std::move(callback));
  return true;
}

}  // namespace accel::cpu
