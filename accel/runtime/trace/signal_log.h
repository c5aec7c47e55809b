#ifndef ACCEL_RUNTIME_TRACE_SIGNAL_LOG_H_
#define ACCEL_RUNTIME_TRACE_SIGNAL_LOG_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "accel/runtime/trace/trace_event.h"

namespace accel::core::trace {

// Maps the values of a timeline's latest signals to their flow sources, so that
// a wait can be linked to the signal that ended it. Not thread-safe.
class SignalLog {
 public:
  explicit SignalLog(uint64_t initial_value) : floor_(initial_value) {}

  void Add(uint64_t value, SharedFlowSource signal) {
    if (signal == nullptr) return;
    signals_.try_emplace(value, std::move(signal));
    if (signals_.size() <= kMaxSignals) return;
    floor_ = std::max(floor_, signals_.begin()->first);
    signals_.erase(signals_.begin());
  }

  // Adds a signal that raises the counter from `from` to `value` at once, and
  // so replaces the pending signals in that range.
  void AddImmediate(uint64_t from, uint64_t value, SharedFlowSource signal) {
    if (signal == nullptr || value <= from) return;
    signals_.erase(signals_.upper_bound(from), signals_.upper_bound(value));
    Add(value, std::move(signal));
  }

  // Returns the signal that ends a wait for `value`, or null if it is unknown.
  SharedFlowSource Find(uint64_t value) const {
    const auto found = signals_.lower_bound(value);
    return value <= floor_ || found == signals_.end() ? nullptr : found->second;
  }

 private:
  static constexpr size_t kMaxSignals = 4096;

  // Values up to this were never signalled, or have been evicted.
  uint64_t floor_;
  std::map<uint64_t, SharedFlowSource> signals_;
};

}  // namespace accel::core::trace

#endif  // ACCEL_RUNTIME_TRACE_SIGNAL_LOG_H_
