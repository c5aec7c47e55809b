#include "backends/cpu/kernels/fiber_stacks.h"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <utility>

namespace accel::cpu {
namespace {

constexpr size_t kPageSize = 4096;

// Context switches visit the tops of all stacks in order. An odd number of
// pages between them spreads them over the TLB, and an offset over the cache.
constexpr size_t kSlotSize =
    kPageSize + FiberStacks::kStackSize + 2 * kPageSize;
constexpr size_t kOffsetStep = 320;

// Each guard page costs two of the 65,530 mappings that Linux allows a process.
constexpr uint32_t kMaxGuardCount = 8192;
constinit std::atomic<uint32_t> process_guard_count = 0;

}  // namespace

absl::Status FiberStacks::Reserve(uint32_t count) {
  if (count <= count_) return absl::OkStatus();
  Release();
  void* const base =
      mmap(nullptr, count * kSlotSize, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (base == MAP_FAILED) {
    return absl::ErrnoToStatus(errno, "mapping stacks for a block's threads");
  }
  madvise(base, count * kSlotSize, MADV_NOHUGEPAGE);
  base_ = static_cast<std::byte*>(base);
  count_ = count;
  return absl::OkStatus();
}

void* FiberStacks::GetStackTop(uint32_t index) {
  for (; initialized_count_ <= index; ++initialized_count_) {
    if (process_guard_count < kMaxGuardCount &&
        mprotect(base_ + initialized_count_ * kSlotSize, kPageSize,
                 PROT_NONE) == 0) {
      ++process_guard_count;
      ++guard_count_;
    }
  }
  return base_ + (index + 1) * kSlotSize - index * kOffsetStep % kPageSize;
}

void FiberStacks::Release() {
  if (base_ != nullptr) munmap(base_, count_ * kSlotSize);
  process_guard_count -= std::exchange(guard_count_, 0);
  base_ = nullptr;
  count_ = initialized_count_ = 0;
}

}  // namespace accel::cpu
