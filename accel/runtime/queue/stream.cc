#include "accel/runtime/queue/stream.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/deferred_queue.h"
#include "accel/runtime/queue/explain.h"
#include "accel/runtime/queue/host_task.h"
#include "accel/runtime/queue/native_queue.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/runtime/queue/stream_clock.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/backoff.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/clock.h"
#include "accel/support/host_memory.h"
#include "accel/support/mutex.h"
#include "accel/support/process.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Tells a waiting thread that the commands before it have been submitted.
class FlushMarker final : public Command {
 public:
  explicit FlushMarker(std::optional<absl::Status>& outcome)
      : outcome_(outcome) {}

  absl::StatusOr<Progress> Advance(StreamLock&) override {
    outcome_ = absl::OkStatus();
    return Progress::kSubmitted;
  }
  void Drop(StreamLock&, const absl::Status& cause) override {
    outcome_ = cause;
  }
  std::string Describe() const override {
    return "a thread that waits for the stream";
  }

 private:
  std::optional<absl::Status>& outcome_;
};

// The last command of a borrowed stream.
class ReturnToUserCommand final : public Command {
 public:
  absl::StatusOr<Progress> Advance(StreamLock& stream) override {
    stream.native().ReturnToUser();
    return Progress::kSubmitted;
  }
  void Drop(StreamLock& stream, const absl::Status&) override {
    stream.native().ReturnToUser();
  }
  std::string Describe() const override {
    return "the release of a borrowed stream";
  }
};

absl::Status CheckNotInHostTask(const Stream& stream) {
  if (!HostTask::IsRunningFor(stream)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "a host callback or native call cannot wait for its own stream, which "
      "waits for it");
}

uint64_t GetTime(const StreamClock* clock) {
  return clock == nullptr ? 0 : clock->now.load();
}

}  // namespace

Stream::Stream(NativeQueue native, Mutex* mutex)
    : device_(native.device()),
      is_borrowed_(native.is_borrowed()),
      mutex_(mutex == nullptr ? own_mutex_ : *mutex),
      state_{std::move(native)} {}

absl::Status Stream::Register() {
  ACCEL_RETURN_IF_ERROR(WatchForLongWaits());
  if (trace::IsOn()) {
    track_ = std::make_unique<trace::Track>(device_, id_);
    track_->SetName(Describe());
  }
  Reclaimer::Get(device_).AddStream(shared_from_this());
  return absl::OkStatus();
}

// The analysis cannot follow a variable number of locks.
void Stream::RunWhileIdle(std::span<const std::shared_ptr<Stream>> streams,
                          absl::FunctionRef<void()> body)
    ABSL_NO_THREAD_SAFETY_ANALYSIS {
  // In order of address. A closed stream may share its mutex with a new one.
  std::set<Mutex*> mutexes;
  for (const auto& stream : streams) mutexes.insert(&stream->mutex_);
  std::vector<std::unique_lock<Mutex>> locks;
  locks.reserve(mutexes.size());
  for (Mutex* mutex : mutexes) locks.emplace_back(*mutex);
  for (const auto& stream : streams) {
    // A device that has failed is no longer using anything.
    stream->state_.native.Synchronize().IgnoreError();
  }
  body();
}

void Stream::SetName(std::string_view name) {
  name_.Set(name);
  if (track_ != nullptr) track_->SetName(Describe());
}

std::string Stream::Describe() const {
  return absl::StrCat("stream ", id_, FormatNameSuffix(name_.Get()), " of ",
                      device_.id());
}

// The analysis cannot see that the StreamLock releases the mutex.
bool Stream::TryWithLock(Clock::duration timeout,
                         absl::FunctionRef<void(StreamLock&)> body)
    ABSL_NO_THREAD_SAFETY_ANALYSIS {
  const Clock::time_point deadline = DeadlineAfter(timeout.count());
  for (const Backoff backoff; !mutex_.try_lock(); backoff.Pause()) {
    if (Clock::now() >= deadline) return false;
  }
  StreamLock locked(*this, std::adopt_lock);
  body(locked);
  return true;
}

void Stream::Close() {
  is_closed_ = true;
  if (is_borrowed_) {
    StreamLock locked(*this);
    if (locked.deferred().empty()) {
      locked.native().ReturnToUser();
    } else {
      locked.Defer(std::make_unique<ReturnToUserCommand>());
    }
  } else {
    TryWithLock(/*timeout=*/{}, [](StreamLock& locked) {
      if (!locked.MaySubmitMore() && locked.submits_directly()) {
        locked.native().TryRecycle();
      }
    });
  }
  Reclaimer::Get(device_).RetireStream(shared_from_this());
}

