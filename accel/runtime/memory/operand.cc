#include "accel/runtime/memory/operand.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/backend.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/discovery.h"
#include "accel/runtime/memory/foreign_buffer.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

struct Request {
  // Explains a row that crosses `limit` inside or at the end of `allocation`.
  absl::Status MakeOverrunError(uintptr_t limit, Interval allocation,
                                const std::string& noun) const {
    return MakeError(
        ACCEL_OUT_OF_RANGE, "%s of a %d-byte %s (width %d%s)",
        region.DescribeOverrun(limit, allocation.begin), allocation.size(),
        noun, region.row_bytes / element_size,
        region.rows() == 1 ? "" : absl::StrCat(", pitch ", region.pitch));
  }

  Device& device;
  const StridedRegion& region;
  accel_access access;
  size_t element_size;
};

// Returns a noun for `memory_object`, with the name of any memory at `begin`.
std::string Describe(const MemoryObject& memory_object, uintptr_t begin) {
  return absl::StrCat(memory_object.is_granted_by_user ? "range" : "buffer",
                      FormatNameSuffix(FindName(ToPointer(begin))));
}

std::string Describe(const MemoryObject& memory_object) {
  return Describe(memory_object, memory_object.bytes.begin);
}

std::optional<Allocation> FindAllocationIn(const MemoryObject& memory_object,
                                           uintptr_t address,
                                           const ExtentCache* user) {
  if (memory_object.is_freed) return std::nullopt;
  if (user != nullptr) memory_object.users.Add(user->device());
  std::optional<Allocation> found =
      memory_object.suballocator != nullptr
          ? memory_object.suballocator->Find(address, user)
          : Allocation{memory_object.usable,
                       memory_object.generation_counter.GetSnapshot()};
  if (!found.has_value()) return found;
  if (found->keep_alive == nullptr) {
    found->keep_alive = memory_object.shared_from_this();
  }
  found->is_paused = memory_object.is_paused;
  found->may_be_aliased = memory_object.is_granted_by_user;
  return found;
}

bool CanAccessDirectly(const Device& device, const Device& owner,
                       accel_memory_kind kind) {
  return &device == &owner ||
         (kind == ACCEL_MEMORY_PINNED && device.driver() == owner.driver());
}

// Returns the mappings under the request, and the lowest access to them.
absl::StatusOr<Extent> CheckMappings(const Request& request,
                                     const MemoryObject& range,
                                     const Device& user, Operand& operand) {
  Extent extent;
  extent.access = ACCEL_ACCESS_READ_WRITE;
  const Interval span = request.region.span();
  for (uintptr_t at = span.begin; at < span.end;) {
    const size_t offset = at - range.bytes.begin;
    const Mapping* mapping = range.FindMapping(at);
    if (mapping == nullptr) {
      return request.MakeOverrunError(
          at, range.bytes,
          absl::StrCat(Describe(range), " that has nothing mapped at byte ",
                       offset));
    }
    const accel_access granted = mapping->GetAccess(user.location());
    if (!Permits(granted, request.access)) {
      return MakeError(
          ACCEL_PERMISSION_DENIED,
          "%s has %s access to byte %d of a %d-byte %s, and needs to %s it",
          user.id(), granted == ACCEL_ACCESS_READ ? "read-only" : "no", offset,
          range.bytes.size(), Describe(range),
          request.access == ACCEL_ACCESS_READ ? "read" : "write");
    }
    if (at != span.begin && !user.traits().commands_span_mappings) {
      operand.mapping_boundaries.push_back(at);
    }
    if (at == span.begin) extent.bytes.begin = mapping->bytes.begin;
    extent.bytes.end = at = mapping->bytes.end;
    extent.access = std::min(extent.access, granted);
  }
  return extent;
}

