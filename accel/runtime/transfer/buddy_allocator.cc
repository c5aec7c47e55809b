#include "accel/runtime/transfer/buddy_allocator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <vector>

namespace accel::core {

void BuddyAllocator::AddSlab(uintptr_t address) {
  slabs_.insert(address);
  free_.back().insert(address);
}

std::vector<uintptr_t> BuddyAllocator::RemoveFreeSlabs() {
  std::vector<uintptr_t> removed(free_.back().begin(), free_.back().end());
  free_.back().clear();
  for (const uintptr_t address : removed) slabs_.erase(address);
  return removed;
}

size_t BuddyAllocator::FindOrder(size_t size) const {
  size_t order = GetOrder(size);
  while (order < kOrderCount && free_[order].empty()) ++order;
  return order;
}

uintptr_t BuddyAllocator::Allocate(size_t size) {
  size_t order = FindOrder(size);
  const uintptr_t address = free_[order].extract(free_[order].begin()).value();
  while (order-- > GetOrder(size)) {
    free_[order].insert(address + (kMinBlockSize << order));
  }
  return address;
}

void BuddyAllocator::Free(uintptr_t address, size_t size) {
  const uintptr_t slab = *std::prev(slabs_.upper_bound(address));
  size_t order = GetOrder(size);
  for (; order + 1 < kOrderCount; ++order) {
    const uintptr_t buddy = slab + ((address - slab) ^ kMinBlockSize << order);
    if (free_[order].erase(buddy) == 0) break;
    address = std::min(address, buddy);
  }
  free_[order].insert(address);
}

}  // namespace accel::core
