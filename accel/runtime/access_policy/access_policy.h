#ifndef ACCEL_RUNTIME_ACCESS_POLICY_ACCESS_POLICY_H_
#define ACCEL_RUNTIME_ACCESS_POLICY_ACCESS_POLICY_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/access_policy/cache_claim.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/queue/wakeups.h"

namespace accel::core {

// Validates `window`, in the same way on every backend. Returns the part that
// can affect `device`, which has size 0 if there is none.
absl::StatusOr<accel_access_policy_window> CheckWindow(
    Device& device, accel_access_policy_window window, ExtentCache& cache);
// Like CheckWindow(), for the window of one launch.
absl::StatusOr<accel_access_policy_window> CheckLaunchWindow(
    Device& device, const accel_access_policy_window& window,
    ExtentCache& cache);

// The access policy windows of a stream, which owns this object and whose lock
// guards it.
class StreamWindows final : public StreamObserver {
 public:
  explicit StreamWindows(CacheBudget& budget)
      : stream_claim_(budget), launch_claim_(budget) {}

  // Validates `window`, reserves cache for it and enqueues it on `stream`.
  // Returns what was applied.
  absl::StatusOr<accel_access_policy_window> SetAccessPolicy(
      StreamLock& stream, const accel_access_policy_window& window);

  // Reserves cache for `window`, a result of CheckLaunchWindow(), until
  // `stream` is synchronized or given a window. Returns what can be applied.
  accel_access_policy_window ClaimForLaunch(
      StreamLock& stream, const accel_access_policy_window& window);

  // Calls `submit` with `window`, unless it is empty, instead of the stream's
  // own. All earlier commands of `stream` have been submitted.
  absl::Status SubmitInWindow(StreamLock& stream,
                              const accel_access_policy_window& window,
                              absl::FunctionRef<absl::Status()> submit) const;

 private:
  class WindowCommand;

  void OnStreamSynchronized(Wakeups&) override { launch_claim_.Release(); }

  CacheClaim stream_claim_;
  CacheClaim launch_claim_;
  bool is_observing_ = false;
  // The window that the native stream has.
  accel_access_policy_window submitted_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_ACCESS_POLICY_ACCESS_POLICY_H_
