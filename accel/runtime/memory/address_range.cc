#include "accel/runtime/memory/address_range.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/plugin.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/backend.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/device_set.h"
#include "accel/runtime/device/discovery.h"
#include "accel/runtime/memory/physical_memory.h"
#include "accel/runtime/queue/out_of_memory.h"
#include "accel/runtime/queue/quiescence.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/support/mutex.h"
#include "accel/support/retry.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

absl::Status CheckLocation(accel_location location) {
  if (location.type == ACCEL_LOCATION_HOST || FindDevice(location) != nullptr) {
    return absl::OkStatus();
  }
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "location {type %d, backend %d, index %d} is neither a "
                   "device nor the host",
                   static_cast<int>(location.type), location.backend,
                   location.index);
}

// Frees at once the physical memory that only `mappings` refer to.
void ReleaseUnshared(std::span<const Mapping> mappings) {
  for (const Mapping& mapping : mappings) {
    if (mapping.memory.use_count() == 1) mapping.memory->Release();
  }
}

// Unmaps `mapping` where a failure cannot be reported.
void UnmapBestEffort(Device& device, const Mapping& mapping) {
  void* const address = ToPointer(mapping.bytes.begin);
  RetryOnce([&] {
    return mapping.memory->Unmap(device, address);
  }).IgnoreError();
}

// Returns a mapping with all the access that `memory` allows, for its own
// device and for `device`.
Mapping MakeMapping(const Device& device, Interval bytes,
                    std::shared_ptr<PhysicalMemory> memory) {
  const accel_location owner = memory->device().location();
  const accel_access access = memory->max_access();
  Mapping mapping = {bytes, std::move(memory), {}};
  mapping.Grant({device.location(), access});
  mapping.Grant({owner, access});
  return mapping;
}

// Returns `before`, with no access for each location that `after` added.
Mapping MakeRollback(const Mapping& before, Mapping after) {
  for (accel_mem_access_desc& desc : after.access) {
    desc.flags = before.GetAccess(desc.location);
  }
  return after;
}

bool HaveSameAccess(const Mapping& before, const Mapping& after) {
  return std::ranges::all_of(after.access, [&](const auto& desc) {
    return before.GetAccess(desc.location) == desc.flags;
  });
}

// Returns the devices whose kernels can reach `mapping`.
DeviceSet GetGrantees(const Mapping& mapping) {
  DeviceSet devices;
  for (const accel_mem_access_desc& desc : mapping.access) {
    const DeviceRecord* const record = FindDevice(desc.location);
    devices =
        devices | (record == nullptr ? DeviceSet::All()
                                     : DeviceSet::FromOrdinal(record->ordinal));
  }
  return devices;
}

absl::Status CheckOptions(const Device& device, size_t size,
                          const accel_reserve_options& options) {
  const uintptr_t address = ToAddress(options.address);
  if (options.alignment != 0 && !std::has_single_bit(options.alignment)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "alignment %d is not a power of two", options.alignment);
  }
  if (std::max({size, options.alignment, address}) > kMaxSize) {
    return MakeError(ACCEL_RESOURCE_EXHAUSTED,
                     "%d bytes is more than an address space has, %d",
                     std::max({size, options.alignment, address}), kMaxSize);
  }
  const size_t alignment =
      std::max(options.alignment, device.properties().granularity);
  if (address % alignment == 0) return absl::OkStatus();
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "address %p is not aligned to %d bytes", options.address,
                   alignment);
}

// Reserves `size` bytes at `address`, if not null, which drivers treat as a
// hint.
absl::StatusOr<void*> ReserveExactly(Device& device, size_t size,
                                     void* address) {
  ACCEL_ASSIGN_OR_RETURN(
      void* const base,
      device.Get<void*>(&accel_plugin::reserve, size, address));
  if (address == nullptr || base == address) return base;
  device.Call(&accel_plugin::unreserve, base, size);
  return MakeError(ACCEL_ALREADY_EXISTS, "the addresses from %p are not free",
                   address);
}

}  // namespace