void Stream::Wake(Wakeups& wakeups) {
  StreamLock locked(*this);
  locked.Resume();
  wakeups.Splice(locked.wakeups());
}

void StreamLock::Observe(const std::shared_ptr<StreamObserver>& observer) {
  auto& observers = state().observers;
  if (observers.insert_or_assign(observer.get(), observer).second &&
      std::has_single_bit(observers.size())) {
    absl::erase_if(observers,
                   [](const auto& entry) { return entry.second.expired(); });
  }
}

absl::Status StreamLock::Enqueue(std::unique_ptr<Command> command) {
  if (deferred().DropIfFailed()) {
    command->Drop(*this, deferred().failure());
    return absl::OkStatus();
  }
  if (!submits_directly()) {
    ACCEL_RETURN_IF_ERROR(CheckQueueCapacity(command->traits().host_bytes));
    Defer(std::move(command));
    return absl::OkStatus();
  }
  const absl::StatusOr<Command::Progress> progress = command->Advance(*this);
  if (progress.ok()) {
    if (*progress == Command::Progress::kBlocked) Defer(std::move(command));
    return absl::OkStatus();
  }
  // Later commands depend on a wait, and other streams on a signal, so these
  // fail the stream even if the error is known at the call.
  if (!command->traits().is_wait &&
      !(IsDeviceFault(progress.status()) &&
        command->GetSignalledPoint().has_value())) {
    return progress.status();
  }
  Fail(progress.status());
  command->Drop(*this, deferred().failure());
  return absl::OkStatus();
}

absl::Status StreamLock::EnqueueAll(
    std::span<std::unique_ptr<Command>> commands) {
  const bool was_deferring = !deferred().empty();
  if (was_deferring) {
    size_t host_bytes = 0;
    for (const auto& command : commands) {
      host_bytes += command->traits().host_bytes;
    }
    ACCEL_RETURN_IF_ERROR(CheckQueueCapacity(host_bytes));
  }
  for (std::unique_ptr<Command>& command : commands) Defer(std::move(command));
  if (!was_deferring) Resume();
  return absl::OkStatus();
}

absl::Status StreamLock::CheckQueueCapacity(size_t host_bytes) const {
  if (IsInOwnNativeCall()) {
    return absl::FailedPreconditionError(
        "a native call cannot enqueue commands on its own stream, where they "
        "would run after the call rather than within it");
  }
  ACCEL_RETURN_IF_ERROR(deferred().CheckCapacity(host_bytes));
  return CheckHostMemory();
}

void StreamLock::Defer(std::unique_ptr<Command> command) {
  const uint64_t time = GetTime(clock());
  if (clock() != nullptr && deferred().empty()) {
    state().clock->AdvanceSubmittedTime(time);
  }
  if (command->traits().is_wait) stream_.progressed_.NotifyAll();
  deferred().Push({std::move(command), time}, Reclaimer::epoch());
}

void StreamLock::Resume() {
  DeferredQueue& queue = deferred();
  const size_t initial_size = queue.entries().size();
  for (; !queue.empty(); queue.Pop()) {
    Command& command = queue.front();
    if (!queue.has_failed()) {
      const absl::StatusOr<Command::Progress> progress =
          CatchExceptions([&] { return command.Advance(*this); });
      if (progress.ok() && *progress == Command::Progress::kBlocked) break;
      if (!progress.ok()) Fail(progress.status());
    }
    if (queue.DropIfFailed()) command.Drop(*this, queue.failure());
  }
  if (queue.entries().size() == initial_size) return;
  stream_.progressed_.NotifyAll();
  Reclaimer::RetryBlocked();
}

void StreamLock::Fail(absl::Status cause) {
  deferred().SetFailure(std::move(cause));
  if (track() != nullptr) TraceFailure();
  for (const auto& [key, weak] : state().observers) {
    if (const auto observer = weak.lock()) {
      observer->OnStreamFailed(id(), deferred().failure(), wakeups_);
    }
  }
}

absl::Status StreamLock::WaitUntilSubmitted() {
  if (deferred().empty()) return deferred().failure();
  ACCEL_RETURN_IF_ERROR(CheckNotInHostTask(stream_));
  std::optional<absl::Status> outcome;
  Defer(std::make_unique<FlushMarker>(outcome));
  while (!outcome.has_value() || native().in_native_call()) WaitForProgress();
  return *outcome;
}

