#include "accel/runtime/trace/trace_writer.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/trace/device_clock.h"

namespace accel::core::trace {
namespace {

constexpr size_t kMaxBacklog = size_t{1} << 15;

// Separates the events of a track, so that viewers keep them in order.
constexpr std::chrono::nanoseconds kMinEventSpacing(10);

// A flow that points backwards by less than this is attributed to clock skew.
// Beyond that, its source is not the signal that ended the wait.
constexpr std::chrono::microseconds kMaxClockSkew(100);

}  // namespace

void TraceWriter::Add(TraceEvent event) {
  const MutexLock lock(added_mutex_);
  if (event.fence == nullptr) event.time = Clock::now();
  added_.push_back(std::move(event));
  if (added_.size() >= kMaxBacklog) is_backlogged_ = true;
}

void TraceWriter::Write(bool poll_devices) {
  const MutexLock lock(write_mutex_);
  MutexLock added_lock(added_mutex_);
  std::vector<TraceEvent> added = std::exchange(added_, {});
  is_backlogged_ = false;
  const Clock::time_point start = Clock::now();
  added_lock.unlock();

  pending_.append_range(added | std::views::as_rvalue);
  if (poll_devices) ResolveFences();
  absl::flat_hash_set<TrackId> blocked;
  for (TraceEvent& event : std::exchange(pending_, {})) {
    if (!blocked.contains(event.track) && TryWrite(event)) continue;
    blocked.insert(event.track);
    pending_.push_back(std::move(event));
  }
  absl::erase_if(latest_times_, [&](const auto& entry) {
    return entry.second < start && !blocked.contains(entry.first);
  });
  if (const absl::Status status = file_.Flush(); !status.ok()) {
    absl::FPrintF(stderr, "accel: ACCEL_TRACE: %s; the trace ends here\n",
                  status.message());
  }
}

void TraceWriter::Finish() {
  const MutexLock lock(write_mutex_);
  file_.Finish();
}

void TraceWriter::ResolveFences() {
  absl::flat_hash_map<const Device*, std::vector<TraceEvent*>> ended;
  absl::flat_hash_set<TrackId> running;
  for (TraceEvent& event : pending_) {
    if (event.fence == nullptr || running.contains(event.track)) continue;
    if (event.fence->HasEnded()) {
      ended[&event.fence->device()].push_back(&event);
    } else {
      running.insert(event.track);
    }
  }
  for (const auto& [device, events] : ended) {
    ConvertToHostTime(events);
    for (TraceEvent* event : events) event->fence = nullptr;
  }
}

bool TraceWriter::TryWrite(TraceEvent& event) {
  const bool is_flow = event.kind == TraceEvent::Kind::kFlow;
  if (event.fence != nullptr || (is_flow && !event.source->time.has_value())) {
    return false;
  }
  Clock::time_point& latest_time = latest_times_[event.track];
  event.time = std::max(event.time, latest_time + kMinEventSpacing);
  if (is_flow) {
    if (*event.source->time > event.time + kMaxClockSkew) return true;
    event.time = std::max(event.time, *event.source->time + kMinEventSpacing);
  }
  latest_time = event.time;
  if (event.kind == TraceEvent::Kind::kFlowSource) {
    *event.source = {event.track, event.time};
  }
  file_.Add(event);
  return true;
}

}  // namespace accel::core::trace
