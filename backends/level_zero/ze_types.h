// The Level Zero types that accel uses, under the specification's names.
//
// Enums list only the values in use, sets of flags are plain uint32_t, and each
// `stype` has the correct default. //tests/level_zero:layout_test compares all
// of it with the vendor's header.

#ifndef BACKENDS_LEVEL_ZERO_ZE_TYPES_H_
#define BACKENDS_LEVEL_ZERO_ZE_TYPES_H_

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
namespace accel::level_zero {

using ze_bool_t = uint8_t;

using ze_driver_handle_t = struct ze_driver_s*;
using ze_device_handle_t = struct ze_device_s*;
using ze_context_handle_t = struct ze_context_s*;
using ze_command_list_handle_t = struct ze_command_list_s*;
using ze_event_pool_handle_t = struct ze_event_pool_s*;
using ze_event_handle_t = struct ze_event_s*;
using ze_physical_mem_handle_t = struct ze_physical_mem_s*;
using ze_module_handle_t = struct ze_module_s*;
using ze_module_build_log_handle_t = struct ze_module_build_log_s*;
using ze_kernel_handle_t = struct ze_kernel_s*;
using ze_external_semaphore_ext_handle_t = struct ze_external_semaphore_ext_s*;

#define ACCEL_ZE_RESULTS(X)                                     \
  X(ZE_RESULT_SUCCESS, 0)                                       \
  X(ZE_RESULT_NOT_READY, 1)                                     \
  X(ZE_RESULT_ERROR_DEVICE_LOST, 0x70000001)                    \
  X(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, 0x70000002)             \
  X(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, 0x70000003)           \
  X(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, 0x70000004)           \
  X(ZE_RESULT_ERROR_MODULE_LINK_FAILURE, 0x70000005)            \
  X(ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET, 0x70000006)          \
  X(ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE, 0x70000007)      \
  X(ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS, 0x70010000)       \
  X(ZE_RESULT_ERROR_NOT_AVAILABLE, 0x70010001)                  \
  X(ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE, 0x70020000)         \
  X(ZE_RESULT_ERROR_UNINITIALIZED, 0x78000001)                  \
  X(ZE_RESULT_ERROR_UNSUPPORTED_VERSION, 0x78000002)            \
  X(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, 0x78000003)            \
  X(ZE_RESULT_ERROR_INVALID_ARGUMENT, 0x78000004)               \
  X(ZE_RESULT_ERROR_INVALID_NULL_HANDLE, 0x78000005)            \
  X(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE, 0x78000006)           \
  X(ZE_RESULT_ERROR_INVALID_NULL_POINTER, 0x78000007)           \
  X(ZE_RESULT_ERROR_INVALID_SIZE, 0x78000008)                   \
  X(ZE_RESULT_ERROR_UNSUPPORTED_SIZE, 0x78000009)               \
  X(ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT, 0x7800000a)          \
  X(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT, 0x7800000b) \
  X(ZE_RESULT_ERROR_INVALID_ENUMERATION, 0x7800000c)            \
  X(ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION, 0x7800000d)        \
  X(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, 0x7800000f)          \
  X(ZE_RESULT_ERROR_INVALID_GLOBAL_NAME, 0x78000010)            \
  X(ZE_RESULT_ERROR_INVALID_KERNEL_NAME, 0x78000011)            \
  X(ZE_RESULT_ERROR_INVALID_FUNCTION_NAME, 0x78000012)          \
  X(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION, 0x78000013)   \
  X(ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION, 0x78000014) \
  X(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX, 0x78000015)  \
  X(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE, 0x78000016)   \
  X(ZE_RESULT_ERROR_INVALID_KERNEL_ATTRIBUTE_VALUE, 0x78000017) \
  X(ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED, 0x78000018)        \
  X(ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE, 0x78000019)      \
  X(ZE_RESULT_ERROR_OVERLAPPING_REGIONS, 0x7800001a)            \
  X(ZE_RESULT_ERROR_INVALID_KERNEL_HANDLE, 0x7800001c)          \
  X(ZE_RESULT_ERROR_SURVIVABILITY_MODE_DETECTED, 0x78000020)    \
  X(ZE_RESULT_ERROR_ADDRESS_NOT_FOUND, 0x78000021)              \
  X(ZE_RESULT_ERROR_UNKNOWN, 0x7ffffffe)

#define ACCEL_ZE_ENUMERATOR(name, value) name = (value),
enum ze_result_t : uint32_t { ACCEL_ZE_RESULTS(ACCEL_ZE_ENUMERATOR) };
#undef ACCEL_ZE_ENUMERATOR

enum ze_structure_type_t : uint32_t {
  ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES = 0x1,
  ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES = 0x3,
  ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES = 0x4,
  ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES = 0x5,
  ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES = 0x6,
  ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES = 0x7,
  ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES = 0x8,
  ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES = 0x9,
  ZE_STRUCTURE_TYPE_CONTEXT_DESC = 0xd,
  ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC = 0xe,
  ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC = 0xf,
  ZE_STRUCTURE_TYPE_EVENT_POOL_DESC = 0x10,
  ZE_STRUCTURE_TYPE_EVENT_DESC = 0x11,
  ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC = 0x15,
  ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC = 0x16,
  ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES = 0x17,
  ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC = 0x18,
  ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD = 0x19,
  ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD = 0x1a,
  ZE_STRUCTURE_TYPE_MODULE_DESC = 0x1b,
  ZE_STRUCTURE_TYPE_KERNEL_DESC = 0x1d,
  ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES = 0x1e,
  ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC = 0x20,
  ZE_STRUCTURE_TYPE_CACHE_RESERVATION_EXT_DESC = 0x10004,
  ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES = 0x10008,
  ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC = 0x20001,
  ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 = 0x20006,
  ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC = 0x20021,
  ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_EXT_DESC = 0x20022,
  ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_FD_EXT_DESC = 0x20024,
  ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_EXT = 0x20025,
  ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_WAIT_PARAMS_EXT = 0x20026,
  ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC = 0x20037,
  ZE_STRUCTURE_TYPE_EVENT_COUNTER_BASED_DESC = 0x2003a,
  ZE_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES = 0x20040,
  ZE_STRUCTURE_TYPE_DEVICE_USABLEMEM_SIZE_EXT_PROPERTIES = 0x20041,
};

//===--- Drivers and devices ----------------------------------------------===//

enum ze_api_version_t : uint32_t {
  ZE_API_VERSION_1_2 = 0x10002,
  ZE_API_VERSION_1_6 = 0x10006,
  ZE_API_VERSION_1_15 = 0x1000f,
};

enum ze_init_driver_type_flag_t : uint32_t {
  ZE_INIT_DRIVER_TYPE_FLAG_GPU = 1 << 0,
  ZE_INIT_DRIVER_TYPE_FLAG_NPU = 1 << 1,
};

enum ze_device_type_t : uint32_t {
  ZE_DEVICE_TYPE_GPU = 1,
  ZE_DEVICE_TYPE_VPU = 5,
};

enum ze_device_property_flag_t : uint32_t {
  ZE_DEVICE_PROPERTY_FLAG_INTEGRATED = 1 << 0,
};

enum ze_command_queue_group_property_flag_t : uint32_t {
  ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE = 1 << 0,
  ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY = 1 << 1,
  ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS = 1 << 2,
};

enum ze_memory_access_cap_flag_t : uint32_t {
  ZE_MEMORY_ACCESS_CAP_FLAG_RW = 1 << 0,
  ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT = 1 << 2,
};

struct ze_init_driver_type_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC;
  const void* pNext = {};
  uint32_t flags = {};
};

