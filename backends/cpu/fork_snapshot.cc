#include "backends/cpu/fork_snapshot.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/types.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <map>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "accel/support/mutex.h"
#include "backends/cpu/extent_allocator.h"

namespace accel::cpu {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;

// The unit of copying. SEEK_HOLE would give the exact end of the data, but
// scans past the extent, through every later block of the file.
constexpr off_t kChunkSize = off_t{64} << 10;

// The most bytes that one fork() copies, over all mappings.
constexpr size_t kMaxSnapshotSize = size_t{64} << 20;

struct Mapping {
  FileExtent extent;
  // During a fork, the copy for the child; null if none was made.
  void* snapshot = nullptr;
};

struct Registry {
  // Also locked from before a fork until after it.
  core::Mutex mutex;
  std::map<std::byte*, Mapping> mappings ABSL_GUARDED_BY(mutex);
};

Registry& GetRegistry() {
  static auto* const registry = new Registry;
  return *registry;
}

// Calls `visit(offset, size)` for each chunk of `extent` that starts with data.
// `offset` is in the file. Returns false as soon as `visit` or a seek fails.
bool VisitDataChunks(FileExtent extent,
                     absl::FunctionRef<bool(off_t, off_t)> visit) {
  const off_t end = extent.offset + static_cast<off_t>(extent.size);
  for (off_t offset = extent.offset; offset < end; offset += kChunkSize) {
    offset = lseek(extent.file, offset, SEEK_DATA);
    if (offset < 0) return errno == ENXIO;
    if (offset >= end) break;
    if (!visit(offset, std::min(end - offset, kChunkSize))) return false;
  }
  return true;
}

// Returns whether the data of all mappings is within kMaxSnapshotSize.
bool FitsSnapshotLimit() ABSL_EXCLUSIVE_LOCKS_REQUIRED(GetRegistry().mutex) {
  size_t total_size = 0;
  const auto add_chunk = [&](off_t /*offset*/, off_t size) {
    total_size += size;
    return total_size <= kMaxSnapshotSize;
  };
  return std::ranges::all_of(GetRegistry().mappings, [&](const auto& entry) {
    return VisitDataChunks(entry.second.extent, add_chunk);
  });
}

// Returns a private copy of `extent`, or null. Holes take no memory.
void* CopyExtent(FileExtent extent) {
  void* const copy = mmap(nullptr, extent.size, kReadWrite,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return nullptr;
  const auto copy_chunk = [&](off_t offset, off_t size) {
    return pread(extent.file,
                 static_cast<std::byte*>(copy) + (offset - extent.offset), size,
                 offset) == size;
  };
  if (VisitDataChunks(extent, copy_chunk)) return copy;
  munmap(copy, extent.size);
  return nullptr;
}

void CreateSnapshots() ABSL_EXCLUSIVE_LOCK_FUNCTION(GetRegistry().mutex) {
  GetRegistry().mutex.lock();
  const bool fits_limit = FitsSnapshotLimit();
  for (auto& [address, mapping] : GetRegistry().mappings) {
    mapping.snapshot = fits_limit ? CopyExtent(mapping.extent) : nullptr;
  }
}

void ReleaseSnapshotsInParent() ABSL_UNLOCK_FUNCTION(GetRegistry().mutex) {
  for (const auto& [address, mapping] : GetRegistry().mappings) {
    if (mapping.snapshot != nullptr) {
      munmap(mapping.snapshot, mapping.extent.size);
    }
  }
  GetRegistry().mutex.unlock();
}

void InstallSnapshotsInChild() ABSL_UNLOCK_FUNCTION(GetRegistry().mutex) {
  for (const auto& [address, mapping] : GetRegistry().mappings) {
    const auto [file, offset, size] = mapping.extent;
    if (mapping.snapshot != nullptr &&
        mremap(mapping.snapshot, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
               address) != MAP_FAILED) {
      continue;
    }
    // With no snapshot, the child's writes must still not reach the parent.
    if (mmap(address, size, kReadWrite, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
             file, offset) == MAP_FAILED) {
      mprotect(address, size, PROT_NONE);
    }
  }
  GetRegistry().mappings.clear();
  GetRegistry().mutex.unlock();
}

// Registered at load time, so that no fork can precede it.
[[maybe_unused]] const int kForkHandlerStatus = pthread_atfork(
    CreateSnapshots, ReleaseSnapshotsInParent, InstallSnapshotsInChild);

}  // namespace

void RegisterSharedMapping(void* address, FileExtent extent) {
  Registry& registry = GetRegistry();
  const core::MutexLock lock(registry.mutex);
  registry.mappings[static_cast<std::byte*>(address)] = {extent};
}

void UnregisterSharedMappings(void* address, size_t size) {
  Registry& registry = GetRegistry();
  auto* const begin = static_cast<std::byte*>(address);
  const core::MutexLock lock(registry.mutex);
  registry.mappings.erase(registry.mappings.lower_bound(begin),
                          registry.mappings.lower_bound(begin + size));
}

}  // namespace accel::cpu