absl::StatusOr<std::shared_ptr<AddressRange>> AddressRange::Reserve(
    std::shared_ptr<Device> device, size_t size,
    const accel_reserve_options& options) {
  ACCEL_RETURN_IF_ERROR(CheckGranularSize(*device, size));
  ACCEL_RETURN_IF_ERROR(CheckOptions(*device, size, options));
  // Not every driver aligns, so reserve enough to find an aligned part.
  const size_t granularity = device->properties().granularity;
  const size_t alignment = std::max(options.alignment, granularity);
  const size_t slack = options.address == nullptr ? alignment - granularity : 0;

  absl::StatusOr<void*> base;
  const auto reserve = [&] {
    base = ReserveExactly(*device, size + slack, options.address);
    return base.status();
  };
  if (absl::IsAlreadyExists(AllocateOrReclaim(*device, reserve))) {
    // They may be those of a range that has been destroyed.
    Reclaimer::FlushAll();
    reserve().IgnoreError();
  }
  if (!base.ok()) {
    return Annotate(base.status(),
                    absl::StrCat(size, " bytes on ", device->id()));
  }
  const uintptr_t start = ToAddress(*base);
  const uintptr_t begin = slack == 0 ? start : RoundUp(start, alignment);
  auto range = MakeReclaimed<AddressRange>(
      *device, device, Interval{begin, begin + size},
      Interval{start, start + size + slack});
  AddressSpace::Get().Insert(*range);
  return range;
}

AddressRange::AddressRange(std::shared_ptr<Device> device, Interval addresses,
                           Interval reservation)
    : MemoryObject(std::move(device), ACCEL_MEMORY_DEVICE, Type::kRange,
                   ToPointer(addresses.begin), addresses.size(),
                   addresses.size()),
      reservation_(reservation) {}

AddressRange::~AddressRange() {
  AddressSpace::Get().Erase(*this);
  for (const auto& [end, mapping] : mappings) {
    if (is_paused) {
      mapping.memory->EndPause();
    } else {
      UnmapBestEffort(*device, mapping);
    }
  }
  if (is_paused) AddressSpace::Get().SetPaused(*this, false);
  device->Call(&accel_plugin::unreserve, ToPointer(reservation_.begin),
               reservation_.size());
}

absl::Status AddressRange::Commit(size_t offset,
                                  std::span<const size_t> sizes) {
  const MutexLock lock(mutex_);
  std::vector<Mapping> added;
  const absl::Cleanup undo_if_unpublished = [&] { ReleaseUnshared(added); };
  for (const size_t size : sizes) {
    ACCEL_ASSIGN_OR_RETURN(const Interval hole,
                           GetUnmappedInterval(offset, size));
    ACCEL_ASSIGN_OR_RETURN(auto memory, PhysicalMemory::Create(device, size));
    added.push_back(MakeMapping(*device, hole, std::move(memory)));
    offset += size;
  }
  ACCEL_RETURN_IF_ERROR(Install(added));
  Publish(added);
  return absl::OkStatus();
}

absl::Status AddressRange::Map(size_t offset,
                               const std::shared_ptr<PhysicalMemory>& memory) {
  const Device& owner = memory->device();
  ACCEL_RETURN_IF_ERROR(
      CheckGrantable({owner.location(), ACCEL_ACCESS_READ_WRITE}));
  if (owner.driver() != device->driver()) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "physical memory device (%s) and range device (%s) have "
                     "different drivers",
                     owner.id(), device->id());
  }
  const MutexLock lock(mutex_);
  ACCEL_ASSIGN_OR_RETURN(const Interval hole,
                         GetUnmappedInterval(offset, memory->size()));
  const Mapping added = MakeMapping(*device, hole, memory);
  ACCEL_RETURN_IF_ERROR(
      memory->RunUnpaused([&] { return Install({&added, 1}); }));
  Publish({&added, 1});
  return absl::OkStatus();
}

