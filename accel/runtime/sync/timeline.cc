#include "accel/runtime/sync/timeline.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "accel/plugin.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/backoff.h"
#include "accel/support/clock.h"
#include "accel/support/poller.h"
#include "accel/support/process.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Completed fences are collected at this interval, so that they do not
// accumulate in a timeline that is never queried.
constexpr uint64_t kSignalsPerCleanup = 256;

absl::Status MakeDecreasingValueError(uint64_t value, uint64_t current) {
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "value %d is below the timeline's current value %d", value,
                   current);
}

}  // namespace

absl::StatusOr<uint64_t> Timeline::Query(Wakeups& wakeups) {
  const MutexLock lock(mutex_);
  Poll(wakeups);
  ACCEL_RETURN_IF_ERROR(failure_);
  return value_;
}

uint64_t Timeline::GetCachedValue() {
  const MutexLock lock(mutex_);
  return value_;
}

absl::Status Timeline::Signal(uint64_t value, Wakeups& wakeups) {
  const MutexLock lock(mutex_);
  Poll(wakeups);
  ACCEL_RETURN_IF_ERROR(failure_);
  if (value < value_) return MakeDecreasingValueError(value, value_);
  signal_log_.AddImmediate(value_, value, trace::AddCallFlowSource());
  PublishValue(value, wakeups);
  return failure_;
}

absl::Status Timeline::DeclareSignal(uint64_t value, StreamLock& stream) {
  const MutexLock lock(mutex_);
  return DeclareSignalLocked(value, stream);
}

absl::Status Timeline::DeclareAndSubmitSignal(uint64_t value,
                                              StreamLock& stream) {
  ACCEL_ASSIGN_OR_RETURN(SharedFence fence, stream.native().Checkpoint());
  const MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(DeclareSignalLocked(value, stream));
  SubmitSignalLocked(value, std::move(fence), stream);
  return absl::OkStatus();
}

absl::Status Timeline::DeclareSignalLocked(uint64_t value, StreamLock& stream) {
  if (remote_ != nullptr || pending_.Find(value) != nullptr) {
    Poll(stream.wakeups());
  }
  if (value < value_) return MakeDecreasingValueError(value, value_);
  if (stream.id() == last_declaring_stream_ && value < last_declared_value_) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "value %d is below the stream's earlier signal of %d",
                     value, last_declared_value_);
  }
  if (value > max_declared_value_) {
    if (remote_ != nullptr) {
      ACCEL_RETURN_IF_ERROR(remote_->DeclareSignal(value));
    }
    max_declared_value_ = value;
  }
  last_declaring_stream_ = stream.id();
  last_declared_value_ = value;
  return absl::OkStatus();
}

void Timeline::SubmitSignal(uint64_t value, SharedFence fence,
                            StreamLock& stream) {
  const MutexLock lock(mutex_);
  SubmitSignalLocked(value, std::move(fence), stream);
}

void Timeline::SubmitSignalLocked(uint64_t value, SharedFence fence,
                                  StreamLock& stream) {
  Wakeups& wakeups = stream.wakeups();
  if (++signal_count_ % kSignalsPerCleanup == 0) {
    const uint64_t completed_value = pending_.CollectOlderHalves(value_);
    if (completed_value > value_) PublishValue(completed_value, wakeups);
  }
  trace::SharedFlowSource source =
      stream.track() == nullptr ? nullptr
                                : stream.TraceSignal(DescribeSignal(value));
  if (!failure_.ok() || value <= value_) return;
  signal_log_.Add(value, std::move(source));
  if (fence == nullptr) return PublishValue(value, wakeups);
  pending_.Add(value, std::move(fence), stream.id());
  waiters_.WakeBetween(0, value, wakeups, stream.device().driver());
  if (remote_ != nullptr) stream.Observe(shared_from_this());
  WatchIfNeeded();
  changed_.NotifyAll();
}

void Timeline::Fail(const absl::Status& cause, Wakeups& wakeups) {
  const MutexLock lock(mutex_);
  SetFailure(cause, wakeups);
  Poll(wakeups);
}

void Timeline::RemoveHandle() {
  signallers_.RemoveHandle();
  const MutexLock lock(mutex_);
  if (waiters_.empty()) return;
  Poller::Get().Schedule(Clock::now(), [self = shared_from_this()] {
    Wakeups wakeups;
    const MutexLock lock(self->mutex_);
    self->waiters_.WakeAll(wakeups);
  });
}

