#include "backends/level_zero/gpu.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "accel/support/status.h"
#include "accel/types.h"
#include "backends/level_zero/driver.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {
namespace {

constexpr size_t kMaxElementSize = 16;

absl::Status QueryIdentity(Gpu& gpu) {
  ze_device_properties_t device;
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeDeviceGetProperties, gpu.handle, &device));
  gpu.max_plain_allocation = device.maxMemAllocSize;
  gpu.clock = {std::max<uint64_t>(device.timerResolution, 1),
               device.kernelTimestampValidBits};
  gpu.description.name.assign(device.name,
                              strnlen(device.name, sizeof(device.name)));
  // The PCI device id, which is what `ocloc -device` takes.
  gpu.description.architecture = absl::StrFormat("0x%04x", device.deviceId);

  accel_device_properties& properties = gpu.description.properties;
  properties.kind = (device.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED) != 0
                        ? ACCEL_DEVICE_INTEGRATED_GPU
                        : ACCEL_DEVICE_DISCRETE_GPU;
  std::ranges::copy(device.uuid.id, properties.uuid);
  properties.compute_units = device.numSlices * device.numSubslicesPerSlice;
  gpu.subgroups_per_compute_unit =
      device.numEUsPerSubslice * device.numThreadsPerEU;

  ze_pci_ext_properties_t pci;
  if (ze.zeDevicePciGetPropertiesExt != nullptr &&
      ze.zeDevicePciGetPropertiesExt(gpu.handle, &pci) == ZE_RESULT_SUCCESS) {
    gpu.description.pci_address = absl::StrFormat(
        "%04x:%02x:%02x.%x", pci.address.domain, pci.address.bus,
        pci.address.device, pci.address.function);
  }
  return absl::OkStatus();
}

bool HasDpas(const Gpu& gpu) {
  // ze_intel_device_module_dp_exp_properties_t, which only Intel's header has.
  struct {
    uint32_t stype = 0x30013;
    void* next = nullptr;
    uint32_t flags = 0;
  } products;
  constexpr uint32_t kDpasFlag = 2;
  ze_device_module_properties_t module = {.pNext = &products};
  return ze.zeDeviceGetModuleProperties(gpu.handle, &module) ==
             ZE_RESULT_SUCCESS &&
         (products.flags & kDpasFlag) != 0;
}

absl::Status QueryLaunchLimits(Gpu& gpu) {
  ze_device_compute_properties_t compute;
  ACCEL_RETURN_IF_ERROR(
      ACCEL_ZE(zeDeviceGetComputeProperties, gpu.handle, &compute));
  accel_device_properties& properties = gpu.description.properties;
  properties.warp_size = std::ranges::max(compute.subGroupSizes);
  properties.max_grid = {compute.maxGroupCountX, compute.maxGroupCountY,
                         compute.maxGroupCountZ};
  properties.max_block = {compute.maxGroupSizeX, compute.maxGroupSizeY,
                          compute.maxGroupSizeZ};
  properties.max_block_threads = compute.maxTotalGroupSize;
  // The driver multiplies count by size in 32 bits.
  properties.max_grid_threads = UINT32_MAX;
  properties.max_shared_memory = compute.maxSharedLocalMemory;
  properties.max_stream_priority = 1;
  // The instruction has as many columns as the smallest subgroup has lanes.
  gpu.has_xmx = gpu.driver.compiles_matrix_instructions &&
                !std::ranges::contains(compute.subGroupSizes, 8U) &&
                HasDpas(gpu);
  return absl::OkStatus();
}

absl::Status QueryEngines(Gpu& gpu) {
  const auto list_groups = [&](uint32_t* count, auto* items) {
    return ACCEL_ZE(zeDeviceGetCommandQueueGroupProperties, gpu.handle, count,
                    items);
  };
  ACCEL_ASSIGN_OR_RETURN(
      const auto groups,
      Enumerate<ze_command_queue_group_properties_t>(list_groups));
  constexpr uint32_t kCompute = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
  constexpr uint32_t kCopy = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
  const auto find_group = [&](uint32_t flags) -> std::optional<uint32_t> {
    for (uint32_t i = 0; i < groups.size(); ++i) {
      if ((groups[i].flags & (kCompute | kCopy)) == flags) return i;
    }
    return std::nullopt;
  };
  const std::optional<uint32_t> compute = find_group(kCompute | kCopy);
  if (!compute) return absl::UnavailableError("it has no compute engine");
  gpu.compute_group = *compute;
  gpu.description.properties.cooperative_launch =
      (groups[*compute].flags &
       ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS) != 0;
  if (gpu.description.properties.kind == ACCEL_DEVICE_DISCRETE_GPU) {
    gpu.copy_group = find_group(kCopy);
  }

  accel_device_traits& traits = gpu.description.traits;
  traits.max_fill_element_1d =
      std::min(groups[*compute].maxMemoryFillPatternSize,
               gpu.driver.reuses_fill_patterns ? kMaxElementSize : 1);
  traits.fills_pinned_memory = true;
  traits.max_pitch = UINT32_MAX;
  traits.graph_fills = true;
  // The driver's region copy is a kernel that moves a byte in each work-item.
  traits.slow_pitched_copies = true;
  traits.slow_pitched_host_copies = true;
  return absl::OkStatus();
}

