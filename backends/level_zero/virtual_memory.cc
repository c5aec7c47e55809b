#include "backends/level_zero/virtual_memory.h"

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/retry.h"
#include "accel/support/status.h"
#include "accel/support/unique_fd.h"
#include "accel/types.h"
#include "backends/common/foreign_memory.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {
namespace {

using core::UniqueFd;

constexpr uint32_t kDmaBuf = ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF;

// The dma-bufs that each device has a block for, in any context.
struct DmaBufRegistry {
  core::Mutex mutex;
  std::set<std::pair<ze_device_handle_t, ino_t>> files ABSL_GUARDED_BY(mutex);
};

DmaBufRegistry& GetDmaBufRegistry() {
  static auto* const registry = new DmaBufRegistry;
  return *registry;
}

ino_t GetInode(const UniqueFd& file) {
  struct stat status = {};
  fstat(file.get(), &status);
  return status.st_ino;
}

ze_memory_access_attribute_t ToAttribute(accel_access access) {
  switch (access) {
    case ACCEL_ACCESS_READ:
      return ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY;
    case ACCEL_ACCESS_READ_WRITE:
      return ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE;
    default:
      return ZE_MEMORY_ACCESS_ATTRIBUTE_NONE;
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<PhysicalMemory>> PhysicalMemory::Create(
    const Gpu& gpu, ze_context_handle_t context, size_t size, bool shareable) {
  std::unique_ptr<PhysicalMemory> memory(
      new PhysicalMemory(context, gpu.handle));
  if (shareable) {
    // A file descriptor can represent only one segment.
    const ze_external_memory_export_desc_t desc = {.flags = kDmaBuf};
    ACCEL_RETURN_IF_ERROR(memory->AddSegment(0, size, &desc));
    return memory;
  }
  size_t page_size = 0;
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeVirtualMemQueryPageSize, context, gpu.handle,
                                 size, &page_size));
  // A large power of two is its own page size, and would map only at multiples
  // of itself. One granule less is no power of two.
  const size_t tail = page_size > kGranularity ? kGranularity : 0;
  ACCEL_RETURN_IF_ERROR(memory->AddSegment(0, size - tail));
  if (tail > 0) ACCEL_RETURN_IF_ERROR(memory->AddSegment(size - tail, tail));
  return memory;
}

absl::StatusOr<std::unique_ptr<PhysicalMemory>> PhysicalMemory::Import(
    const Gpu& gpu, ze_context_handle_t context, int fd, size_t size) {
  ACCEL_RETURN_IF_ERROR(backend::CheckFileSize(fd, size));
  std::unique_ptr<PhysicalMemory> memory(
      new PhysicalMemory(context, gpu.handle));
  ACCEL_ASSIGN_OR_RETURN(UniqueFd own_fd, UniqueFd::Duplicate(fd));
  ACCEL_ASSIGN_OR_RETURN(UniqueFd driver_fd, UniqueFd::Duplicate(fd));
  const core::MutexLock lock(memory->export_mutex_);
  ACCEL_RETURN_IF_ERROR(memory->RegisterDmaBuf(std::move(own_fd)));
  const ze_external_memory_import_fd_t desc = {.flags = kDmaBuf,
                                               .fd = driver_fd.get()};
  // The driver reports every import failure as out of memory.
  if (const absl::Status status = memory->AddSegment(0, size, &desc);
      !status.ok()) {
    return MakeError(
        ACCEL_INVALID_ARGUMENT,
        "descriptor %d is not memory that this driver exported: %s", fd,
        status.message());
  }
  driver_fd.release();  // The driver closes it with the block.
  return memory;
}

PhysicalMemory::~PhysicalMemory() {
  for (const Segment& segment : segments_) {
    ze.zePhysicalMemDestroy(context_, segment.handle);
  }
  if (dma_buf_.has_value()) {
    DmaBufRegistry& registry = GetDmaBufRegistry();
    const core::MutexLock lock(registry.mutex);
    registry.files.erase({device_, GetInode(*dma_buf_)});
  }
}

// The driver gives the same descriptor each time, and never closes it.
absl::StatusOr<int> PhysicalMemory::Export() {
  const core::MutexLock lock(export_mutex_);
  if (!dma_buf_.has_value()) {
    ze_external_memory_export_fd_t exported = {.flags = kDmaBuf};
    ze_physical_mem_properties_t properties = {.pNext = &exported};
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zePhysicalMemGetProperties, context_,
                                   segments_.front().handle, &properties));
    ACCEL_ASSIGN_OR_RETURN(
        UniqueFd file,
        UniqueFd::From(exported.fd, "zePhysicalMemGetProperties"));
    ACCEL_RETURN_IF_ERROR(RegisterDmaBuf(std::move(file)));
  }
  ACCEL_ASSIGN_OR_RETURN(UniqueFd copy, UniqueFd::Duplicate(dma_buf_->get()));
  return copy.release();
}

