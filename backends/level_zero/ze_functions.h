// The Level Zero functions that accel calls, as X(name, parameters...). Each
// returns a ze_result_t.

#ifndef BACKENDS_LEVEL_ZERO_ZE_FUNCTIONS_H_
#define BACKENDS_LEVEL_ZERO_ZE_FUNCTIONS_H_

#include "backends/level_zero/ze_types.h"  // IWYU pragma: export

// In every loader since Level Zero 1.0.
#define ACCEL_ZE_REQUIRED_FUNCTIONS(X)                                         \
  X(zeInit, uint32_t)                                                          \
  X(zeDriverGet, uint32_t*, ze_driver_handle_t*)                               \
  X(zeDriverGetApiVersion, ze_driver_handle_t, ze_api_version_t*)              \
  X(zeDriverGetProperties, ze_driver_handle_t, ze_driver_properties_t*)        \
  X(zeDriverGetExtensionProperties, ze_driver_handle_t, uint32_t*,             \
    ze_driver_extension_properties_t*)                                         \
  X(zeDeviceGet, ze_driver_handle_t, uint32_t*, ze_device_handle_t*)           \
  X(zeDeviceGetProperties, ze_device_handle_t, ze_device_properties_t*)        \
  X(zeDeviceGetComputeProperties, ze_device_handle_t,                          \
    ze_device_compute_properties_t*)                                           \
  X(zeDeviceGetModuleProperties, ze_device_handle_t,                           \
    ze_device_module_properties_t*)                                            \
  X(zeDeviceGetCommandQueueGroupProperties, ze_device_handle_t, uint32_t*,     \
    ze_command_queue_group_properties_t*)                                      \
  X(zeDeviceGetMemoryProperties, ze_device_handle_t, uint32_t*,                \
    ze_device_memory_properties_t*)                                            \
  X(zeDeviceGetMemoryAccessProperties, ze_device_handle_t,                     \
    ze_device_memory_access_properties_t*)                                     \
  X(zeDeviceGetCacheProperties, ze_device_handle_t, uint32_t*,                 \
    ze_device_cache_properties_t*)                                             \
  X(zeDeviceCanAccessPeer, ze_device_handle_t, ze_device_handle_t, ze_bool_t*) \
  X(zeDeviceGetStatus, ze_device_handle_t)                                     \
  X(zeContextCreate, ze_driver_handle_t, const ze_context_desc_t*,             \
    ze_context_handle_t*)                                                      \
  X(zeContextDestroy, ze_context_handle_t)                                     \
  X(zeContextMakeMemoryResident, ze_context_handle_t, ze_device_handle_t,      \
    void*, size_t)                                                             \
  X(zeCommandListCreateImmediate, ze_context_handle_t, ze_device_handle_t,     \
    const ze_command_queue_desc_t*, ze_command_list_handle_t*)                 \
  X(zeCommandListCreate, ze_context_handle_t, ze_device_handle_t,              \
    const ze_command_list_desc_t*, ze_command_list_handle_t*)                  \
  X(zeCommandListClose, ze_command_list_handle_t)                              \
  X(zeCommandListDestroy, ze_command_list_handle_t)                            \
  X(zeCommandListAppendBarrier, ze_command_list_handle_t, ze_event_handle_t,   \
    uint32_t, ze_event_handle_t*)                                              \
  X(zeCommandListAppendWaitOnEvents, ze_command_list_handle_t, uint32_t,       \
    ze_event_handle_t*)                                                        \
  X(zeCommandListAppendMemoryFill, ze_command_list_handle_t, void*,            \
    const void*, size_t, size_t, ze_event_handle_t, uint32_t,                  \
    ze_event_handle_t*)                                                        \
  X(zeCommandListAppendMemoryCopy, ze_command_list_handle_t, void*,            \
    const void*, size_t, ze_event_handle_t, uint32_t, ze_event_handle_t*)      \
  X(zeCommandListAppendMemoryCopyRegion, ze_command_list_handle_t, void*,      \
    const ze_copy_region_t*, uint32_t, uint32_t, const void*,                  \
    const ze_copy_region_t*, uint32_t, uint32_t, ze_event_handle_t, uint32_t,  \
    ze_event_handle_t*)                                                        \
  X(zeCommandListAppendLaunchKernel, ze_command_list_handle_t,                 \
    ze_kernel_handle_t, const ze_group_count_t*, ze_event_handle_t, uint32_t,  \
    ze_event_handle_t*)                                                        \
  X(zeCommandListAppendLaunchCooperativeKernel, ze_command_list_handle_t,      \
    ze_kernel_handle_t, const ze_group_count_t*, ze_event_handle_t, uint32_t,  \
    ze_event_handle_t*)                                                        \
  X(zeEventPoolCreate, ze_context_handle_t, const ze_event_pool_desc_t*,       \
    uint32_t, ze_device_handle_t*, ze_event_pool_handle_t*)                    \
  X(zeEventPoolDestroy, ze_event_pool_handle_t)                                \
  X(zeEventCreate, ze_event_pool_handle_t, const ze_event_desc_t*,             \
    ze_event_handle_t*)                                                        \
  X(zeEventDestroy, ze_event_handle_t)                                         \
  X(zeEventHostReset, ze_event_handle_t)                                       \
  X(zeEventHostSynchronize, ze_event_handle_t, uint64_t)                       \
  X(zeEventQueryStatus, ze_event_handle_t)                                     \
  X(zeEventQueryKernelTimestamp, ze_event_handle_t,                            \
    ze_kernel_timestamp_result_t*)                                             \
  X(zeMemAllocDevice, ze_context_handle_t, const ze_device_mem_alloc_desc_t*,  \
    size_t, size_t, ze_device_handle_t, void**)                                \
  X(zeMemAllocHost, ze_context_handle_t, const ze_host_mem_alloc_desc_t*,      \
    size_t, size_t, void**)                                                    \
  X(zeMemAllocShared, ze_context_handle_t, const ze_device_mem_alloc_desc_t*,  \
    const ze_host_mem_alloc_desc_t*, size_t, size_t, ze_device_handle_t,       \
    void**)                                                                    \
  X(zeMemFree, ze_context_handle_t, void*)                                     \
  X(zeMemGetAllocProperties, ze_context_handle_t, const void*,                 \
    ze_memory_allocation_properties_t*, ze_device_handle_t*)                   \
  X(zeMemGetAddressRange, ze_context_handle_t, const void*, void**, size_t*)   \
  X(zeVirtualMemQueryPageSize, ze_context_handle_t, ze_device_handle_t,        \
    size_t, size_t*)                                                           \
  X(zeVirtualMemReserve, ze_context_handle_t, const void*, size_t, void**)     \
  X(zeVirtualMemFree, ze_context_handle_t, const void*, size_t)                \
  X(zeVirtualMemMap, ze_context_handle_t, const void*, size_t,                 \
    ze_physical_mem_handle_t, size_t, ze_memory_access_attribute_t)            \
  X(zeVirtualMemUnmap, ze_context_handle_t, const void*, size_t)               \
  X(zePhysicalMemCreate, ze_context_handle_t, ze_device_handle_t,              \
    ze_physical_mem_desc_t*, ze_physical_mem_handle_t*)                        \
  X(zePhysicalMemDestroy, ze_context_handle_t, ze_physical_mem_handle_t)       \
  X(zeModuleCreate, ze_context_handle_t, ze_device_handle_t,                   \
    const ze_module_desc_t*, ze_module_handle_t*,                              \
    ze_module_build_log_handle_t*)                                             \
  X(zeModuleDestroy, ze_module_handle_t)                                       \
  X(zeModuleGetGlobalPointer, ze_module_handle_t, const char*, size_t*,        \
    void**)                                                                    \
  X(zeModuleBuildLogGetString, ze_module_build_log_handle_t, size_t*, char*)   \
  X(zeModuleBuildLogDestroy, ze_module_build_log_handle_t)                     \
  X(zeKernelCreate, ze_module_handle_t, const ze_kernel_desc_t*,               \
    ze_kernel_handle_t*)                                                       \
  X(zeKernelDestroy, ze_kernel_handle_t)                                       \
  X(zeKernelGetProperties, ze_kernel_handle_t, ze_kernel_properties_t*)        \
  X(zeKernelSetIndirectAccess, ze_kernel_handle_t, uint32_t)                   \
  X(zeKernelSetGroupSize, ze_kernel_handle_t, uint32_t, uint32_t, uint32_t)    \
  X(zeKernelSuggestMaxCooperativeGroupCount, ze_kernel_handle_t, uint32_t*)    \
  X(zeKernelSetArgumentValue, ze_kernel_handle_t, uint32_t, size_t, const void*)

