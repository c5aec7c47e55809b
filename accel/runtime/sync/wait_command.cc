#include "accel/runtime/sync/wait_command.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/runtime/sync/deadlock.h"
#include "accel/runtime/sync/wait_queue.h"
#include "accel/support/clock.h"
#include "accel/support/poller.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

class TimelineWait final : public WaitCommand {
 public:
  TimelineWait(std::shared_ptr<Timeline> timeline, uint64_t value,
               int64_t timeout_ns)
      : WaitCommand(timeout_ns),
        timeline_(std::move(timeline)),
        wait_{value, this} {}
  ~TimelineWait() override {
    if (has_blocked_) timeline_->Cancel(wait_);
  }

  std::string Describe() const override {
    return timeline_->DescribeWait(wait_.value);
  }
  std::optional<SyncPoint> GetAwaitedPoint() const override {
    return timeline_->GetSyncPoint(wait_.value);
  }
  const Signallers* signallers() const override {
    return &timeline_->signallers();
  }
  absl::Status MakeDeadlockError() const override {
    return timeline_->MakeDeadlockError(wait_.value);
  }

 private:
  absl::StatusOr<bool> TryComplete(StreamLock& stream) override {
    ACCEL_ASSIGN_OR_RETURN(
        const bool is_complete,
        has_timeout()
            ? timeline_->TryWait(wait_, stream.Share(), stream.wakeups())
            : timeline_->TryWaitNatively(wait_, stream));
    has_blocked_ |= !is_complete;
    return is_complete;
  }
  trace::SharedFlowSource FindTracedSignal() const override {
    return timeline_->FindTracedSignal(wait_.value);
  }

  const std::shared_ptr<Timeline> timeline_;
  const WaitId wait_;
  bool has_blocked_ = false;
};

}  // namespace

// Wakes a stream `timeout_ns` after a fence completes. The poller holds a weak
// reference, so destruction cancels it.
class WaitCommand::Timeout : public std::enable_shared_from_this<Timeout> {
 public:
  Timeout(std::weak_ptr<Stream> stream, int64_t timeout_ns)
      : stream_(std::move(stream)), timeout_ns_(timeout_ns) {}
  Timeout(const Timeout&) = delete;
  Timeout& operator=(const Timeout&) = delete;
  ~Timeout() {
    if (timer_.has_value()) Poller::Get().Cancel(*timer_);
  }

  bool has_expired() const { return has_expired_; }

  void StartAfter(SharedFence fence) {
    if (fence == nullptr) return Start();
    Poller::Get().Watch([weak = weak_from_this(), fence = std::move(fence)] {
      const std::shared_ptr<Timeout> self = weak.lock();
      if (self == nullptr) return true;
      if (!fence->HasEnded()) return false;
      self->Start();
      return true;
    });
  }

 private:
  void Start() {
    timer_ = Poller::Get().Schedule(
        DeadlineAfter(timeout_ns_), [weak = weak_from_this()] {
          if (const std::shared_ptr<Timeout> self = weak.lock()) self->Expire();
        });
  }

  void Expire() {
    has_expired_ = true;
    Wakeups wakeups;
    if (auto stream = stream_.lock()) wakeups.Add(std::move(stream));
  }

  const std::weak_ptr<Stream> stream_;
  const int64_t timeout_ns_;
  std::optional<Poller::Timer> timer_;
  std::atomic<bool> has_expired_ = false;
};

WaitCommand::~WaitCommand() = default;

absl::StatusOr<Command::Progress> WaitCommand::Advance(StreamLock& stream) {
  if (stream.track() != nullptr && !std::exchange(is_traced_, true)) {
    stream.TraceBegin({Describe()});
  }
  // Read first, so that a signal that came in time is never missed.
  const bool has_timed_out = timeout_ != nullptr && timeout_->has_expired();
  ACCEL_ASSIGN_OR_RETURN(const bool is_complete, TryComplete(stream));
  if (is_complete) {
    if (is_traced_) stream.TraceEnd(absl::OkStatus(), FindTracedSignal());
    return Progress::kSubmitted;
  }
  if (has_timed_out) {
    return MakeError(
        ACCEL_DEADLINE_EXCEEDED,
        "%s timed out after %s, and the work behind it was dropped%s",
        Describe(), absl::FormatDuration(absl::Nanoseconds(timeout_ns_)),
        timeout_ns_ == 0 ? "; to wait without a timeout in C, start from "
                           "ACCEL_WAIT_DESC_INIT"
                         : "");
  }
  if (has_timeout() && timeout_ == nullptr) {
    ACCEL_ASSIGN_OR_RETURN(SharedFence earlier_work,
                           stream.native().Checkpoint());
    timeout_ = std::make_shared<Timeout>(stream.Share(), timeout_ns_);
    timeout_->StartAfter(std::move(earlier_work));
  }
  if (!has_timeout() && deadlock_watch_ == nullptr && signallers() != nullptr &&
      !signallers()->has_handle()) {
    deadlock_watch_ = WatchForDeadlock(stream, *this);
  }
  return Progress::kBlocked;
}

absl::Status EnqueueTimelineWait(StreamLock& stream,
                                 const std::shared_ptr<Timeline>& timeline,
                                 uint64_t value, int64_t timeout_ns) {
  // The fast path needs no command, but only a command appears in the trace.
  if (stream.submits_directly() && timeout_ns == ACCEL_FOREVER &&
      stream.track() == nullptr &&
      timeline->TryWaitNatively({value}, stream).value_or(false)) {
    return absl::OkStatus();
  }
  return stream.Enqueue(
      std::make_unique<TimelineWait>(timeline, value, timeout_ns));
}

}  // namespace accel::core
