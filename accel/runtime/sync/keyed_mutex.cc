#include "accel/runtime/sync/keyed_mutex.h"

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/sync/remote_counter.h"
#include "accel/runtime/sync/shared_page.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/clock.h"
#include "accel/support/poller.h"
#include "accel/support/process.h"
#include "accel/support/status.h"

namespace accel::core {

KeyedMutex::SharedRequest KeyedMutex::BeginAcquire(uint64_t stream_id) {
  auto request = std::make_shared<AcquireRequest>(stream_id);
  const MutexLock lock(mutex_);
  if (stream_id != 0) requests_[stream_id].push_back(request);
  return request;
}

void KeyedMutex::CancelAcquire(const SharedRequest& request,
                               const WaitId& wait) {
  const MutexLock lock(mutex_);
  request->has_ended = true;
  FindUnpairedRequest(request->stream_id);
  // A release wakes one waiter. If that was this one, wake another.
  if (!waiters_.Remove(wait)) WakeLater(wait.value, wait.value);
}

absl::StatusOr<bool> KeyedMutex::TryAcquire(const SharedRequest& request,
                                            const WaitId& wait,
                                            std::shared_ptr<Waiter> waiter,
                                            Wakeups& wakeups) {
  const MutexLock lock(mutex_);
  Poll(wakeups);
  if (!abandon_cause_.empty()) {
    return MakeError(ACCEL_ABORTED,
                     "%s was abandoned, since its holder failed: %s",
                     name_.Describe("a", "keyed mutex"), abandon_cause_);
  }
  ACCEL_ASSIGN_OR_RETURN(const bool acquired, state_.TryAcquire(wait.value));
  if (acquired) {
    holder_ = request;
    waiters_.Remove(wait);
  } else {
    waiters_.Add(wait, std::move(waiter));
    MonitorIfNeeded();
  }
  return acquired;
}

KeyedMutex::SharedRequest KeyedMutex::PairRelease(uint64_t stream_id) {
  const MutexLock lock(mutex_);
  // The host can only release the current holder. A stream releases its own
  // acquire, or else the holder's, or else one that it must be ordered after.
  SharedRequest request = FindUnpairedRequest(stream_id);
  if (request == nullptr && holder_ != nullptr && !holder_->is_paired) {
    request = holder_;
  }
  while (request == nullptr && stream_id != 0 && !requests_.empty()) {
    request = FindUnpairedRequest(requests_.begin()->first);
  }
  if (request != nullptr) {
    request->is_paired = true;
    FindUnpairedRequest(request->stream_id);
  }
  return request;
}

void KeyedMutex::UnpairRelease(const SharedRequest& request) {
  const MutexLock lock(mutex_);
  request->is_paired = false;
  if (request->stream_id != 0 && !request->has_ended) {
    requests_[request->stream_id].push_front(request);
  }
}

KeyedMutex::SharedRequest KeyedMutex::FindUnpairedRequest(uint64_t stream_id) {
  const auto found = requests_.find(stream_id);
  if (found == requests_.end()) return nullptr;
  for (auto& requests = found->second; !requests.empty();
       requests.pop_front()) {
    const SharedRequest& request = requests.front();
    if (!request->is_paired && !request->has_ended) return request;
  }
  requests_.erase(found);
  return nullptr;
}

absl::Status KeyedMutex::Release(const SharedRequest& request, uint64_t key,
                                 SharedFence fence,
                                 trace::SharedFlowSource source,
                                 Wakeups& wakeups) {
  MutexLock lock(mutex_);
  if (request == nullptr || request != holder_) {
    lock.unlock();
    return MakeNotAcquiredError();
  }
  holder_ = nullptr;
  release_ = {key, fence};
  traced_release_ = {key, std::move(source)};
  Poll(wakeups);
  if (!release_.has_value()) return absl::OkStatus();
  Poller::Get().Watch([self = shared_from_this(), fence = std::move(fence)] {
    if (!fence->HasEnded()) return false;
    Wakeups woken;
    self->OnStreamSynchronized(woken);
    return true;
  });
  return absl::OkStatus();
}

trace::SharedFlowSource KeyedMutex::TakeTracedRelease(uint64_t key) {
  if (!trace::IsOn()) return nullptr;
  const MutexLock lock(mutex_);
  auto [released_key, source] = std::exchange(traced_release_, {});
  // Otherwise another process has acquired it in between.
  return released_key == key ? source : nullptr;
}

absl::Status KeyedMutex::MakeNotAcquiredError() {
  return MakeError(ACCEL_FAILED_PRECONDITION,
                   "the release has no matching acquire; the keyed mutex is %s",
                   DescribeState());
}

void KeyedMutex::RemoveHandle() {
  signallers_.RemoveHandle();
  const MutexLock lock(mutex_);
  WakeLater(0, UINT64_MAX);
}

void KeyedMutex::AddQueuedRelease(uint64_t stream_id) {
  signallers_.AddSignal(stream_id);
  const MutexLock lock(mutex_);
  ++queued_release_count_;
}

void KeyedMutex::RemoveQueuedRelease(uint64_t stream_id) {
  signallers_.RemoveSignal(stream_id);
  const MutexLock lock(mutex_);
  // This can only fail where publishing the higher count did.
  state_.SetQueuedReleaseCount(--queued_release_count_).IgnoreError();
}

absl::Status KeyedMutex::PublishReleaseCount() {
  const MutexLock lock(mutex_);
  return state_.SetQueuedReleaseCount(queued_release_count_);
}

void KeyedMutex::WakeLater(uint64_t low, uint64_t high) {
  if (waiters_.empty()) return;
  Poller::Get().Schedule(Clock::now(), [self = shared_from_this(), low, high] {
    Wakeups wakeups;
    const MutexLock lock(self->mutex_);
    self->waiters_.WakeBetween(low, high, wakeups);
  });
}

absl::StatusOr<int> KeyedMutex::Export() {
  const MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(state_.Share());
  ACCEL_RETURN_IF_ERROR(state_.SetQueuedReleaseCount(queued_release_count_));
  MonitorIfNeeded();
  return state_.page()->Export();
}

std::string KeyedMutex::DescribeState() {
  const MutexLock lock(mutex_);
  return state_.Describe();
}

SyncPoint KeyedMutex::GetSyncPoint(uint64_t key) {
  using enum SyncPoint::Source;
  const MutexLock lock(mutex_);
  return {.object = this,
          .value = key,
          .is_exact = true,
          .source = release_.has_value() && release_->key == key ? kDriver
                    : state_.page() != nullptr                   ? kExternal
                                                                 : kProgram};
}

void KeyedMutex::OnStreamFailed(uint64_t stream_id, const absl::Status& cause,
                                Wakeups& wakeups) {
  const MutexLock lock(mutex_);
  if (holder_ != nullptr && holder_->stream_id == stream_id) {
    Abandon(cause, wakeups);
  }
}

void KeyedMutex::OnStreamSynchronized(Wakeups& wakeups) {
  const MutexLock lock(mutex_);
  Poll(wakeups);
}

void KeyedMutex::Poll(Wakeups& wakeups) {
  if (!release_.has_value()) return;
  const uint64_t key = release_->key;
  const absl::StatusOr<bool> complete =
      release_->fence == nullptr ? true : release_->fence->IsComplete();
  if (!complete.ok()) {
    Abandon(complete.status(), wakeups);
  } else if (*complete) {
    release_.reset();
    state_.Release(key);
    waiters_.WakeOne(key, wakeups);
  }
}

void KeyedMutex::Abandon(const absl::Status& cause, Wakeups& wakeups) {
  abandon_cause_ = cause.message();
  if (holder_ != nullptr) std::exchange(holder_, nullptr)->has_ended = true;
  release_.reset();
  state_.Abandon();
  waiters_.WakeAll(wakeups);
}

// While a shared mutex has waiters, a thread wakes them after each change and
// each timeout. They then check the key, and whether the holder is alive.
void KeyedMutex::MonitorIfNeeded() {
  if (is_monitored_ || waiters_.empty() || state_.page() == nullptr) return;
  const SharedState& shared = state_.page()->state();
  // Starts with a stale count, so that the first step does not sleep.
  RepeatOnThread([self = shared_from_this(), &shared,
                  seen = shared.change_count.load() - 1]() mutable {
    shared.WaitForChange(seen, kRemoteWaitTimeout);
    const uint32_t now = shared.change_count;
    const bool changed = std::exchange(seen, now) != now;
    Wakeups wakeups;
    const MutexLock lock(self->mutex_);
    self->is_monitored_ = changed || !self->waiters_.empty();
    self->waiters_.WakeAll(wakeups);
    return self->is_monitored_;
  });
  is_monitored_ = true;
}

}  // namespace accel::core
