#include "accel/support/poller.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "accel/support/backoff.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"
#include "accel/support/process.h"

namespace accel::core {

Poller& Poller::Get() {
  static auto* const poller = new Poller;
  return *poller;
}

Poller::Poller() {
  StartThread("accel-poller", [this] { Run(); });
}

void Poller::Watch(absl::AnyInvocable<bool()> poll) {
  const MutexLock lock(mutex_);
  new_watches_.push_back(std::move(poll));
  changed_.NotifyOne();
}

Poller::Timer Poller::Schedule(Clock::time_point deadline,
                               absl::AnyInvocable<void()> callback) {
  const MutexLock lock(mutex_);
  const Timer timer = {deadline, ++last_timer_id_};
  timers_.emplace(timer, std::move(callback));
  if (timers_.begin()->first == timer) changed_.NotifyOne();
  return timer;
}

void Poller::Cancel(Timer timer) {
  MutexLock lock(mutex_);
  const auto cancelled = timers_.extract(timer);
  lock.unlock();  // The callback's destructor may call the Poller.
}

void Poller::Run() {
  std::vector<absl::AnyInvocable<bool()>> watches;
  std::vector<absl::AnyInvocable<void()>> expired_callbacks;
  Backoff backoff;
  MutexLock lock(mutex_);
  while (true) {
    if (!new_watches_.empty()) backoff.Reset();
    std::ranges::move(new_watches_, std::back_inserter(watches));
    new_watches_.clear();
    while (!timers_.empty() && timers_.begin()->first.first <= Clock::now()) {
      expired_callbacks.push_back(
          std::move(timers_.extract(timers_.begin()).mapped()));
    }

    lock.unlock();
    {
      const BackgroundStep step;
      if (std::erase_if(watches, [](auto& poll) { return poll(); }) > 0) {
        backoff.Reset();
      }
      for (auto& callback : expired_callbacks) callback();
      expired_callbacks.clear();
    }
    lock.lock();

    if (!new_watches_.empty()) continue;
    const Clock::time_point next_deadline = timers_.empty()
                                                ? Clock::time_point::max()
                                                : timers_.begin()->first.first;
    if (watches.empty()) {
      changed_.WaitUntil(mutex_, next_deadline);
    } else {
      backoff.Pause(mutex_, changed_, next_deadline);
    }
  }
}

}  // namespace accel::core
