// The driver, its devices and their properties. A copy of the library with
// "npu" in its file name drives one NPU instead of the GPUs.

#include <dlfcn.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {
namespace {

constexpr size_t kCacheSize = size_t{192} << 20;
constexpr uint32_t kInitGpuOnly = 1;
constexpr uint32_t kInitNpuOnly = 2;

bool IsNpu() {
  Dl_info info;
  dladdr(reinterpret_cast<void*>(&IsNpu), &info);
  return std::string_view(info.dli_fname).ends_with("npu.so");
}

size_t GetMaxCacheReservation() {
  return GetEnvironmentInt("FAKE_ZE_CACHE_RESERVATION", 0) != 0 ? kCacheSize / 4
                                                                : 0;
}

std::vector<ze_device_handle_t> GetVisibleDevices() {
  const char* mask = IsNpu() ? "0" : std::getenv("ZE_AFFINITY_MASK");
  std::vector<ze_device_handle_t> handles;
  for (int i = 0; i < 2; ++i) {
    GetState().devices[i].index = i;
    if (mask == nullptr || std::strchr(mask, '0' + i) != nullptr) {
      handles.push_back(
          reinterpret_cast<ze_device_handle_t>(&GetState().devices[i]));
    }
  }
  return handles;
}

// Implements both calls of a count-then-items query.
template <typename T>
ze_result_t WriteItems(const std::vector<T>& all, uint32_t* count, T* items) {
  if (*count == 0 || *count > all.size()) *count = all.size();
  for (uint32_t i = 0; items != nullptr && i < *count; ++i) {
    if constexpr (requires { items->stype; }) {
      RequireType(items[i], all[i].stype);
    }
    items[i] = all[i];
  }
  return ZE_RESULT_SUCCESS;
}

}  // namespace

ze_result_t zeInit(uint32_t flags) {
  const bool is_requested =
      flags == 0 || (flags & (IsNpu() ? kInitNpuOnly : kInitGpuOnly)) != 0;
  return is_requested && !GetVisibleDevices().empty()
             ? ZE_RESULT_SUCCESS
             : ZE_RESULT_ERROR_UNINITIALIZED;
}

ze_result_t zeDriverGet(uint32_t* count, ze_driver_handle_t* drivers) {
  return WriteItems({reinterpret_cast<ze_driver_handle_t>(&GetState())}, count,
                    drivers);
}

ze_result_t zeInitDrivers(uint32_t* count, ze_driver_handle_t* drivers,
                          ze_init_driver_type_desc_t* desc) {
  RequireType(*desc, 0x20021);
  if (zeInit(desc->flags) == ZE_RESULT_SUCCESS) {
    return zeDriverGet(count, drivers);
  }
  return WriteItems({}, count, drivers);
}

