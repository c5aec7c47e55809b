#include "accel/runtime/queue/quiescence.h"

#include <chrono>
#include <optional>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device_set.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/clock.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Bounded, because the user's code may need a lock that the waiter holds.
constexpr std::chrono::seconds kUserCodeTimeout(30);

absl::Status MakeTimeoutError(const Stream& stream) {
  return MakeError(ACCEL_FAILED_PRECONDITION,
                   "a native call or a capture has occupied %s for %d s",
                   stream.Describe(), kUserCodeTimeout.count());
}

absl::Status CheckNoDeferredUse(Stream& stream, Interval bytes) {
  const Clock::time_point deadline = Clock::now() + kUserCodeTimeout;
  StreamLock locked(stream);
  while (true) {
    const auto [is_found, wait] = locked.FindDeferredUse(bytes);
    if (!is_found) return absl::OkStatus();
    if (wait != nullptr) {
      return MakeError(
          ACCEL_FAILED_PRECONDITION,
          "work that may use these bytes is deferred on %s, behind %s",
          stream.Describe(), wait->Describe());
    }
    if (!locked.WaitForProgress(locked.deferred().has_native_call()
                                    ? deadline
                                    : Clock::time_point::max())) {
      return MakeTimeoutError(stream);
    }
  }
}

absl::Status WaitForSubmittedWork(DeviceSet devices) {
  const Clock::time_point deadline = Clock::now() + kUserCodeTimeout;
  std::vector<SharedFence> fences;
  for (const auto& stream : Reclaimer::GetStreams(devices)) {
    StreamLock locked(*stream);
    std::optional<SharedFence> fence;
    while (!(fence = locked.TryCheckpoint())) {
      if (Clock::now() > deadline) return MakeTimeoutError(*stream);
      locked.Unlocked([] { std::this_thread::sleep_for(kFenceRetryDelay); });
    }
    if (*fence != nullptr) fences.push_back(*fence);
  }
  // A device that has failed is no longer using anything.
  for (const SharedFence& fence : fences) fence->Wait().IgnoreError();
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckCanWait(DeviceSet devices) {
  for (const auto& stream : Reclaimer::GetStreams(devices)) {
    const StreamLock locked(*stream);
    if (locked.IsInOwnNativeCall()) {
      return absl::FailedPreconditionError(
          "a native call cannot wait for the work of its own stream");
    }
    if (locked.native().IsCapturing()) {
      return MakeError(
          ACCEL_FAILED_PRECONDITION,
          "%s is being captured, so accel cannot wait for its work",
          stream->Describe());
    }
  }
  return absl::OkStatus();
}

absl::Status CheckNoDeferredUse(DeviceSet devices, Interval bytes) {
  ACCEL_RETURN_IF_ERROR(CheckCanWait(devices));
  for (const auto& stream : Reclaimer::GetStreams(devices)) {
    ACCEL_RETURN_IF_ERROR(CheckNoDeferredUse(*stream, bytes));
  }
  return absl::OkStatus();
}

absl::Status WaitUntilUnused(DeviceSet devices, Interval bytes) {
  ACCEL_RETURN_IF_ERROR(CheckNoDeferredUse(devices, bytes));
  return WaitForSubmittedWork(devices);
}

absl::Status RunWhileIdle(DeviceSet devices,
                          absl::FunctionRef<absl::Status()> body) {
  // So that submitters are locked out only briefly.
  ACCEL_RETURN_IF_ERROR(WaitForSubmittedWork(devices));
  absl::Status status;
  Stream::RunWhileIdle(Reclaimer::GetStreams(devices),
                       [&] { status = body(); });
  return status;
}

}  // namespace accel::core
