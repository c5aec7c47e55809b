// Allocations, fills, copies and virtual memory.

#include "tests/fake_gpu/memory.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "backends/hip/rocr.h"
#include "tests/fake_gpu/driver/allocation.h"
#include "tests/hip/strict/runtime.h"

namespace accel::fake_gpu {
namespace {

using Flags = unsigned long long;

constexpr uint64_t kFirstAgent = 0xA6E0;

// HIP checks a command against the allocation or mapping where it starts.
Result CheckRegion(const Rows& rows) {
  const auto region = Memory::Get().Find(rows.start);
  Require(region.has_value(),
          "a command is given only HIP's memory: a copy of any other blocks");
  const size_t available =
      region->base + region->size - static_cast<const std::byte*>(rows.start);
  RETURN_IF_FAILED(Validate(rows.width <= rows.pitch &&
                            rows.width * rows.height <= available));
  Require(rows.GetExtent() <= available,
          "rows end inside their allocation: HIP checks only their area");
  Require(
      !GetGpus()[GetCurrentDevice()].target.starts_with("gfx120") ||
          std::chrono::steady_clock::now() - region->access_time >
              std::chrono::milliseconds(2),
      "a mapping is 2 ms old: until then RDNA 4 reads zeros and loses stores");
  return kSuccess;
}

Result Fill(hipStream_t stream, const accel_memset_desc& desc) {
  return GetStream(stream)->Submit(MakeFill(desc));
}

Result Copy(hipStream_t stream, const Rows& dst, const Rows& src) {
  return GetStream(stream)->Submit(MakeCopy(dst, src));
}

bool IsDeviceLocation(const hipMemLocation& location) {
  return location.type == hipMemLocationTypeDevice &&
         IsValidDevice(location.id);
}

// Returns whether this version accepts `size` in hipMemSetAccess for the
// mapping `region`.
bool AcceptsAccessSize(const Memory::Region& region, size_t size) {
  if (GetRuntimeVersion() < Version{7, 0}) return true;
  if (GetRuntimeVersion() > Version{7, 2}) return size == region.size;
  // The real order depends on the heap. This order rejects the most sizes.
  std::vector<size_t> mappings = Memory::Get().GetMappingSizes(region.base);
  std::ranges::sort(mappings, std::greater());
  size_t sum = 0;
  for (const size_t mapping : mappings) {
    sum += mapping;
    if (sum == size) return true;
  }
  return false;
}

// If `access` changes what `device` had, 6.2 revokes every other device's.
void RevokeAsRocr62Does(void* address, size_t size, int device,
                        accel_access access) {
  const auto previous = Memory::Get().Find(address).value().access;
  if (GetRuntimeVersion() != Version{6, 2} || !previous.contains(device) ||
      previous.at(device) == ACCEL_ACCESS_NONE ||
      previous.at(device) == access) {
    return;
  }
  for (const auto& [other, _] : previous) {
    Memory::Get().SetAccess(address, size, other, ACCEL_ACCESS_NONE);
  }
}

void RequireSharingSupport() {
  Require(GetRuntimeVersion() != Version{7, 14},
          "7.14 shares no memory: it uses descriptors that have been closed");
}

}  // namespace

Command MakeFill(const accel_memset_desc& desc) {
  return [desc](Stream& stream) {
    Require(std::bit_cast<uintptr_t>(desc.dst) % desc.element_size == 0,
            "a fill is aligned to its element: else HIP aborts");
    RETURN_IF_FAILED(CheckRegion(GetRows(desc)));
    Require(Memory::Get().Find(desc.dst)->kind == ACCEL_MEMORY_DEVICE,
            "HIP does not fill pinned memory: it blocks, and writes one row");
    return RunFill(desc, stream);
  };
}

Command MakeCopy(const Rows& dst, const Rows& src) {
  return [dst, src](Stream& stream) {
    RETURN_IF_FAILED(CheckRegion(dst));
    RETURN_IF_FAILED(CheckRegion(src));
    return RunCopy(dst, src, stream);
  };
}

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  BEGIN_CONTEXT_CALL();
  return GetMemoryInfo(free, total);
}

hipError_t hipMalloc(void** data, size_t size) {
  BEGIN_UNSAFE_CALL();
  return Allocate(data, ACCEL_MEMORY_DEVICE, size);
}

hipError_t hipMallocManaged(void** data, size_t size, unsigned flags) {
  BEGIN_UNSAFE_CALL();
  RETURN_IF_FAILED(Validate(size != 0));
  Require(flags == kHipMemAttachGlobal,
          "managed memory is attached globally: any stream uses it");
  return Allocate(data, ACCEL_MEMORY_DEVICE, size);
}