ze_result_t zeDriverGetApiVersion(ze_driver_handle_t, ze_api_version_t* api) {
  *api = static_cast<ze_api_version_t>(GetDriverProfile().api);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetProperties(ze_driver_handle_t,
                                  ze_driver_properties_t* properties) {
  RequireType(*properties, 0x1);
  properties->driverVersion = GetDriverProfile().driver_version;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionProperties(
    ze_driver_handle_t, uint32_t* count,
    ze_driver_extension_properties_t* items) {
  std::vector<ze_driver_extension_properties_t> all = {
      {"ZE_experimental_relaxed_allocation_limits"},
      {"ZE_extension_cache_reservation"}};
  if (GetDriverProfile().release >= 2522) {
    all.push_back({"ZE_extension_external_semaphores"});
  }
  if (GetDriverProfile().release >= 2544) {
    all.push_back({"ZE_extension_external_memmap_sysmem"});
  }
  if (GetDriverProfile().release >= 2631) {
    all.push_back({"ZE_extension_device_usablemem_size_properties"});
  }
  return WriteItems(all, count, items);
}

ze_result_t zeDeviceGet(ze_driver_handle_t, uint32_t* count,
                        ze_device_handle_t* devices) {
  return WriteItems(GetVisibleDevices(), count, devices);
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t handle,
                                  ze_device_properties_t* properties) {
  const Device& device = GetDevice(handle);
  const bool in_ticks = properties->stype == 0x20006;
  if (!in_ticks) RequireType(*properties, 0x3);
  *properties = {.stype = properties->stype,
                 .pNext = properties->pNext,
                 .type = IsNpu() ? ZE_DEVICE_TYPE_VPU : ZE_DEVICE_TYPE_GPU,
                 .vendorId = 0x8086,
                 .deviceId = 0x0bd5,
                 .maxMemAllocSize = kMaxPlainAllocation,
                 .numThreadsPerEU = 8,
                 .numEUsPerSubslice = 8,
                 .numSubslicesPerSlice = 2,
                 .numSlices = 2,
                 .timerResolution = in_ticks ? kTicksPerSecond
                                             : 1'000'000'000 / kTicksPerSecond,
                 .timestampValidBits = 36,
                 .kernelTimestampValidBits = 32,
                 .uuid = {{0x7e, static_cast<uint8_t>(device.index)}}};
  std::snprintf(properties->name, sizeof(properties->name), "Test %s %u",
                IsNpu() ? "NPU" : "GPU", device.index);
  if (auto* usable = static_cast<ze_device_usablemem_size_ext_properties_t*>(
          properties->pNext)) {
    RequireType(*usable, 0x20041);
    usable->currUsableMemSize = kTotalMemory - device.used_memory;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetComputeProperties(
    ze_device_handle_t, ze_device_compute_properties_t* properties) {
  RequireType(*properties, 0x4);
  *properties = {.maxTotalGroupSize = kMaxGroupSize,
                 .maxGroupSizeX = kMaxGroupSize,
                 .maxGroupSizeY = kMaxGroupSize,
                 .maxGroupSizeZ = kMaxGroupSize,
                 .maxGroupCountX = UINT32_MAX,
                 .maxGroupCountY = UINT32_MAX,
                 .maxGroupCountZ = UINT32_MAX,
                 .maxSharedLocalMemory = kMaxSharedMemory,
                 .numSubGroupSizes = 2,
                 .subGroupSizes = {16, 32}};
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetModuleProperties(
    ze_device_handle_t, ze_device_module_properties_t* properties) {
  RequireType(*properties, 0x5);
  struct DotProductProperties {
    uint32_t stype;
    void* next;
    uint32_t flags;
  };
  if (auto* products = static_cast<DotProductProperties*>(properties->pNext)) {
    RequireType(*products, 0x30013);
    // DP4A, and DPAS on request. OpenCL cannot run that instruction.
    products->flags = GetEnvironmentInt("FAKE_ZE_DPAS", 0) != 0 ? 3 : 1;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetCommandQueueGroupProperties(
    ze_device_handle_t, uint32_t* count,
    ze_command_queue_group_properties_t* items) {
  std::vector<ze_command_queue_group_properties_t> all(2);
  all[kCopyGroup] = {.flags = 2, .maxMemoryFillPatternSize = 1, .numQueues = 1};
  all[kComputeGroup] = {
      .flags = 7, .maxMemoryFillPatternSize = SIZE_MAX, .numQueues = 1};
  return WriteItems(all, count, items);
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t, uint32_t* count,
                                        ze_device_memory_properties_t* items) {
  return WriteItems({{.totalSize = kTotalMemory}}, count, items);
}

ze_result_t zeDeviceGetMemoryAccessProperties(
    ze_device_handle_t, ze_device_memory_access_properties_t* properties) {
  RequireType(*properties, 0x8);
  // Read-write, atomic and concurrent access.
  properties->sharedSingleDeviceAllocCapabilities = 7;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetCacheProperties(ze_device_handle_t, uint32_t* count,
                                       ze_device_cache_properties_t* items) {
  if (items != nullptr && items->pNext != nullptr) {
    auto& next = *static_cast<ze_cache_reservation_ext_desc_t*>(items->pNext);
    RequireType(next, 0x10004);
    next.maxCacheReservationSize = GetMaxCacheReservation();
  }
  return WriteItems({{.cacheSize = kCacheSize}}, count, items);
}

ze_result_t zeDeviceCanAccessPeer(ze_device_handle_t, ze_device_handle_t,
                                  ze_bool_t* can_access) {
  *can_access = 1;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetStatus(ze_device_handle_t device) {
  if (GetDriverProfile().release < 2326) {
    return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  }
  return GetDevice(device).is_lost ? ZE_RESULT_ERROR_DEVICE_LOST
                                   : ZE_RESULT_SUCCESS;
}

ze_result_t zeDevicePciGetPropertiesExt(ze_device_handle_t device,
                                        ze_pci_ext_properties_t* properties) {
  RequireType(*properties, 0x10008);
  properties->address = {.bus = 0x3a + GetDevice(device).index};
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceReserveCacheExt(ze_device_handle_t device, size_t level,
                                    size_t size) {
  if (GetMaxCacheReservation() == 0 || (level != 0 && level != 3)) {
    return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  }
  size_t& reserved = GetDevice(device).reserved_cache;
  if (size > GetMaxCacheReservation() || (size > 0 && reserved > 0)) {
    return ZE_RESULT_ERROR_UNINITIALIZED;
  }
  reserved = size;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextCreate(ze_driver_handle_t, const ze_context_desc_t* desc,
                            ze_context_handle_t* context) {
  RequireType(*desc, 0xd);
  Create<Object>(context);
  ++GetState().context_count;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextDestroy(ze_context_handle_t context) {
  Destroy(context);
  // The loader's leak checker does not count every kind of object.
  if (--GetState().context_count == 0) {
    Require(GetState().objects.empty(), "objects outlive the last context");
    Require(std::ranges::none_of(GetState().devices, &Device::reserved_cache),
            "a cache reservation outlives the last context");
  }
  return ZE_RESULT_SUCCESS;
}

}  // namespace accel::level_zero::fake_driver
