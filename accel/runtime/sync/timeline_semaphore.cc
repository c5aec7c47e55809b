#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/native_queue.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/runtime/sync/semaphore.h"
#include "accel/runtime/sync/signallers.h"
#include "accel/runtime/sync/wait_command.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

class TimelineSemaphore final : public Semaphore {
 public:
  TimelineSemaphore(uint64_t value, std::shared_ptr<RemoteCounter> remote)
      : signallable_(remote == nullptr ? absl::OkStatus()
                                       : remote->CheckSignallable()),
        timeline_(std::make_shared<Timeline>(value, std::move(remote))) {}
  ~TimelineSemaphore() override { timeline_->RemoveHandle(); }

  absl::StatusOr<uint64_t> GetValue() override {
    Wakeups wakeups;
    return timeline_->Query(wakeups);
  }

  absl::Status Signal(uint64_t value) override {
    ACCEL_RETURN_IF_ERROR(signallable_);
    Wakeups wakeups;
    return timeline_->Signal(value, wakeups);
  }

  absl::StatusOr<bool> Wait(uint64_t value, int64_t timeout_ns) override {
    return timeline_->Wait(value, timeout_ns);
  }

  absl::Status EnqueueSignal(StreamLock& stream, uint64_t value) override {
    ACCEL_RETURN_IF_ERROR(signallable_);
    if (stream.submits_directly()) {
      // After a fault, dropping the signal reports it to the waiters.
      absl::Status status = timeline_->DeclareAndSubmitSignal(value, stream);
      if (!IsDeviceFault(status)) return status;
    }
    ACCEL_RETURN_IF_ERROR(stream.CheckQueueCapacity(0));
    ACCEL_RETURN_IF_ERROR(timeline_->DeclareSignal(value, stream));
    return stream.Enqueue(
        std::make_unique<SignalCommand>(timeline_, value, stream.id()));
  }

  absl::Status EnqueueWait(StreamLock& stream,
                           const accel_wait_desc& desc) override {
    if (desc.key != 0) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "key is %d, but a timeline takes a value and no key",
                       desc.key);
    }
    return EnqueueTimelineWait(stream, timeline_, desc.value, desc.timeout_ns);
  }

  absl::StatusOr<int> Export() override {
    const auto share =
        [](uint64_t value) -> absl::StatusOr<std::shared_ptr<RemoteCounter>> {
      ACCEL_ASSIGN_OR_RETURN(
          auto page, SharedPage::Create(ACCEL_SEMAPHORE_TIMELINE, value));
      return MakeSharedCounter(std::move(page));
    };
    ACCEL_ASSIGN_OR_RETURN(const auto remote, timeline_->EnsureRemote(share));
    if (remote->page() != nullptr) return remote->page()->Export();
    return absl::FailedPreconditionError(
        "the timeline wraps an external object; export that object instead");
  }

  ObjectName& name() override { return timeline_->name(); }
  std::shared_ptr<Timeline> timeline() const override { return timeline_; }

 private:
  class SignalCommand final : public Command {
   public:
    SignalCommand(std::shared_ptr<Timeline> timeline, uint64_t value,
                  uint64_t stream)
        : timeline_(std::move(timeline)), value_(value), stream_(stream) {
      timeline_->signallers().AddSignal(stream_);
    }
    ~SignalCommand() override { timeline_->signallers().RemoveSignal(stream_); }

    absl::StatusOr<Progress> Advance(StreamLock& stream) override {
      ACCEL_ASSIGN_OR_RETURN(SharedFence fence, stream.native().Checkpoint());
      timeline_->SubmitSignal(value_, std::move(fence), stream);
      return Progress::kSubmitted;
    }

    void Drop(StreamLock& stream, const absl::Status& cause) override {
      // In a chain of failures, report the root cause.
      timeline_->Fail(
          absl::IsAborted(cause)
              ? cause
              : MakeError(ACCEL_ABORTED,
                          "%s failed, since its signal of %d was dropped: %s",
                          timeline_->name().Describe("a", "timeline"), value_,
                          cause.message()),
          stream.wakeups());
    }

    std::string Describe() const override {
      return timeline_->DescribeSignal(value_);
    }
    std::optional<SyncPoint> GetSignalledPoint() const override {
      return SyncPoint{timeline_.get(), value_};
    }

   private:
    const std::shared_ptr<Timeline> timeline_;
    const uint64_t value_;
    const uint64_t stream_;
  };

  const absl::Status signallable_;
  const std::shared_ptr<Timeline> timeline_;
};

}  // namespace

std::shared_ptr<Semaphore> CreateTimelineSemaphore(
    uint64_t value, std::shared_ptr<RemoteCounter> remote) {
  return std::make_shared<TimelineSemaphore>(value, std::move(remote));
}

}  // namespace accel::core
