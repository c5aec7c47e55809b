#include "accel/runtime/pool/arena_map.h"

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "accel/runtime/address/interval.h"
#include "accel/runtime/pool/arena.h"
#include "accel/support/mutex.h"

namespace accel::core {

void ArenaMap::Assign(Interval units, Arena* arena) {
  for (uintptr_t address = units.begin; address < units.end;) {
    const uintptr_t end = address + std::min(units.end - address,
                                             kLeafSize - address % kLeafSize);
    Leaf* const leaf =
        arena == nullptr ? FindLeaf(address) : &FindOrAddLeaf(address);
    for (; leaf != nullptr && address < end; address += kUnitSize) {
      leaf->arenas[GetUnitIndex(address)].store(arena,
                                                std::memory_order_release);
    }
    address = end;
  }
}

ArenaMap::Leaf& ArenaMap::FindOrAddLeaf(uintptr_t address) {
  static constinit Mutex mutex;
  const MutexLock lock(mutex);
  if (Leaf* const leaf = FindLeaf(address)) return *leaf;
  const uintptr_t key = address / kLeafSize;
  std::atomic<Leaf*>& bucket = buckets_[key % kBucketCount];
  bucket = new Leaf{.key = key, .next = bucket};
  return *bucket;
}

}  // namespace accel::core
