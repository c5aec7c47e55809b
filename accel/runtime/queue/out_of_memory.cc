#include "accel/runtime/queue/out_of_memory.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/device_set.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/host_memory.h"
#include "accel/support/status.h"

namespace accel::core {

void Reclaim(Device& device) {
  // A copy through the host is deferred and owns its memory, but needs no
  // signal.
  for (const auto& stream : Reclaimer::GetStreams(DeviceSet::All())) {
    StreamLock locked(*stream);
    if (!locked.deferred().has_wait() && !locked.deferred().has_native_call()) {
      locked.WaitUntilSubmitted().IgnoreError();
    }
  }
  Reclaimer::FlushAll();
  device.Trim();
  Reclaimer::FlushAll();
}

absl::Status CheckHostMemoryOrReclaim() {
  if (CheckHostMemory().ok()) return absl::OkStatus();
  for (const auto& device : Device::GetOpenDevices()) Reclaim(*device);
  return CheckHostMemory();
}

absl::Status AllocateOrReclaim(Device& device,
                               absl::FunctionRef<absl::Status()> allocate) {
  thread_local bool is_nested = false;
  if (std::exchange(is_nested, true)) return allocate();
  const absl::Cleanup leave = [] { is_nested = false; };
  ACCEL_RETURN_IF_ERROR(CheckHostMemoryOrReclaim());
  absl::Status status = allocate();
  if (!absl::IsResourceExhausted(status)) return status;
  Reclaim(device);
  return allocate();
}

}  // namespace accel::core
