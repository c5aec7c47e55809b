#ifndef ACCEL_RUNTIME_POOL_HEAP_H_
#define ACCEL_RUNTIME_POOL_HEAP_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/container/btree_map.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/pool/block.h"

namespace accel::core {

class Arena;

// A two-level segregated fit allocator of addresses, which splits and merges in
// constant time. Its blocks cover all addresses; those that it does not own are
// absent. Not thread-safe.
class Heap {
 public:
  static constexpr size_t kAlignment = 256;

  // `arena` is stored in each block.
  explicit Heap(Arena* arena) : arena_(arena) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // Reserves the records for one of the changes below. Returns false at the
  // limit.
  bool ReserveRecords();

  // Allocates `size` bytes, a multiple of kAlignment. Returns null if a
  // constant-time search finds no block, or if there is no free record.
  ABSL_ATTRIBUTE_ALWAYS_INLINE Block* Take(size_t size) {
    const size_t bin = GetBin(size);
    Block* free = bins_[bin];
    if (free == nullptr || free->size < size) free = FindFirstAbove(bin);
    if (ABSL_PREDICT_FALSE(free == nullptr || free_records_ == nullptr)) {
      return nullptr;
    }
    return TakeFrom(*free, size);
  }

  // Returns a free block of at least `size` bytes, after a full search, or
  // null.
  Block* FindFit(size_t size) const;

  ABSL_ATTRIBUTE_ALWAYS_INLINE Block* TakeFrom(Block& free, size_t size) {
    Block* taken = &free;
    if (free.size == size) {
      RemoveFromBin(free);
    } else {
      taken = &SplitFront(free, size);
      UpdateBin(free);
    }
    taken->state = Block::State::kLive;
    Push(unindexed_, *taken);
    return taken;
  }

  // Removes `block`, whose buffer is destroyed, from the results of FindLive().
  ABSL_ATTRIBUTE_ALWAYS_INLINE void RemoveFromIndex(Block& block) {
    if (ABSL_PREDICT_TRUE(block.link != nullptr)) {
      Unlink(block);
    } else {
      EraseFromMap(block);
    }
  }

  // Frees a block that is in no list, and merges it with its free neighbours.
  ABSL_ATTRIBUTE_ALWAYS_INLINE void Deallocate(Block& block, uint64_t free_time,
                                               uint64_t submitted_time) {
    Block& before = *block.before;
    Block& after = *block.after;
    block.free_time = free_time;
    block.recent = block.bytes();
    if (before.state == Block::State::kFree) {
      RemoveFromBin(before);
      MergeFree(block, submitted_time);
    }
    if (after.state == Block::State::kFree) {
      MergeFree(after, submitted_time);
      UpdateBin(after);
    } else {
      block.state = Block::State::kFree;
      AddToBin(block, GetBin(block.size));
    }
  }

  // Returns the last live block that starts at or before `address`, or null.
  Block* FindLive(uintptr_t address);

  // The bytes that are not absent.
  size_t size() const { return size_; }
  // Makes absent addresses free.
  void Add(Interval bytes);
  // Makes addresses of a free block absent. Returns the block below them.
  Block& Remove(Block& free, Interval bytes);

  // Returns the free blocks of at least `size` bytes.
  std::vector<Block*> ListFreeBlocks(size_t size) const;
  // Returns the numbers of free bytes just below and just above `absent`.
  std::pair<size_t, size_t> GetAdjacentFreeSizes(Interval absent) const;

 private:
  // Each doubling of the size has 2^kStepBits bins.
  static constexpr int kStepBits = 5;
  static constexpr size_t kSteps = size_t{1} << kStepBits;
  static constexpr size_t kLevels = 64 - 8 - kStepBits + 1;

  static size_t GetBin(size_t size) {
    const size_t units = size / kAlignment;
    const int shift = std::bit_width(units | kSteps) - 1 - kStepBits;
    return static_cast<size_t>(shift) * kSteps + (units >> shift);
  }

