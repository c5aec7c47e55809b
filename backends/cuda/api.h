// The CUDA driver API, in the form that backends/common/cuda_like requires.

#ifndef BACKENDS_CUDA_API_H_
#define BACKENDS_CUDA_API_H_

#include <cuda.h>

#include <utility>

#include "backends/common/cuda_like/function.h"
#include "backends/common/vendor_library.h"
#include "backends/cuda/graph_api.h"

namespace accel::cuda {

// `symbol` includes its version suffix, so that a newer cuda.h does not raise
// the minimum driver version.
#define ACCEL_CUDA_FUNCTION(member, symbol, ...) \
  Function<decltype(symbol)> member {            \
    library, #symbol __VA_OPT__(, ) __VA_ARGS__  \
  }

struct Api {
  template <typename Signature>
  using Function = cuda_like::Function<Signature>;
  using enum cuda_like::Requirement;

  using Result = CUresult;
  using Context = CUcontext;
  using Pointer = CUdeviceptr;
  using Stream = CUstream;
  using Event = CUevent;
  using Module = CUmodule;
  using Kernel = CUfunction;
  using PhysicalMemory = CUmemGenericAllocationHandle;
  using AllocationProperties = CUmemAllocationProp;
  using AccessDesc = CUmemAccessDesc;
  using StreamAttribute = CUstreamAttrValue;
  using Semaphore = CUexternalSemaphore;
  using SemaphoreDesc = CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC;
  using WaitParams = CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS;
  using SignalParams = CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS;

  static constexpr bool kStreamImpliesContext = true;
  static constexpr auto kSuccess = CUDA_SUCCESS;
  static constexpr auto kNotReady = CUDA_ERROR_NOT_READY;
  static constexpr auto kNoDevice = CUDA_ERROR_NO_DEVICE;
  static constexpr auto kPeerAlreadyEnabled =
      CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  static constexpr auto kCaptureImplicit = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  static constexpr auto kCaptureRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
  static constexpr auto kNotCapturing = CU_STREAM_CAPTURE_STATUS_NONE;
  static constexpr auto kHandleFd = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  static constexpr unsigned kRegisteredForAllDevices =
      CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
  static constexpr unsigned kPinnedForAllDevices =
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
  static constexpr unsigned kManagedForAllStreams = CU_MEM_ATTACH_GLOBAL;
  static constexpr unsigned kStreamNonBlocking = CU_STREAM_NON_BLOCKING;
  static constexpr unsigned kEventUntimed = CU_EVENT_DISABLE_TIMING;
  static constexpr auto kKernelMaxThreads =
      CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
  static constexpr auto kKernelStaticShared =
      CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
  static constexpr auto kAllocationPinned = CU_MEM_ALLOCATION_TYPE_PINNED;
  static constexpr auto kMinimumGranularity = CU_MEM_ALLOC_GRANULARITY_MINIMUM;
  static constexpr auto kLocationDevice = CU_MEM_LOCATION_TYPE_DEVICE;
  static constexpr auto kAccessNone = CU_MEM_ACCESS_FLAGS_PROT_NONE;
  static constexpr auto kAccessRead = CU_MEM_ACCESS_FLAGS_PROT_READ;
  static constexpr auto kAccessReadWrite = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  static constexpr auto kWindowAttribute =
      CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW;
  static constexpr auto kNormal = CU_ACCESS_PROPERTY_NORMAL;
  static constexpr auto kStreaming = CU_ACCESS_PROPERTY_STREAMING;
  static constexpr auto kPersisting = CU_ACCESS_PROPERTY_PERSISTING;
  static constexpr auto kOpaqueFd = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD;
  static constexpr auto kTimelineFd =
      CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD;
  static constexpr auto kKeyedMutex =
      CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_KEYED_MUTEX;

  explicit Api(backend::VendorLibrary opened) : library(std::move(opened)) {}

  // Returns the name of `result`, or null if it is unknown.
  const char* TakeError(Result result) const {
    const char* name = nullptr;
    error_name(result, &name);
    return name;
  }

