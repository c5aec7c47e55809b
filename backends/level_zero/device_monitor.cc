#include "backends/level_zero/device_monitor.h"

#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {
namespace {

// zeDeviceGetStatus takes a system call for each engine.
constexpr std::chrono::milliseconds kStatusInterval(100);
// A probe spins until its event completes or its timeout ends.
constexpr std::chrono::seconds kProbeInterval(2);

}  // namespace

absl::StatusOr<bool> DeviceMonitor::QueryEvent(Event& event) {
  ACCEL_ASSIGN_OR_RETURN(const bool is_complete, event.IsComplete());
  if (!is_complete) ACCEL_RETURN_IF_ERROR(CheckDevice(&event));
  return is_complete;
}

absl::Status DeviceMonitor::CheckDevice(Event* pending) {
  if (mutex_.try_lock()) {
    const core::MutexLock lock(mutex_, std::adopt_lock);
    const Clock::time_point now = Clock::now();
    const bool is_due = !is_lost_ && now >= next_check_;
    if (is_due && gpu_.driver.reports_device_status) {
      next_check_ = now + kStatusInterval;
      RecordDeviceLoss(ze.zeDeviceGetStatus(gpu_.handle));
    } else if (is_due && pending != nullptr) {
      next_check_ = now + kProbeInterval;
      StartProbe(*pending);
    }
  }
  return is_lost_ ? MakeDriverError("the device's status",
                                    ZE_RESULT_ERROR_DEVICE_LOST)
                  : absl::OkStatus();
}

void DeviceMonitor::StartProbe(Event& pending) {
  if (probe_.valid() &&
      probe_.wait_for(Clock::duration::zero()) != std::future_status::ready) {
    return;
  }
  const auto release = [this](Event* event) { events_.Release(*event); };
  events_.Retain(pending);
  std::unique_ptr<Event, decltype(release)> retained(&pending, release);
  probe_ = std::async(
      std::launch::async, [this, event = std::move(retained)]() mutable {
        RecordDeviceLoss(
            ze.zeEventHostSynchronize(event->handle, kFaultDetectionTimeoutNs));
        event.reset();
      });
}

void DeviceMonitor::RecordDeviceLoss(ze_result_t result) {
  if (result == ZE_RESULT_ERROR_DEVICE_LOST) is_lost_ = true;
}

}  // namespace accel::level_zero
