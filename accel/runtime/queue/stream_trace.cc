// StreamLock's methods that write to the trace.

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/trace/trace.h"
#include "accel/runtime/trace/trace_event.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/clock.h"

namespace accel::core {

trace::Track::Timestamp StreamLock::RecordTraceTimestamp() {
  if (native().IsCapturing()) return {};
  const Clock::time_point earliest = Clock::now();
  // As a checkpoint, so that the stream is not destroyed before it completes.
  const absl::StatusOr<SharedFence> fence =
      CatchExceptions([&] { return native().RecordTimestamp(); });
  return {fence.value_or(nullptr), earliest};
}

void StreamLock::TraceBegin(trace::TraceEventInfo info) {
  track()->Begin(std::move(info), RecordTraceTimestamp());
  track()->AddFlow("submit", trace::AddCallFlowSource());
}

void StreamLock::TraceEnd(const absl::Status& outcome,
                          trace::SharedFlowSource cause) {
  track()->End(RecordTraceTimestamp(), std::move(cause), outcome.message());
}

trace::SharedFlowSource StreamLock::TraceSignal(std::string title) {
  // No timestamp, which would come after the signal's own fence.
  track()->Begin({std::move(title)});
  track()->AddFlow("submit", trace::AddCallFlowSource());
  trace::SharedFlowSource source = track()->AddFlowSource();
  track()->End();
  return source;
}

void StreamLock::TraceFailure() {
  if (!track()->is_in_slice()) track()->Begin({"failure"});
  while (track()->is_in_slice()) {
    track()->End({}, nullptr, deferred().failure().message());
  }
}

}  // namespace accel::core
