// Delays returning an address reservation to HIP.
//
// HIP looks up reservations by base address, and erases a freed one only after
// it has retired every command that used it, which no call can force. Until
// then it mistakes a new reservation at that address for the old one, and
// releases that twice. It also drops any allocation that starts there.

#ifndef BACKENDS_HIP_ADDRESS_QUARANTINE_H_
#define BACKENDS_HIP_ADDRESS_QUARANTINE_H_

#include <cstddef>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "accel/support/mutex.h"

namespace accel::hip {

// Tracks the process's reservations, and the ranges in use in each. A
// reservation with no range in use is idle: it stays reserved, and its
// addresses can be requested again. Thread-safe.
class AddressQuarantine {
 public:
  using Range = std::span<std::byte>;

  // Beyond either limit the reservation that has been idle longest is freed.
  // Each takes one of the process's memory mappings.
  static constexpr size_t kMaxIdleCount = 4096;
  static constexpr size_t kMaxIdleBytes = size_t{16} << 40;

  static AddressQuarantine& Get();

  // Adds the new reservation `range`, of which `used_range` is in use.
  void Add(Range range, Range used_range);
  // Marks `size` bytes at `base` as in use and returns true, if they lie in an
  // unused part of one reservation.
  bool TryReuse(void* base, size_t size);
  // Marks the range at `base` as unused. Returns the evicted reservations,
  // which the caller must free.
  std::vector<Range> Retire(void* base);

 private:
  struct Reservation {
    Range range;
    std::vector<Range> in_use;
  };

  // Returns the last reservation that starts at or before `address`, or null.
  Reservation* FindReservation(void* address)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  core::Mutex mutex_;
  std::map<void*, Reservation> reservations_ ABSL_GUARDED_BY(mutex_);
  std::deque<Reservation*> idle_ ABSL_GUARDED_BY(mutex_);
  size_t idle_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace accel::hip

#endif  // BACKENDS_HIP_ADDRESS_QUARANTINE_H_
