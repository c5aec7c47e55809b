#include "accel/runtime/queue/native_queue.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/fence.h"
#include "accel/support/status.h"

namespace accel::core {

absl::StatusOr<NativeQueue> NativeQueue::Create(std::shared_ptr<Device> device,
                                                int32_t priority) {
  priority = std::clamp(priority, 0, device->properties().max_stream_priority);
  ACCEL_ASSIGN_OR_RETURN(accel_native_stream handle,
                         device->stream_cache().Take(priority));
  return NativeQueue(std::move(device), handle, Ownership::kPrivate, priority);
}

absl::StatusOr<NativeQueue> NativeQueue::Borrow(std::shared_ptr<Device> device,
                                                void* handle) {
  if (!device->Has(&accel_plugin::borrow_stream)) {
    return device->MakeUnsupportedError("native_streams");
  }
  ACCEL_ASSIGN_OR_RETURN(
      accel_native_stream native,
      device->Get<accel_native_stream>(&accel_plugin::borrow_stream, handle));
  return NativeQueue(std::move(device), native, Ownership::kBorrowed);
}

NativeQueue::~NativeQueue() {
  if (device_ == nullptr || ownership_ == Ownership::kReleased) return;
  device_->Call(is_borrowed() ? &accel_plugin::return_stream
                              : &accel_plugin::destroy_stream,
                handle_);
}

absl::Status NativeQueue::SetWindow(const accel_access_policy_window& window) {
  MarkModified();
  has_window_ = true;
  return Submit(&accel_plugin::set_window, &window);
}

absl::Status NativeQueue::Follow(const NativeQueue& other) {
  ACCEL_ASSIGN_OR_RETURN(const Fence fence,
                         Fence::Record(device(), other.handle_));
  if (!is_exposed() && other.IsCapturing()) Expose();
  return Submit(&accel_plugin::wait_event, fence.native());
}

absl::StatusOr<Fence> NativeQueue::RecordFence(bool timed) {
  absl::StatusOr<Fence> fence = Fence::Record(device(), handle_, timed);
  // Checked afterwards, in case a capture has just begun: recording an event
  // does not invalidate a capture, but querying that event would.
  if (IsCapturing()) return MakeCaptureError();
  return fence;
}

absl::StatusOr<SharedFence> NativeQueue::RecordCheckpoint(bool timed) {
  ACCEL_ASSIGN_OR_RETURN(Fence fence, RecordFence(timed));
  fence_ = Share(std::move(fence));
  fenced_count_ = submitted_count_;
  return fence_;
}

std::optional<SharedFence> NativeQueue::TryCheckpoint() {
  if (absl::StatusOr<SharedFence> fence = Checkpoint(); fence.ok()) {
    return *std::move(fence);
  }
  if (IsCapturing()) return std::nullopt;
  // A device that has failed is no longer using anything.
  Synchronize().IgnoreError();
  return SharedFence();
}

absl::StatusOr<bool> NativeQueue::IsIdle() {
  if (IsCapturing()) return false;
  if (is_exposed() && device_->Has(&accel_plugin::query_stream)) {
    absl::StatusOr<bool> is_idle =
        device_->Get<bool>(&accel_plugin::query_stream, handle_);
    if (!absl::IsUnimplemented(is_idle.status())) return is_idle;
  }
  ACCEL_ASSIGN_OR_RETURN(const SharedFence fence, Checkpoint());
  if (fence == nullptr) return true;
  return fence->IsComplete();
}

bool NativeQueue::IsKnownIdle() const {
  return !in_native_call_ && ownership_ != Ownership::kReleased &&
         !IsCapturing() && device_->Has(&accel_plugin::query_stream) &&
         device_->Get<bool>(&accel_plugin::query_stream, handle_)
             .value_or(false);
}

void NativeQueue::Expose() {
  ownership_ = std::max(ownership_, Ownership::kExposed);
}

bool NativeQueue::QueryCapture() const {
  return device_->Has(&accel_plugin::is_capturing) &&
         device_->Get<bool>(&accel_plugin::is_capturing, handle_)
             .value_or(false);
}

void NativeQueue::BeginNativeCall() {
  MarkModified();
  in_native_call_ = true;
}

void NativeQueue::EndNativeCall() {
  in_native_call_ = false;
  ++submitted_count_;
  if (is_checkpoint_requested_ && !TryCheckpoint().has_value()) return;
  is_checkpoint_requested_ = false;
  ++native_call_count_;
}

void NativeQueue::TryRecycle() {
  if (ownership_ == Ownership::kPrivate && fenced_count_ == submitted_count_ &&
      fence_ == nullptr && device_->stream_cache().TryAdd(handle_, priority_)) {
    ownership_ = Ownership::kReleased;
  }
}

void NativeQueue::ReturnToUser() {
  if (has_window_) SetWindow({}).IgnoreError();
  TryCheckpoint();
  fenced_count_ = submitted_count_;
  ownership_ = Ownership::kReleased;
  device_->Call(&accel_plugin::return_stream, handle_);
}

absl::Status MakeCaptureError() {
  return absl::FailedPreconditionError(
      "the native stream is being captured, so accel cannot wait for it");
}

}  // namespace accel::core
