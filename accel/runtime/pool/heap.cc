#include "accel/runtime/pool/heap.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <utility>
#include <vector>

#include "accel/runtime/address/interval.h"
#include "accel/runtime/pool/block.h"

namespace accel::core {

bool Heap::ReserveRecords() {
  // Two for a cut in the middle, and one for taking from the result.
  if (free_records_ == nullptr || free_records_->next == nullptr ||
      free_records_->next->next == nullptr) {
    Block* const records = block_slots.AddChunk(
        kBlockHandleTag, free_records_, [this](Block& block, uint64_t handle) {
          block.id = handle;
          block.arena = arena_;
        });
    if (records == nullptr) return false;
    free_records_ = records;
  }
  if (absent_.empty()) {
    Block& everything = *std::exchange(free_records_, free_records_->next);
    everything.size = std::numeric_limits<uintptr_t>::max();
    everything.before = &origin_;
    absent_[everything.size] = &everything;
  }
  return true;
}

Block* Heap::FindFit(size_t size) const {
  const size_t bin = GetBin(size);
  for (Block* free = bins_[bin]; free != nullptr; free = free->next) {
    if (free->size >= size) return free;
  }
  return FindFirstAbove(bin);
}

Block* Heap::FindLive(uintptr_t address) {
  while (Block* block = unindexed_) {
    live_[block->begin] = block;
    Unlink(*block);
    block->link = nullptr;
  }
  const auto next = live_.upper_bound(address);
  return next == live_.begin() ? nullptr : std::prev(next)->second;
}

void Heap::EraseFromMap(const Block& block) { live_.erase(block.begin); }

Block& Heap::Isolate(Block& block, Interval bytes, auto keep) {
  if (block.begin < bytes.begin) {
    Block& front = SplitFront(block, bytes.begin - block.begin);
    front.state = block.state;
    keep(front);
  }
  if (block.size == bytes.size()) return block;
  Block& middle = SplitFront(block, bytes.size());
  keep(block);
  return middle;
}

void Heap::Add(Interval bytes) {
  size_ += bytes.size();
  const auto found = absent_.upper_bound(bytes.begin);
  Block& absent = *found->second;
  absent_.erase(found);
  Deallocate(Isolate(absent, bytes,
                     [&](Block& rest) { absent_[rest.bytes().end] = &rest; }),
             /*free_time=*/0, /*submitted_time=*/0);
}

Block& Heap::Remove(Block& free, Interval bytes) {
  size_ -= bytes.size();
  RemoveFromBin(free);
  Block* merged = &Isolate(
      free, bytes, [&](Block& rest) { AddToBin(rest, GetBin(rest.size)); });
  merged->state = Block::State::kAbsent;
  if (merged->before->state == Block::State::kAbsent) {
    absent_.erase(merged->begin);
    MergeBefore(*merged);
  }
  if (merged->after->state == Block::State::kAbsent) {
    merged = merged->after;
    MergeBefore(*merged);
  }
  absent_[merged->bytes().end] = merged;
  return *merged->before;
}

std::vector<Block*> Heap::ListFreeBlocks(size_t size) const {
  std::vector<Block*> blocks;
  const size_t least = GetBin(size);
  for (Block* first = bins_[least] != nullptr ? bins_[least]
                                              : FindFirstAbove(least);
       first != nullptr; first = FindFirstAbove(first->bin)) {
    for (Block* free = first; free != nullptr; free = free->next) {
      if (free->size >= size) blocks.push_back(free);
    }
  }
  return blocks;
}

std::pair<size_t, size_t> Heap::GetAdjacentFreeSizes(Interval absent) const {
  const Block& around = *absent_.upper_bound(absent.begin)->second;
  const auto free_size = [](bool touches, const Block* block) {
    return touches && block->state == Block::State::kFree ? block->size : 0;
  };
  return {free_size(around.begin == absent.begin, around.before),
          free_size(around.bytes().end == absent.end, around.after)};
}

}  // namespace accel::core