absl::Status AddressRange::Install(std::span<const Mapping> added) {
  absl::Status status;
  size_t mapped = 0;
  while (status.ok() && mapped < added.size()) {
    const Mapping& next = added[mapped];
    status = next.memory->Map(*device, ToPointer(next.bytes.begin));
    if (!status.ok()) break;
    ++mapped;
    status = ApplyAccess(next);
  }
  if (status.ok()) return status;
  for (const Mapping& mapping : added.first(mapped)) {
    UnmapBestEffort(*device, mapping);
  }
  return status;
}

absl::Status AddressRange::Uninstall(std::span<const Mapping> removed) {
  for (size_t i = 0; i < removed.size(); ++i) {
    const absl::Status status =
        removed[i].memory->Unmap(*device, ToPointer(removed[i].bytes.begin));
    if (status.ok()) continue;
    // The physical memory is still alive, so it can be mapped again.
    Install(removed.first(i)).IgnoreError();
    return status;
  }
  return absl::OkStatus();
}

absl::Status AddressRange::Unmap(size_t offset, size_t size) {
  return Remove(offset, size, /*may_be_in_use=*/true);
}

absl::Status AddressRange::UnmapIdle(size_t offset, size_t size) {
  return Remove(offset, size, /*may_be_in_use=*/false);
}

absl::Status AddressRange::Remove(size_t offset, size_t size,
                                  bool may_be_in_use) {
  const MutexLock lock(mutex_);
  ACCEL_ASSIGN_OR_RETURN(const Interval span, GetInterval(offset, size));
  ACCEL_ASSIGN_OR_RETURN(const std::vector<Mapping> removed,
                         GetWholeMappings(span));
  if (may_be_in_use) {
    ACCEL_RETURN_IF_ERROR(CheckNoDeferredUse(users.Load(), span));
  }

  // Reject new commands, check again for one that raced with this, then wait.
  AddressSpace::Get().Update(*this, [&] {
    for (const Mapping& mapping : removed) mappings.erase(mapping.bytes.end);
  });
  absl::Status status =
      may_be_in_use ? WaitUntilUnused(users.Load(), span) : absl::OkStatus();
  if (status.ok()) status = Uninstall(removed);
  if (!status.ok()) Publish(removed);
  ReleaseUnshared(removed);
  return status;
}

std::vector<Interval> AddressRange::FindMappingsWithin(Interval span) {
  const MutexLock lock(mutex_);
  std::vector<Interval> found;
  for (auto next = mappings.upper_bound(span.begin);
       next != mappings.end() && next->first <= span.end; ++next) {
    if (span.Contains(next->second.bytes)) found.push_back(next->second.bytes);
  }
  return found;
}

absl::Status AddressRange::SetAccess(
    size_t offset, size_t size, std::span<const accel_mem_access_desc> descs) {
  for (const accel_mem_access_desc& desc : descs) {
    ACCEL_RETURN_IF_ERROR(CheckGrantable(desc));
  }
  const MutexLock lock(mutex_);
  ACCEL_ASSIGN_OR_RETURN(const Interval span, GetInterval(offset, size));
  ACCEL_ASSIGN_OR_RETURN(const std::vector<Mapping> before,
                         GetWholeMappings(span));
  std::vector<Mapping> after = before;
  std::vector<Mapping> intermediate = before;
  bool revokes_access = false;
  bool changes_access = false;
  for (size_t i = 0; i < after.size(); ++i) {
    for (const accel_mem_access_desc& desc : descs) {
      if (desc.flags > after[i].memory->max_access()) {
        return MakeError(ACCEL_PERMISSION_DENIED,
                         "the block at offset %d was imported read-only",
                         after[i].bytes.begin - bytes.begin);
      }
      after[i].Grant(desc);
    }
    changes_access |= !HaveSameAccess(before[i], after[i]);
    for (accel_mem_access_desc& desc : intermediate[i].access) {
      const accel_access next = after[i].GetAccess(desc.location);
      revokes_access |= next < desc.flags;
      desc.flags = std::min(desc.flags, next);
    }
  }
  if (!changes_access) return absl::OkStatus();

  // Some drivers remap in order to change access, so even a grant waits until
  // the mappings are idle. Deferred work prevents only a revocation.
  ACCEL_RETURN_IF_ERROR(revokes_access ? CheckNoDeferredUse(users.Load(), span)
                                       : CheckCanWait(users.Load()));
  Publish(intermediate);
  absl::Status status = revokes_access ? CheckNoDeferredUse(users.Load(), span)
                                       : absl::OkStatus();
  if (status.ok()) {
    status =
        RunWhileIdle(users.Load(), [&] { return ChangeAccess(before, after); });
  }
  Publish(status.ok() ? after : before);
  return status;
}

