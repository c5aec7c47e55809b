#ifndef BACKENDS_LEVEL_ZERO_DEVICE_MONITOR_H_
#define BACKENDS_LEVEL_ZERO_DEVICE_MONITOR_H_

#include <atomic>
#include <chrono>
#include <future>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "backends/level_zero/event_pool.h"
#include "backends/level_zero/gpu.h"

namespace accel::level_zero {

// Makes queries fail once the device is lost, as after a kernel fault. The
// driver's queries return "not ready" indefinitely in that state. Thread-safe.
class DeviceMonitor {
 public:
  DeviceMonitor(const Gpu& gpu, EventPool& events)
      : gpu_(gpu), events_(events) {}

  absl::StatusOr<bool> QueryEvent(Event& event);

  // Returns an error if the device is known to be lost. `pending` is an event
  // that has not completed; it may be null if the driver reports the status of
  // devices. Never blocks, and queries only a few times a second.
  absl::Status CheckDevice(Event* pending);

 private:
  using Clock = std::chrono::steady_clock;

  // Starts a wait for `pending` on another thread, unless one is in progress.
  void StartProbe(Event& pending) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RecordDeviceLoss(ze_result_t result);

  const Gpu& gpu_;
  EventPool& events_;
  std::atomic<bool> is_lost_ = false;
  core::Mutex mutex_;
  Clock::time_point next_check_ ABSL_GUARDED_BY(mutex_);
  // Declared last, because its destructor joins a thread that uses the other
  // members.
  std::future<void> probe_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_DEVICE_MONITOR_H_
