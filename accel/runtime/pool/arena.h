#ifndef ACCEL_RUNTIME_POOL_ARENA_H_
#define ACCEL_RUNTIME_POOL_ARENA_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/base/thread_annotations.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/pool/arena_map.h"
#include "accel/runtime/pool/block.h"
#include "accel/runtime/pool/heap.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/queue/stream_clock.h"
#include "accel/support/mutex.h"
#include "accel/support/spin_lock.h"

namespace accel::core {

class Pool;

// The part of a device's pool that one stream allocates from. A freed block can
// be reused at once, since the stream orders the uses. Each call takes only
// this arena's lock, and calls neither the driver nor malloc.
//
// Arenas are recycled and never deallocated, so a stale pointer can be locked.
class alignas(64) Arena {
 public:
  // Returns the size of the block for a buffer of `size` bytes. Padding
  // distinguishes a pointer just past the end from the start of the next
  // buffer. Whole units get none, so that large powers of two still divide each
  // other.
  static size_t GetPaddedSize(size_t size) {
    return RoundUp(size + (size % ArenaMap::kUnitSize != 0), Heap::kAlignment);
  }

  // Allocates `size` bytes, from 1 to kMaxSize. Returns null if the arena does
  // not belong to `stream`, or has no suitable block.
  ABSL_ATTRIBUTE_ALWAYS_INLINE Block* TryAllocate(const Stream* stream,
                                                  size_t size) {
    const MutexLock lock(mutex_);
    if (ABSL_PREDICT_FALSE(
            stream != stream_ ||
            clock_.in_native_call.load(std::memory_order_relaxed))) {
      return nullptr;
    }
    return MarkAllocated(heap_.Take(GetPaddedSize(size)), size);
  }

  // Frees the buffer `id`. Returns false if that is not a live buffer's handle.
  ABSL_ATTRIBUTE_ALWAYS_INLINE static bool Free(uint64_t id) {
    Block* block = block_slots.Find(id);
    if (ABSL_PREDICT_FALSE(block == nullptr)) return false;
    Arena& arena = *block->arena;
    arena.mutex_.lock();
    if (ABSL_PREDICT_FALSE(!IsLive(*block, id))) {
      arena.mutex_.unlock();
      return false;
    }
    block->id.store(id + GenerationSnapshot::kLifetimeStep,
                    std::memory_order_release);
    arena.heap_.RemoveFromIndex(*block);
    if (ABSL_PREDICT_TRUE(block->keep_alive == nullptr &&
                          arena.stream_ != nullptr &&
                          !arena.serves_native_calls_)) {
      arena.Deallocate(*block);
      arena.mutex_.unlock();
    } else {
      arena.FreeSlowlyAndUnlock(*block);
    }
    return true;
  }

  // Makes the buffer `id`, once destroyed, wait for the work of the stream that
  // `user` identifies. Returns false if that is not a live buffer's handle.
  static bool DeclareUse(uint64_t id, const ExtentCache& user);

  // Returns the live buffer `id`, or nullopt.
  static std::optional<Allocation> FindById(uint64_t id);

  const StreamClock& clock() const { return clock_; }
  bool serves_native_calls() const { return serves_native_calls_; }

  // Implements Suballocator::Find().
  std::optional<Allocation> Find(uintptr_t address, const ExtentCache* user);

 private:
  friend class Pool;

  Arena() = default;

  static Arena& Acquire();
  // Puts the arena, which has no memory left, on the free list.
  void Recycle();

  // Called when the stream has been destroyed.
  void DetachStream();

  // The caller holds the mutex of the arena of `block`.
  static bool IsLive(const Block& block, uint64_t id) {
    return block.id.load(std::memory_order_relaxed) == id &&
           block.state == Block::State::kLive;
  }
  Block* MarkAllocated(Block* block, size_t size)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (ABSL_PREDICT_FALSE(block == nullptr)) return nullptr;
    block->requested_size = size;
    block->creation_epoch = Reclaimer::epoch();
    used_size_ += RoundUp(size, Heap::kAlignment);
    ++buffer_count_;
    return block;
  }
  void Deallocate(Block& block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const uint64_t now = clock_.now.load(std::memory_order_relaxed) + 1;
    clock_.now.store(now, std::memory_order_release);
    used_size_ -= RoundUp(block.requested_size, Heap::kAlignment);
    --buffer_count_;
    heap_.Deallocate(block, now,
                     clock_.submitted_time.load(std::memory_order_relaxed));
  }
  void FreeSlowlyAndUnlock(Block& block) ABSL_UNLOCK_FUNCTION(mutex_);
  // Makes `block` go through the reclaimer once it is freed.
  void Share(Block& block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  void AddUser(Block& block, const ExtentCache& user)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ReleaseIfUnused() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  SpinLock mutex_;
  // Never dereferenced. Null once the stream has been destroyed.
  const Stream* stream_ ABSL_GUARDED_BY(mutex_) = nullptr;
  // Constant while the arena has a stream.
  bool serves_native_calls_ = false;
  StreamClock clock_;
  size_t used_size_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t buffer_count_ ABSL_GUARDED_BY(mutex_) = 0;
  Heap heap_ ABSL_GUARDED_BY(mutex_){this};

  const ExtentCache* stream_extents_ ABSL_GUARDED_BY(mutex_) = nullptr;
  // Keeps the device open.
  std::shared_ptr<Pool> pool_ ABSL_GUARDED_BY(mutex_);
  Arena* next_free_ = nullptr;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_POOL_ARENA_H_
