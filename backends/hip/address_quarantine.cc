#include "backends/hip/address_quarantine.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <vector>

#include "accel/support/mutex.h"

namespace accel::hip {

AddressQuarantine& AddressQuarantine::Get() {
  static auto* const quarantine = new AddressQuarantine;
  return *quarantine;
}

void AddressQuarantine::Add(Range range, Range used_range) {
  const core::MutexLock lock(mutex_);
  reservations_[range.data()] = {range, {used_range}};
}

bool AddressQuarantine::TryReuse(void* base, size_t size) {
  const core::MutexLock lock(mutex_);
  Reservation* const reservation = FindReservation(base);
  if (reservation == nullptr) return false;
  const Range range = reservation->range;
  const size_t offset = static_cast<std::byte*>(base) - range.data();
  if (size > range.size() || offset > range.size() - size) return false;

  const Range requested = range.subspan(offset, size);
  if (std::ranges::any_of(reservation->in_use, [&](Range used_range) {
        return used_range.begin() < requested.end() &&
               requested.begin() < used_range.end();
      })) {
    return false;
  }
  reservation->in_use.push_back(requested);
  if (std::erase(idle_, reservation) != 0) idle_bytes_ -= range.size();
  return true;
}

std::vector<AddressQuarantine::Range> AddressQuarantine::Retire(void* base) {
  const core::MutexLock lock(mutex_);
  Reservation& reservation = *FindReservation(base);
  std::erase_if(reservation.in_use,
                [&](Range used_range) { return used_range.data() == base; });
  if (!reservation.in_use.empty()) return {};
  idle_.push_back(&reservation);
  idle_bytes_ += reservation.range.size();

  std::vector<Range> evicted;
  while (idle_.size() > kMaxIdleCount ||
         (idle_.size() > 1 && idle_bytes_ > kMaxIdleBytes)) {
    const Range oldest = evicted.emplace_back(idle_.front()->range);
    idle_.pop_front();
    idle_bytes_ -= oldest.size();
    reservations_.erase(oldest.data());
  }
  return evicted;
}

AddressQuarantine::Reservation* AddressQuarantine::FindReservation(
    void* address) {
  const auto next = reservations_.upper_bound(address);
  return next == reservations_.begin() ? nullptr : &std::prev(next)->second;
}

}  // namespace accel::hip