// Two blocks for one dma-buf would have one handle in the kernel, which the
// driver closes with the first of them.
absl::Status PhysicalMemory::RegisterDmaBuf(UniqueFd file) {
  DmaBufRegistry& registry = GetDmaBufRegistry();
  const core::MutexLock lock(registry.mutex);
  if (!registry.files.emplace(device_, GetInode(file)).second) {
    return absl::AlreadyExistsError(
        "the device has this block already, and maps a block only once");
  }
  dma_buf_.emplace(std::move(file));
  return absl::OkStatus();
}

absl::Status PhysicalMemory::Map(void* address) {
  address_ = static_cast<std::byte*>(address);
  return MapSegments(ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
}

absl::Status PhysicalMemory::Unmap() {
  for (const Segment& segment : segments_) {
    ACCEL_RETURN_IF_ERROR(RetryOnce([&] {
      return ACCEL_ZE(zeVirtualMemUnmap, context_, address_ + segment.offset,
                      segment.size);
    }));
  }
  return absl::OkStatus();
}

// zeVirtualMemSetAccessAttribute keeps one value for a whole reservation, and
// leaves a mapping alone if that value does not change. Where it does act, it
// maps the block again and hides any error. Doing that here is right for each
// mapping, on every driver.
absl::Status PhysicalMemory::SetAccess(accel_access access) {
  if (ToAttribute(access) == access_) return absl::OkStatus();
  ACCEL_RETURN_IF_ERROR(Unmap());
  absl::Status status = MapSegments(ToAttribute(access));
  if (!status.ok()) MapSegments(access_).IgnoreError();
  return status;
}

absl::Status PhysicalMemory::AddSegment(size_t offset, size_t size,
                                        const void* extension) {
  ze_physical_mem_desc_t desc = {.pNext = extension, .size = size};
  ze_physical_mem_handle_t handle = nullptr;
  ACCEL_RETURN_IF_ERROR(
      ACCEL_ZE(zePhysicalMemCreate, context_, device_, &desc, &handle));
  segments_.push_back({handle, offset, size});
  return absl::OkStatus();
}

absl::Status PhysicalMemory::MapSegments(ze_memory_access_attribute_t access) {
  absl::Status status;
  size_t mapped_count = 0;
  while (status.ok() && mapped_count < segments_.size()) {
    const Segment& segment = segments_[mapped_count];
    void* const address = address_ + segment.offset;
    status = ACCEL_ZE(zeVirtualMemMap, context_, address, segment.size,
                      segment.handle, /*offset=*/0, access);
    if (!status.ok()) break;
    ++mapped_count;
    // A kernel may access past the end of one mapping into the next.
    status = ACCEL_ZE(zeContextMakeMemoryResident, context_, device_, address,
                      segment.size);
  }
  if (status.ok()) {
    access_ = access;
    return status;
  }
  for (const Segment& segment : std::span(segments_).first(mapped_count)) {
    ze.zeVirtualMemUnmap(context_, address_ + segment.offset, segment.size);
  }
  return status;
}

absl::StatusOr<void*> AddressSpace::Reserve(size_t size, void* hint) {
  if (size > SIZE_MAX - kGranularity) {
    return MakeError(ACCEL_RESOURCE_EXHAUSTED,
                     "%d bytes are more than the address space", size);
  }
  void* start = nullptr;
  if (hint != nullptr &&
      ze.zeVirtualMemReserve(context_, hint, size, &start) ==
          ZE_RESULT_SUCCESS &&
      start != hint) {
    ze.zeVirtualMemFree(context_, std::exchange(start, nullptr), size);
  }
  if (start == nullptr) {
    // Level Zero takes no alignment, so reserve one extra granule.
    size += kGranularity;
    ACCEL_RETURN_IF_ERROR(
        ACCEL_ZE(zeVirtualMemReserve, context_, nullptr, size, &start));
  }
  const std::span range(static_cast<std::byte*>(start), size);
  void* const base = &range[-reinterpret_cast<uintptr_t>(start) % kGranularity];
  const core::MutexLock lock(mutex_);
  reservations_[base] = range;
  return base;
}

void AddressSpace::Unreserve(void* base) {
  const core::MutexLock lock(mutex_);
  const std::span<std::byte> range = reservations_.at(base);
  ze.zeVirtualMemFree(context_, range.data(), range.size());
  reservations_.erase(base);
}

absl::Status AddressSpace::Map(void* address, PhysicalMemory& memory) {
  const core::MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(memory.Map(address));
  mappings_[address] = &memory;
  return absl::OkStatus();
}

absl::Status AddressSpace::Unmap(void* address) {
  const core::MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(mappings_.at(address)->Unmap());
  mappings_.erase(address);
  return absl::OkStatus();
}

absl::Status AddressSpace::SetAccess(void* address, accel_access access) {
  const core::MutexLock lock(mutex_);
  return mappings_.at(address)->SetAccess(access);
}

}  // namespace accel::level_zero