struct ze_driver_uuid_t {
  uint8_t id[16] = {};
};

struct ze_driver_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES;
  void* pNext = {};
  ze_driver_uuid_t uuid = {};
  uint32_t driverVersion = {};
};

struct ze_driver_extension_properties_t {
  char name[256] = {};
  uint32_t version = {};
};

struct ze_device_uuid_t {
  uint8_t id[16] = {};
};

struct ze_device_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
  void* pNext = {};
  ze_device_type_t type = {};
  uint32_t vendorId = {};
  uint32_t deviceId = {};
  uint32_t flags = {};
  uint32_t subdeviceId = {};
  uint32_t coreClockRate = {};
  uint64_t maxMemAllocSize = {};
  uint32_t maxHardwareContexts = {};
  uint32_t maxCommandQueuePriority = {};
  uint32_t numThreadsPerEU = {};
  uint32_t physicalEUSimdWidth = {};
  uint32_t numEUsPerSubslice = {};
  uint32_t numSubslicesPerSlice = {};
  uint32_t numSlices = {};
  uint64_t timerResolution = {};
  uint32_t timestampValidBits = {};
  uint32_t kernelTimestampValidBits = {};
  ze_device_uuid_t uuid = {};
  char name[256] = {};
};

struct ze_device_usablemem_size_ext_properties_t {
  ze_structure_type_t stype =
      ZE_STRUCTURE_TYPE_DEVICE_USABLEMEM_SIZE_EXT_PROPERTIES;
  void* pNext = {};
  uint64_t currUsableMemSize = {};
};