bool AddressRange::TryGrantPeerAccess(Interval span, accel_location peer) {
  std::shared_ptr<AddressRange> range;
  const bool has_access =
      AddressSpace::Get().Read(span.begin, [&](MemoryObject* memory_object) {
        if (memory_object == nullptr || memory_object->type != Type::kRange) {
          return false;
        }
        while (span.begin < span.end) {
          const Mapping* mapping = memory_object->FindMapping(span.begin);
          if (mapping == nullptr) return false;
          if (mapping->GetAccess(peer) != ACCEL_ACCESS_READ_WRITE) {
            range = std::static_pointer_cast<AddressRange>(
                memory_object->weak_from_this().lock());
            return false;
          }
          span.begin = mapping->bytes.end;
        }
        return true;
      });
  if (range == nullptr) return has_access;

  // The holder of the mutex may be waiting for the caller's stream.
  if (!range->mutex_.try_lock()) return false;
  const MutexLock lock(range->mutex_, std::adopt_lock);
  if (range->is_paused) return false;
  while (span.begin < span.end) {
    const Mapping* const current = range->FindMapping(span.begin);
    if (current == nullptr) return false;
    Mapping granted = *current;
    granted.Grant({peer, ACCEL_ACCESS_READ_WRITE});
    if (!HaveSameAccess(*current, granted)) {
      if (!range->ApplyAccess(granted).ok()) return false;
      range->Publish({&granted, 1});
    }
    span.begin = granted.bytes.end;
  }
  return true;
}

absl::StatusOr<accel_access> AddressRange::GetAccess(
    size_t offset, accel_location location) const {
  ACCEL_RETURN_IF_ERROR(CheckLocation(location));
  if (offset >= bytes.size()) {
    return MakeError(ACCEL_OUT_OF_RANGE, "offset %d is outside a %d-byte range",
                     offset, bytes.size());
  }
  const uintptr_t address = bytes.begin + offset;
  return AddressSpace::Get().Read(address, [&](const MemoryObject*) {
    const Mapping* mapping = FindMapping(address);
    return mapping == nullptr || is_paused ? ACCEL_ACCESS_NONE
                                           : mapping->GetAccess(location);
  });
}

absl::StatusOr<Interval> AddressRange::GetInterval(size_t offset,
                                                   size_t size) const {
  ACCEL_RETURN_IF_ERROR(CheckNotPaused());
  ACCEL_RETURN_IF_ERROR(CheckGranular(*device, "offset", offset));
  ACCEL_RETURN_IF_ERROR(CheckGranularSize(*device, size));
  if (offset > bytes.size() || size > bytes.size() - offset) {
    return MakeError(ACCEL_OUT_OF_RANGE,
                     "%d bytes at offset %d do not fit in a %d-byte range",
                     size, offset, bytes.size());
  }
  return Interval{bytes.begin + offset, bytes.begin + offset + size};
}