absl::StatusOr<std::shared_ptr<RemoteCounter>> Timeline::EnsureRemote(
    absl::FunctionRef<absl::StatusOr<std::shared_ptr<RemoteCounter>>(uint64_t)>
        make) {
  Wakeups wakeups;
  const MutexLock lock(mutex_);
  if (remote_ == nullptr) {
    ACCEL_ASSIGN_OR_RETURN(auto remote, make(value_));
    if (max_declared_value_ > value_) {
      ACCEL_RETURN_IF_ERROR(remote->DeclareSignal(max_declared_value_));
    }
    remote_ = std::move(remote);
    Poll(wakeups);
    WatchIfNeeded();
    changed_.NotifyAll();
  }
  return remote_;
}

absl::StatusOr<bool> Timeline::Wait(uint64_t value, int64_t timeout_ns) {
  const Clock::time_point deadline = DeadlineAfter(timeout_ns);
  Backoff backoff;
  while (true) {
    Wakeups wakeups;
    MutexLock lock(mutex_);
    ACCEL_ASSIGN_OR_RETURN(const bool reached, PollValue(value, wakeups));
    if (reached) {
      trace::AddSignalFlow(signal_log_.Find(value));
      return true;
    }
    if (!wakeups.empty()) continue;
    if (Clock::now() >= deadline) return false;
    const BlockedCaller blocked;
    if (pending_.Find(value) != nullptr) {
      backoff.Pause(mutex_, changed_, deadline);
      continue;
    }
    if (remote_ == nullptr) {
      changed_.WaitUntil(mutex_, deadline);
    } else {
      // Local signals reach the remote counter too, so this sees them all.
      const uint64_t seen = value_;
      RemoteCounter& remote = *remote_;
      lock.unlock();
      remote.WaitUntilAbove(seen,
                            std::min<Clock::duration>(deadline - Clock::now(),
                                                      kRemoteWaitTimeout));
    }
    backoff.Reset();
  }
}

absl::StatusOr<bool> Timeline::TryWait(const WaitId& wait,
                                       std::shared_ptr<Waiter> waiter,
                                       Wakeups& wakeups) {
  const MutexLock lock(mutex_);
  ACCEL_ASSIGN_OR_RETURN(const bool reached, PollValue(wait.value, wakeups));
  if (reached) return true;
  waiters_.Add(wait, std::move(waiter));
  WatchIfNeeded();
  return false;
}

absl::StatusOr<bool> Timeline::TryWaitNatively(const WaitId& wait,
                                               StreamLock& stream) {
  MutexLock lock(mutex_);
  if (value_ >= wait.value) return true;
  const SharedFence* signal = pending_.Find(wait.value);
  if (signal != nullptr &&
      (*signal)->device().driver() == stream.device().driver()) {
    const SharedFence fence = *signal;
    lock.unlock();
    ACCEL_RETURN_IF_ERROR(
        stream.Submit(&accel_plugin::wait_event, fence->native()));
    return true;
  }
  if (wait.owner == nullptr) return false;
  ACCEL_ASSIGN_OR_RETURN(const bool reached,
                         PollValue(wait.value, stream.wakeups()));
  if (reached) return true;
  waiters_.Add(wait, stream.Share(), stream.device().driver());
  WatchIfNeeded();
  return false;
}

void Timeline::Cancel(const WaitId& wait) {
  const MutexLock lock(mutex_);
  waiters_.Remove(wait);
}

void Timeline::OnStreamSynchronized(Wakeups& wakeups) {
  Query(wakeups).IgnoreError();
}

std::string Timeline::DescribeWait(uint64_t value) {
  return absl::StrFormat("a wait for value %d of %s at %d", value,
                         name_.Describe("a", "timeline"), GetCachedValue());
}

absl::Status Timeline::MakeDeadlockError(uint64_t value) {
  return MakeError(ACCEL_ABORTED,
                   "%s was destroyed at %d while the stream waited for %d",
                   name_.Describe("a", "timeline"), GetCachedValue(), value);
}

std::string Timeline::DescribeSignal(uint64_t value) {
  return absl::StrFormat("a signal of value %d to %s", value,
                         name_.Describe("a", "timeline"));
}

