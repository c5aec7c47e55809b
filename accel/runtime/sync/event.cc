#include "accel/runtime/sync/event.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/sync/timeline.h"
#include "accel/runtime/sync/wait_command.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/status.h"

namespace accel::core {

class Event::Recording final : public Timeline {
 public:
  explicit Recording(const ObjectName& event) : Timeline(0) {
    if (event.is_set()) name().Set(event.Get());
    // Only its own command signals a recording.
    signallers().RemoveHandle();
  }

  std::string DescribeWait(uint64_t) override {
    return "a wait for " + name().Describe("an", "event");
  }
  // The recording is behind another wait, whose abort drops it with the cause.
  absl::Status MakeDeadlockError(uint64_t) override { return absl::OkStatus(); }
  std::string DescribeSignal(uint64_t) override {
    return "a recording of " + name().Describe("an", "event");
  }

  // Null until the recording reaches the driver.
  SharedFence fence() {
    const MutexLock lock(fence_mutex_);
    return fence_;
  }
  void set_fence(SharedFence fence) {
    const MutexLock lock(fence_mutex_);
    fence_ = std::move(fence);
  }

  absl::Status Synchronize() {
    const SharedFence submitted = fence();
    if (submitted == nullptr) return Wait(1, ACCEL_FOREVER).status();
    // The driver's own wait wakes sooner than polling does.
    ACCEL_RETURN_IF_ERROR(submitted->Wait());
    trace::AddSignalFlow(FindTracedSignal(1));
    return absl::OkStatus();
  }

 private:
  Mutex fence_mutex_;
  SharedFence fence_ ABSL_GUARDED_BY(fence_mutex_);
};

class Event::RecordCommand final : public Command {
 public:
  RecordCommand(std::shared_ptr<Recording> recording, bool timed,
                const StreamLock& stream)
      : recording_(std::move(recording)), timed_(timed) {
    if (stream.submits_directly()) return;
    recording_->signallers().AddSignal(stream.id());
    deferred_stream_id_ = stream.id();
  }
  ~RecordCommand() override {
    if (deferred_stream_id_ != 0) {
      recording_->signallers().RemoveSignal(deferred_stream_id_);
    }
  }

  absl::StatusOr<Progress> Advance(StreamLock& stream) override {
    ACCEL_ASSIGN_OR_RETURN(SharedFence fence,
                           timed_ ? stream.native().RecordTimestamp()
                                  : stream.native().Checkpoint());
    recording_->set_fence(fence);
    recording_->SubmitSignal(1, std::move(fence), stream);
    return Progress::kSubmitted;
  }

  void Drop(StreamLock& stream, const absl::Status& cause) override {
    recording_->Fail(cause, stream.wakeups());
  }

  std::string Describe() const override {
    return recording_->DescribeSignal(1);
  }
  std::optional<SyncPoint> GetSignalledPoint() const override {
    return recording_->GetSyncPoint(1);
  }

 private:
  const std::shared_ptr<Recording> recording_;
  const bool timed_;
  // The id of the stream, or 0 if the command is submitted at once.
  uint64_t deferred_stream_id_ = 0;
};

std::shared_ptr<Event::Recording> Event::GetLatestRecording() {
  const MutexLock lock(mutex_);
  return latest_;
}

absl::Status Event::EnqueueRecord(StreamLock& stream) {
  if (&stream.device() != device_.get()) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "event device (%s) does not match stream device (%s)",
                     device_->id(), stream.device().id());
  }
  auto recording = std::make_shared<Recording>(name_);
  ACCEL_RETURN_IF_ERROR(stream.Enqueue(
      std::make_unique<RecordCommand>(recording, timed_, stream)));
  const MutexLock lock(mutex_);
  latest_.swap(recording);
  return absl::OkStatus();
}

absl::Status Event::EnqueueWait(StreamLock& stream) {
  std::shared_ptr<Recording> recording = GetLatestRecording();
  if (recording == nullptr) return absl::OkStatus();
  return EnqueueTimelineWait(stream, std::move(recording), 1, ACCEL_FOREVER);
}

absl::StatusOr<bool> Event::Wait(int64_t timeout_ns) {
  const std::shared_ptr<Recording> recording = GetLatestRecording();
  if (recording == nullptr) return true;
  return recording->Wait(1, timeout_ns);
}

absl::Status Event::Synchronize() {
  const std::shared_ptr<Recording> recording = GetLatestRecording();
  return recording == nullptr ? absl::OkStatus() : recording->Synchronize();
}

absl::StatusOr<void*> Event::GetNative() {
  if (!device_->Has(&accel_plugin::get_native_event)) {
    return device_->MakeUnsupportedError("native_streams");
  }
  const std::shared_ptr<Recording> recording = GetLatestRecording();
  if (recording == nullptr) return nullptr;
  // A deferred recording has no native event yet.
  if (recording->fence() == nullptr) {
    ACCEL_RETURN_IF_ERROR(recording->Synchronize());
  }
  const SharedFence fence = recording->fence();
  if (fence == nullptr) return nullptr;
  return device_->Get<void*>(&accel_plugin::get_native_event, fence->native());
}

absl::StatusOr<SharedFence> Event::WaitForTimedFence() {
  if (!timed_) {
    return absl::InvalidArgumentError("the start or end event is not timed");
  }
  const std::shared_ptr<Recording> recording = GetLatestRecording();
  if (recording == nullptr) {
    return absl::FailedPreconditionError(
        "the start or end event was never recorded");
  }
  ACCEL_RETURN_IF_ERROR(recording->Synchronize());
  return recording->fence();
}

absl::StatusOr<int64_t> Event::GetElapsedNanoseconds(Event& start) {
  if (start.device_ != device_) {
    return MakeError(
        ACCEL_INVALID_ARGUMENT,
        "start event device (%s) does not match end event device (%s)",
        start.device_->id(), device_->id());
  }
  ACCEL_ASSIGN_OR_RETURN(const SharedFence from, start.WaitForTimedFence());
  ACCEL_ASSIGN_OR_RETURN(const SharedFence to, WaitForTimedFence());
  return device_->Get<int64_t>(&accel_plugin::time_events, from->native(),
                               to->native());
}

}  // namespace accel::core
