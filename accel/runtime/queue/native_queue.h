#ifndef ACCEL_RUNTIME_QUEUE_NATIVE_QUEUE_H_
#define ACCEL_RUNTIME_QUEUE_NATIVE_QUEUE_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/fence.h"

namespace accel::core {

// Returns whether a driver's `status` reports a kernel fault or a lost device,
// rather than a rejected call.
inline bool IsDeviceFault(const absl::Status& status) {
  return absl::IsInternal(status) || absl::IsUnavailable(status);
}

// A driver's stream, and the latest fence on it. Not thread-safe.
class NativeQueue {
 public:
  // Creates a stream. `priority` is clamped to the range of `device`.
  static absl::StatusOr<NativeQueue> Create(std::shared_ptr<Device> device,
                                            int32_t priority = 0);
  // Wraps the vendor's stream `handle`, which stays the user's.
  static absl::StatusOr<NativeQueue> Borrow(std::shared_ptr<Device> device,
                                            void* handle);

  NativeQueue(NativeQueue&&) = default;
  ~NativeQueue();

  Device& device() const { return *device_; }
  accel_native_stream handle() const { return handle_; }
  bool is_borrowed() const { return ownership_ == Ownership::kBorrowed; }

  // Calls a command entry of the plugin's table, such as &accel_plugin::fill.
  absl::Status Submit(auto entry, auto... args) {
    ++submitted_count_;
    return device_->Call(entry, handle_, args...);
  }
  // Applies `window` to later commands.
  absl::Status SetWindow(const accel_access_policy_window& window);

  // Orders later commands after the work of `other`. If that is being
  // captured, this stream joins the capture.
  absl::Status Follow(const NativeQueue& other);

  // Returns a new fence behind all submitted work. Fails during a capture.
  absl::StatusOr<Fence> RecordFence(bool timed = false);
  // Like RecordFence(), but reuses the latest checkpoint if nothing has been
  // submitted since. Returns null if the work is known to have finished.
  absl::StatusOr<SharedFence> Checkpoint() {
    if (fenced_count_ == submitted_count_ && !is_exposed()) return fence_;
    return RecordCheckpoint(/*timed=*/false);
  }
  // Like Checkpoint(), but waits for the work if the driver cannot record a
  // fence. Returns nullopt during a capture.
  std::optional<SharedFence> TryCheckpoint();
  // Records a timed checkpoint.
  absl::StatusOr<SharedFence> RecordTimestamp() {
    ++submitted_count_;
    return RecordCheckpoint(/*timed=*/true);
  }
  const SharedFence& latest_checkpoint() const { return fence_; }

  // Waits for the submitted work. Calls `run_unlocked(wait)` to do the
  // blocking, during which other threads may use the queue.
  absl::Status Synchronize(auto run_unlocked) {
    const uint64_t count = submitted_count_;
    const bool is_released = ownership_ == Ownership::kReleased;
    absl::Status status = run_unlocked([&, fence =
                                               is_released ? fence_ : nullptr] {
      if (is_released) return fence ? fence->Wait() : absl::OkStatus();
      return device_->CallAndWait(&accel_plugin::synchronize_stream, handle_);
    });
    if (status.ok() && submitted_count_ == count) {
      fence_ = nullptr;
      fenced_count_ = count;
    }
    return status;
  }
  absl::Status Synchronize() {
    return Synchronize([](const auto& wait) { return wait(); });
  }

  // Returns whether all submitted work has finished. May record a fence.
  absl::StatusOr<bool> IsIdle();
  // Returns true only if the driver reports that, without a fence.
  bool IsKnownIdle() const;

  // Records that the user has the handle, and may submit to it at any time.
  void Expose();
  // Returns whether the user is capturing the stream into a vendor's graph.
  bool IsCapturing() const {
    return ABSL_PREDICT_FALSE(is_exposed()) && QueryCapture();
  }

  // Between these calls, the user's function submits to the handle without the
  // stream's lock.
  void BeginNativeCall();
  void EndNativeCall();
  bool in_native_call() const { return in_native_call_; }
  // Makes the native call in progress end with a checkpoint. That has been
  // recorded once native_call_count() changes.
  void RequestCheckpoint() { is_checkpoint_requested_ = true; }
  uint64_t native_call_count() const { return native_call_count_; }

  // Moves the handle to the device's cache, if it is idle and unmodified.
  void TryRecycle();
  // Returns a borrowed handle to the user. The latest checkpoint then stands
  // for all of its work.
  void ReturnToUser();

 private:
  enum class Ownership : uint8_t {
    // Created by accel, and reusable by another stream.
    kPrivate,
    // A window or a native call may have left settings on it.
    kModified,
    // Created by accel, and the user has the handle.
    kExposed,
    // Created by the user.
    kBorrowed,
    // Recycled or returned, so no longer usable.
    kReleased,
  };

  NativeQueue(std::shared_ptr<Device> device, accel_native_stream handle,
              Ownership ownership, int32_t priority = 0)
      : device_(std::move(device)),
        handle_(handle),
        ownership_(ownership),
        priority_(priority) {}

  bool is_exposed() const {
    return ownership_ == Ownership::kExposed || is_borrowed();
  }
  void MarkModified() {
    ownership_ = std::max(ownership_, Ownership::kModified);
  }
  bool QueryCapture() const;
  absl::StatusOr<SharedFence> RecordCheckpoint(bool timed);

  // Null once moved from.
  std::shared_ptr<Device> device_;
  accel_native_stream handle_;
  Ownership ownership_;
  bool has_window_ = false;
  bool in_native_call_ = false;
  bool is_checkpoint_requested_ = false;
  int32_t priority_;
  // Commands so far, and how many of them `fence_` covers.
  uint64_t submitted_count_ = 0;
  uint64_t fenced_count_ = 0;
  SharedFence fence_;
  uint64_t native_call_count_ = 0;
};

// Returns the error for a wait on a stream that is being captured.
absl::Status MakeCaptureError();

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_NATIVE_QUEUE_H_