  static void Push(Block*& head, Block& block) {
    block.next = std::exchange(head, &block);
    block.link = &head;
    if (block.next != nullptr) block.next->link = &block.next;
  }
  static void Unlink(const Block& block) {
    *block.link = block.next;
    if (block.next != nullptr) block.next->link = block.link;
  }

  void AddToBin(Block& block, size_t bin) {
    block.bin = static_cast<uint16_t>(bin);
    Push(bins_[bin], block);
    steps_in_use_[bin / kSteps] |= 1U << bin % kSteps;
    levels_in_use_ |= uint64_t{1} << bin / kSteps;
  }
  void RemoveFromBin(const Block& block) {
    const size_t bin = block.bin;
    Unlink(block);
    if (bins_[bin] != nullptr) return;
    uint32_t& steps = steps_in_use_[bin / kSteps];
    steps &= ~(1U << bin % kSteps);
    if (steps == 0) levels_in_use_ &= ~(uint64_t{1} << bin / kSteps);
  }
  void UpdateBin(Block& block) {
    const size_t bin = GetBin(block.size);
    if (bin == block.bin) return;
    RemoveFromBin(block);
    AddToBin(block, bin);
  }

  // Returns a block of the lowest non-empty bin above `bin`, or null.
  Block* FindFirstAbove(size_t bin) const {
    size_t level = bin / kSteps;
    uint32_t steps = steps_in_use_[level] & ~1U << bin % kSteps;
    if (steps == 0) {
      const uint64_t levels = levels_in_use_ & ~uint64_t{1} << level;
      if (levels == 0) return nullptr;
      level = std::countr_zero(levels);
      steps = steps_in_use_[level];
    }
    return bins_[level * kSteps + std::countr_zero(steps)];
  }

  // Gives the first `size` bytes of `block` to a new one, which is in no list.
  Block& SplitFront(Block& block, size_t size) {
    Block& front = *std::exchange(free_records_, free_records_->next);
    front.begin = block.begin;
    front.size = size;
    front.free_time = block.free_time;
    front.recent = block.recent;
    front.before = block.before;
    front.after = &block;
    block.before->after = &front;
    block.before = &front;
    block.begin += size;
    block.size -= size;
    return front;
  }

  // Merges the previous block, which is in no list, into `block`.
  void MergeBefore(Block& block) {
    Block& merged = *block.before;
    block.begin = merged.begin;
    block.size += merged.size;

    block.before = merged.before;
    block.before->after = &block;
    merged.state = Block::State::kAbsent;
    merged.next = std::exchange(free_records_, &merged);
  }

  // Like MergeBefore(), for free blocks. A small free must not make all of a
  // large neighbour appear to be still in use.
  void MergeFree(Block& block, uint64_t submitted_time) {
    const Block& merged = *block.before;
    if (merged.free_time > submitted_time) {
      block.recent =
          block.free_time <= submitted_time
              ? merged.recent
              : Interval{std::min(merged.recent.begin, block.recent.begin),
                         std::max(merged.recent.end, block.recent.end)};
    }
    block.free_time = std::max(block.free_time, merged.free_time);
    MergeBefore(block);
  }

  void EraseFromMap(const Block& block);
  // Cuts `bytes` out of `block`, and calls `keep` for each part beside them.
  Block& Isolate(Block& block, Interval bytes, auto keep);

  Block* free_records_ = nullptr;
  // Few buffers are ever looked up by address, so they are indexed only then.
  Block* unindexed_ = nullptr;
  uint64_t levels_in_use_ = 0;
  std::array<uint32_t, kLevels> steps_in_use_ = {};
  std::array<Block*, kLevels * kSteps> bins_ = {};

  Arena* const arena_;
  size_t size_ = 0;
  // Comes before the first block.
  Block origin_;
  // Keyed by their starts and by their ends.
  absl::btree_map<uintptr_t, Block*> live_;
  absl::btree_map<uintptr_t, Block*> absent_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_POOL_HEAP_H_
