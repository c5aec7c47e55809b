#ifndef ACCEL_RUNTIME_SYNC_WAIT_QUEUE_H_
#define ACCEL_RUNTIME_SYNC_WAIT_QUEUE_H_

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "absl/container/btree_map.h"
#include "accel/runtime/device/backend.h"
#include "accel/runtime/queue/wakeups.h"

namespace accel::core {

// One wait, for a timeline's value or a keyed mutex's key.
struct WaitId {
  friend auto operator<=>(const WaitId&, const WaitId&) = default;

  uint64_t value = 0;
  // Distinguishes waits for the same value.
  const void* owner = nullptr;
};

// Waiters, ordered by value. Waking a waiter removes it. Not thread-safe.
class WaitQueue {
 public:
  bool empty() const { return entries_.empty(); }
  uint64_t GetLowestValue() const { return entries_.begin()->first.value; }

  // Adds `waiter`, whose wait `driver`, if given, could perform natively.
  void Add(const WaitId& wait, std::shared_ptr<Waiter> waiter,
           std::optional<DriverId> driver = std::nullopt) {
    entries_.insert({wait, {std::move(waiter), driver}});
  }
  // Returns false if `wait` is not in the queue.
  bool Remove(const WaitId& wait) { return entries_.erase(wait) != 0; }

  void WakeOne(uint64_t value, Wakeups& wakeups) {
    const auto first = entries_.lower_bound({value, nullptr});
    if (first == entries_.end() || first->first.value != value) return;
    wakeups.Add(std::move(first->second.waiter));
    entries_.erase(first);
  }

  // Wakes the waiters for values in [low, high]; only `driver`'s, if given.
  void WakeBetween(uint64_t low, uint64_t high, Wakeups& wakeups,
                   std::optional<DriverId> driver = std::nullopt) {
    auto it = entries_.lower_bound({low, nullptr});
    while (it != entries_.end() && it->first.value <= high) {
      if (driver.has_value() && it->second.driver != driver) {
        ++it;
        continue;
      }
      wakeups.Add(std::move(it->second.waiter));
      it = entries_.erase(it);
    }
  }
  void WakeAll(Wakeups& wakeups) { WakeBetween(0, UINT64_MAX, wakeups); }

 private:
  struct Entry {
    std::shared_ptr<Waiter> waiter;
    std::optional<DriverId> driver;
  };

  absl::btree_map<WaitId, Entry, std::less<>> entries_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_WAIT_QUEUE_H_
