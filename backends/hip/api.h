// The HIP runtime API, in the form that backends/common/cuda_like requires.

#ifndef BACKENDS_HIP_API_H_
#define BACKENDS_HIP_API_H_

#include <cstddef>
#include <cstdint>
#include <utility>

#include "backends/common/cuda_like/function.h"
#include "backends/common/vendor_library.h"
#include "backends/hip/graph_api.h"
#include "backends/hip/hip_types.h"

namespace accel::hip {

struct Api {
  template <typename... Parameters>
  using Function = cuda_like::Function<hipError_t(Parameters...)>;
  using Flags = unsigned long long;  // NOLINT(*-runtime-int)

  using Result = hipError_t;
  using Context = int;
  using Pointer = void*;
  using Stream = hipStream_t;
  using Event = hipEvent_t;
  using Module = hipModule_t;
  using Kernel = hipFunction_t;
  using PhysicalMemory = hipMemGenericAllocationHandle_t;
  using AllocationProperties = hipMemAllocationProp;
  using AccessDesc = hipMemAccessDesc;
  using StreamAttribute = hipLaunchAttributeValue;
  using Semaphore = hipExternalSemaphore_t;
  using SemaphoreDesc = hipExternalSemaphoreHandleDesc;
  using WaitParams = hipExternalSemaphoreWaitParams;
  using SignalParams = hipExternalSemaphoreSignalParams;

  static constexpr bool kStreamImpliesContext = false;
  static constexpr auto kSuccess = hipSuccess;
  static constexpr auto kNotReady = hipErrorNotReady;
  static constexpr auto kNoDevice = hipErrorNoDevice;
  static constexpr auto kPeerAlreadyEnabled = hipErrorPeerAccessAlreadyEnabled;
  static constexpr auto kCaptureImplicit = hipErrorStreamCaptureImplicit;
  static constexpr auto kCaptureRelaxed = hipStreamCaptureModeRelaxed;
  static constexpr auto kNotCapturing = hipStreamCaptureStatusNone;
  static constexpr auto kHandleFd = hipMemHandleTypePosixFileDescriptor;
  static constexpr auto kRegisteredForAllDevices =
      kHipHostRegisterPortable | kHipHostRegisterMapped;
  static constexpr auto kPinnedForAllDevices =
      kHipHostMallocPortable | kHipHostMallocMapped;
  static constexpr auto kManagedForAllStreams = kHipMemAttachGlobal;
  static constexpr auto kStreamNonBlocking = kHipStreamNonBlocking;
  static constexpr auto kEventUntimed = kHipEventDisableTiming;
  static constexpr auto kKernelMaxThreads =
      HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
  static constexpr auto kKernelStaticShared =
      HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
  static constexpr auto kAllocationPinned = hipMemAllocationTypePinned;
  static constexpr auto kMinimumGranularity =
      hipMemAllocationGranularityMinimum;
  static constexpr auto kLocationDevice = hipMemLocationTypeDevice;
  static constexpr auto kAccessNone = hipMemAccessFlagsProtNone;
  static constexpr auto kAccessRead = hipMemAccessFlagsProtRead;
  static constexpr auto kAccessReadWrite = hipMemAccessFlagsProtReadWrite;
  static constexpr auto kWindowAttribute = hipLaunchAttributeAccessPolicyWindow;
  static constexpr auto kNormal = hipAccessPropertyNormal;
  static constexpr auto kStreaming = hipAccessPropertyStreaming;
  static constexpr auto kPersisting = hipAccessPropertyPersisting;
  static constexpr auto kOpaqueFd = hipExternalSemaphoreHandleTypeOpaqueFd;
  static constexpr auto kTimelineFd =
      hipExternalSemaphoreHandleTypeTimelineSemaphoreFd;
  static constexpr auto kKeyedMutex = hipExternalSemaphoreHandleTypeKeyedMutex;

  explicit Api(backend::VendorLibrary opened) : library(std::move(opened)) {}

  // Returns the name of `result`. Also clears the thread's last error, which
  // another library's hipGetLastError would otherwise receive.
  const char* TakeError(Result result) const {
    const char* name = error_name(result);
    take_last_error();
    return name;
  }

  backend::VendorLibrary library;
  GraphApi graphs{library};

  // Devices.
  Function<int*> runtime_version{library, "hipRuntimeGetVersion"};
  cuda_like::Function<const char*(hipError_t)> error_name{library,
                                                          "hipGetErrorName"};
  Function<> take_last_error{library, "hipGetLastError"};
  Function<unsigned> init{library, "hipInit"};
  Function<int*> device_count{library, "hipGetDeviceCount"};
  // The name without a suffix fills in the HIP 5 struct, in every version.
  Function<hipDeviceProp_tR0600*, int> device_properties{
      library, "hipGetDevicePropertiesR0600"};
  Function<int*, hipDeviceAttribute_t, int> device_attribute{
      library, "hipDeviceGetAttribute"};
  Function<int*, int, int> can_access_peer{library, "hipDeviceCanAccessPeer"};
  Function<int*, int*> priority_range{library,
                                      "hipDeviceGetStreamPriorityRange"};
  Function<int*> get_current{library, "hipGetDevice"};
  Function<int> set_current{library, "hipSetDevice"};
  Function<int, unsigned> enable_peer{library, "hipDeviceEnablePeerAccess"};