hipError_t hipHostMalloc(void** data, size_t size, unsigned flags) {
  BEGIN_UNSAFE_CALL();
  Require((flags & kHipHostMallocPortable) != 0,
          "pinned memory is portable: other devices use it");
  return Allocate(data, ACCEL_MEMORY_PINNED, size);
}

hipError_t hipFree(void* data) {
  BEGIN_UNSAFE_CALL();
  return Free(data, ACCEL_MEMORY_DEVICE);
}

hipError_t hipHostFree(void* data) {
  BEGIN_UNSAFE_CALL();
  return Free(data, ACCEL_MEMORY_PINNED);
}

hipError_t hipHostRegister(void* data, size_t size, unsigned flags) {
  BEGIN_UNSAFE_CALL();
  Require(GetGpus()[GetCurrentDevice()].is_apu,
          "only an APU registers memory: a GPU may give it another address");
  Require((flags & kHipHostRegisterPortable) != 0,
          "registered memory is portable: other devices use it");
  return RegisterHost(data, size);
}

hipError_t hipHostUnregister(void* data) {
  BEGIN_UNSAFE_CALL();
  return UnregisterHost(data);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes,
                                   const void* pointer) {
  BEGIN_CONTEXT_CALL();
  *attributes = {};
  if (const auto region = Memory::Get().Find(pointer)) {
    attributes->type = region->kind == ACCEL_MEMORY_PINNED
                           ? hipMemoryTypeHost
                           : hipMemoryTypeDevice;
    attributes->device = region->device;
    attributes->devicePointer = const_cast<void*>(pointer);
  }
  return Validate(pointer != nullptr);
}

hipError_t hipMemGetAddressRange(void** base, size_t* size, void* pointer) {
  BEGIN_CONTEXT_CALL();
  const auto region = Memory::Get().Find(pointer);
  if (!region.has_value()) return kNotFound;
  *base = region->base;
  *size = region->size;
  return hipSuccess;
}

//===--- Fills and copies -------------------------------------------------===//

hipError_t hipMemsetD8Async(void* dst, uint8_t value, size_t count,
                            hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  return Fill(stream, {.dst = dst, .width = count, .value = value});
}

hipError_t hipMemsetD16Async(void* dst, uint16_t value, size_t count,
                             hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  return Fill(stream,
              {.dst = dst, .element_size = 2, .width = count, .value = value});
}

hipError_t hipMemsetD32Async(void* dst, int value, size_t count,
                             hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  return Fill(stream, {.dst = dst,
                       .element_size = 4,
                       .width = count,
                       .value = static_cast<uint32_t>(value)});
}

hipError_t hipMemset2DAsync(void* dst, size_t pitch, int value, size_t width,
                            size_t height, hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  return Fill(stream, {.dst = dst,
                       .width = width,
                       .height = height,
                       .pitch = pitch,
                       .value = static_cast<uint8_t>(value)});
}

hipError_t hipMemcpyAsync(void* dst, const void* src, size_t size,
                          hipMemcpyKind, hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  return Copy(stream, {dst, size}, {src, size});
}

hipError_t hipMemcpy2DAsync(void* dst, size_t dst_pitch, const void* src,
                            size_t src_pitch, size_t width, size_t height,
                            hipMemcpyKind, hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  return Copy(stream, {dst, width, height, dst_pitch},
              {src, width, height, src_pitch});
}

//===--- Virtual memory ---------------------------------------------------===//

hipError_t hipMemGetAllocationGranularity(
    size_t* granularity, const hipMemAllocationProp* properties,
    hipMemAllocationGranularity_flags) {
  *granularity = kGranularity;
  return Validate(properties->type == hipMemAllocationTypePinned &&
                  IsDeviceLocation(properties->location));
}

hipError_t hipMemAddressReserve(void** base, size_t size, size_t alignment,
                                void* hint, Flags flags) {
  BEGIN_CONTEXT_CALL();
  Require(alignment <= kGranularity,
          "no alignment is requested: HIP ignores it");
  if (flags != 0 || size % kGranularity != 0) return kInvalidValue;
  return CreateOrFail(base, [&] { return Memory::Get().Reserve(size, hint); });
}

