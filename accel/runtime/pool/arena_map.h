#ifndef ACCEL_RUNTIME_POOL_ARENA_MAP_H_
#define ACCEL_RUNTIME_POOL_ARENA_MAP_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "accel/runtime/address/interval.h"

namespace accel::core {

class Arena;

// Maps each unit of the pools' addresses to the arena that was last given it.
// A lookup takes no lock, and is cheap enough for each argument of a launch.
class ArenaMap {
 public:
  // Arenas own memory in aligned units of this size.
  static constexpr size_t kUnitSize = size_t{64} << 10;

  // Returns null if `address`, which may be any integer, is in no pool.
  static Arena* Find(uintptr_t address) {
    const Leaf* const leaf = FindLeaf(address);
    return leaf == nullptr ? nullptr
                           : leaf->arenas[GetUnitIndex(address)].load(
                                 std::memory_order_acquire);
  }

  // Assigns whole `units` to `arena`, or with null removes them.
  static void Assign(Interval units, Arena* arena);

 private:
  static constexpr size_t kUnitsPerLeaf = 4096;
  static constexpr size_t kLeafSize = kUnitsPerLeaf * kUnitSize;
  static constexpr size_t kBucketCount = 4096;

  // Leaves are never freed.
  struct Leaf {
    // The first address, divided by kLeafSize.
    uintptr_t key;
    Leaf* next;
    std::array<std::atomic<Arena*>, kUnitsPerLeaf> arenas = {};
  };

  static size_t GetUnitIndex(uintptr_t address) {
    return address / kUnitSize % kUnitsPerLeaf;
  }

  static Leaf* FindLeaf(uintptr_t address) {
    const uintptr_t key = address / kLeafSize;
    Leaf* leaf = buckets_[key % kBucketCount].load(std::memory_order_acquire);
    while (leaf != nullptr && leaf->key != key) leaf = leaf->next;
    return leaf;
  }

  static Leaf& FindOrAddLeaf(uintptr_t address);

  static inline std::array<std::atomic<Leaf*>, kBucketCount> buckets_ = {};
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_POOL_ARENA_MAP_H_
