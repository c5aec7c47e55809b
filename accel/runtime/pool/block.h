// The pool's record of a run of addresses.

#ifndef ACCEL_RUNTIME_POOL_BLOCK_H_
#define ACCEL_RUNTIME_POOL_BLOCK_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/slot_array.h"
#include "accel/runtime/device/device_set.h"

namespace accel::core {

class Arena;

// Records are never deallocated, and stay with one arena, so a handle or a
// GenerationSnapshot can point directly at one. The arena's mutex guards all
// but `id`.
struct Block {
  enum class State : uint8_t {
    // Addresses that the heap does not own, or an unused record.
    kAbsent,
    kFree,
    kLive,
    // Its buffer is destroyed, and other streams' work may still use it.
    kRetiring,
  };

  Interval bytes() const { return {begin, begin + size}; }

  // The buffer's handle while it is live, and also its generation counter.
  std::atomic<uint64_t> id = 0;
  uintptr_t begin = 0;
  size_t size = 0;
  // The neighbours by address.
  Block* before = nullptr;
  Block* after = nullptr;
  // A list that depends on the state. `link` is what points to this block.
  Block* next = nullptr;
  Block** link = nullptr;
  State state = State::kAbsent;
  uint16_t bin = 0;
  // If live, the size of the buffer.
  size_t requested_size = 0;
  // If live, deferred launches from before this reclaimer epoch cannot use it.
  uint64_t creation_epoch = 0;
  // If free, the time on the arena's clock after which no work is added to it.
  uint64_t free_time = 0;
  // If free, the bytes outside this were freed by the clock's `submitted_time`.
  Interval recent;
  Arena* arena = nullptr;
  // Set once other streams use the buffer. Its last reference retires the
  // block.
  std::shared_ptr<const void> keep_alive;
  // The devices of those streams.
  DeviceSet users;
};

inline constexpr uint8_t kBlockHandleTag = 0xFF;

inline bool IsBlockHandle(uint64_t handle) {
  return GetHandleTag(handle) == kBlockHandleTag;
}

// The records of all pools.
inline constinit SlotArray<Block, /*kChunkSize=*/256> block_slots;

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_POOL_BLOCK_H_
