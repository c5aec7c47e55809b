#include "accel/runtime/access_policy/access_policy.h"

#include <algorithm>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

absl::Status CheckProperties(const accel_access_policy_window& window) {
  if (!(window.hit_ratio >= 0 && window.hit_ratio <= 1)) {
    return MakeError(ACCEL_INVALID_ARGUMENT, "hit_ratio is %g, outside 0 to 1",
                     window.hit_ratio);
  }
  for (const accel_access_property property : {window.hit, window.miss}) {
    if (property < ACCEL_ACCESS_PROPERTY_NORMAL ||
        property > ACCEL_ACCESS_PROPERTY_PERSISTING) {
      return MakeError(ACCEL_INVALID_ARGUMENT, "%d is not an access property",
                       static_cast<int>(property));
    }
  }
  if (window.miss == ACCEL_ACCESS_PROPERTY_PERSISTING) {
    return absl::InvalidArgumentError(
        "miss is persisting, and may only be normal or streaming");
  }
  return absl::OkStatus();
}

// Returns whether `window` covers memory of `device`. It has no effect
// elsewhere.
absl::StatusOr<bool> IsOverDeviceMemory(
    Device& device, const accel_access_policy_window& window,
    ExtentCache& cache) {
  if (window.size == 0) return false;
  StridedRegion region = {ToAddress(window.base), window.size};
  ACCEL_RETURN_IF_ERROR(region.Normalize());
  if (const Extent* extent = cache.Find(region.span(), ACCEL_ACCESS_READ)) {
    return extent->kind == ACCEL_MEMORY_DEVICE;
  }
  ACCEL_ASSIGN_OR_RETURN(const Operand operand,
                         Resolve(device, region, ACCEL_ACCESS_NONE, cache));
  return operand.is_direct() && !operand.is_on_host();
}

}  // namespace

absl::StatusOr<accel_access_policy_window> CheckWindow(
    Device& device, accel_access_policy_window window, ExtentCache& cache) {
  if (window.hit_ratio == 0 && window.hit == ACCEL_ACCESS_PROPERTY_NORMAL &&
      window.miss == ACCEL_ACCESS_PROPERTY_NORMAL) {
    // A C initializer has omitted these fields.
    window = {.base = window.base, .size = window.size};
  }
  ACCEL_RETURN_IF_ERROR(CheckProperties(window));
  ACCEL_ASSIGN_OR_RETURN(const bool is_device_memory,
                         IsOverDeviceMemory(device, window, cache));
  accel_access_policy_window part = window;
  part.size = std::min(window.size, device.properties().max_window_size);
  if (is_device_memory && part.size != 0 && part.hit_ratio > 0) return part;
  return accel_access_policy_window();
}

absl::StatusOr<accel_access_policy_window> CheckLaunchWindow(
    Device& device, const accel_access_policy_window& window,
    ExtentCache& cache) {
  const absl::StatusOr<accel_access_policy_window> part =
      CheckWindow(device, window, cache);
  if (!part.ok()) return Annotate(part.status(), "window");
  return device.traits().launch_windows ? *part : accel_access_policy_window();
}

class StreamWindows::WindowCommand final : public Command {
 public:
  WindowCommand(StreamWindows& windows,
                const accel_access_policy_window& window)
      : windows_(windows), window_(window) {}

  absl::StatusOr<Progress> Advance(StreamLock& stream) override {
    ACCEL_RETURN_IF_ERROR(stream.native().SetWindow(window_));
    windows_.submitted_ = window_;
    return Progress::kSubmitted;
  }
  // A window is state rather than work, so it outlasts a failure of the stream.
  void Drop(StreamLock& stream, const absl::Status&) override {
    Advance(stream).IgnoreError();
  }
  std::string Describe() const override { return "an access policy window"; }

 private:
  StreamWindows& windows_;
  const accel_access_policy_window window_;
};

absl::StatusOr<accel_access_policy_window> StreamWindows::SetAccessPolicy(
    StreamLock& stream, const accel_access_policy_window& window) {
  ACCEL_ASSIGN_OR_RETURN(
      const accel_access_policy_window part,
      CheckWindow(stream.device(), window, stream.extents()));
  if (stream.device().properties().max_window_size == 0) return part;
  ACCEL_RETURN_IF_ERROR(stream.CheckQueueCapacity(0));

  launch_claim_.Release();
  const accel_access_policy_window applied = stream_claim_.Replace(part);
  if (absl::Status status =
          stream.Enqueue(std::make_unique<WindowCommand>(*this, applied));
      !status.ok()) {
    stream_claim_.Replace(submitted_);
    return status;
  }
  return applied;
}

accel_access_policy_window StreamWindows::ClaimForLaunch(
    StreamLock& stream, const accel_access_policy_window& window) {
  if (window.size == 0) return window;
  if (!is_observing_) stream.Observe({stream.Share(), this});
  is_observing_ = true;
  return launch_claim_.Widen(window);
}

absl::Status StreamWindows::SubmitInWindow(
    StreamLock& stream, const accel_access_policy_window& window,
    absl::FunctionRef<absl::Status()> submit) const {
  if (window.size == 0) return submit();

  ACCEL_RETURN_IF_ERROR(stream.native().SetWindow(window));
  absl::Status status = submit();
  status.Update(stream.native().SetWindow(submitted_));
  return status;
}

}  // namespace accel::core
