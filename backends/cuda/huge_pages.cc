#include "backends/cuda/huge_pages.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <cstddef>

#include "absl/status/status.h"
#include "accel/support/mutex.h"
#include "accel/support/parallel_executor.h"

namespace accel::cuda {
namespace {

constexpr size_t kPageSize = 4096;
// The number of bytes that a thread prefaults at a time.
constexpr size_t kChunkSize = size_t{32} << 20;
constexpr size_t kMaxThreads = 8;

// Writes to each page of `data`, in parallel: zeroing the pages is most of the
// cost of an allocation.
void PrefaultPages(volatile char* data, size_t size) {
  const auto prefault = [&](size_t begin, size_t end) {
    for (; begin < end; begin += kPageSize) data[begin] = 0;
    return absl::OkStatus();
  };
  core::ParallelExecutor("accel-prefault", {.thread_count = kMaxThreads})
      .ParallelFor(size, kChunkSize, prefault)
      .IgnoreError();
}

}  // namespace

void* HugePages::TryAllocate(size_t size) {
  // Prefaulting more than the free memory would trigger the OOM killer.
  struct sysinfo system = {};
  if (size < kChunkSize || sysinfo(&system) != 0 ||
      size / system.mem_unit > system.freeram) {
    return nullptr;
  }
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, size, MADV_HUGEPAGE);
  // A fork would copy every pinned page.
  madvise(data, size, MADV_DONTFORK);
  PrefaultPages(static_cast<char*>(data), size);
  const core::MutexLock lock(mutex_);
  allocations_.insert(data);
  return data;
}

bool HugePages::TryFree(void* data, size_t size,
                        absl::FunctionRef<void()> before_unmap) {
  if (const core::MutexLock lock(mutex_); allocations_.erase(data) == 0) {
    return false;
  }
  before_unmap();
  munmap(data, size);
  return true;
}

}  // namespace accel::cuda
