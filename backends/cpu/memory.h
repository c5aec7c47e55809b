// Device memory, emulated with host memory.

#ifndef BACKENDS_CPU_MEMORY_H_
#define BACKENDS_CPU_MEMORY_H_

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <span>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/unique_fd.h"
#include "accel/types.h"
#include "backends/cpu/extent_allocator.h"

namespace accel::cpu {

inline constexpr size_t kGranularity = size_t{64} << 10;

// A block of physical memory: part of a file.
struct PhysicalBlock {
  enum class Origin {
    // The file is one of the heap's, and holds other blocks too.
    kPrivate,
    // The block is all of a file, and owns the descriptor.
    kShareable,
    kImported,
  };

  Origin origin;
  int file;
  off_t offset;
  size_t size;
};

// Allocates memory up to a capacity. Without one the kernel would overcommit,
// and kill the process when it touched the pages. Thread-safe.
class Heap {
 public:
  // `name` is a literal for messages, such as "device memory".
  Heap(const char* name, size_t capacity) : name_(name), capacity_(capacity) {}

  accel_memory_usage GetUsage() const;

  // Returns `size` bytes aligned to 256. No other object starts at their end.
  absl::StatusOr<void*> Allocate(size_t size);
  void Deallocate(void* data, size_t size);

  absl::StatusOr<PhysicalBlock> CreatePhysical(size_t size);
  absl::StatusOr<PhysicalBlock> CreateShareable(size_t size);
  // Destroys `block`, which this heap or ImportBlock() returned.
  void DestroyPhysical(PhysicalBlock block);

 private:
  // Counts `size` bytes as used if `acquire` succeeds.
  template <typename Acquire>
  auto AcquireWithinCapacity(size_t size, Acquire acquire)
      -> decltype(acquire());
  absl::StatusOr<PhysicalBlock> AllocateFromFiles(size_t size);

  const char* const name_;
  const size_t capacity_;
  std::atomic<size_t> used_ = 0;

  // Private blocks share one sparse file, and so one descriptor, or as many
  // files as `ulimit -f` requires.
  core::Mutex files_mutex_;
  std::vector<core::UniqueFd> files_ ABSL_GUARDED_BY(files_mutex_);
  ExtentAllocator free_extents_ ABSL_GUARDED_BY(files_mutex_);
};

// Imports the block that `fd` exports, without taking ownership of `fd`. The
// block counts only against its creator's heap.
absl::StatusOr<PhysicalBlock> ImportBlock(int fd, size_t size);

// Reserves `size` addresses aligned to kGranularity, at `hint` if that is free.
// No other object starts at their end.
absl::StatusOr<void*> ReserveAddresses(size_t size, void* hint = nullptr);
void ReleaseAddresses(void* base, size_t size);

// Maps `block` at `address`, which is reserved, with no access.
absl::Status MapBlock(void* address, PhysicalBlock block);

// Turns a mapping back into reserved addresses.
absl::Status UnmapAddresses(void* address, size_t size);

// Grants the union of the access in `descs`, since all locations share one page
// table.
absl::Status Protect(void* address, size_t size,
                     std::span<const accel_mem_access_desc> descs);

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_MEMORY_H_