struct ze_device_compute_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES;
  void* pNext = {};
  uint32_t maxTotalGroupSize = {};
  uint32_t maxGroupSizeX = {};
  uint32_t maxGroupSizeY = {};
  uint32_t maxGroupSizeZ = {};
  uint32_t maxGroupCountX = {};
  uint32_t maxGroupCountY = {};
  uint32_t maxGroupCountZ = {};
  uint32_t maxSharedLocalMemory = {};
  uint32_t numSubGroupSizes = {};
  uint32_t subGroupSizes[8] = {};
};

struct ze_native_kernel_uuid_t {
  uint8_t id[16] = {};
};

struct ze_device_module_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES;
  void* pNext = {};
  uint32_t spirvVersionSupported = {};
  uint32_t flags = {};
  uint32_t fp16flags = {};
  uint32_t fp32flags = {};
  uint32_t fp64flags = {};
  uint32_t maxArgumentsSize = {};
  uint32_t printfBufferSize = {};
  ze_native_kernel_uuid_t nativeKernelSupported = {};
};

struct ze_command_queue_group_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
  void* pNext = {};
  uint32_t flags = {};
  size_t maxMemoryFillPatternSize = {};
  uint32_t numQueues = {};
};

struct ze_device_memory_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES;
  void* pNext = {};
  uint32_t flags = {};
  uint32_t maxClockRate = {};
  uint32_t maxBusWidth = {};
  uint64_t totalSize = {};
  char name[256] = {};
};

struct ze_device_memory_access_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES;
  void* pNext = {};
  uint32_t hostAllocCapabilities = {};
  uint32_t deviceAllocCapabilities = {};
  uint32_t sharedSingleDeviceAllocCapabilities = {};
  uint32_t sharedCrossDeviceAllocCapabilities = {};
  uint32_t sharedSystemAllocCapabilities = {};
};

struct ze_device_cache_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES;
  void* pNext = {};
  uint32_t flags = {};
  size_t cacheSize = {};
};

struct ze_pci_address_ext_t {
  uint32_t domain = {};
  uint32_t bus = {};
  uint32_t device = {};
  uint32_t function = {};
};

struct ze_pci_speed_ext_t {
  int32_t genVersion = {};
  int32_t width = {};
  int64_t maxBandwidth = {};
};

struct ze_pci_ext_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES;
  void* pNext = {};
  ze_pci_address_ext_t address = {};
  ze_pci_speed_ext_t maxSpeed = {};
};

struct ze_context_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC;
  const void* pNext = {};
  uint32_t flags = {};
};

//===--- Command lists and events -----------------------------------------===//

enum ze_command_queue_flag_t : uint32_t {
  ZE_COMMAND_QUEUE_FLAG_IN_ORDER = 1 << 1,
};

