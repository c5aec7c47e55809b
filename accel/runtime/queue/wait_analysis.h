// Links the waits of blocked streams to deferred signals, and finds cycles.

#ifndef ACCEL_RUNTIME_QUEUE_WAIT_ANALYSIS_H_
#define ACCEL_RUNTIME_QUEUE_WAIT_ANALYSIS_H_

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "accel/runtime/queue/command.h"

namespace accel::core {

struct BlockedStream {
  // Empty unless a wait is what blocks the stream.
  std::optional<SyncPoint> awaited = std::nullopt;
  // The signals that are deferred behind it.
  std::vector<SyncPoint> signals = {};
};

struct WaitDiagnosis {
  // The index of the stream with the lowest signal that would end the wait.
  std::optional<size_t> signaller = std::nullopt;
  // Following `signaller` leads back to the stream, and no stream outside a
  // cycle, device or other process is known to end any wait on the way.
  bool is_in_cycle = false;
};

// Returns a diagnosis for each of `streams`, in O(n log n) time for n waits and
// signals.
std::vector<WaitDiagnosis> DiagnoseWaits(
    std::span<const BlockedStream> streams);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_WAIT_ANALYSIS_H_
