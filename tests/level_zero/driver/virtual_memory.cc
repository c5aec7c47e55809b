// Reservations, physical memory and mappings. Access is enforced, so that a
// wrong attribute is detected.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>

#include "tests/level_zero/driver/memory.h"
#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {
namespace {

constexpr size_t kSmallPageSize = size_t{64} << 10;
constexpr size_t kLargePageSize = size_t{2} << 20;
constexpr int kUnbacked = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
// The seals that distinguish this driver's files from others.
constexpr int kDmaBufSeals = F_SEAL_SHRINK | F_SEAL_GROW;

struct PhysicalMemory : Object {
  Device* device = nullptr;
  size_t size = 0;
  int fd = -1;
  ino_t inode = 0;
  bool is_imported = false;
  bool is_exportable = false;
  int exported_fd = -1;
};

// `use_count` counts its mappings.
struct Reservation : Object {
  std::byte* base = nullptr;
  size_t size = 0;
  void* padded = nullptr;
  size_t padded_size = 0;
};

std::map<const void*, Reservation*>& GetReservations() {
  static auto& reservations = *new std::map<const void*, Reservation*>;
  return reservations;
}

Reservation& GetEnclosingReservation(const void* address, size_t size) {
  auto after = GetReservations().upper_bound(address);
  Require(after != GetReservations().begin(), "an address is not reserved");
  Reservation& found = *(--after)->second;
  Require(
      static_cast<const std::byte*>(address) + size <= found.base + found.size,
      "a range leaves its reservation");
  return found;
}

size_t GetPageSize(size_t size) {
  if (GetDriverProfile().release < 2400) {
    return std::max(std::bit_floor(size), kSmallPageSize);
  }
  if (size >= size_t{8} << 30 && std::has_single_bit(size)) return size;
  return size < kLargePageSize ? kSmallPageSize : kLargePageSize;
}

struct stat GetFileStatus(int fd) {
  struct stat status = {};
  fstat(fd, &status);
  return status;
}

// Imports `fd` with the file's size, and takes ownership of it.
ze_result_t Import(Device& device, int fd, ze_physical_mem_handle_t* created) {
  if (fcntl(fd, F_GET_SEALS) != kDmaBufSeals) {
    return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  const struct stat file = GetFileStatus(fd);
  for (const auto& [_, object] : GetState().objects) {
    const auto* other = dynamic_cast<const PhysicalMemory*>(object.get());
    Require(other == nullptr || other->device != &device ||
                other->inode != file.st_ino,
            "a device has a dma-buf twice, and its handle is closed twice");
  }
  PhysicalMemory& physical = Create<PhysicalMemory>(created);
  physical.device = &device;
  physical.size = file.st_size;
  physical.fd = fd;
  physical.inode = file.st_ino;
  physical.is_imported = true;
  return ZE_RESULT_SUCCESS;
}

}  // namespace

ze_result_t zeVirtualMemQueryPageSize(ze_context_handle_t, ze_device_handle_t,
                                      size_t size, size_t* page_size) {
  *page_size = GetPageSize(size);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemReserve(ze_context_handle_t, const void* hint,
                                size_t size, void** base) {
  if (GetDriverProfile().release < 2300) {
    return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  }
  if (hint == nullptr && size % GetPageSize(size) != 0) {
    return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  }
  const size_t padded_size =
      std::max(size, size + (hint == nullptr ? 2 : 1) * kLargePageSize);
  void* padded =
      mmap(const_cast<void*>(hint), padded_size, PROT_NONE, kUnbacked, -1, 0);
  if (padded == MAP_FAILED) return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  // Alignment to a large page is usual but not guaranteed, so the fake provides
  // it only for a hint.
  *base = static_cast<std::byte*>(padded) +
          -reinterpret_cast<uintptr_t>(padded) % kLargePageSize +
          (hint == nullptr ? kSmallPageSize : 0);
  Reservation& reservation = Create<Reservation>(&GetReservations()[*base]);
  reservation.base = static_cast<std::byte*>(*base);
  reservation.size = size;
  reservation.padded = padded;
  reservation.padded_size = padded_size;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemFree(ze_context_handle_t, const void* base,
                             size_t size) {
  Reservation& reservation = GetEnclosingReservation(base, size);
  Require(reservation.size == size, "a reservation is freed in part");
  munmap(reservation.padded, reservation.padded_size);
  GetReservations().erase(base);
  return Destroy(&reservation);
}

ze_result_t zePhysicalMemCreate(ze_context_handle_t, ze_device_handle_t handle,
                                ze_physical_mem_desc_t* desc,
                                ze_physical_mem_handle_t* created) {
  RequireType(*desc, 0x20);
  Device& device = GetDevice(handle);
  if (desc->size % GetPageSize(desc->size) != 0) {
    return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  }
  const auto* next =
      static_cast<const ze_external_memory_import_fd_t*>(desc->pNext);
  Require(next == nullptr || GetDriverProfile().release >= 2618,
          "physical memory is shared on a driver that ignores the request");
  if (next != nullptr && next->stype == 0x19) {
    return Import(device, next->fd, created);
  }
  if (next != nullptr) RequireType(*next, 0x18);
  if (desc->size > kTotalMemory - device.used_memory) {
    return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  device.used_memory += desc->size;
  PhysicalMemory& physical = Create<PhysicalMemory>(created);
  physical.device = &device;
  physical.size = desc->size;
  physical.is_exportable = next != nullptr;
  physical.fd = memfd_create("physical", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  Require(ftruncate(physical.fd, static_cast<off_t>(desc->size)) == 0,
          "the host has no room for physical memory");
  fcntl(physical.fd, F_ADD_SEALS, kDmaBufSeals);
  physical.inode = GetFileStatus(physical.fd).st_ino;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zePhysicalMemDestroy(ze_context_handle_t,
                                 ze_physical_mem_handle_t handle) {
  const PhysicalMemory& physical = Get<PhysicalMemory>(handle);
  Require(physical.use_count == 0, "physical memory is destroyed while mapped");
  if (!physical.is_imported) physical.device->used_memory -= physical.size;
  Require(GetFileStatus(physical.fd).st_ino == physical.inode,
          "an imported descriptor is closed, which the driver does again");
  close(physical.fd);
  return Destroy(handle);
}

ze_result_t zePhysicalMemGetProperties(
    ze_context_handle_t, ze_physical_mem_handle_t handle,
    ze_physical_mem_properties_t* properties) {
  RequireType(*properties, 0x20040);
  auto& exported =
      *static_cast<ze_external_memory_export_fd_t*>(properties->pNext);
  RequireType(exported, 0x1a);
  PhysicalMemory& physical = Get<PhysicalMemory>(handle);
  Require(physical.is_exportable,
          "memory is exported that was not made for it");
  if (physical.exported_fd < 0) {
    physical.exported_fd = fcntl(physical.fd, F_DUPFD_CLOEXEC, 0);
  }
  Require(GetFileStatus(physical.exported_fd).st_ino == physical.inode,
          "an exported descriptor is closed, and the driver gives it again");
  exported.fd = physical.exported_fd;
  properties->size = physical.size;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemMap(ze_context_handle_t, const void* address,
                            size_t size, ze_physical_mem_handle_t handle,
                            size_t offset,
                            ze_memory_access_attribute_t access) {
  if (size % GetPageSize(size) != 0) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  if (reinterpret_cast<uintptr_t>(address) % GetPageSize(size) != 0) {
    return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
  }
  PhysicalMemory& physical = Get<PhysicalMemory>(handle);
  Require(offset == 0 && size == physical.size, "a map's offset is ignored");
  Require(physical.use_count++ == 0, "physical memory is mapped twice");
  Require(FindAllocation(address) == nullptr, "mappings overlap");
  ++GetEnclosingReservation(address, size).use_count;

  constexpr int kProtection[] = {PROT_NONE, PROT_READ | PROT_WRITE, PROT_READ};
  void* base = mmap(const_cast<void*>(address), size, kProtection[access],
                    MAP_SHARED | MAP_FIXED, physical.fd, 0);
  Require(base == address, "the host has no room for a mapping");
  Allocation& mapping = AddAllocation(base, size, physical.device);
  mapping.physical = &physical;
  mapping.access = access;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemUnmap(ze_context_handle_t, const void* address,
                              size_t size) {
  Allocation* mapping = FindAllocation(address);
  Require(mapping != nullptr && mapping->physical != nullptr &&
              mapping->base == address && mapping->size == size,
          "an unmap of anything but one whole mapping does nothing");
  --mapping->physical->use_count;
  --GetEnclosingReservation(address, size).use_count;
  RemoveAllocation(*mapping);
  Require(mmap(const_cast<void*>(address), size, PROT_NONE,
               kUnbacked | MAP_FIXED, -1, 0) == address,
          "the host cannot end a mapping");
  return ZE_RESULT_SUCCESS;
}

}  // namespace accel::level_zero::fake_driver