enum ze_command_queue_mode_t : uint32_t {
  ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS = 2,
};

enum ze_command_queue_priority_t : uint32_t {
  ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW = 1,
  ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH = 2,
};

enum ze_event_pool_flag_t : uint32_t {
  ZE_EVENT_POOL_FLAG_HOST_VISIBLE = 1 << 0,
  ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP = 1 << 2,
};

enum ze_event_counter_based_flag_t : uint32_t {
  ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE = 1 << 0,
  ZE_EVENT_COUNTER_BASED_FLAG_HOST_VISIBLE = 1 << 2,
};

enum ze_event_scope_flag_t : uint32_t {
  ZE_EVENT_SCOPE_FLAG_HOST = 1 << 2,
};

struct ze_command_queue_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC;
  const void* pNext = {};
  uint32_t ordinal = {};
  uint32_t index = {};
  uint32_t flags = {};
  ze_command_queue_mode_t mode = {};
  ze_command_queue_priority_t priority = {};
};

struct ze_command_list_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC;
  const void* pNext = {};
  uint32_t commandQueueGroupOrdinal = {};
  uint32_t flags = {};
};

struct ze_copy_region_t {
  uint32_t originX = {};
  uint32_t originY = {};
  uint32_t originZ = {};
  uint32_t width = {};
  uint32_t height = {};
  uint32_t depth = {};
};

struct ze_event_pool_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC;
  const void* pNext = {};
  uint32_t flags = {};
  uint32_t count = {};
};

struct ze_event_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_EVENT_DESC;
  const void* pNext = {};
  uint32_t index = {};
  uint32_t signal = {};
  uint32_t wait = {};
};

struct ze_event_counter_based_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_EVENT_COUNTER_BASED_DESC;
  const void* pNext = {};
  uint32_t flags = {};
  uint32_t signal = {};
  uint32_t wait = {};
};

struct ze_kernel_timestamp_data_t {
  uint64_t kernelStart = {};
  uint64_t kernelEnd = {};
};

struct ze_kernel_timestamp_result_t {
  ze_kernel_timestamp_data_t global = {};
  ze_kernel_timestamp_data_t context = {};
};

//===--- Memory -----------------------------------------------------------===//

enum ze_memory_type_t : uint32_t {
  ZE_MEMORY_TYPE_UNKNOWN = 0,
  ZE_MEMORY_TYPE_HOST = 1,
  ZE_MEMORY_TYPE_DEVICE = 2,
  ZE_MEMORY_TYPE_SHARED = 3,
};

enum ze_relaxed_allocation_limits_exp_flag_t : uint32_t {
  ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE = 1 << 0,
};

enum ze_memory_access_attribute_t : uint32_t {
  ZE_MEMORY_ACCESS_ATTRIBUTE_NONE = 0,
  ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE = 1,
  ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY = 2,
};

enum ze_cache_ext_region_t : uint32_t {
  ZE_CACHE_EXT_REGION_ZE_CACHE_REGION_DEFAULT = 0,
  ZE_CACHE_EXT_REGION_ZE_CACHE_RESERVE_REGION = 1,
};

enum ze_external_memory_type_flag_t : uint32_t {
  ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF = 1 << 1,
};

struct ze_device_mem_alloc_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC;
  const void* pNext = {};
  uint32_t flags = {};
  uint32_t ordinal = {};
};

struct ze_host_mem_alloc_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC;
  const void* pNext = {};
  uint32_t flags = {};
};

struct ze_relaxed_allocation_limits_exp_desc_t {
  ze_structure_type_t stype =
      ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC;
  const void* pNext = {};
  uint32_t flags = {};
};

struct ze_memory_allocation_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES;
  void* pNext = {};
  ze_memory_type_t type = {};
  uint64_t id = {};
  uint64_t pageSize = {};
};

struct ze_physical_mem_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC;
  const void* pNext = {};
  uint32_t flags = {};
  size_t size = {};
};