hipError_t hipMemAddressFree(void* base, size_t) {
  BEGIN_CONTEXT_CALL();
  return Unreserve(base);
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, size_t size,
                        const hipMemAllocationProp* properties, Flags flags) {
  BEGIN_CONTEXT_CALL();
  if (flags != 0 || properties->type != hipMemAllocationTypePinned ||
      !IsDeviceLocation(properties->location)) {
    return kInvalidValue;
  }
  // 7.14 exports every block at once, and holds the descriptor.
  const bool shareable =
      GetRuntimeVersion() == Version{7, 14} ||
      properties->requestedHandleTypes == hipMemHandleTypePosixFileDescriptor;
  return CreateOrFail(handle, [&] {
    return Memory::Get().CreateBlock(properties->location.id, size, shareable);
  });
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle) {
  BEGIN_CONTEXT_CALL();
  return ReleaseBlock(std::bit_cast<Memory::BlockId>(handle));
}

hipError_t hipMemExportToShareableHandle(void* out,
                                         hipMemGenericAllocationHandle_t handle,
                                         hipMemAllocationHandleType type,
                                         Flags flags) {
  BEGIN_CONTEXT_CALL();
  RequireSharingSupport();
  if (flags != 0 || type != hipMemHandleTypePosixFileDescriptor) {
    return kInvalidValue;
  }
  return ExportBlock(out, std::bit_cast<Memory::BlockId>(handle));
}

hipError_t hipMemImportFromShareableHandle(
    hipMemGenericAllocationHandle_t* handle, void* from,
    hipMemAllocationHandleType) {
  BEGIN_CONTEXT_CALL();
  RequireSharingSupport();
  if (from == nullptr) return kInvalidValue;
  const auto value = std::bit_cast<uintptr_t>(from);
  const bool by_address = GetRuntimeVersion() < Version{7, 1};
  Require(by_address == (value > INT32_MAX),
          "a descriptor is passed by address before 7.1, and then by value");
  return ImportBlock(
      handle, by_address ? *static_cast<int*>(from) : static_cast<int>(value));
}

hipError_t hipMemMap(void* address, size_t size, size_t offset,
                     hipMemGenericAllocationHandle_t handle, Flags flags) {
  BEGIN_CONTEXT_CALL();
  if (offset != 0 || flags != 0) return kInvalidValue;
  Require(GetProbe().map_fails_silently ||
              Memory::Get().Map(address, size,
                                std::bit_cast<Memory::BlockId>(handle)),
          "a whole block is mapped into a hole: HIP reports success anyway");
  return hipSuccess;
}

hipError_t hipMemUnmap(void* address, size_t size) {
  BEGIN_CONTEXT_CALL();
  const bool leaks = GetRuntimeVersion() == Version{7, 2};
  Require(Memory::Get().Unmap(address, size, /*leave_host_mapping=*/leaks),
          "exactly one mapping is unmapped: else HIP 6 crashes or leaks");
  return hipSuccess;
}

hipError_t hipMemSetAccess(void* address, size_t size,
                           const hipMemAccessDesc* descs, size_t count) {
  BEGIN_CONTEXT_CALL();
  const auto region = Memory::Get().Find(address);
  if (count == 0 || !region.has_value() || !AcceptsAccessSize(*region, size)) {
    return kInvalidValue;
  }
  for (const auto& [location, flags] : std::span(descs, count)) {
    Require(IsDeviceLocation(location),
            "access is set for devices only: HIP 6 takes the host for GPU 0");
    RevokeAsRocr62Does(address, size, location.id,
                       static_cast<accel_access>(flags));
    if (!Memory::Get().SetAccess(address, size, location.id,
                                 static_cast<accel_access>(flags))) {
      return kInvalidValue;
    }
  }
  return hipSuccess;
}

//===--- The part of ROCr that the plugin uses ----------------------------===//

hsa_status_t hsa_amd_pointer_info(const void* pointer,
                                  hsa_amd_pointer_info_t* info,
                                  void* (*)(size_t), uint32_t*, hsa_agent_t**) {
  BEGIN_CONTEXT_CALL();
  Require(info->size == sizeof(*info), "ROCr is told the size of the struct");
  info->agentOwner = {kFirstAgent + Memory::Get().Find(pointer).value().device};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_vmem_set_access(void* address, size_t size,
                                     const hsa_amd_memory_access_desc_t* descs,
                                     size_t count) {
  BEGIN_CONTEXT_CALL();
  for (const auto& [permissions, agent] : std::span(descs, count)) {
    const uint64_t device = agent.handle - kFirstAgent;
    Require(device < GetGpus().size() &&
                Memory::Get().SetAccess(address, size, device,
                                        static_cast<accel_access>(permissions)),
            "ROCr is given one of its agents and a mapping");
  }
  return HSA_STATUS_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)

}  // namespace accel::fake_gpu
