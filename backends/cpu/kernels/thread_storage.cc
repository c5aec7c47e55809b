#include "backends/cpu/kernels/thread_storage.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/base/thread_annotations.h"
#include "accel/support/mutex.h"

namespace accel::cpu {
namespace {

struct SlotTable {
  core::Mutex mutex;
  size_t slot_count ABSL_GUARDED_BY(mutex) = 0;
  std::vector<size_t> free_slots ABSL_GUARDED_BY(mutex);
  uint64_t generation ABSL_GUARDED_BY(mutex) = 0;
};

SlotTable& GetSlotTable() {
  static auto* const table = new SlotTable;
  return *table;
}

struct TlsBlock {
  uint64_t generation = 0;
  std::unique_ptr<std::byte[]> buffer;
  // Within `buffer`, and aligned.
  std::byte* data = nullptr;
};

thread_local std::vector<TlsBlock> tls_blocks;

// The block that this thread used last. Unlike `tls_blocks` it has no
// destructor, so an access needs no initialization check.
struct CachedTlsBlock {
  uint64_t generation = 0;
  std::byte* data = nullptr;
};

constinit thread_local CachedTlsBlock cached_block;

}  // namespace

ThreadStorage::ThreadStorage(std::span<const std::byte> initial_bytes,
                             size_t size, size_t alignment)
    : initial_bytes_(initial_bytes),
      size_(size),
      alignment_(std::max<size_t>(alignment, 1)) {
  SlotTable& table = GetSlotTable();
  const core::MutexLock lock(table.mutex);
  if (table.free_slots.empty()) table.free_slots.push_back(table.slot_count++);
  slot_ = table.free_slots.back();
  table.free_slots.pop_back();
  generation_ = ++table.generation;
}

ThreadStorage::~ThreadStorage() {
  SlotTable& table = GetSlotTable();
  const core::MutexLock lock(table.mutex);
  table.free_slots.push_back(slot_);
}

void* ThreadStorage::GetAddress(const Index* index) noexcept {
  const ThreadStorage& storage = *index->storage;
  if (ABSL_PREDICT_TRUE(cached_block.generation == storage.generation_)) {
    return cached_block.data + index->offset;
  }
  return storage.CacheTlsBlock() + index->offset;
}

ABSL_ATTRIBUTE_NOINLINE std::byte* ThreadStorage::CacheTlsBlock() const {
  if (tls_blocks.size() <= slot_) tls_blocks.resize(slot_ + 1);
  TlsBlock& block = tls_blocks[slot_];
  if (block.generation != generation_) {
    block.generation = generation_;
    block.buffer = std::make_unique<std::byte[]>(size_ + alignment_);
    block.data = block.buffer.get() +
                 -reinterpret_cast<uintptr_t>(block.buffer.get()) % alignment_;
    std::ranges::copy(initial_bytes_, block.data);
  }
  cached_block = {generation_, block.data};
  return block.data;
}

}  // namespace accel::cpu
