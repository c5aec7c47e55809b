#ifndef BACKENDS_LEVEL_ZERO_COOPERATIVE_QUEUE_H_
#define BACKENDS_LEVEL_ZERO_COOPERATIVE_QUEUE_H_

#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "backends/level_zero/event_pool.h"
#include "backends/level_zero/stream.h"

namespace accel::level_zero {

// Runs a device's cooperative launches one at a time, whatever their streams.
// Each may need the whole device, and the launches of a module share the
// counter of their barrier. Thread-safe.
class CooperativeQueue {
 public:
  explicit CooperativeQueue(EventPool& events) : events_(events) {}
  CooperativeQueue(const CooperativeQueue&) = delete;
  CooperativeQueue& operator=(const CooperativeQueue&) = delete;
  ~CooperativeQueue() {
    if (latest_launch_ != nullptr) events_.Release(*latest_launch_);
  }

  // Calls `launch`, which submits to `stream`, after making `stream` wait for
  // the previous launch.
  absl::Status Submit(Stream& stream,
                      absl::FunctionRef<absl::Status()> launch) {
    const core::MutexLock lock(mutex_);
    if (latest_launch_ != nullptr) {
      ACCEL_RETURN_IF_ERROR(stream.Wait(*latest_launch_));
    }
    ACCEL_RETURN_IF_ERROR(launch());
    const absl::StatusOr<Event*> event = stream.Record(/*timed=*/false);
    // Without an event, only a wait can order the next launch.
    if (!event.ok()) return stream.Synchronize();
    if (Event* previous = std::exchange(latest_launch_, *event)) {
      events_.Release(*previous);
    }
    return absl::OkStatus();
  }

 private:
  EventPool& events_;
  core::Mutex mutex_;
  Event* latest_launch_ ABSL_GUARDED_BY(mutex_) = nullptr;
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_COOPERATIVE_QUEUE_H_