// Missing from older loaders. A loader may also have one that its driver lacks.
#define ACCEL_ZE_OPTIONAL_FUNCTIONS(X)                                         \
  X(zeInitDrivers, uint32_t*, ze_driver_handle_t*,                             \
    ze_init_driver_type_desc_t*)                                               \
  X(zeDevicePciGetPropertiesExt, ze_device_handle_t, ze_pci_ext_properties_t*) \
  X(zeDeviceReserveCacheExt, ze_device_handle_t, size_t, size_t)               \
  X(zeDeviceSetCacheAdviceExt, ze_device_handle_t, void*, size_t,              \
    ze_cache_ext_region_t)                                                     \
  X(zeCommandListImmediateAppendCommandListsExp, ze_command_list_handle_t,     \
    uint32_t, ze_command_list_handle_t*, ze_event_handle_t, uint32_t,          \
    ze_event_handle_t*)                                                        \
  X(zeCommandListHostSynchronize, ze_command_list_handle_t, uint64_t)          \
  X(zeCommandListIsImmediate, ze_command_list_handle_t, ze_bool_t*)            \
  X(zeCommandListGetContextHandle, ze_command_list_handle_t,                   \
    ze_context_handle_t*)                                                      \
  X(zeCommandListGetDeviceHandle, ze_command_list_handle_t,                    \
    ze_device_handle_t*)                                                       \
  X(zeCommandListGetOrdinal, ze_command_list_handle_t, uint32_t*)              \
  X(zeEventCounterBasedCreate, ze_context_handle_t, ze_device_handle_t,        \
    const ze_event_counter_based_desc_t*, ze_event_handle_t*)                  \
  X(zePhysicalMemGetProperties, ze_context_handle_t, ze_physical_mem_handle_t, \
    ze_physical_mem_properties_t*)                                             \
  X(zeDeviceImportExternalSemaphoreExt, ze_device_handle_t,                    \
    const ze_external_semaphore_ext_desc_t*,                                   \
    ze_external_semaphore_ext_handle_t*)                                       \
  X(zeDeviceReleaseExternalSemaphoreExt, ze_external_semaphore_ext_handle_t)   \
  X(zeCommandListAppendWaitExternalSemaphoreExt, ze_command_list_handle_t,     \
    uint32_t, ze_external_semaphore_ext_handle_t*,                             \
    ze_external_semaphore_wait_params_ext_t*, ze_event_handle_t, uint32_t,     \
    ze_event_handle_t*)                                                        \
  X(zeCommandListAppendSignalExternalSemaphoreExt, ze_command_list_handle_t,   \
    uint32_t, ze_external_semaphore_ext_handle_t*,                             \
    ze_external_semaphore_signal_params_ext_t*, ze_event_handle_t, uint32_t,   \
    ze_event_handle_t*)

#endif  // BACKENDS_LEVEL_ZERO_ZE_FUNCTIONS_H_