  backend::VendorLibrary library;
  GraphApi graphs{library};

  // Devices.
  ACCEL_CUDA_FUNCTION(driver_version, cuDriverGetVersion);
  ACCEL_CUDA_FUNCTION(error_name, cuGetErrorName);
  ACCEL_CUDA_FUNCTION(init, cuInit);
  ACCEL_CUDA_FUNCTION(device_count, cuDeviceGetCount);
  ACCEL_CUDA_FUNCTION(get_device, cuDeviceGet);
  ACCEL_CUDA_FUNCTION(device_name, cuDeviceGetName);
  ACCEL_CUDA_FUNCTION(device_uuid, cuDeviceGetUuid_v2);
  ACCEL_CUDA_FUNCTION(device_memory, cuDeviceTotalMem_v2);
  ACCEL_CUDA_FUNCTION(device_attribute, cuDeviceGetAttribute);
  ACCEL_CUDA_FUNCTION(can_access_peer, cuDeviceCanAccessPeer);
  ACCEL_CUDA_FUNCTION(retain_context, cuDevicePrimaryCtxRetain);
  ACCEL_CUDA_FUNCTION(release_context, cuDevicePrimaryCtxRelease_v2);
  ACCEL_CUDA_FUNCTION(get_current, cuCtxGetCurrent);
  ACCEL_CUDA_FUNCTION(set_current, cuCtxSetCurrent);
  ACCEL_CUDA_FUNCTION(current_device, cuCtxGetDevice);
  ACCEL_CUDA_FUNCTION(enable_peer, cuCtxEnablePeerAccess);

  // Memory.
  ACCEL_CUDA_FUNCTION(memory_usage, cuMemGetInfo_v2);
  ACCEL_CUDA_FUNCTION(allocate, cuMemAlloc_v2);
  ACCEL_CUDA_FUNCTION(allocate_managed, cuMemAllocManaged);
  ACCEL_CUDA_FUNCTION(free, cuMemFree_v2);
  ACCEL_CUDA_FUNCTION(allocate_pinned, cuMemHostAlloc);
  ACCEL_CUDA_FUNCTION(free_pinned, cuMemFreeHost);
  ACCEL_CUDA_FUNCTION(register_host, cuMemHostRegister_v2);
  ACCEL_CUDA_FUNCTION(unregister_host, cuMemHostUnregister);
  ACCEL_CUDA_FUNCTION(pointer_attributes, cuPointerGetAttributes);

