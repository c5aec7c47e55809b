#ifndef ACCEL_RUNTIME_TRACE_TRACE_WRITER_H_
#define ACCEL_RUNTIME_TRACE_TRACE_WRITER_H_

#include <atomic>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "accel/runtime/trace/trace_event.h"
#include "accel/runtime/trace/trace_file.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"

namespace accel::core::trace {

// Buffers events, and writes them once their times are known. Thread-safe.
class TraceWriter {
 public:
  explicit TraceWriter(TraceFile file) : file_(std::move(file)) {}

  // Buffers `event`, with the current time unless it has a fence. A flow source
  // must be added before its flows.
  void Add(TraceEvent event);

  // Returns whether events are being added faster than they are written.
  bool is_backlogged() const { return is_backlogged_; }

  // Writes the events that are not waiting for a device and, if `poll_devices`,
  // those whose fences have completed.
  void Write(bool poll_devices);

  // Ends a trace that goes to a pipe. See TraceFile::Finish().
  void Finish();

 private:
  // Replaces the fences that have ended with their completion times.
  void ResolveFences() ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_);
  // Returns false if the time of `event`, or of its source, is still unknown.
  bool TryWrite(TraceEvent& event) ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_);

  Mutex added_mutex_;
  std::vector<TraceEvent> added_ ABSL_GUARDED_BY(added_mutex_);
  std::atomic<bool> is_backlogged_ = false;

  Mutex write_mutex_;
  // In insertion order, so each event follows those that it depends on.
  std::vector<TraceEvent> pending_ ABSL_GUARDED_BY(write_mutex_);
  // The time of the last written event of each recently active track.
  absl::flat_hash_map<TrackId, Clock::time_point> latest_times_
      ABSL_GUARDED_BY(write_mutex_);
  TraceFile file_ ABSL_GUARDED_BY(write_mutex_);
};

}  // namespace accel::core::trace

#endif  // ACCEL_RUNTIME_TRACE_TRACE_WRITER_H_
