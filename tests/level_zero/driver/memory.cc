#include "tests/level_zero/driver/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>

#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {
namespace {

constexpr size_t kPoisonedBytes = 1 << 16;
constexpr size_t kHostPageSize = 4096;

std::map<const void*, Allocation*>& GetAllocations() {
  static auto& allocations = *new std::map<const void*, Allocation*>;
  return allocations;
}

ze_result_t MapExternal(const ze_external_memmap_sysmem_ext_desc_t& desc,
                        void** data) {
  RequireType(desc, 0x20037);
  uint32_t devices = 0;
  zeDeviceGet(nullptr, &devices, nullptr);
  Require(GetDriverProfile().release >= 2544 && devices == 1,
          "host memory is mapped that not every device could use");
  auto* const base = static_cast<std::byte*>(desc.pSystemMemory);
  Require((reinterpret_cast<uintptr_t>(base) | desc.size) % kHostPageSize == 0,
          "host memory is mapped in parts of a page");
  const auto next = GetAllocations().lower_bound(base);
  Require(FindAllocation(base) == nullptr && (next == GetAllocations().end() ||
                                              next->first >= base + desc.size),
          "mappings of host memory overlap, so freeing one breaks the other");
  Allocation& allocation = AddAllocation(base, desc.size, nullptr);
  allocation.is_external = true;
  allocation.resident = true;
  *data = base;
  return ZE_RESULT_SUCCESS;
}

ze_result_t Allocate(const void* next, size_t size, Device* device,
                     void** data) {
  bool relaxed = false;
  if (next != nullptr) {
    const auto& desc =
        *static_cast<const ze_relaxed_allocation_limits_exp_desc_t*>(next);
    RequireType(desc, 0x20001);
    relaxed = desc.flags == 1;
    if (desc.pNext != nullptr) {
      return MapExternal(
          *static_cast<const ze_external_memmap_sysmem_ext_desc_t*>(desc.pNext),
          data);
    }
  }
  if (size == 0 || size > (relaxed ? kTotalMemory : kMaxPlainAllocation)) {
    return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  }
  State& state = GetState();
  if (device == nullptr) {
    if (state.used_host_memory + size > state.max_host_memory) {
      return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    state.used_host_memory += size;
  }
  void* base = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  // Faulting in small pages would be most of the cost of a large fill.
  madvise(base, size, MADV_HUGEPAGE);
  std::memset(base, 0xCD, std::min(size, kPoisonedBytes));
  // Device memory is overcommitted until it is made resident.
  AddAllocation(base, size, device).resident = device == nullptr;
  *data = base;
  return ZE_RESULT_SUCCESS;
}

}  // namespace

Allocation* FindAllocation(const void* address) {
  auto after = GetAllocations().upper_bound(address);
  if (after == GetAllocations().begin()) return nullptr;
  Allocation* allocation = (--after)->second;
  return address < allocation->base + allocation->size ? allocation : nullptr;
}

Allocation& AddAllocation(void* base, size_t size, Device* device) {
  Allocation& allocation = Create<Allocation>(&GetAllocations()[base]);
  allocation.base = static_cast<std::byte*>(base);
  allocation.size = size;
  allocation.device = device;
  return allocation;
}

void RemoveAllocation(Allocation& allocation) {
  Require(allocation.use_count == 0,
          "memory is freed or unmapped while unfinished work uses it");
  Require(!allocation.in_reserved_cache || allocation.physical != nullptr,
          "memory is freed with cache advice that its next user would inherit");
  GetAllocations().erase(allocation.base);
  Destroy(&allocation);
}

ze_result_t zeMemAllocDevice(ze_context_handle_t,
                             const ze_device_mem_alloc_desc_t* desc,
                             size_t size, size_t, ze_device_handle_t device,
                             void** data) {
  RequireType(*desc, 0x15);
  return Allocate(desc->pNext, size, &GetDevice(device), data);
}

ze_result_t zeMemAllocHost(ze_context_handle_t,
                           const ze_host_mem_alloc_desc_t* desc, size_t size,
                           size_t, void** data) {
  RequireType(*desc, 0x16);
  return Allocate(desc->pNext, size, nullptr, data);
}

ze_result_t zeMemAllocShared(ze_context_handle_t context,
                             const ze_device_mem_alloc_desc_t* device_desc,
                             const ze_host_mem_alloc_desc_t* host_desc,
                             size_t size, size_t alignment,
                             ze_device_handle_t device, void** data) {
  RequireType(*host_desc, 0x16);
  Require(device != nullptr,
          "shared memory has a device: the GPUs lack cross-device access");
  const ze_result_t result =
      zeMemAllocDevice(context, device_desc, size, alignment, device, data);
  if (result != ZE_RESULT_SUCCESS) return result;
  // The driver migrates it before each use.
  const ze_result_t resident =
      zeContextMakeMemoryResident(context, device, *data, size);
  if (resident != ZE_RESULT_SUCCESS) zeMemFree(context, *data);
  return resident;
}

ze_result_t zeContextMakeMemoryResident(ze_context_handle_t, ze_device_handle_t,
                                        void* data, size_t) {
  Allocation* allocation = FindAllocation(data);
  if (allocation == nullptr) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  if (!allocation->resident && allocation->physical == nullptr) {
    size_t& used = allocation->device->used_memory;
    if (used + allocation->size > kTotalMemory) {
      return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    used += allocation->size;
  }
  allocation->resident = true;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemFree(ze_context_handle_t, void* data) {
  Allocation* allocation = FindAllocation(data);
  Require(allocation != nullptr && allocation->base == data &&
              allocation->physical == nullptr,
          "what is freed is not an allocation");
  const size_t size = allocation->size;
  if (allocation->device != nullptr && allocation->resident) {
    allocation->device->used_memory -= size;
  }
  const bool is_external = allocation->is_external;
  if (allocation->device == nullptr && !is_external) {
    GetState().used_host_memory -= size;
  }
  RemoveAllocation(*allocation);
  if (!is_external) munmap(data, size);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemGetAllocProperties(
    ze_context_handle_t, const void* pointer,
    ze_memory_allocation_properties_t* properties, ze_device_handle_t* device) {
  RequireType(*properties, 0x17);
  properties->type = ZE_MEMORY_TYPE_UNKNOWN;
  if (const Allocation* allocation = FindAllocation(pointer)) {
    properties->type = allocation->device == nullptr ? ZE_MEMORY_TYPE_HOST
                                                     : ZE_MEMORY_TYPE_DEVICE;
    *device = reinterpret_cast<ze_device_handle_t>(allocation->device);
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemGetAddressRange(ze_context_handle_t, const void* pointer,
                                 void** base, size_t* size) {
  const Allocation* allocation = FindAllocation(pointer);
  if (allocation == nullptr) return ZE_RESULT_ERROR_ADDRESS_NOT_FOUND;
  *base = allocation->base;
  *size = allocation->size;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceSetCacheAdviceExt(ze_device_handle_t device, void* pointer,
                                      size_t, ze_cache_ext_region_t region) {
  Require(region <= 2, "cache advice names no region");
  Allocation* allocation = FindAllocation(pointer);
  if (allocation == nullptr || GetDevice(device).reserved_cache == 0) {
    return ZE_RESULT_ERROR_UNINITIALIZED;
  }
  allocation->in_reserved_cache = region == 1;
  return ZE_RESULT_SUCCESS;
}

}  // namespace accel::level_zero::fake_driver
