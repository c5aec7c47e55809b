#include "accel/runtime/sync/pending_signals.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace accel::core {

void PendingSignals::Add(uint64_t value, SharedFence fence,
                         uint64_t stream_id) {
  auto found = std::ranges::find(queues_, stream_id, &StreamQueue::stream_id);
  if (found == queues_.end()) {
    found = queues_.insert(found, {stream_id, {}});
  } else if (found->signals.back().value >= value) {
    return;
  }
  found->signals.push_back({value, std::move(fence)});
}

const SharedFence* PendingSignals::Find(uint64_t value) const {
  const Signal* lowest = nullptr;
  for (const StreamQueue& queue : queues_) {
    if (queue.signals.back().value < value) continue;
    const Signal& signal =
        *std::ranges::lower_bound(queue.signals, value, {}, &Signal::value);
    if (lowest == nullptr || signal.value < lowest->value) lowest = &signal;
  }
  return lowest == nullptr ? nullptr : &lowest->fence;
}

uint64_t PendingSignals::Collect(uint64_t value, absl::Status& fault) {
  std::erase_if(queues_, [&](StreamQueue& queue) {
    absl::Status status;
    const auto is_complete = [&](const Signal& signal) {
      if (signal.value <= value) return true;
      const absl::StatusOr<bool> complete = signal.fence->IsComplete();
      status.Update(complete.status());
      return complete.value_or(false);
    };
    // A driver's query is slow, so test both ends and then bisect.
    auto& signals = queue.signals;
    if (is_complete(signals.front())) {
      const auto end =
          signals.size() == 1 || is_complete(signals.back())
              ? signals.end()
              : std::partition_point(signals.begin() + 1, signals.end() - 1,
                                     is_complete);
      value = std::max(value, std::prev(end)->value);
      signals.erase(signals.begin(), end);
    }
    fault.Update(status);
    return signals.empty() || !status.ok();
  });
  return value;
}

uint64_t PendingSignals::CollectOlderHalves(uint64_t value) {
  std::erase_if(queues_, [&](StreamQueue& queue) {
    auto& signals = queue.signals;
    const auto middle = signals.begin() + (std::ssize(signals) - 1) / 2;
    if (middle->value <= value || middle->fence->IsComplete().value_or(false)) {
      value = std::max(value, middle->value);
      signals.erase(signals.begin(), middle + 1);
    }
    return signals.empty();
  });
  return value;
}

}  // namespace accel::core
