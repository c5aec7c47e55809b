#include "accel/runtime/transfer/staging.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/deferred_queue.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/buddy_allocator.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {

void StagingPool::Recycle::operator()(void* data) const {
  const MutexLock lock(pool->mutex_);
  pool->allocator_.Free(ToAddress(data), size);
}

StagingPool::InFlight StagingPool::PopOldest(Queues::iterator queue) {
  InFlight oldest = std::move(queue->second.front());
  queue->second.pop_front();
  if (queue->second.empty()) in_flight_.erase(queue);
  in_flight_bytes_ -= oldest.size;
  return oldest;
}

void StagingPool::FreeFinishedBlocks(size_t size) {
  auto queue = in_flight_.begin();
  while (queue != in_flight_.end() &&
         (size == 0 || !allocator_.HasExactFit(size))) {
    if (!queue->second.front().fence.HasEnded()) {
      ++queue;
      continue;
    }
    const uint64_t stream = queue->first;
    const InFlight done = PopOldest(queue);
    allocator_.Free(ToAddress(done.data), done.size);
    queue = in_flight_.lower_bound(stream);
  }
}

bool StagingPool::WaitForOldest(uint64_t stream_id) {
  const auto queue = in_flight_.find(stream_id);
  if (queue == in_flight_.end()) return false;
  const InFlight oldest = PopOldest(queue);
  mutex_.unlock();
  BestEffort([&] { oldest.fence.Wait().IgnoreError(); });
  mutex_.lock();
  allocator_.Free(ToAddress(oldest.data), oldest.size);
  return true;
}

StagingPool::~StagingPool() {
  for (const auto& [stream, copies] : in_flight_) {
    copies.back().fence.Wait().IgnoreError();
  }
  Trim();
}

absl::StatusOr<StagingPool::Block> StagingPool::Acquire(uint64_t stream_id,
                                                        size_t size) {
  size = BuddyAllocator::GetBlockSize(size);
  MutexLock lock(mutex_);
  // Querying a fence is slow, so this stops at the first block that fits.
  FreeFinishedBlocks(size);
  // The limit is the one on deferred work, so that an upload behind a wait
  // behaves the same whether the runtime or the driver has that wait.
  while (!allocator_.CanAllocate(size) &&
         in_flight_bytes_ >= kMaxDeferredBytes) {
    if (!WaitForOldest(stream_id)) break;
  }
  if (!allocator_.CanAllocate(size)) {
    lock.unlock();
    const absl::StatusOr<void*> slab = device_.Get<void*>(
        &accel_plugin::allocate, ACCEL_MEMORY_PINNED, kMaxBlockSize);
    lock.lock();
    if (slab.ok()) allocator_.AddSlab(ToAddress(*slab));
    while (!allocator_.CanAllocate(size)) {
      if (!WaitForOldest(stream_id)) {
        return Annotate(slab.status(), "pinned memory for staging");
      }
    }
  }
  return Block(ToPointer(allocator_.Allocate(size)), {this, size});
}

void StagingPool::RecycleAfter(uint64_t stream_id, Block block, Fence fence) {
  const size_t size = block.get_deleter().size;
  const MutexLock lock(mutex_);
  in_flight_[stream_id].push_back({block.release(), size, std::move(fence)});
  in_flight_bytes_ += size;
}

void StagingPool::Trim() {
  MutexLock lock(mutex_);
  FreeFinishedBlocks(/*size=*/0);
  const std::vector<uintptr_t> slabs = allocator_.RemoveFreeSlabs();
  lock.unlock();
  for (const uintptr_t slab : slabs) {
    device_.Call(&accel_plugin::deallocate, ACCEL_MEMORY_PINNED,
                 ToPointer(slab), kMaxBlockSize);
  }
}

absl::StatusOr<void*> StagingRing::Allocate(StreamLock& stream, size_t size) {
  constexpr size_t kAlignment = 128;
  constexpr size_t kMinCapacity = size_t{16} << 10;
  constexpr size_t kMaxCapacity = 4 * kMaxSize;

  size = RoundUp(size, kAlignment);
  if (block_ == nullptr || size > capacity_ - used_) {
    if (block_ != nullptr) {
      ACCEL_ASSIGN_OR_RETURN(Fence fence, stream.native().RecordFence());
      pool_.RecycleAfter(stream.id(), std::move(block_), std::move(fence));
    }
    capacity_ = std::clamp(std::max(2 * capacity_, std::bit_ceil(size)),
                           kMinCapacity, kMaxCapacity);
    used_ = 0;
    ACCEL_ASSIGN_OR_RETURN(block_, pool_.Acquire(stream.id(), capacity_));
  }
  return static_cast<std::byte*>(block_.get()) +
         std::exchange(used_, used_ + size);
}

}  // namespace accel::core
