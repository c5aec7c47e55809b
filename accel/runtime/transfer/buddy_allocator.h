#ifndef ACCEL_RUNTIME_TRANSFER_BUDDY_ALLOCATOR_H_
#define ACCEL_RUNTIME_TRANSFER_BUDDY_ALLOCATOR_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/btree_set.h"

namespace accel::core {

// Divides slabs of one size into blocks whose sizes are powers of two, and
// merges free neighbours. Memory that one size has freed therefore serves any
// other. It only computes addresses. Not thread-safe.
class BuddyAllocator {
 public:
  static constexpr size_t kMinBlockSize = size_t{4} << 10;
  static constexpr size_t kSlabSize = size_t{4} << 20;

  // Returns the size of the block that holds `size` bytes, 1 to kSlabSize.
  static size_t GetBlockSize(size_t size) {
    return kMinBlockSize << GetOrder(size);
  }

  // Adds kSlabSize free bytes at `address`.
  void AddSlab(uintptr_t address);
  // Removes the slabs that are entirely free, and returns their addresses.
  std::vector<uintptr_t> RemoveFreeSlabs();

  bool CanAllocate(size_t size) const { return FindOrder(size) < kOrderCount; }
  // Whether Allocate(size) would not have to split a larger block.
  bool HasExactFit(size_t size) const { return !free_[GetOrder(size)].empty(); }

  // Returns the address of a block of `size` bytes. Requires CanAllocate(size).
  uintptr_t Allocate(size_t size);
  // Frees the block that Allocate(size) returned.
  void Free(uintptr_t address, size_t size);

 private:
  static constexpr size_t kOrderCount =
      std::bit_width(kSlabSize / kMinBlockSize);

  static size_t GetOrder(size_t size) {
    return std::bit_width((size - 1) / kMinBlockSize);
  }
  // Returns the order of the smallest free block for `size`, or kOrderCount.
  size_t FindOrder(size_t size) const;

  absl::btree_set<uintptr_t> slabs_;
  // Free blocks of kMinBlockSize << order bytes, indexed by order.
  std::array<absl::btree_set<uintptr_t>, kOrderCount> free_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_BUDDY_ALLOCATOR_H_
