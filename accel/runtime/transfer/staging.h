#ifndef ACCEL_RUNTIME_TRANSFER_STAGING_H_
#define ACCEL_RUNTIME_TRANSFER_STAGING_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/buddy_allocator.h"
#include "accel/support/mutex.h"

namespace accel::core {

// Pinned blocks through which pageable memory is copied. Drivers disagree on
// when they have finished with pageable memory, so a driver receives only as
// much of it as its traits allow. Thread-safe.
class StagingPool {
 public:
  static constexpr size_t kMaxBlockSize = BuddyAllocator::kSlabSize;

  // Returns a block that no work uses to the pool.
  struct Recycle {
    void operator()(void* data) const;
    StagingPool* pool;
    size_t size;
  };
  using Block = std::unique_ptr<void, Recycle>;

  explicit StagingPool(Device& device) : device_(device) {}
  ~StagingPool();

  // Returns a block of `size` bytes, at most kMaxBlockSize. If the pool has
  // reached its limit or the driver has no pinned memory left, waits for the
  // earlier copies of stream `stream_id`, but never for another stream's.
  absl::StatusOr<Block> Acquire(uint64_t stream_id, size_t size);
  // Reuses `block` once `fence`, which is on stream `stream_id`, has completed.
  void RecycleAfter(uint64_t stream_id, Block block, Fence fence);

  // Returns the unused slabs to the driver.
  void Trim();

 private:
  struct InFlight {
    void* data;
    size_t size;
    Fence fence;
  };

  // By stream ID, and then in submission order. No queue is empty.
  using Queues = std::map<uint64_t, std::deque<InFlight>>;

  InFlight PopOldest(Queues::iterator queue)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Frees finished blocks until one fits `size` exactly, or all of them if
  // `size` is 0.
  void FreeFinishedBlocks(size_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Waits for the oldest block of stream `stream_id` with `mutex_` released,
  // and frees it. Returns false if that stream has none in flight.
  bool WaitForOldest(uint64_t stream_id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Device& device_;
  Mutex mutex_;
  BuddyAllocator allocator_ ABSL_GUARDED_BY(mutex_);
  Queues in_flight_ ABSL_GUARDED_BY(mutex_);
  size_t in_flight_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// A stream's bump allocator over staging blocks, so that many small commands
// share one fence. The blocks start small, and grow with use.
class StagingRing {
 public:
  static constexpr size_t kMaxSize = size_t{256} << 10;

  explicit StagingRing(StagingPool& pool) : pool_(pool) {}

  // Returns `size` bytes of pinned memory, at most kMaxSize, for the commands
  // that are submitted to `stream` before the next call.
  absl::StatusOr<void*> Allocate(StreamLock& stream, size_t size);

 private:
  StagingPool& pool_;
  StagingPool::Block block_;
  size_t capacity_ = 0;
  size_t used_ = 0;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_STAGING_H_
