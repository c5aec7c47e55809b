#include "accel/runtime/memory/physical_memory.h"

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/queue/out_of_memory.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "accel/support/unique_fd.h"

namespace accel::core {

namespace {

void DeleteOnCleanupThread(PhysicalMemory* memory) {
  memory->device().cleanup_thread().Post([memory] { delete memory; });
}

absl::Status CheckBlockSize(const Device& device, size_t size,
                            PhysicalMemory::Origin origin) {
  if (origin != PhysicalMemory::Origin::kPrivate &&
      !device.properties().shares_memory) {
    return device.MakeUnsupportedError("shares_memory");
  }
  ACCEL_RETURN_IF_ERROR(CheckGranularSize(device, size));
  return CheckFitsInDevice(device, size);
}

// Returns a number, not 0, that is equal for all descriptors of one block. Each
// memfd and dma-buf has an inode of its own. A driver that exports instances of
// its device node gives no identity, so those all get the same number.
uint64_t GetFileId(int fd) {
  struct stat status = {};
  const bool has_identity = fstat(fd, &status) == 0 && !S_ISCHR(status.st_mode);
  return uint64_t{1} << 63 | (has_identity ? status.st_ino : 0);
}

}  // namespace

absl::Status CheckGranular(const Device& device, const char* what,
                           size_t value) {
  if (!device.properties().virtual_memory) {
    return device.MakeUnsupportedError("virtual_memory");
  }
  const size_t granularity = device.properties().granularity;
  if (value % granularity == 0) return absl::OkStatus();
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "%s %d is not a multiple of the granularity of %s, %d", what,
                   value, device.id(), granularity);
}

absl::Status CheckFitsInDevice(const Device& device, size_t size) {
  if (size <= device.properties().total_memory) return absl::OkStatus();
  return MakeError(ACCEL_RESOURCE_EXHAUSTED,
                   "%d bytes is more than the %d that %s has", size,
                   device.properties().total_memory, device.id());
}

absl::Status CheckGranularSize(const Device& device, size_t size) {
  ACCEL_RETURN_IF_ERROR(CheckGranular(device, "size", size));
  if (size != 0) return absl::OkStatus();
  return MakeError(ACCEL_INVALID_ARGUMENT, "size is 0; expected at least %d",
                   device.properties().granularity);
}

absl::StatusOr<std::shared_ptr<PhysicalMemory>> PhysicalMemory::Create(
    std::shared_ptr<Device> device, size_t size, Origin origin) {
  ACCEL_RETURN_IF_ERROR(CheckBlockSize(*device, size, origin));
  // Once it is unmapped no work can use it, so it need not wait for any.
  std::shared_ptr<PhysicalMemory> block(
      new PhysicalMemory(std::move(device), size, origin,
                         ACCEL_ACCESS_READ_WRITE),
      DeleteOnCleanupThread);
  ACCEL_RETURN_IF_ERROR(block->Acquire());
  return block;
}

absl::StatusOr<std::shared_ptr<PhysicalMemory>> PhysicalMemory::Import(
    std::shared_ptr<Device> device, int fd, size_t size, accel_access access) {
  ACCEL_RETURN_IF_ERROR(CheckBlockSize(*device, size, Origin::kImported));
  if (access != ACCEL_ACCESS_READ && access != ACCEL_ACCESS_READ_WRITE) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "access is %d, neither read nor read-write",
                     static_cast<int>(access));
  }
  ACCEL_ASSIGN_OR_RETURN(const UniqueFd copy, UniqueFd::Duplicate(fd));
  std::shared_ptr<PhysicalMemory> block(
      new PhysicalMemory(std::move(device), size, Origin::kImported, access),
      DeleteOnCleanupThread);
  ACCEL_ASSIGN_OR_RETURN(block->native_,
                         block->device_->Get<accel_native_memory>(
                             &accel_plugin::import_physical, copy.get(), size));
  block->file_id_ = GetFileId(copy.get());
  return block;
}

PhysicalMemory::PhysicalMemory(std::shared_ptr<Device> device, size_t size,
                               Origin origin, accel_access max_access)
    : device_(std::move(device)),
      size_(size),
      origin_(origin),
      max_access_(max_access) {
  if (origin_ == Origin::kImported) ++imports_;
}