absl::StatusOr<Operand> ResolveKnown(const Request& request,
                                     const MemoryObject& memory_object,
                                     ExtentCache& cache) {
  const uintptr_t address = request.region.base;
  std::optional<Allocation> found =
      FindAllocationIn(memory_object, address, &cache);
  if (!found.has_value()) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "%p is in a %s%s that has been destroyed",
                     ToPointer(address),
                     memory_object.suballocator != nullptr
                         ? ""
                         : absl::StrCat(memory_object.usable.size(), "-byte "),
                     Describe(memory_object, address));
  }
  const Interval bytes = found->bytes;
  if (!bytes.Contains(request.region.span())) {
    return request.MakeOverrunError(bytes.end, bytes,
                                    Describe(memory_object, bytes.begin));
  }
  if (memory_object.is_paused) {
    return MakeError(ACCEL_FAILED_PRECONDITION,
                     "%p is in a %d-byte %s that is paused", ToPointer(address),
                     bytes.size(), Describe(memory_object));
  }
  Operand operand = {request.region, memory_object.kind,
                     std::move(found->keep_alive)};
  operand.generation = found->generation;
  operand.is_mapped = memory_object.type == MemoryObject::Type::kRange;
  operand.needs_copy_kernel =
      memory_object.allocation_kind == ACCEL_MEMORY_MANAGED &&
      request.device.traits().blocks_on_managed_copies;

  // Only in the user's own range can another device be granted access.
  const bool is_direct =
      CanAccessDirectly(request.device, *memory_object.device,
                        memory_object.kind) ||
      (memory_object.is_granted_by_user &&
       request.device.driver() == memory_object.device->driver());
  if (!is_direct) operand.other_device = memory_object.device;

  Extent extent = {bytes, memory_object.kind, ACCEL_ACCESS_READ_WRITE,
                   found->generation, memory_object.is_granted_by_user};
  if (operand.is_mapped) {
    ACCEL_ASSIGN_OR_RETURN(
        const Extent mapped,
        CheckMappings(request, memory_object,
                      is_direct ? request.device : *memory_object.device,
                      operand));
    extent.bytes = {std::max(bytes.begin, mapped.bytes.begin),
                    std::min(bytes.end, mapped.bytes.end)};
    extent.access = mapped.access;
  }
  // A copy between cached extents goes to the driver without a plan.
  if (is_direct && operand.mapping_boundaries.empty() &&
      !operand.needs_copy_kernel) {
    cache.Insert(address, extent);
  }
  return operand;
}

struct ForeignMemory {
  accel_pointer_info info;
  // An open device of the driver that knows it.
  std::shared_ptr<Device> device;
};

// Asks each driver that has an open device, starting with that of `first`.
absl::StatusOr<ForeignMemory> QueryDrivers(const void* pointer,
                                           Device* first = nullptr) {
  // Every copy of pageable memory comes here, and listing devices is slow.
  if (first != nullptr && Device::count() == 1) {
    ACCEL_ASSIGN_OR_RETURN(const accel_pointer_info info,
                           QueryForeignPointer(*first, pointer));
    if (info.kind == ACCEL_MEMORY_ORDINARY) return ForeignMemory();
    return ForeignMemory{info, first->shared_from_this()};
  }
  std::vector<std::shared_ptr<Device>> devices = Device::GetOpenDevices();
  std::ranges::partition(devices,
                         [&](const auto& open) { return open.get() == first; });
  std::vector<DriverId> queried;
  absl::Status failure;
  for (const std::shared_ptr<Device>& device : devices) {
    if (std::ranges::count(queried, device->driver()) != 0) continue;
    const auto info = QueryForeignPointer(*device, pointer);
    if (!info.ok()) {
      if (device.get() == first) return info.status();
      failure.Update(info.status());
      continue;
    }
    if (info->kind != ACCEL_MEMORY_ORDINARY) {
      return ForeignMemory{*info, device};
    }
    queried.push_back(device->driver());
  }
  // A device that has failed must not stop the others, but its memory must not
  // be taken for the host's either.
  if (!failure.ok() && !HostCanRead(ToAddress(pointer))) return failure;
  return ForeignMemory();
}

// A pointer just past a memory object is an overrun, unless an unrelated
// mapping really starts on that page.
absl::Status CheckNotJustPastRegion(const Request& request) {
  const uintptr_t address = request.region.base;
  return AddressSpace::Get().Read(
      address - 1, [&](const MemoryObject* memory_object) {
        if (memory_object == nullptr ||
            memory_object->type == MemoryObject::Type::kForeign ||
            (address % getpagesize() == 0 && HostCanRead(address))) {
          return absl::OkStatus();
        }
        return request.MakeOverrunError(address, memory_object->bytes,
                                        Describe(*memory_object));
      });
}