  // Memory.
  Function<size_t*, size_t*> memory_usage{library, "hipMemGetInfo"};
  Function<void**, size_t> allocate{library, "hipMalloc"};
  Function<void**, size_t, unsigned> allocate_managed{library,
                                                      "hipMallocManaged"};
  Function<void*> free{library, "hipFree"};
  Function<void**, size_t, unsigned> allocate_pinned{library, "hipHostMalloc"};
  Function<void*> free_pinned{library, "hipHostFree"};
  Function<void*, size_t, unsigned> register_host{library, "hipHostRegister"};
  Function<void*> unregister_host{library, "hipHostUnregister"};
  Function<hipPointerAttribute_t*, const void*> pointer_attributes{
      library, "hipPointerGetAttributes"};
  Function<void**, size_t*, void*> address_range{library,
                                                 "hipMemGetAddressRange"};

  // Streams and events.
  Function<Stream*, unsigned, int> create_stream{library,
                                                 "hipStreamCreateWithPriority"};
  Function<Stream> destroy_stream{library, "hipStreamDestroy"};
  Function<Stream> synchronize_stream{library, "hipStreamSynchronize"};
  Function<Stream> query_stream{library, "hipStreamQuery"};
  Function<Stream, int*> stream_context{library, "hipStreamGetDevice"};
  Function<Stream, hipStreamCaptureStatus*> capture_status{
      library, "hipStreamIsCapturing"};
  Function<hipStreamCaptureMode*> exchange_capture_mode{
      library, "hipThreadExchangeStreamCaptureMode"};
  Function<Event*, unsigned> create_event{library, "hipEventCreateWithFlags"};
  Function<Event> destroy_event{library, "hipEventDestroy"};
  Function<Event, Stream> record_event{library, "hipEventRecord"};
  Function<Event> synchronize_event{library, "hipEventSynchronize"};
  Function<float*, Event, Event> time_events{library, "hipEventElapsedTime"};
  Function<Stream, Event, unsigned> wait_event{library, "hipStreamWaitEvent"};

  // Fills and copies.
  Function<void*, uint8_t, size_t, Stream> fill_8{library, "hipMemsetD8Async"};
  Function<void*, uint16_t, size_t, Stream> fill_16{library,
                                                    "hipMemsetD16Async"};
  Function<void*, int, size_t, Stream> fill_32{library, "hipMemsetD32Async"};
  Function<void*, size_t, int, size_t, size_t, Stream> fill_rows_8{
      library, "hipMemset2DAsync"};
  Function<void*, const void*, size_t, hipMemcpyKind, Stream> copy{
      library, "hipMemcpyAsync"};
  Function<void*, size_t, const void*, size_t, size_t, size_t, hipMemcpyKind,
           Stream>
      copy_rows{library, "hipMemcpy2DAsync"};

  // Modules.
  Function<Module*, const void*> load_module{library, "hipModuleLoadData"};
  Function<Module> unload_module{library, "hipModuleUnload"};
  Function<Kernel*, Module, const char*> get_kernel{library,
                                                    "hipModuleGetFunction"};
  Function<void**, size_t*, Module, const char*> get_global{
      library, "hipModuleGetGlobal"};
  Function<int*, hipFunction_attribute, Kernel> get_kernel_attribute{
      library, "hipFuncGetAttribute"};
  Function<Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
           unsigned, Stream, void**, void**>
      launch{library, "hipModuleLaunchKernel"};
  Function<Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
           unsigned, Stream, void**>
      launch_cooperative{library, "hipModuleLaunchCooperativeKernel"};
  Function<int*, Kernel, int, size_t> count_resident_blocks{
      library, "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor"};

  // Virtual memory.
  Function<size_t*, const AllocationProperties*,
           hipMemAllocationGranularity_flags>
      granularity{library, "hipMemGetAllocationGranularity"};
  Function<void**, size_t, size_t, void*, Flags> reserve{
      library, "hipMemAddressReserve"};
  Function<void*, size_t> unreserve{library, "hipMemAddressFree"};
  Function<PhysicalMemory*, size_t, const AllocationProperties*, Flags>
      create_physical{library, "hipMemCreate"};
  Function<PhysicalMemory> destroy_physical{library, "hipMemRelease"};
  Function<void*, size_t, size_t, PhysicalMemory, Flags> map{library,
                                                             "hipMemMap"};
  Function<void*, size_t> unmap{library, "hipMemUnmap"};
  Function<void*, size_t, const AccessDesc*, size_t> set_access{
      library, "hipMemSetAccess"};
  Function<void*, PhysicalMemory, hipMemAllocationHandleType, Flags>
      export_physical{library, "hipMemExportToShareableHandle"};
  Function<PhysicalMemory*, void*, hipMemAllocationHandleType> import_physical{
      library, "hipMemImportFromShareableHandle"};

  // Imported semaphores.
  Function<Semaphore*, const SemaphoreDesc*> import_semaphore{
      library, "hipImportExternalSemaphore"};
  Function<Semaphore> destroy_semaphore{library, "hipDestroyExternalSemaphore"};
  Function<const Semaphore*, const WaitParams*, unsigned, Stream>
      wait_semaphores{library, "hipWaitExternalSemaphoresAsync"};
  Function<const Semaphore*, const SignalParams*, unsigned, Stream>
      signal_semaphores{library, "hipSignalExternalSemaphoresAsync"};

  // Windows, from HIP 7.1.
  Function<Stream, hipLaunchAttributeID, const StreamAttribute*>
      set_stream_attribute{library, "hipStreamSetAttribute",
                           cuda_like::Requirement::kOptional};
};

}  // namespace accel::hip

#endif  // BACKENDS_HIP_API_H_