absl::StatusOr<bool> StreamLock::Flush(int64_t timeout_ns) {
  if (!deferred().empty()) {
    if (timeout_ns <= 0) return false;
    ACCEL_RETURN_IF_ERROR(CheckNotInHostTask(stream_));
    const Clock::time_point deadline = DeadlineAfter(timeout_ns);
    while (!deferred().empty()) {
      if (!WaitForProgress(deadline)) return false;
    }
  }
  ACCEL_RETURN_IF_ERROR(deferred().failure());
  return true;
}

bool StreamLock::WaitForProgress(Clock::time_point deadline) {
  RegisterActiveCall();
  const BlockedCaller blocked;
  stream_.mutex_.AssertHeld();
  if (deadline != Clock::time_point::max()) {
    return stream_.progressed_.WaitUntil(stream_.mutex_, deadline);
  }
  stream_.progressed_.Wait(stream_.mutex_);
  return true;
}

absl::Status StreamLock::Synchronize(Caller caller) {
  if (native().IsCapturing()) return MakeCaptureError();
  absl::Status status = WaitUntilSubmitted();
  while (state().cancellation_count > 0 && !HostTask::IsRunningFor(stream_)) {
    WaitForProgress();
  }
  const uint64_t time = GetSubmittedTime();
  const absl::Status device_status =
      native().Synchronize([this](const auto& wait) { return Unlocked(wait); });
  if (device_status.ok() && clock() != nullptr) {
    state().synchronized_time = std::max(synchronized_time(), time);
    state().clock->AdvanceSubmittedTime(time);
  }
  if (caller == Caller::kOwner && !status.ok() &&
      deferred().failure() == status) {
    deferred().SetFailure(absl::OkStatus());
  }
  for (const auto& [key, weak] : state().observers) {
    if (const auto observer = weak.lock()) {
      if (IsDeviceFault(device_status)) {
        observer->OnStreamFailed(id(), device_status, wakeups_);
      }
      observer->OnStreamSynchronized(wakeups_);
    }
  }
  status.Update(device_status);
  return status;
}

std::optional<SharedFence> StreamLock::TryCheckpoint(Clock::duration timeout) {
  if (!native().in_native_call()) return native().TryCheckpoint();
  RegisterActiveCall();
  native().RequestCheckpoint();
  const Clock::time_point deadline = Clock::now() + timeout;
  stream_.mutex_.AssertHeld();
  for (const uint64_t count = native().native_call_count();
       native().native_call_count() == count;) {
    if (!stream_.progressed_.WaitUntil(stream_.mutex_, deadline)) {
      return std::nullopt;
    }
  }
  return native().latest_checkpoint();
}

// The analysis cannot follow a lock that is released and reacquired in
// different functions.
void StreamLock::Unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  RegisterActiveCall();
  stream_.mutex_.unlock();
  wakeups_.Run();
}

void StreamLock::Relock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  stream_.mutex_.lock();
  while (native().in_native_call() && !IsInOwnNativeCall()) WaitForProgress();
}

void StreamLock::RegisterActiveCall() {
  if (!std::exchange(is_active_call_, true)) ++state().active_call_count;
}

void StreamLock::UnregisterActiveCall() {
  --state().active_call_count;
  if (std::erase_if(state().active_uses,
                    [&](const auto& use) { return use.first == this; }) > 0) {
    stream_.progressed_.NotifyAll();
  }
  Reclaimer::RetryBlocked();
}

void StreamLock::UseUntilReturn(Interval bytes) {
  RegisterActiveCall();
  state().active_uses.emplace_back(this, bytes);
}

DeferredQueue::Use StreamLock::FindDeferredUse(Interval bytes) const {
  return deferred().FindUse(
      bytes, std::ranges::any_of(state().active_uses, [&](const auto& use) {
        return use.second.Overlaps(bytes);
      }));
}

void StreamLock::SetInNativeCall(bool in_native_call) {
  if (clock() != nullptr) {
    state().clock->in_native_call.store(in_native_call,
                                        std::memory_order_relaxed);
  }
  in_native_call ? native().BeginNativeCall() : native().EndNativeCall();
}

bool StreamLock::IsInOwnNativeCall() const {
  return native().in_native_call() && HostTask::IsRunningFor(stream_);
}

void StreamLock::EndCancellation() {
  --state().cancellation_count;
  stream_.progressed_.NotifyAll();
}

void StreamLock::SetClock(StreamClock& clock) {
  state().clock = &clock;
  clock.in_native_call = native().in_native_call();
}

uint64_t StreamLock::GetSubmittedTime() const {
  return deferred().empty() ? GetTime(clock())
                            : deferred().entries().front().enqueue_time;
}

}  // namespace accel::core
