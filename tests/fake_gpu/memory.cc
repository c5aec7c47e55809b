#include "tests/fake_gpu/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {
namespace {

// The last value of `map` that starts at or before `address`, or null.
auto* FindAtOrBefore(auto& map, const void* address) {
  const auto next = map.upper_bound(address);
  return next == map.begin() ? nullptr : &std::prev(next)->second;
}

bool EndsAtOrBefore(const auto& range, const void* address) {
  return range.base + range.size <= address;
}

// Returns inaccessible addresses, or null.
void* ReserveAddresses(size_t size, void* hint, size_t alignment) {
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  if (size > PTRDIFF_MAX) return nullptr;
  if (hint != nullptr && mmap(hint, size, PROT_NONE,
                              kFlags | MAP_FIXED_NOREPLACE, -1, 0) == hint) {
    return hint;
  }
  void* const padded =
      mmap(nullptr, size + alignment, PROT_NONE, kFlags, -1, 0);
  if (padded == MAP_FAILED) return nullptr;
  const size_t offset = -std::bit_cast<uintptr_t>(padded) % alignment;
  std::byte* const base = static_cast<std::byte*>(padded) + offset;
  if (offset > 0) munmap(padded, offset);
  munmap(base + size, alignment - offset);
  return base;
}

}  // namespace

// Destroyed under the mutex.
struct Memory::Block {
  ~Block() {
    GetHostDevice().DestroyPhysical(native);
    Get().free_bytes_[device] += is_imported ? 0 : size;
  }

  accel_native_memory native;
  int device;
  size_t size;
  bool is_imported;
};

Memory& Memory::Get() {
  static auto* const memory = new Memory;
  return *memory;
}

Memory::Memory() {
  for (const Gpu& gpu : GetGpus()) free_bytes_.push_back(gpu.memory);
}

size_t Memory::GetFreeBytes(int device) {
  const std::lock_guard lock(mutex_);
  EraseReplacedHostMappings();
  return free_bytes_[device];
}

size_t Memory::CountObjects() const {
  const std::lock_guard lock(mutex_);
  return entries_.size() + blocks_.size();
}

std::optional<Memory::Region> Memory::Find(const void* address) const {
  const std::lock_guard lock(mutex_);
  const Entry* entry = FindAtOrBefore(entries_, address);
  if (entry == nullptr || EndsAtOrBefore(entry->region, address)) {
    return std::nullopt;
  }
  return entry->region;
}

bool Memory::TryDeductFreeBytes(int device, size_t size) {
  EraseReplacedHostMappings();
  if (size > free_bytes_[device]) return false;
  free_bytes_[device] -= size;
  return true;
}

bool Memory::IsUnused(const std::byte* base, size_t size) const {
  const Entry* last = FindAtOrBefore(entries_, base + size - 1);
  return last == nullptr || EndsAtOrBefore(last->region, base);
}

void Memory::EraseReplacedHostMappings() {
  // The kernel rejects MADV_FREE for a file mapping.
  std::erase_if(host_mappings_, [](const auto& mapping) {
    return madvise(mapping.first, kGranularity, MADV_FREE) == 0;
  });
}

void* Memory::Allocate(accel_memory_kind kind, int device, size_t size) {
  const std::lock_guard lock(mutex_);
  if (kind == ACCEL_MEMORY_DEVICE && !TryDeductFreeBytes(device, size)) {
    return nullptr;
  }
  void* base = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) {
    Require(kind == ACCEL_MEMORY_PINNED, "the host can back device memory");
    return nullptr;
  }
  entries_[base] = {{static_cast<std::byte*>(base), size, kind, device}};
  return base;
}

bool Memory::Free(void* base) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(base);
  if (entry == entries_.end()) return false;
  const Region& region = entry->second.region;
  if (region.is_mapping || region.is_registered) return false;
  munmap(base, region.size);
  if (region.kind == ACCEL_MEMORY_DEVICE) {
    free_bytes_[region.device] += region.size;
  }
  entries_.erase(entry);
  return true;
}

bool Memory::Register(void* base, size_t size, int device,
                      accel_memory_kind kind) {
  const std::lock_guard lock(mutex_);
  const Region region = {.base = static_cast<std::byte*>(base),
                         .size = size,
                         .kind = kind,
                         .device = device,
                         .is_registered = true};
  return IsUnused(region.base, size) &&
         entries_.emplace(base, Entry{region}).second;
}

bool Memory::Unregister(void* base) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(base);
  if (entry == entries_.end() || !entry->second.region.is_registered) {
    return false;
  }
  entries_.erase(entry);
  return true;
}

void* Memory::Reserve(size_t size, void* hint, size_t alignment) {
  void* base = ReserveAddresses(size, hint, alignment);
  if (base == nullptr) return nullptr;
  const std::lock_guard lock(mutex_);
  reservations_[base] = {static_cast<std::byte*>(base), size};
  return base;
}

