// The encoding of handles. From the top, a handle has a 32-bit generation, an
// 8-bit tag for its type, and the 24-bit index of a slot. A slot's current
// handle therefore also serves as the counter of a GenerationSnapshot.

#ifndef ACCEL_RUNTIME_ADDRESS_SLOT_ARRAY_H_
#define ACCEL_RUNTIME_ADDRESS_SLOT_ARRAY_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/base/optimization.h"

namespace accel::core {

inline constexpr size_t kMaxSlotCount = size_t{1} << 24;

constexpr uint8_t GetHandleTag(uint64_t handle) {
  return handle / kMaxSlotCount % 256;
}

// The slots that handles index. They are never freed, so any 64-bit value can
// be looked up safely. Thread-safe, and usable as a constinit global.
template <typename Slot, size_t kChunkSize>
class SlotArray {
 public:
  // Returns the slot that `handle` indexes, or null. Ignores its tag and its
  // generation.
  Slot* Find(uint64_t handle) const {
    Slot* const chunk = chunks_[handle % kMaxSlotCount / kChunkSize].load(
        std::memory_order_acquire);
    return ABSL_PREDICT_FALSE(chunk == nullptr) ? nullptr
                                                : &chunk[handle % kChunkSize];
  }

  // Adds kChunkSize slots, and calls `initialize(slot, handle)` for each, with
  // its handle of generation 0. Returns them linked through `next` in front of
  // `free_list`, or null if the array is full.
  Slot* AddChunk(uint8_t tag, Slot* free_list, auto initialize) {
    auto slots = std::make_unique<Slot[]>(kChunkSize);
    const size_t index = chunk_count_++;
    if (index >= chunks_.size()) return nullptr;
    for (size_t i = kChunkSize; i-- > 0;) {
      initialize(slots[i], tag * kMaxSlotCount + index * kChunkSize + i);
      slots[i].next = std::exchange(free_list, &slots[i]);
    }
    return chunks_[index] = slots.release();
  }

 private:
  std::atomic<size_t> chunk_count_ = 0;
  std::array<std::atomic<Slot*>, kMaxSlotCount / kChunkSize> chunks_ = {};
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_ADDRESS_SLOT_ARRAY_H_
