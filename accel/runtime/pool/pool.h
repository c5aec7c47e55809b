// The stream-ordered pool. Each stream allocates from an arena of its own,
// which only comes here when it has nothing that fits.

#ifndef ACCEL_RUNTIME_POOL_POOL_H_
#define ACCEL_RUNTIME_POOL_POOL_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/container/btree_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/pool/arena.h"
#include "accel/runtime/pool/block.h"
#include "accel/runtime/pool/heap.h"
#include "accel/runtime/pool/segment.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/mutex.h"
#include "accel/types.h"

namespace accel::core {

// A stream's arenas, each null until it is needed. Guarded by the stream's
// lock.
struct StreamArenas {
  std::shared_ptr<Arena> main;
  // Native calls allocate ahead of the commands that are deferred behind them,
  // so they need their own.
  std::shared_ptr<Arena> native_calls;
};

// Supplies arenas with memory: first what other arenas do not use, then the
// driver's. All of it is freed once the pool's last stream and buffer are
// destroyed. No method is called with a stream locked.
class Pool {
 public:
  explicit Pool(Device& device)
      : device_(device), idle_heap_(idle_arena_.heap_) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  Device& device() const { return device_; }

  // Allocates `size` bytes, not 0, for `stream`, which owns `arenas`.
  absl::StatusOr<Block*> Allocate(Stream& stream, StreamArenas& arenas,
                                  size_t size);

  accel_pool_stats GetStats();
  void ResetPeak();

  // Implements accel_pool_trim.
  absl::Status TrimTo(size_t keep);
  // Frees all that it can, and waits for submitted work to do so.
  void Trim();

  void set_release_threshold(size_t keep) { release_threshold_ = keep; }
  bool is_over_threshold() const { return reserved_ > release_threshold_; }
  absl::Status TrimToThreshold() { return TrimTo(release_threshold_); }

  // Takes back an arena that has neither a stream nor a buffer.
  void ReleaseArena(Arena& arena);

 private:
  struct ArenaInfo {
    std::weak_ptr<Stream> stream;
    // No work uses what was freed up to this time on the arena's clock.
    uint64_t completed_time = 0;
    // `completed_time` becomes `fenced_time` once this fence completes.
    SharedFence fence;
    uint64_t fenced_time = 0;
  };

  enum class WaitMode { kPoll, kWait };

  Arena& GetArena(Stream& stream, StreamArenas& arenas)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // `is_contended` is whether the caller had to wait for the mutex.
  absl::StatusOr<Block*> AllocateOrRefill(Arena& arena, size_t size,
                                          bool is_contended)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // These move memory that no work uses from arenas to `idle_heap_`.
  struct CollectLimits {
    size_t min_block_size = Segment::kUnitSize;
    size_t max_size = std::numeric_limits<size_t>::max();
  };
  void CollectSurplus(const Arena& requester, size_t size, bool from_streams)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CollectAll(WaitMode wait_mode) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Collect(Arena& arena, uint64_t completed_time, CollectLimits limits)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void UpdateAndCollect(Arena& arena, ArenaInfo& info, WaitMode wait_mode,
                        CollectLimits limits)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static void UpdateCompletedTime(const Arena& arena, ArenaInfo& info,
                                  WaitMode wait_mode);

  // These give `arena` a free block of `size` bytes, from `idle_heap_` and from
  // the driver, respectively.
  bool RefillFromIdle(Arena& arena, size_t size)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Grow(Arena& arena, size_t size)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns idle memory to the driver until `keep` bytes are reserved.
  // Continues after an error, and returns the first.
  absl::Status Release(size_t keep) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // The heap of `arena` has reserved records.
  static void AssignUnits(Arena& arena, Interval units)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(arena.mutex_);
  Segment& GetSegment(uintptr_t address) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Device& device_;
  std::atomic<size_t> release_threshold_ = std::numeric_limits<size_t>::max();
  std::atomic<size_t> reserved_ = 0;

  Mutex mutex_;
  size_t peak_reserved_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::btree_map<Arena*, ArenaInfo> arenas_ ABSL_GUARDED_BY(mutex_);
  // The arena that CollectSurplus() examined last. Never dereferenced.
  Arena* last_scanned_arena_ ABSL_GUARDED_BY(mutex_) = nullptr;
  // The memory that any stream may take. The arena only owns its records.
  Arena& idle_arena_ = Arena::Acquire();
  Heap& idle_heap_ ABSL_GUARDED_BY(mutex_);
  // Keyed by their ends.
  std::map<uintptr_t, Segment> segments_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_POOL_POOL_H_
