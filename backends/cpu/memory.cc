#include "backends/cpu/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "accel/support/unique_fd.h"
#include "accel/types.h"
#include "backends/common/foreign_memory.h"
#include "backends/cpu/extent_allocator.h"
#include "backends/cpu/fork_snapshot.h"

namespace accel::cpu {
namespace {

using core::UniqueFd;
using Origin = PhysicalBlock::Origin;

constexpr size_t kAlignment = 256;
constexpr size_t kPageSize = 4096;
constexpr size_t kHugePageSize = size_t{2} << 20;
// From this size an allocation has pages of its own, which are returned to the
// system when it is freed.
constexpr size_t kMinMappedSize = size_t{64} << 10;
// The size of a file of private blocks. It is sparse, so this costs nothing.
constexpr size_t kPreferredFileSize = size_t{1} << 44;
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS;
constexpr int kSeals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

absl::Status MakeSystemError(const char* call, size_t size, int error = errno) {
  const bool is_exhausted = error == ENOMEM || error == EAGAIN ||
                            error == EMFILE || error == ENFILE ||
                            error == EFBIG;
  const bool is_denied = error == EACCES || error == EPERM;
  return MakeError(
      is_exhausted ? ACCEL_RESOURCE_EXHAUSTED
      : is_denied  ? ACCEL_PERMISSION_DENIED
                   : ACCEL_INTERNAL,
      "%s for %d bytes: %s%s", call, size,
      std::generic_category().message(error),
      error == ENOMEM ? " (see ulimit -v and vm.max_map_count)" : "");
}

// Rounds `size` up to whole pages, with at least one byte of padding.
size_t GetPaddedSize(size_t size) { return (size / kPageSize + 1) * kPageSize; }

absl::StatusOr<void*> MapPadded(size_t size, size_t alignment, int protection) {
  if (size > PTRDIFF_MAX) return MakeSystemError("mmap", size, ENOMEM);
  const size_t padding = alignment - kPageSize;
  void* const mapped = mmap(nullptr, GetPaddedSize(size) + padding, protection,
                            kAnonymous, -1, 0);
  if (mapped == MAP_FAILED) return MakeSystemError("mmap", size);
  const size_t leading_size = -reinterpret_cast<uintptr_t>(mapped) % alignment;
  std::byte* const base = static_cast<std::byte*>(mapped) + leading_size;
  if (leading_size > 0) munmap(mapped, leading_size);
  if (leading_size < padding) {
    munmap(base + GetPaddedSize(size), padding - leading_size);
  }
  return base;
}

absl::StatusOr<void*> AllocatePadded(size_t size) {
  if (size < kMinMappedSize) {
    void* data = nullptr;
    const int error = posix_memalign(&data, kAlignment, size + 1);
    if (error != 0) return MakeSystemError("posix_memalign", size, error);
    return data;
  }
  const bool is_huge = size >= kHugePageSize;
  ACCEL_ASSIGN_OR_RETURN(void* const data,
                         MapPadded(size, is_huge ? kHugePageSize : kPageSize,
                                   PROT_READ | PROT_WRITE));
  if (is_huge) madvise(data, GetPaddedSize(size), MADV_HUGEPAGE);
  return data;
}

absl::Status ReplaceMapping(void* address, size_t size, int flags, int file,
                            off_t offset) {
  if (mmap(address, size, PROT_NONE, MAP_FIXED | flags, file, offset) ==
      MAP_FAILED) {
    return MakeSystemError("mmap", size);
  }
  return absl::OkStatus();
}

// Returns the largest size that `ulimit -f` allows.
size_t GetFileSizeLimit() {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

absl::StatusOr<UniqueFd> CreateFile(const char* name, size_t size,
                                    unsigned flags) {
  // Past this limit ftruncate() would not fail but kill the process.
  if (const size_t limit = GetFileSizeLimit(); size > limit) {
    return MakeError(ACCEL_RESOURCE_EXHAUSTED,
                     "physical memory needs a file of %d bytes, and ulimit -f "
                     "allows %d",
                     size, limit);
  }
  UniqueFd file(memfd_create(name, MFD_CLOEXEC | flags));
  if (file.get() < 0) return MakeSystemError("memfd_create", size);
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
    return MakeSystemError("ftruncate", size);
  }
  return file;
}

// If the file could shrink, one process could make another's accesses fault.
absl::StatusOr<PhysicalBlock> CreateSealedFile(size_t size) {
  ACCEL_ASSIGN_OR_RETURN(UniqueFd file,
                         CreateFile("accel-shared", size, MFD_ALLOW_SEALING));
  if (fcntl(file.get(), F_ADD_SEALS, kSeals) != 0) {
    return MakeSystemError("fcntl", size);
  }
  return PhysicalBlock{Origin::kShareable, file.release(), 0, size};
}

}  // namespace

accel_memory_usage Heap::GetUsage() const {
  return {.total = capacity_, .free = capacity_ - used_, .free_is_known = true};
}

template <typename Acquire>
auto Heap::AcquireWithinCapacity(size_t size, Acquire acquire)
    -> decltype(acquire()) {
  size_t used = used_;
  do {
    if (size > capacity_ - used) {
      return MakeError(ACCEL_RESOURCE_EXHAUSTED,
                       "%d bytes of %s were requested, and %d of %d are free",
                       size, name_, capacity_ - used, capacity_);
    }
  } while (!used_.compare_exchange_weak(used, used + size));
  auto result = acquire();
  if (!result.ok()) used_ -= size;
  return result;
}

absl::StatusOr<void*> Heap::Allocate(size_t size) {
  return AcquireWithinCapacity(size, [size] { return AllocatePadded(size); });
}

void Heap::Deallocate(void* data, size_t size) {
  if (size < kMinMappedSize) {
    std::free(data);
  } else {
    ReleaseAddresses(data, size);
  }
  used_ -= size;
}

absl::StatusOr<PhysicalBlock> Heap::CreatePhysical(size_t size) {
  return AcquireWithinCapacity(size, [&] { return AllocateFromFiles(size); });
}

absl::StatusOr<PhysicalBlock> Heap::CreateShareable(size_t size) {
  return AcquireWithinCapacity(size, [size] { return CreateSealedFile(size); });
}

absl::StatusOr<PhysicalBlock> Heap::AllocateFromFiles(size_t size) {
  const core::MutexLock lock(files_mutex_);
  std::optional<FileExtent> extent = free_extents_.Allocate(size);
  while (!extent.has_value()) {
    const size_t file_size =
        std::max(size, std::min(kPreferredFileSize, GetFileSizeLimit()));
    ACCEL_ASSIGN_OR_RETURN(UniqueFd file,
                           CreateFile("accel", file_size, /*flags=*/0));
    free_extents_.Free({file.get(), 0, file_size});
    files_.push_back(std::move(file));
    extent = free_extents_.Allocate(size);
  }
  return PhysicalBlock{Origin::kPrivate, extent->file, extent->offset, size};
}

void Heap::DestroyPhysical(PhysicalBlock block) {
  if (block.origin != Origin::kPrivate) {
    close(block.file);  // The pages are freed with their last reference.
  } else {
    fallocate(block.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              block.offset, static_cast<off_t>(block.size));
    const core::MutexLock lock(files_mutex_);
    free_extents_.Free({block.file, block.offset, block.size});
  }
  if (block.origin != Origin::kImported) used_ -= block.size;
}

absl::StatusOr<PhysicalBlock> ImportBlock(int fd, size_t size) {
  ACCEL_ASSIGN_OR_RETURN(UniqueFd file, UniqueFd::Duplicate(fd));
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & kSeals) != kSeals) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "descriptor %d is not memory that a cpu device exported",
                     fd);
  }
  ACCEL_RETURN_IF_ERROR(backend::CheckFileSize(fd, size));
  return PhysicalBlock{Origin::kImported, file.release(), 0, size};
}

