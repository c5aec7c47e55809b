#include "accel/runtime/memory/buffer.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/plugin.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/queue/out_of_memory.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kLargePage = size_t{64} << 10;

// Padding distinguishes a pointer just past the end from the start of the next
// buffer. Whole large pages get none, since it would cost another page.
size_t GetPaddedSize(size_t size, size_t limit) {
  if (size % kLargePage == 0) return size;
  const size_t rounded = RoundUp(size, kAlignment);
  return rounded == size && size + kAlignment <= limit ? size + kAlignment
                                                       : rounded;
}

size_t GetMaxSize(const Device& device, accel_memory_kind kind) {
  return kind == ACCEL_MEMORY_DEVICE
             ? std::min(device.properties().max_allocation_size, kMaxSize)
             : kMaxSize;
}

}  // namespace

absl::Status CheckAllocationSize(const Device& device, accel_memory_kind kind,
                                 size_t size) {
  if (size <= GetMaxSize(device, kind)) return absl::OkStatus();
  return MakeError(ACCEL_RESOURCE_EXHAUSTED,
                   "%d bytes is more than the largest allocation on %s, %d",
                   size, device.id(), GetMaxSize(device, kind));
}

absl::StatusOr<std::shared_ptr<Buffer>> Buffer::Allocate(
    std::shared_ptr<Device> device, accel_memory_kind kind, size_t size) {
  if (kind == ACCEL_MEMORY_MANAGED) {
    if (!device->properties().managed_memory) {
      return device->MakeUnsupportedError("managed_memory");
    }
  } else if (kind != ACCEL_MEMORY_DEVICE && kind != ACCEL_MEMORY_PINNED) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "memory kind %d is not device, pinned or managed",
                     static_cast<int>(kind));
  }
  ACCEL_RETURN_IF_ERROR(CheckAllocationSize(*device, kind, size));
  const size_t padded_size = GetPaddedSize(size, GetMaxSize(*device, kind));
  void* data = nullptr;
  if (size != 0) {
    const absl::Status status = AllocateOrReclaim(*device, [&] {
      return device->Call(&accel_plugin::allocate, kind, padded_size, &data);
    });
    if (!status.ok()) {
      return Annotate(status, absl::StrCat(size, " bytes on ", device->id()));
    }
  }
  auto buffer =
      MakeReclaimed<Buffer>(*device, device, kind, data, size, padded_size);
  if (size != 0) AddressSpace::Get().Insert(*buffer);
  return buffer;
}

Buffer::Buffer(std::shared_ptr<Device> device, accel_memory_kind kind,
               void* data, size_t size, size_t padded_size)
    : MemoryObject(std::move(device), kind, Type::kBuffer, data, size,
                   padded_size) {}

Buffer::~Buffer() {
  if (padded_size == 0) return;
  AddressSpace::Get().Erase(*this);
  device->Call(&accel_plugin::deallocate, allocation_kind,
               ToPointer(bytes.begin), padded_size);
}

}  // namespace accel::core
