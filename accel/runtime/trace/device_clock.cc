#include "accel/runtime/trace/device_clock.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/fence.h"
#include "accel/support/backoff.h"
#include "accel/support/clock.h"
#include "accel/support/poller.h"

namespace accel::core::trace {
namespace {

// An idle stream can still share a hardware queue with a long kernel.
constexpr std::chrono::milliseconds kProbeTimeout(2);
// The first probe wakes the device up.
constexpr int kProbeCount = 2;

// Records fences on an idle stream of `device`, where they complete at once.
// Calls `visit(fence, time)` for each, with a time just before it completed.
void ProbeDevice(Device& device, auto visit) {
  const absl::StatusOr<accel_native_stream> stream =
      device.stream_cache().Take();
  if (!stream.ok()) return;
  const auto recycle = [&device, stream = *stream] {
    if (device.stream_cache().TryAdd(stream)) return;
    device.Call(&accel_plugin::destroy_stream, stream);
  };
  for (int i = 0; i < kProbeCount; ++i) {
    const Clock::time_point start = Clock::now();
    absl::StatusOr<Fence> fence =
        Fence::Record(device, *stream, /*timed=*/true);
    if (!fence.ok()) break;
    if (!Backoff::SpinUntil([&] { return fence->HasEnded(); }, kProbeTimeout)) {
      // Only an idle stream may be cached or destroyed.
      Poller::Get().Watch([pending = Share(*std::move(fence)), recycle] {
        if (!pending->HasEnded()) return false;
        pending->device().cleanup_thread().Post(
            [pending, recycle] { recycle(); });
        return true;
      });
      return;
    }
    visit(*fence, start);
  }
  recycle();
}

}  // namespace

void ConvertToHostTime(std::span<TraceEvent* const> events) {
  // Devices report only time differences, which lose precision as they grow, so
  // each batch of events has its own origin.
  const Fence& origin = *events.front()->fence;
  Device& device = origin.device();

  // No fence completes before it is recorded, so each one bounds the origin.
  Clock::time_point origin_time;
  const auto measure = [&](const Fence& fence, Clock::time_point record_time) {
    const absl::StatusOr<int64_t> nanoseconds = device.Get<int64_t>(
        &accel_plugin::time_events, origin.native(), fence.native());
    if (!nanoseconds.ok()) return Clock::duration::min();
    const Clock::duration offset(*nanoseconds);
    origin_time = std::max(origin_time, record_time - offset);
    return offset;
  };
  ProbeDevice(device, measure);
  std::vector<Clock::duration> offsets(events.size());
  for (size_t i = 0; i < events.size(); ++i) {
    offsets[i] = measure(*events[i]->fence, events[i]->time);
  }
  // The events of a failed device keep the times at which they were added.
  for (size_t i = 0; i < events.size(); ++i) {
    events[i]->time = std::max(events[i]->time, origin_time + offsets[i]);
  }
}

}  // namespace accel::core::trace