absl::StatusOr<void*> ReserveAddresses(size_t size, void* hint) {
  if (hint != nullptr && size <= PTRDIFF_MAX) {
    // Without MAP_FIXED the kernel picks another address if this one is in use.
    void* const base =
        mmap(hint, GetPaddedSize(size), PROT_NONE, kAnonymous, -1, 0);
    if (base == hint) return base;
    if (base != MAP_FAILED) ReleaseAddresses(base, size);
  }
  return MapPadded(size, kGranularity, PROT_NONE);
}

void ReleaseAddresses(void* base, size_t size) {
  UnregisterSharedMappings(base, size);
  // At vm.max_map_count the kernel cannot split a merged mapping. Its pages can
  // still be released.
  if (munmap(base, GetPaddedSize(size)) != 0) {
    madvise(base, size, MADV_DONTNEED);
  }
}

absl::Status MapBlock(void* address, PhysicalBlock block) {
  ACCEL_RETURN_IF_ERROR(ReplaceMapping(address, block.size, MAP_SHARED,
                                       block.file, block.offset));
  RegisterSharedMapping(address, {block.file, block.offset, block.size});
  return absl::OkStatus();
}

absl::Status UnmapAddresses(void* address, size_t size) {
  ACCEL_RETURN_IF_ERROR(ReplaceMapping(address, size, kAnonymous, -1, 0));
  UnregisterSharedMappings(address, size);
  return absl::OkStatus();
}

absl::Status Protect(void* address, size_t size,
                     std::span<const accel_mem_access_desc> descs) {
  int protection = PROT_NONE;
  for (const accel_mem_access_desc& desc : descs) {
    if (desc.flags != ACCEL_ACCESS_NONE) protection |= PROT_READ;
    if (desc.flags == ACCEL_ACCESS_READ_WRITE) protection |= PROT_WRITE;
  }
  if (mprotect(address, size, protection) != 0) {
    return MakeSystemError("mprotect", size);
  }
  return absl::OkStatus();
}

}  // namespace accel::cpu