bool Memory::Unreserve(void* base) {
  const std::lock_guard lock(mutex_);
  const auto found = reservations_.find(base);
  if (found == reservations_.end() || !found->second.mappings.empty()) {
    return false;
  }
  const Reservation& reservation = found->second;
  host_mappings_.erase(
      host_mappings_.lower_bound(base),
      host_mappings_.lower_bound(reservation.base + reservation.size));
  munmap(base, reservation.size);
  reservations_.erase(found);
  return true;
}

Memory::BlockId Memory::CreateBlock(int device, size_t size, bool shareable) {
  const std::lock_guard lock(mutex_);
  if (size % kGranularity != 0 || !TryDeductFreeBytes(device, size)) return 0;
  const auto native = GetHostDevice().CreatePhysical(size, shareable);
  if (!native.ok()) {
    free_bytes_[device] += size;
    return 0;
  }
  return AddBlock(
      std::make_shared<Block>(*native, device, size, /*is_imported=*/false));
}

int Memory::ExportBlock(BlockId id) {
  const std::lock_guard lock(mutex_);
  const int fd =
      GetHostDevice().ExportPhysical(blocks_.at(id)->native).value_or(-1);
  fcntl(fd, F_SETFD, 0);  // Drivers do not guarantee FD_CLOEXEC.
  return fd;
}

Memory::BlockId Memory::ImportBlock(int device, int fd) {
  struct stat status = {};
  fstat(fd, &status);
  const size_t size = status.st_size;
  const auto native = GetHostDevice().ImportPhysical(fd, size);
  if (!native.ok()) return 0;
  const std::lock_guard lock(mutex_);
  return AddBlock(
      std::make_shared<Block>(*native, device, size, /*is_imported=*/true));
}

Memory::BlockId Memory::AddBlock(std::shared_ptr<Block> block) {
  const BlockId id = next_block_;
  next_block_ += block->size;
  blocks_[id] = std::move(block);
  return id;
}

bool Memory::ReleaseBlock(BlockId id) {
  const std::lock_guard lock(mutex_);
  return blocks_.erase(id) == 1;
}

bool Memory::Map(void* address, size_t size, BlockId id) {
  const std::lock_guard lock(mutex_);
  auto* const base = static_cast<std::byte*>(address);
  const auto block = blocks_.find(id);
  Reservation* reservation = FindAtOrBefore(reservations_, base);
  if (block == blocks_.end() || block->second->size != size ||
      reservation == nullptr || EndsAtOrBefore(*reservation, base + size - 1) ||
      !IsUnused(base, size)) {
    return false;
  }
  CheckOk(GetHostDevice().Map(base, size, block->second->native));
  host_mappings_.erase(host_mappings_.lower_bound(base),
                       host_mappings_.lower_bound(base + size));
  entries_[base] = {{base, size, ACCEL_MEMORY_DEVICE, block->second->device,
                     /*is_mapping=*/true},
                    block->second};
  reservation->mappings.push_back(base);
  return true;
}

bool Memory::Unmap(void* address, size_t size, bool leave_host_mapping) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(address);
  if (entry == entries_.end() || !entry->second.region.is_mapping ||
      entry->second.region.size != size) {
    return false;
  }
  if (leave_host_mapping) {
    CheckOk(GetHostDevice().SetAccess(address, size, {}));
    host_mappings_[address] = entry->second.block;
  } else {
    CheckOk(GetHostDevice().Unmap(address, size));
  }
  std::erase(FindAtOrBefore(reservations_, address)->mappings, address);
  entries_.erase(entry);
  return true;
}

bool Memory::SetAccess(void* address, size_t size, int device,
                       accel_access access) {
  const std::lock_guard lock(mutex_);
  std::vector<Region*> regions;
  for (size_t offset = 0; offset < size; offset += regions.back()->size) {
    const auto entry = entries_.find(static_cast<std::byte*>(address) + offset);
    if (entry == entries_.end() || !entry->second.region.is_mapping) {
      return false;
    }
    regions.push_back(&entry->second.region);
  }
  for (Region* region : regions) {
    region->access[device] = access;
    region->access_time = std::chrono::steady_clock::now();
    std::vector<accel_mem_access_desc> descs;
    descs.reserve(region->access.size());
    for (const auto& [_, flags] : region->access) {
      descs.push_back({{.type = ACCEL_LOCATION_DEVICE}, flags});
    }
    CheckOk(GetHostDevice().SetAccess(region->base, region->size, descs));
  }
  return true;
}

std::vector<size_t> Memory::GetMappingSizes(const void* address) const {
  const std::lock_guard lock(mutex_);
  std::vector<size_t> sizes;
  if (const Reservation* reservation = FindAtOrBefore(reservations_, address)) {
    for (const std::byte* base : reservation->mappings) {
      sizes.push_back(entries_.at(base).region.size);
    }
  }
  return sizes;
}

}  // namespace accel::fake_gpu
