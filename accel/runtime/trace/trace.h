// Tracing, which ACCEL_TRACE turns on. While it is off, a call pays for reading
// one flag, and a command for testing one pointer.

#ifndef ACCEL_RUNTIME_TRACE_TRACE_H_
#define ACCEL_RUNTIME_TRACE_TRACE_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/optimization.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/trace/trace_event.h"
#include "accel/support/clock.h"

namespace accel::core::trace {

namespace internal {
inline std::atomic<bool> may_be_on = true;
}  // namespace internal

// Returns whether tracing is on. Also true until Start() has read ACCEL_TRACE.
inline bool IsOn() {
  return ABSL_PREDICT_FALSE(
      internal::may_be_on.load(std::memory_order_relaxed));
}

// Opens the file, once. On failure, prints the error and turns tracing off.
void Start();

// Adds the events of one thread or stream. Not thread-safe. It never throws: a
// host that is out of memory loses events instead.
class Track {
 public:
  static Track& GetForThisThread();
  Track(const Device& device, uint64_t stream_id);

  // Sets the track's title. Unlike the other methods, it is thread-safe.
  void SetName(std::string name) const noexcept;

  // A timed fence, and the time just before it was recorded.
  struct Timestamp {
    SharedFence fence;
    Clock::time_point earliest;
  };

  // Begins a slice. Here and below, an event without a `timestamp` gets the
  // earliest time that the track's previous events allow.
  void Begin(TraceEventInfo info, Timestamp timestamp = {}) noexcept;
  // Ends the innermost slice, if there is one, with a flow from `cause`.
  void End(Timestamp timestamp = {}, SharedFlowSource cause = nullptr,
           std::string_view error = {}) noexcept;

  // Returns a flow source in the innermost slice, or null if there is no slice.
  SharedFlowSource AddFlowSource() noexcept;
  // Adds a flow from `from`, unless it is null, to the innermost slice, if any.
  void AddFlow(const char* title, SharedFlowSource from,
               Timestamp timestamp = {}) noexcept;

  bool is_in_slice() const { return depth_ > 0; }

 private:
  explicit Track(TrackId id) : id_(id) {}

  void Add(TraceEvent event, Timestamp timestamp = {}) const noexcept;

  const TrackId id_;
  int depth_ = 0;
};

// Ends this thread's innermost slice, and writes the buffered events if there
// is a backlog or the process is exiting. The caller holds no lock.
void EndCall(std::string_view error) noexcept;

// Returns a flow source in this thread's API call, or null if tracing is off.
inline SharedFlowSource AddCallFlowSource() {
  return IsOn() ? Track::GetForThisThread().AddFlowSource() : nullptr;
}

// Adds a flow from `signal`, unless it is null, to this thread's API call.
inline void AddSignalFlow(SharedFlowSource signal) {
  if (signal == nullptr) return;
  Track::GetForThisThread().AddFlow("signal", std::move(signal));
}

}  // namespace accel::core::trace

#endif  // ACCEL_RUNTIME_TRACE_TRACE_H_
