// Address ranges, physical memory and access.

#ifndef BACKENDS_LEVEL_ZERO_VIRTUAL_MEMORY_H_
#define BACKENDS_LEVEL_ZERO_VIRTUAL_MEMORY_H_

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/unique_fd.h"
#include "accel/types.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {

// A block of physical memory, and how it is mapped. The driver maps a block at
// one address at a time.
class PhysicalMemory {
 public:
  static absl::StatusOr<std::unique_ptr<PhysicalMemory>> Create(
      const Gpu& gpu, ze_context_handle_t context, size_t size, bool shareable);
  // Imports the dma-buf `fd`, without taking ownership of it.
  static absl::StatusOr<std::unique_ptr<PhysicalMemory>> Import(
      const Gpu& gpu, ze_context_handle_t context, int fd, size_t size);
  ~PhysicalMemory();

  // Returns a new dma-buf file descriptor, which the caller owns. Thread-safe.
  absl::StatusOr<int> Export();

  // Maps the block at `address`, with read and write access.
  absl::Status Map(void* address);
  absl::Status Unmap();
  absl::Status SetAccess(accel_access access);

 private:
  struct Segment {
    ze_physical_mem_handle_t handle;
    size_t offset;
    size_t size;
  };

  PhysicalMemory(ze_context_handle_t context, ze_device_handle_t device)
      : context_(context), device_(device) {}

  absl::Status AddSegment(size_t offset, size_t size,
                          const void* extension = nullptr);
  // Records this as the device's only block for `file`. Returns kAlreadyExists
  // if there is another.
  absl::Status RegisterDmaBuf(core::UniqueFd file)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(export_mutex_);
  // Maps every segment, or none on failure.
  absl::Status MapSegments(ze_memory_access_attribute_t access);

  const ze_context_handle_t context_;
  const ze_device_handle_t device_;
  std::vector<Segment> segments_;
  core::Mutex export_mutex_;
  // Set once the block has been exported, or if it was imported.
  std::optional<core::UniqueFd> dma_buf_ ABSL_GUARDED_BY(export_mutex_);
  std::byte* address_ = nullptr;
  ze_memory_access_attribute_t access_ = ZE_MEMORY_ACCESS_ATTRIBUTE_NONE;
};

// A device's reservations, and the blocks that are mapped into them.
class AddressSpace {
 public:
  explicit AddressSpace(ze_context_handle_t context) : context_(context) {}

  absl::StatusOr<void*> Reserve(size_t size, void* hint);
  void Unreserve(void* base);

  absl::Status Map(void* address, PhysicalMemory& memory);
  absl::Status Unmap(void* address);
  absl::Status SetAccess(void* address, accel_access access);

 private:
  const ze_context_handle_t context_;
  core::Mutex mutex_;
  // Maps the aligned base that Reserve() returned to the driver's range.
  std::map<void*, std::span<std::byte>> reservations_ ABSL_GUARDED_BY(mutex_);
  std::map<void*, PhysicalMemory*> mappings_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_VIRTUAL_MEMORY_H_
