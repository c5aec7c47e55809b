

#ifndef ACCEL_RUNTIME_TRACE_TRACE_EVENT_H_
#define ACCEL_RUNTIME_TRACE_TRACE_EVENT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "accel/runtime/device/fence.h"
#include "accel/support/clock.h"

namespace accel::core::trace {

// A row of the trace: a thread or a stream.
using TrackId = int32_t;

struct TraceEventInfo {
  using Value = std::variant<uint64_t, std::string>;

  std::string title;
  std::vector<std::pair<const char*, Value>> details = {};
};

// The start of flow events. Only the TraceWriter accesses it.
struct FlowSource {
  TrackId track = 0;
  // Empty until the track's earlier events have been written.
  std::optional<Clock::time_point> time = std::nullopt;
};
using SharedFlowSource = std::shared_ptr<FlowSource>;

struct TraceEvent {
  enum class Kind {
    kTrackName,
    // These delimit a slice. Slices nest.
    kBegin,
    kEnd,
    // Sets the track and time of `source`, inside the innermost slice.
    kFlowSource,
    // Ends a flow from `source` in the innermost slice.
    kFlow,
  };

  Kind kind;
  TrackId track = 0;
  TraceEventInfo info = {};
  SharedFlowSource source = nullptr;
  // If not null, a timed fence whose completion gives the event its time.
  SharedFence fence = nullptr;
  // Initially a lower bound: when the host added the event.
  Clock::time_point time = {};
};

}  // namespace accel::core::trace

#endif  // ACCEL_RUNTIME_TRACE_TRACE_EVENT_H_