PhysicalMemory::~PhysicalMemory() {
  Release();
  if (origin_ == Origin::kImported) --imports_;
}

absl::Status PhysicalMemory::Acquire() {
  if (native_.has_value()) return absl::OkStatus();
  absl::Status status = AllocateOrReclaim(*device_, [&]() -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(native_, device_->Get<accel_native_memory>(
                                        &accel_plugin::create_physical, size_,
                                        origin_ == Origin::kShareable));
    return absl::OkStatus();
  });
  if (status.ok()) return status;
  return Annotate(status, absl::StrCat(size_, " bytes on ", device_->id()));
}

void PhysicalMemory::Release() {
  if (!native_.has_value()) return;
  device_->Call(&accel_plugin::destroy_physical, *native_);
  native_.reset();
}

absl::StatusOr<int> PhysicalMemory::Export() const {
  if (!device_->properties().shares_memory) {
    return device_->MakeUnsupportedError("shares_memory");
  }
  if (origin_ != Origin::kShareable || !native_.has_value()) {
    return absl::FailedPreconditionError(
        "the block was not created as shareable");
  }
  ACCEL_ASSIGN_OR_RETURN(
      const int fd,
      device_->Get<int>(&accel_plugin::export_physical, *native_));
  file_id_ = GetFileId(fd);
  return fd;
}

absl::Status PhysicalMemory::RunUnpaused(
    absl::FunctionRef<absl::Status()> map) {
  // The range that paused it may have been destroyed.
  if (is_paused_) Reclaimer::FlushAll();
  const MutexLock lock(mutex_);
  if (is_paused_) {
    return absl::FailedPreconditionError("the block is in a paused range");
  }
  ACCEL_RETURN_IF_ERROR(Acquire());
  return map();
}

absl::Status PhysicalMemory::BeginPause(size_t mappings) {
  if (origin_ != Origin::kPrivate) {
    return absl::FailedPreconditionError(
        "it is shareable or imported, so other processes may be using it");
  }
  // Another mapping may be in a range that has been destroyed.
  if (mappings_ != mappings) Reclaimer::FlushAll();
  const MutexLock lock(mutex_);
  if (mappings_ != mappings) {
    return absl::FailedPreconditionError("it is mapped in another range too");
  }
  is_paused_ = true;
  return absl::OkStatus();
}

void PhysicalMemory::EndPause() { is_paused_ = false; }

absl::Status PhysicalMemory::Map(Device& mapper, void* address) {
  if (!device_->properties().aliased_mappings && mappings_ != 0) {
    // Its mapping may be in a range that has been destroyed.
    Reclaimer::FlushAll();
  }
  const bool is_alias = mappings_++ != 0;
  const absl::Status status =
      is_alias && !device_->properties().aliased_mappings
          ? device_->MakeUnsupportedError("aliased_mappings")
          : mapper.Call(&accel_plugin::map, address, size_,
                        native_.value_or(nullptr));
  if (is_alias) ++extra_mappings_;
  if (!status.ok() && --mappings_ != 0) --extra_mappings_;
  return status;
}

absl::Status PhysicalMemory::Unmap(Device& mapper, void* address) {
  ACCEL_RETURN_IF_ERROR(mapper.Call(&accel_plugin::unmap, address, size_));
  if (--mappings_ != 0) --extra_mappings_;
  return absl::OkStatus();
}

bool PhysicalMemory::MayBeSameMemoryAs(const PhysicalMemory& other) const {
  return (origin_ == Origin::kImported || other.origin_ == Origin::kImported) &&
         size_ == other.size_ && file_id_ == other.file_id_;
}

// No driver says whether two descriptors are of one block, so all may be.
std::optional<uintptr_t> PhysicalMemory::GetSharedBase() const {
  if (origin_ == Origin::kPrivate || imports_ == 0) return std::nullopt;
  return uintptr_t{3} << 62;
}

std::optional<uintptr_t> PhysicalMemory::GetAliasBase() const {
  if (mappings_ <= 1) return std::nullopt;
  return uintptr_t{2} << 62 | offset_;
}

}  // namespace accel::core
