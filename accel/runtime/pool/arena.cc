#include "accel/runtime/pool/arena.h"

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/generation.h"
#include "accel/runtime/pool/block.h"
#include "accel/runtime/pool/pool.h"
#include "accel/runtime/queue/host_task.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/support/mutex.h"

namespace accel::core {
namespace {

constinit Mutex free_list_mutex;
constinit Arena* free_arenas ABSL_GUARDED_BY(free_list_mutex) = nullptr;

Allocation ToAllocation(const Block& block) {
  return {{block.begin, block.begin + block.requested_size},
          GenerationSnapshot(block.id),
          block.keep_alive};
}

}  // namespace

Arena& Arena::Acquire() {
  const MutexLock lock(free_list_mutex);
  if (free_arenas == nullptr) return *new Arena;
  return *std::exchange(free_arenas, free_arenas->next_free_);
}

void Arena::Recycle() {
  const MutexLock lock(free_list_mutex);
  next_free_ = std::exchange(free_arenas, this);
}

bool Arena::DeclareUse(uint64_t id, const ExtentCache& user) {
  Block* block = block_slots.Find(id);
  if (block == nullptr) return false;
  const MutexLock lock(block->arena->mutex_);
  if (!IsLive(*block, id)) return false;
  // A kernel that loads the address from memory may be older than the buffer.
  block->creation_epoch = 0;
  block->arena->AddUser(*block, user);
  return true;
}

std::optional<Allocation> Arena::FindById(uint64_t id) {
  const Block* block = block_slots.Find(id);
  if (block == nullptr) return std::nullopt;
  const MutexLock lock(block->arena->mutex_);
  if (!IsLive(*block, id)) return std::nullopt;
  return ToAllocation(*block);
}

std::optional<Allocation> Arena::Find(uintptr_t address,
                                      const ExtentCache* user) {
  const MutexLock lock(mutex_);
  Block* block = heap_.FindLive(address);
  if (block == nullptr || address > block->bytes().end) return std::nullopt;
  if (user != nullptr) AddUser(*block, *user);
  return ToAllocation(*block);
}

void Arena::AddUser(Block& block, const ExtentCache& user) {
  if (&user == stream_extents_) return;
  Share(block);
  block.users = block.users | user.device();
}

void Arena::Share(Block& block) {
  if (block.keep_alive != nullptr) return;
  block.users = {};
  block.keep_alive = std::shared_ptr<Block>(
      &block,
      [this, reclaimer = &Reclaimer::Get(pool_->device())](Block* freed) {
        reclaimer->Retire(freed->creation_epoch, freed->users, [this, freed] {
          const MutexLock lock(mutex_);
          Deallocate(*freed);
          ReleaseIfUnused();
        });
      });
}

void Arena::FreeSlowlyAndUnlock(Block& block) {
  // Only a free inside a native call is ordered before the later native calls.
  if (serves_native_calls_ && stream_ != nullptr &&
      !HostTask::IsRunningFor(*stream_)) {
    block.creation_epoch = 0;
    Share(block);
  }
  const std::shared_ptr<const void> keep_alive = std::move(block.keep_alive);
  const MutexLock lock(mutex_, std::adopt_lock);
  if (keep_alive != nullptr) {
    block.state = Block::State::kRetiring;
  } else {
    Deallocate(block);
    ReleaseIfUnused();
  }
}

void Arena::DetachStream() {
  const MutexLock lock(mutex_);
  stream_ = nullptr;
  stream_extents_ = nullptr;
  ReleaseIfUnused();
}

void Arena::ReleaseIfUnused() {
  if (stream_ != nullptr || buffer_count_ != 0) return;
  const std::shared_ptr<Pool> pool = std::move(pool_);
  pool->device().cleanup_thread().Post(
      [this, pool] { pool->ReleaseArena(*this); });
}

}  // namespace accel::core
