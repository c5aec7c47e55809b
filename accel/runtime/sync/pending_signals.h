#ifndef ACCEL_RUNTIME_SYNC_PENDING_SIGNALS_H_
#define ACCEL_RUNTIME_SYNC_PENDING_SIGNALS_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/status/status.h"
#include "accel/runtime/device/fence.h"

namespace accel::core {

// The signals of a timeline that are submitted and not known to have completed.
// Not thread-safe.
class PendingSignals {
 public:
  bool empty() const { return queues_.empty(); }

  // Adds a signal of `value`. Fences with one `stream_id` complete in order.
  void Add(uint64_t value, SharedFence fence, uint64_t stream_id);

  // Returns the fence of the lowest signal of at least `value`, or null.
  const SharedFence* Find(uint64_t value) const;

  // Removes the signals that are complete or at most `value`, and returns the
  // highest value reached. A failed device's are removed too, and set `fault`.
  uint64_t Collect(uint64_t value, absl::Status& fault);
  // Like Collect(), but makes one query for each stream and ignores faults.
  uint64_t CollectOlderHalves(uint64_t value);

 private:
  struct Signal {
    uint64_t value;
    SharedFence fence;
  };
  // Never empty, and in increasing order.
  struct StreamQueue {
    uint64_t stream_id;
    std::deque<Signal> signals;
  };

  std::vector<StreamQueue> queues_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_PENDING_SIGNALS_H_