absl::Status QueryMemory(Gpu& gpu) {
  const auto list_memories = [&](uint32_t* count, auto* items) {
    return ACCEL_ZE(zeDeviceGetMemoryProperties, gpu.handle, count, items);
  };
  ACCEL_ASSIGN_OR_RETURN(
      const auto memories,
      Enumerate<ze_device_memory_properties_t>(list_memories));
  accel_device_properties& properties = gpu.description.properties;
  // Allocations come from the first memory.
  properties.total_memory = memories.empty() ? 0 : memories[0].totalSize;
  properties.max_allocation_size = gpu.driver.relaxed_allocation_limits
                                       ? properties.total_memory
                                       : gpu.max_plain_allocation;

  ze_device_memory_access_properties_t access;
  ACCEL_RETURN_IF_ERROR(
      ACCEL_ZE(zeDeviceGetMemoryAccessProperties, gpu.handle, &access));
  // Without concurrent access, each launch migrates every shared allocation,
  // which loses the host's writes to those that the kernel does not use.
  constexpr uint32_t kManagedAccess =
      ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT;
  properties.managed_memory = (access.sharedSingleDeviceAllocCapabilities &
                               kManagedAccess) == kManagedAccess;

  ze_cache_reservation_ext_desc_t reservation;
  ze_device_cache_properties_t cache = {
      .pNext = gpu.driver.cache_reservation ? &reservation : nullptr};
  uint32_t count = 1;
  ACCEL_RETURN_IF_ERROR(
      ACCEL_ZE(zeDeviceGetCacheProperties, gpu.handle, &count, &cache));
  properties.l2_cache_size = cache.cacheSize;
  properties.max_persisting_size = reservation.maxCacheReservationSize;
  if (properties.max_persisting_size > 0) {
    properties.max_window_size = properties.max_allocation_size;
  }
  return absl::OkStatus();
}

// Drivers up to 2023 either have no virtual memory or take only sizes that are
// powers of two. Both give a page size that does not divide three granules.
absl::StatusOr<bool> HasVirtualMemory(const Gpu& gpu) {
  const ze_context_desc_t desc;
  ze_context_handle_t context = nullptr;
  ACCEL_RETURN_IF_ERROR(
      ACCEL_ZE(zeContextCreate, gpu.driver.handle, &desc, &context));
  size_t page_size = 0;
  const ze_result_t result = ze.zeVirtualMemQueryPageSize(
      context, gpu.handle, 3 * kGranularity, &page_size);
  ze.zeContextDestroy(context);
  return result == ZE_RESULT_SUCCESS && page_size != 0 &&
         kGranularity % page_size == 0;
}

}  // namespace

absl::StatusOr<std::vector<ze_device_handle_t>> ListGpus(
    ze_driver_handle_t driver) {
  const auto list_devices = [&](uint32_t* count, auto* items) {
    return ACCEL_ZE(zeDeviceGet, driver, count, items);
  };
  ACCEL_ASSIGN_OR_RETURN(auto devices,
                         Enumerate<ze_device_handle_t>(list_devices));
  std::erase_if(devices, [](ze_device_handle_t device) {
    // The driver's version is not checked yet, so use the Level Zero 1.0
    // structure type.
    ze_device_properties_t properties = {
        .stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    return ze.zeDeviceGetProperties(device, &properties) != ZE_RESULT_SUCCESS ||
           properties.type != ZE_DEVICE_TYPE_GPU;
  });
  return devices;
}

absl::StatusOr<Gpu> QueryGpu(const Driver& driver, ze_device_handle_t handle) {
  Gpu gpu;
  gpu.driver = driver;
  gpu.handle = handle;
  ACCEL_RETURN_IF_ERROR(QueryIdentity(gpu));
  ACCEL_RETURN_IF_ERROR(QueryLaunchLimits(gpu));
  ACCEL_RETURN_IF_ERROR(QueryEngines(gpu));
  ACCEL_RETURN_IF_ERROR(QueryMemory(gpu));

  accel_device_properties& properties = gpu.description.properties;
  properties.granularity = kGranularity;
  ACCEL_ASSIGN_OR_RETURN(properties.virtual_memory, HasVirtualMemory(gpu));
  properties.imports_binary_semaphores = driver.external_semaphores;
  properties.imports_timelines = driver.external_semaphores;
  properties.shares_memory =
      properties.virtual_memory && driver.shares_physical_memory;
  properties.registers_host_memory = driver.maps_host_memory;
  properties.native_streams = true;
  // A peer can access allocations, but cannot be granted access to a mapping.
  gpu.description.traits.prefers_allocations = driver.device_count > 1;
  return gpu;
}

}  // namespace accel::level_zero
