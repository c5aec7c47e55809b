#ifndef ACCEL_RUNTIME_DEVICE_FENCE_H_
#define ACCEL_RUNTIME_DEVICE_FENCE_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/support/status.h"

namespace accel::core {

// A point in a native stream. It does not keep its device open, so that the
// device's own state can hold one.
class Fence {
 public:
  static absl::StatusOr<Fence> Record(Device& device,
                                      accel_native_stream stream,
                                      bool timed = false) {
    ACCEL_ASSIGN_OR_RETURN(accel_native_event event,
                           device.Get<accel_native_event>(
                               &accel_plugin::record_event, stream, timed));
    return Fence(device, event);
  }

  Device& device() const { return *event_.get_deleter().device; }
  accel_native_event native() const { return event_.get(); }

  // As with Device::CallAndWait(), a failure means that the work has ended.
  absl::StatusOr<bool> IsComplete() const {
    absl::StatusOr<bool> is_complete = Query();
    if (!is_complete.ok() && !Query().value_or(true)) return false;
    return is_complete;
  }
  // Returns whether the work has completed or its device has failed.
  bool HasEnded() const { return IsComplete().value_or(true); }
  absl::Status Wait() const {
    return device().CallAndWait(&accel_plugin::synchronize_event, native());
  }

 private:
  struct Release {
    void operator()(accel_native_event event) const {
      device->Call(&accel_plugin::release_event, event);
    }
    Device* device;
  };

  Fence(Device& device, accel_native_event event) : event_(event, {&device}) {}

  absl::StatusOr<bool> Query() const {
    return device().Get<bool>(&accel_plugin::query_event, native());
  }

  std::unique_ptr<accel_native_event_s, Release> event_;
};

// A fence that keeps its device open. Null means that the work has finished.
using SharedFence = std::shared_ptr<const Fence>;

inline SharedFence Share(Fence fence) {
  struct Owner {
    std::shared_ptr<Device> device;
    Fence fence;
  };
  std::shared_ptr<Device> device = fence.device().shared_from_this();
  auto owner = std::make_shared<Owner>(std::move(device), std::move(fence));
  const Fence* const shared = &owner->fence;
  return {std::move(owner), shared};
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_DEVICE_FENCE_H_
