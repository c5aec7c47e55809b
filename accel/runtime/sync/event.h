#ifndef ACCEL_RUNTIME_SYNC_EVENT_H_
#define ACCEL_RUNTIME_SYNC_EVENT_H_

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/mutex.h"

namespace accel::core {

// What an accel_event refers to. Each recording is a timeline that goes from 0
// to 1, so events follow the same rules as semaphores on a deferring stream.
class Event {
 public:
  Event(std::shared_ptr<Device> device, bool timed)
      : device_(std::move(device)), timed_(timed) {}

  absl::Status EnqueueRecord(StreamLock& stream);
  absl::Status EnqueueWait(StreamLock& stream);

  // Waits for the latest recording. Returns false after `timeout_ns`.
  absl::StatusOr<bool> Wait(int64_t timeout_ns);
  absl::StatusOr<bool> IsComplete() { return Wait(0); }
  absl::Status Synchronize();
  absl::StatusOr<void*> GetNative();
  absl::StatusOr<int64_t> GetElapsedNanoseconds(Event& start);

  ObjectName& name() { return name_; }

 private:
  class Recording;
  class RecordCommand;

  std::shared_ptr<Recording> GetLatestRecording();
  // Waits for the latest recording, which must exist and be timed.
  absl::StatusOr<SharedFence> WaitForTimedFence();

  const std::shared_ptr<Device> device_;
  const bool timed_;
  ObjectName name_;
  Mutex mutex_;
  std::shared_ptr<Recording> latest_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_EVENT_H_