struct ze_physical_mem_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES;
  void* pNext = {};
  uint64_t id = {};
  uint64_t size = {};
};

struct ze_external_memory_export_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC;
  const void* pNext = {};
  uint32_t flags = {};
};

struct ze_external_memory_export_fd_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD;
  const void* pNext = {};
  uint32_t flags = {};
  int fd = {};
};

struct ze_external_memory_import_fd_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD;
  const void* pNext = {};
  uint32_t flags = {};
  int fd = {};
};

struct ze_external_memmap_sysmem_ext_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC;
  const void* pNext = {};
  void* pSystemMemory = {};
  uint64_t size = {};
};

struct ze_cache_reservation_ext_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_CACHE_RESERVATION_EXT_DESC;
  const void* pNext = {};
  size_t maxCacheReservationSize = {};
};

//===--- Modules ----------------------------------------------------------===//

enum ze_module_format_t : uint32_t {
  ZE_MODULE_FORMAT_IL_SPIRV = 0,
  ZE_MODULE_FORMAT_NATIVE = 1,
};

enum ze_kernel_indirect_access_flag_t : uint32_t {
  ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST = 1 << 0,
  ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE = 1 << 1,
  ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED = 1 << 2,
};

struct ze_module_constants_t {
  uint32_t numConstants = {};
  const uint32_t* pConstantIds = {};
  const void** pConstantValues = {};
};

struct ze_module_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_MODULE_DESC;
  const void* pNext = {};
  ze_module_format_t format = {};
  size_t inputSize = {};
  const uint8_t* pInputModule = {};
  const char* pBuildFlags = {};
  const ze_module_constants_t* pConstants = {};
};

struct ze_kernel_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_KERNEL_DESC;
  const void* pNext = {};
  uint32_t flags = {};
  const char* pKernelName = {};
};

struct ze_kernel_uuid_t {
  uint8_t kid[16] = {};
  uint8_t mid[16] = {};
};

struct ze_kernel_properties_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES;
  void* pNext = {};
  uint32_t numKernelArgs = {};
  uint32_t requiredGroupSizeX = {};
  uint32_t requiredGroupSizeY = {};
  uint32_t requiredGroupSizeZ = {};
  uint32_t requiredNumSubGroups = {};
  uint32_t requiredSubgroupSize = {};
  uint32_t maxSubgroupSize = {};
  uint32_t maxNumSubgroups = {};
  uint32_t localMemSize = {};
  uint32_t privateMemSize = {};
  uint32_t spillMemSize = {};
  ze_kernel_uuid_t uuid = {};
};

struct ze_group_count_t {
  uint32_t groupCountX = {};
  uint32_t groupCountY = {};
  uint32_t groupCountZ = {};
};

//===--- External semaphores ----------------------------------------------===//

enum ze_external_semaphore_ext_flag_t : uint32_t {
  ZE_EXTERNAL_SEMAPHORE_EXT_FLAG_OPAQUE_FD = 1 << 0,
  ZE_EXTERNAL_SEMAPHORE_EXT_FLAG_VK_TIMELINE_SEMAPHORE_FD = 1 << 7,
};

struct ze_external_semaphore_ext_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_EXT_DESC;
  const void* pNext = {};
  uint32_t flags = {};
};

struct ze_external_semaphore_fd_ext_desc_t {
  ze_structure_type_t stype = ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_FD_EXT_DESC;
  const void* pNext = {};
  int fd = {};
};

struct ze_external_semaphore_signal_params_ext_t {
  ze_structure_type_t stype =
      ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_EXT;
  const void* pNext = {};
  uint64_t value = {};
};

struct ze_external_semaphore_wait_params_ext_t {
  ze_structure_type_t stype =
      ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_WAIT_PARAMS_EXT;
  const void* pNext = {};
  uint64_t value = {};
};

}  // namespace accel::level_zero
// NOLINTEND(readability-identifier-naming)

#endif  // BACKENDS_LEVEL_ZERO_ZE_TYPES_H_