absl::StatusOr<Interval> AddressRange::GetUnmappedInterval(size_t offset,
                                                           size_t size) const {
  ACCEL_ASSIGN_OR_RETURN(const Interval span, GetInterval(offset, size));
  const auto next = mappings.upper_bound(span.begin);
  if (next != mappings.end() && next->second.bytes.Overlaps(span)) {
    const Interval taken = next->second.bytes;
    return MakeError(ACCEL_ALREADY_EXISTS,
                     "%d bytes at offset %d overlap the mapping of %d bytes at "
                     "offset %d",
                     size, offset, taken.size(), taken.begin - bytes.begin);
  }
  return span;
}

absl::StatusOr<std::vector<Mapping>> AddressRange::GetWholeMappings(
    Interval span) const {
  std::vector<Mapping> found;
  for (uintptr_t at = span.begin; at < span.end; at = found.back().bytes.end) {
    const Mapping* mapping = FindMapping(at);
    if (mapping == nullptr) {
      return MakeError(ACCEL_OUT_OF_RANGE,
                       "nothing is mapped at offset %d of a %d-byte range",
                       at - bytes.begin, bytes.size());
    }
    if (!span.Contains(mapping->bytes)) {
      return MakeError(
          ACCEL_INVALID_ARGUMENT,
          "%d bytes at offset %d cover only part of the mapping of "
          "%d bytes at offset %d",
          span.size(), span.begin - bytes.begin, mapping->bytes.size(),
          mapping->bytes.begin - bytes.begin);
    }
    found.push_back(*mapping);
  }
  return found;
}

absl::Status AddressRange::CheckGrantable(
    const accel_mem_access_desc& desc) const {
  if (desc.flags != ACCEL_ACCESS_NONE && desc.flags != ACCEL_ACCESS_READ &&
      desc.flags != ACCEL_ACCESS_READ_WRITE) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "flags is %d, not an accel_access value",
                     static_cast<int>(desc.flags));
  }
  ACCEL_RETURN_IF_ERROR(CheckLocation(desc.location));
  if (desc.flags == ACCEL_ACCESS_NONE ||
      IsSameLocation(desc.location, device->location())) {
    return absl::OkStatus();
  }
  if (desc.location.type == ACCEL_LOCATION_HOST) {
    return device->properties().host_mappings
               ? absl::OkStatus()
               : device->MakeUnsupportedError("host_mappings");
  }
  if (!device->properties().peer_mappings) {
    return device->MakeUnsupportedError("peer_mappings");
  }
  const DeviceRecord& other = *FindDevice(desc.location);
  if (other.driver() == device->driver()) return absl::OkStatus();
  return MakeError(ACCEL_UNIMPLEMENTED,
                   "peer_mappings of %s do not extend to %s, which has another "
                   "driver",
                   device->id(), other.id);
}

absl::Status AddressRange::ApplyAccess(const Mapping& mapping) {
  return device->Call(&accel_plugin::set_access, ToPointer(mapping.bytes.begin),
                      mapping.bytes.size(), mapping.access.data(),
                      mapping.access.size());
}

absl::Status AddressRange::ChangeAccess(std::span<const Mapping> before,
                                        std::span<const Mapping> after) {
  for (size_t i = 0; i < after.size(); ++i) {
    if (HaveSameAccess(before[i], after[i])) continue;
    if (absl::Status status = ApplyAccess(after[i]); !status.ok()) {
      for (size_t j = 0; j <= i; ++j) {
        ApplyAccess(MakeRollback(before[j], after[j])).IgnoreError();
      }
      return status;
    }
  }
  return absl::OkStatus();
}

void AddressRange::Publish(std::span<const Mapping> changed) {
  for (const Mapping& mapping : changed) users.Add(GetGrantees(mapping));
  AddressSpace::Get().Update(*this, [&] {
    for (const Mapping& mapping : changed) {
      mappings[mapping.bytes.end] = mapping;
    }
  });
}

}  // namespace accel::core