absl::StatusOr<Operand> ResolveForeign(const Request& request) {
  ACCEL_ASSIGN_OR_RETURN(
      const ForeignMemory memory,
      QueryDrivers(ToPointer(request.region.base), &request.device));
  Operand operand = {request.region, memory.info.kind};
  if (operand.is_pageable()) {
    ACCEL_RETURN_IF_ERROR(CheckNotJustPastRegion(request));
    return operand;
  }

  const uintptr_t base = ToAddress(memory.info.base);
  // A driver may know of more padding after our own memory than we do.
  ACCEL_RETURN_IF_ERROR(
      AddressSpace::Get().Read(base, [&](const MemoryObject* own) {
        return own == nullptr || own->type == MemoryObject::Type::kForeign
                   ? absl::OkStatus()
                   : request.MakeOverrunError(own->bytes.end, own->bytes,
                                              Describe(*own));
      }));
  const Interval extent = {base, base + memory.info.size};
  if (!extent.Contains(request.region.span())) {
    return request.MakeOverrunError(extent.end, extent,
                                    "allocation of another library");
  }
  operand.foreign_allocation = extent;

  const bool is_local =
      operand.is_on_host() ||
      IsSameLocation(memory.info.location, memory.device->location());
  const bool is_direct =
      operand.is_on_host() ? memory.device->driver() == request.device.driver()
                           : is_local && memory.device.get() == &request.device;
  if (is_direct) return operand;
  const DeviceRecord* owner = FindDevice(memory.info.location);
  if (is_local || owner == nullptr) {
    operand.other_device = memory.device;
  } else {
    ACCEL_ASSIGN_OR_RETURN(operand.other_device,
                           Device::Open(*owner, memory.device->factory()));
  }
  return operand;
}

}  // namespace

bool HostCanRead(uintptr_t address) {
  char byte = 0;
  const iovec local = {&byte, 1};
  const iovec remote = {ToPointer(address), 1};
  return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == 1 ||
         errno != EFAULT;
}

absl::StatusOr<Operand> Resolve(Device& device, const StridedRegion& region,
                                accel_access access, ExtentCache& cache,
                                size_t element_size) {
  if (region.base == 0) {
    return absl::InvalidArgumentError("the pointer is null");
  }
  const Request request = {device, region, access, element_size};
  auto own = AddressSpace::Get().Read(
      region.base,
      [&](const MemoryObject* memory_object)
          -> std::optional<absl::StatusOr<Operand>> {
        if (memory_object == nullptr) return std::nullopt;
        return ResolveKnown(request, *memory_object, cache);
      });
  return own.has_value() ? *std::move(own) : ResolveForeign(request);
}

std::optional<Allocation> FindAllocation(uintptr_t address,
                                         const ExtentCache& user) {
  return AddressSpace::Get().Read(
      address, [&](const MemoryObject* memory_object) {
        return memory_object == nullptr
                   ? std::nullopt
                   : FindAllocationIn(*memory_object, address, &user);
      });
}

absl::StatusOr<accel_pointer_info> QueryPointer(const void* pointer) {
  const auto own = AddressSpace::Get().Read(
      ToAddress(pointer),
      [&](const MemoryObject* memory_object)
          -> std::optional<accel_pointer_info> {
        if (memory_object == nullptr) return std::nullopt;
        const auto found =
            FindAllocationIn(*memory_object, ToAddress(pointer), nullptr);
        if (!found.has_value() || ToAddress(pointer) >= found->bytes.end) {
          return accel_pointer_info();
        }
        return accel_pointer_info{
            memory_object->allocation_kind, memory_object->device->location(),
            ToPointer(found->bytes.begin), found->bytes.size()};
      });
  if (own.has_value()) return *own;
  ACCEL_ASSIGN_OR_RETURN(const ForeignMemory memory, QueryDrivers(pointer));
  return memory.info;
}

}  // namespace accel::core