SyncPoint Timeline::GetSyncPoint(uint64_t value) {
  using enum SyncPoint::Source;
  const MutexLock lock(mutex_);
  return {.object = this,
          .value = value,
          .source = pending_.Find(value) != nullptr ? kDriver
                    : remote_ != nullptr            ? kExternal
                                                    : kProgram};
}

trace::SharedFlowSource Timeline::FindTracedSignal(uint64_t value) {
  if (!trace::IsOn()) return nullptr;
  const MutexLock lock(mutex_);
  return signal_log_.Find(value);
}

absl::StatusOr<bool> Timeline::PollValue(uint64_t value, Wakeups& wakeups) {
  if (value_ < value) Poll(wakeups);
  if (value_ >= value) return true;
  if (pending_.Find(value) == nullptr) ACCEL_RETURN_IF_ERROR(failure_);
  return false;
}

void Timeline::Poll(Wakeups& wakeups) {
  absl::Status fault;
  const uint64_t completed_value = pending_.Collect(value_, fault);
  if (completed_value > value_) PublishValue(completed_value, wakeups);
  if (!fault.ok()) SetFailure(fault, wakeups);
  if (remote_ == nullptr) return;

  const RemoteCounter::Sample sample = remote_->Read();
  if (sample.value > value_) SetValue(sample.value, wakeups);
  if (failure_.ok() && !sample.failure.ok()) {
    SetFailure(sample.failure, wakeups);
  }
  // Peers cannot see the pending signals, so those complete before the failure.
  if (!failure_.ok() && sample.failure.ok() && pending_.empty()) {
    remote_->Fail();
  }
}

void Timeline::PublishValue(uint64_t value, Wakeups& wakeups) {
  const absl::Status status = remote_ == nullptr || value == value_
                                  ? absl::OkStatus()
                                  : remote_->Raise(value);
  if (status.ok()) {
    SetValue(value, wakeups);
  } else {
    SetFailure(status, wakeups);
  }
}

void Timeline::SetValue(uint64_t value, Wakeups& wakeups) {
  value_ = value;
  waiters_.WakeBetween(0, value, wakeups);
  changed_.NotifyAll();
}

void Timeline::SetFailure(const absl::Status& cause, Wakeups& wakeups) {
  failure_.Update(cause);
  waiters_.WakeAll(wakeups);
  changed_.NotifyAll();
}

bool Timeline::NeedsPoller() const {
  // A peer may be waiting on the remote counter.
  if (remote_ != nullptr) return !pending_.empty();
  return !waiters_.empty() &&
         pending_.Find(waiters_.GetLowestValue()) != nullptr;
}

void Timeline::WatchIfNeeded() {
  if (remote_ != nullptr && !is_monitored_ && !waiters_.empty()) {
    is_monitored_ = true;
    const bool notifies = remote_->NotifyWhenFinal([weak = weak_from_this()] {
      Wakeups wakeups;
      if (const auto self = weak.lock()) self->Query(wakeups).IgnoreError();
    });
    if (!notifies) {
      RepeatOnThread([self = shared_from_this(), &remote = *remote_] {
        return self->MonitorRemote(remote);
      });
    }
  }
  if (is_polled_ || !NeedsPoller()) return;
  is_polled_ = true;
  Poller::Get().Watch([self = shared_from_this()] {
    Wakeups wakeups;
    const MutexLock lock(self->mutex_);
    const uint64_t before = self->value_;
    self->Poll(wakeups);
    if (self->value_ == before && self->NeedsPoller()) return false;
    // A new watch after each advance restarts the poller's backoff.
    self->is_polled_ = false;
    self->WatchIfNeeded();
    return true;
  });
}

bool Timeline::MonitorRemote(RemoteCounter& remote) {
  const uint64_t seen = GetCachedValue();
  remote.WaitUntilAbove(seen, kRemoteWaitTimeout);
  Wakeups wakeups;
  const MutexLock lock(mutex_);
  Poll(wakeups);
  // Continue after an advance, since the next wait is likely to come soon.
  is_monitored_ = failure_.ok() && (!waiters_.empty() || value_ != seen) &&
                  value_ != UINT64_MAX;
  return is_monitored_;
}

}  // namespace accel::core