  // Streams and events.
  ACCEL_CUDA_FUNCTION(create_stream, cuStreamCreateWithPriority);
  ACCEL_CUDA_FUNCTION(destroy_stream, cuStreamDestroy_v2);
  ACCEL_CUDA_FUNCTION(synchronize_stream, cuStreamSynchronize);
  ACCEL_CUDA_FUNCTION(query_stream, cuStreamQuery);
  ACCEL_CUDA_FUNCTION(stream_context, cuStreamGetCtx);
  ACCEL_CUDA_FUNCTION(capture_status, cuStreamIsCapturing);
  ACCEL_CUDA_FUNCTION(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  ACCEL_CUDA_FUNCTION(create_event, cuEventCreate);
  ACCEL_CUDA_FUNCTION(destroy_event, cuEventDestroy_v2);
  ACCEL_CUDA_FUNCTION(record_event, cuEventRecord);
  ACCEL_CUDA_FUNCTION(query_event, cuEventQuery);
  ACCEL_CUDA_FUNCTION(synchronize_event, cuEventSynchronize);
  // The header's _v2 needs CUDA 12.8, and has the same signature.
  Function<decltype(cuEventElapsedTime)> time_events{library,
                                                     "cuEventElapsedTime"};
  ACCEL_CUDA_FUNCTION(wait_event, cuStreamWaitEvent);

  // Fills and copies.
  ACCEL_CUDA_FUNCTION(fill_8, cuMemsetD8Async);
  ACCEL_CUDA_FUNCTION(fill_16, cuMemsetD16Async);
  ACCEL_CUDA_FUNCTION(fill_32, cuMemsetD32Async);
  ACCEL_CUDA_FUNCTION(fill_rows_8, cuMemsetD2D8Async);
  ACCEL_CUDA_FUNCTION(fill_rows_16, cuMemsetD2D16Async);
  ACCEL_CUDA_FUNCTION(fill_rows_32, cuMemsetD2D32Async);
  ACCEL_CUDA_FUNCTION(copy, cuMemcpyAsync);
  ACCEL_CUDA_FUNCTION(copy_rows, cuMemcpy2DAsync_v2);
  // From CUDA 13.
  Function<decltype(cuMemcpyBatchAsync)> copy_batch{
      library, "cuMemcpyBatchAsync_v2", kOptional};

  // Modules.
  ACCEL_CUDA_FUNCTION(load_module, cuModuleLoadDataEx);
  ACCEL_CUDA_FUNCTION(unload_module, cuModuleUnload);
  ACCEL_CUDA_FUNCTION(get_kernel, cuModuleGetFunction);
  ACCEL_CUDA_FUNCTION(get_global, cuModuleGetGlobal_v2);
  ACCEL_CUDA_FUNCTION(get_kernel_attribute, cuFuncGetAttribute);
  ACCEL_CUDA_FUNCTION(set_kernel_attribute, cuFuncSetAttribute);
  ACCEL_CUDA_FUNCTION(launch_with_config, cuLaunchKernelEx);
  ACCEL_CUDA_FUNCTION(count_resident_blocks,
                      cuOccupancyMaxActiveBlocksPerMultiprocessor);
  ACCEL_CUDA_FUNCTION(count_resident_clusters, cuOccupancyMaxActiveClusters);
  // From CUDA 12.4.
  ACCEL_CUDA_FUNCTION(load_kernel, cuFuncLoad, kOptional);
  ACCEL_CUDA_FUNCTION(get_parameter, cuFuncGetParamInfo, kOptional);

  // Virtual memory.
  ACCEL_CUDA_FUNCTION(granularity, cuMemGetAllocationGranularity);
  ACCEL_CUDA_FUNCTION(reserve, cuMemAddressReserve);
  ACCEL_CUDA_FUNCTION(unreserve, cuMemAddressFree);
  ACCEL_CUDA_FUNCTION(create_physical, cuMemCreate);
  ACCEL_CUDA_FUNCTION(destroy_physical, cuMemRelease);
  ACCEL_CUDA_FUNCTION(map, cuMemMap);
  ACCEL_CUDA_FUNCTION(unmap, cuMemUnmap);
  ACCEL_CUDA_FUNCTION(set_access, cuMemSetAccess);
  ACCEL_CUDA_FUNCTION(export_physical, cuMemExportToShareableHandle);
  ACCEL_CUDA_FUNCTION(import_physical, cuMemImportFromShareableHandle);

  // Windows and imported semaphores.
  ACCEL_CUDA_FUNCTION(get_limit, cuCtxGetLimit);
  ACCEL_CUDA_FUNCTION(set_limit, cuCtxSetLimit);
  ACCEL_CUDA_FUNCTION(reset_persisting_lines, cuCtxResetPersistingL2Cache);
  ACCEL_CUDA_FUNCTION(set_stream_attribute, cuStreamSetAttribute);
  ACCEL_CUDA_FUNCTION(import_semaphore, cuImportExternalSemaphore);
  ACCEL_CUDA_FUNCTION(destroy_semaphore, cuDestroyExternalSemaphore);
  ACCEL_CUDA_FUNCTION(wait_semaphores, cuWaitExternalSemaphoresAsync);
  ACCEL_CUDA_FUNCTION(signal_semaphores, cuSignalExternalSemaphoresAsync);
};

#undef ACCEL_CUDA_FUNCTION

}  // namespace accel::cuda

#endif  // BACKENDS_CUDA_API_H_
