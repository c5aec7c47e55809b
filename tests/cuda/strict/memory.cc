// Allocations and virtual memory.

#include "tests/fake_gpu/memory.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "tests/cuda/strict/driver.h"
#include "tests/fake_gpu/driver/allocation.h"

namespace accel::fake_gpu {
namespace {

using Flags = unsigned long long;

bool IsGranular(size_t value) { return value % kMappingGranularity == 0; }

bool IsDeviceLocation(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
         IsValidDevice(location.id);
}

bool IsDeviceMemory(const CUmemAllocationProp& properties) {
  return properties.type == CU_MEM_ALLOCATION_TYPE_PINNED &&
         IsDeviceLocation(properties.location);
}

// Whether the range consists of whole mappings.
bool IsWholeMappings(CUdeviceptr address, size_t size) {
  const CUdeviceptr end = address + size;
  while (address < end) {
    const auto region = Memory::Get().Find(ToPointer(address));
    if (!region.has_value() || !region->is_mapping ||
        region->base != ToPointer(address)) {
      return false;
    }
    address += region->size;
  }
  return address == end;
}

// Leaves `value` as it is for an unknown `pointer`.
void GetPointerAttribute(CUpointer_attribute attribute, CUdeviceptr pointer,
                         void* value) {
  const auto region = Memory::Get().Find(ToPointer(pointer));
  if (!region.has_value()) return;
  const auto store = [value]<typename T>(T result) {
    *static_cast<T*>(value) = result;
  };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return store(unsigned{region->kind == ACCEL_MEMORY_PINNED
                                ? CU_MEMORYTYPE_HOST
                                : CU_MEMORYTYPE_DEVICE});
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return store(region->device);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return store(pointer);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return store(std::bit_cast<CUdeviceptr>(region->base));
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return store(region->size);
    default:
      ReportViolation("the fake driver knows each pointer attribute");
  }
}

}  // namespace

// NOLINTBEGIN(*-identifier-naming,*-internal-linkage,*-parameter-name)
extern "C" {

CUresult cuMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  BEGIN_CONTEXT_CALL();
  return GetMemoryInfo(free_bytes, total_bytes);
}

CUresult cuMemAlloc(CUdeviceptr* data, size_t size) {
  BEGIN_UNSAFE_CALL();
  RETURN_IF_FAILED(Validate(size != 0));
  return Allocate(data, ACCEL_MEMORY_DEVICE, size);
}

CUresult cuMemAllocManaged(CUdeviceptr* data, size_t size, unsigned flags) {
  BEGIN_UNSAFE_CALL();
  RETURN_IF_FAILED(Validate(size != 0));
  Require(flags == CU_MEM_ATTACH_GLOBAL,
          "managed memory is attached globally: any stream uses it");
  return Allocate(data, ACCEL_MEMORY_DEVICE, size);
}

CUresult cuMemFree(CUdeviceptr data) {
  BEGIN_UNSAFE_CALL();
  return Free(ToPointer(data), ACCEL_MEMORY_DEVICE);
}

CUresult cuMemHostAlloc(void** data, size_t size, unsigned flags) {
  BEGIN_UNSAFE_CALL();
  Require((flags & CU_MEMHOSTALLOC_PORTABLE) != 0,
          "pinned memory is portable: other contexts use it");
  return Allocate(data, ACCEL_MEMORY_PINNED, size);
}

CUresult cuMemFreeHost(void* data) {
  BEGIN_UNSAFE_CALL();
  return Free(data, ACCEL_MEMORY_PINNED);
}

CUresult cuMemHostRegister(void* data, size_t size, unsigned flags) {
  BEGIN_UNSAFE_CALL();
  Require((flags & CU_MEMHOSTREGISTER_PORTABLE) != 0,
          "registered memory is portable: other contexts use it");
  return RegisterHost(data, size);
}

CUresult cuMemHostUnregister(void* data) {
  BEGIN_UNSAFE_CALL();
  return UnregisterHost(data);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes,
                                void** values, CUdeviceptr pointer) {
  BEGIN_CALL();
  for (unsigned i = 0; i < count; ++i) {
    GetPointerAttribute(attributes[i], pointer, values[i]);
  }
  return kSuccess;
}

//===--- Virtual memory ---------------------------------------------------===//

CUresult cuMemGetAllocationGranularity(size_t* granularity,
                                       const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags) {
  *granularity = kMappingGranularity;
  return Validate(IsDeviceMemory(*properties));
}

CUresult cuMemAddressReserve(CUdeviceptr* base, size_t size, size_t alignment,
                             CUdeviceptr hint, Flags flags) {
  BEGIN_CONTEXT_CALL();
  RETURN_IF_FAILED(
      Validate(flags == 0 && IsGranular(size) && IsGranular(hint)));
  return CreateOrFail(base, [&] {
    return Memory::Get().Reserve(size, ToPointer(hint),
                                 std::max(alignment, kMappingGranularity));
  });
}

CUresult cuMemAddressFree(CUdeviceptr base, size_t) {
  BEGIN_CONTEXT_CALL();
  return Unreserve(ToPointer(base));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size,
                     const CUmemAllocationProp* properties, Flags flags) {
  BEGIN_UNSAFE_CALL();
  RETURN_IF_FAILED(
      Validate(flags == 0 && IsGranular(size) && IsDeviceMemory(*properties)));
  return CreateOrFail(handle, [&] {
    return Memory::Get().CreateBlock(
        properties->location.id, size,
        properties->requestedHandleTypes ==
            CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  BEGIN_CONTEXT_CALL();
  return ReleaseBlock(handle);
}

CUresult cuMemExportToShareableHandle(void* output,
                                      CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type,
                                      Flags flags) {
  BEGIN_CONTEXT_CALL();
  RETURN_IF_FAILED(
      Validate(flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  return ExportBlock(output, handle);
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle,
                                        void* descriptor,
                                        CUmemAllocationHandleType type) {
  BEGIN_CONTEXT_CALL();
  const auto fd = std::bit_cast<uintptr_t>(descriptor);
  RETURN_IF_FAILED(Validate(fd != 0 && fd <= INT32_MAX &&
                            type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  return ImportBlock(handle, fd);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, Flags flags) {
  BEGIN_CONTEXT_CALL();
  return Validate(offset == 0 && flags == 0 && IsGranular(address) &&
                  Memory::Get().Map(ToPointer(address), size, handle));
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  BEGIN_CONTEXT_CALL();
  return Validate(Memory::Get().Unmap(ToPointer(address), size));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size,
                        const CUmemAccessDesc* descs, size_t count) {
  BEGIN_CONTEXT_CALL();
  RETURN_IF_FAILED(Validate(count > 0 && IsWholeMappings(address, size)));
  for (const auto& [location, flags] : std::span(descs, count)) {
    RETURN_IF_FAILED(
        Validate(IsDeviceLocation(location) &&
                 Memory::Get().SetAccess(ToPointer(address), size, location.id,
                                         static_cast<accel_access>(flags))));
  }
  return kSuccess;
}

}  // extern "C"
// NOLINTEND(*-identifier-naming,*-internal-linkage,*-parameter-name)

}  // namespace accel::fake_gpu
