// Compares every struct, constant and signature that the plugin declares with
// AMD's headers. HIP's headers are those under ROCM_PATH, or else the system's.

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "backends/common/cuda_like/descriptors.h"
#include "backends/common/vendor_library.h"
#include "backends/hip/api.h"
#include "backends/hip/hip_types.h"
#include "backends/hip/rocr.h"
#include "gtest/gtest.h"
#include "hsa/hsa_ext_amd.h"

#ifdef HAVE_HIP_HEADERS
// Last, because its macros would rename our declarations.
#include <hip/hip_runtime_api.h>
#endif

namespace {

namespace ours = ::accel::hip;

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression)
#define EXPECT_STRUCT(type)                      \
  EXPECT_EQ(sizeof(ours::type), sizeof(::type)); \
  EXPECT_EQ(alignof(ours::type), alignof(::type))
#define EXPECT_FIELD(type, field)                            \
  ExpectField(#type "." #field, offsetof(ours::type, field), \
              offsetof(::type, field),                       \
              DescribeType<decltype(ours::type{}.field)>(),  \
              DescribeType<decltype(::type{}.field)>())
#define EXPECT_CONSTANT(name) \
  EXPECT_EQ(int{ours::name}, static_cast<int>(::name))

// Returns the size of T, and whether it is a float or a pointer.
template <typename T>
std::string DescribeType() {
  return std::to_string(sizeof(T)) + (std::is_floating_point_v<T> ? " float"
                                      : std::is_pointer_v<T>      ? " pointer"
                                                                  : "");
}

void ExpectField(const char* name, size_t our_offset, size_t vendor_offset,
                 const std::string& our_kind, const std::string& vendor_kind) {
  EXPECT_EQ(our_offset, vendor_offset) << name;
  EXPECT_EQ(our_kind, vendor_kind) << name;
}

// Replaces our types with AMD's.
template <typename T>
struct VendorType : std::type_identity<T> {};
template <typename T>
struct VendorType<T*> : std::add_pointer<typename VendorType<T>::type> {};
template <typename T>
struct VendorType<const T> : std::add_const<typename VendorType<T>::type> {};
template <typename Result, typename... Parameters>
struct VendorType<Result(Parameters...)>
    : std::type_identity<typename VendorType<Result>::type(
          typename VendorType<Parameters>::type...)> {};

#define TRANSLATE(type) \
  template <>           \
  struct VendorType<ours::type> : std::type_identity<::type> {}

TRANSLATE(hsa_status_t);
TRANSLATE(hsa_agent_t);
TRANSLATE(hsa_amd_event_t);
TRANSLATE(hsa_amd_memory_access_desc_t);
TRANSLATE(hsa_amd_pointer_info_t);

TEST(Layout, Rocr) {
  EXPECT_CONSTANT(HSA_STATUS_SUCCESS);
  EXPECT_CONSTANT(HSA_STATUS_ERROR);
  EXPECT_CONSTANT(HSA_ACCESS_PERMISSION_NONE);
  EXPECT_CONSTANT(HSA_ACCESS_PERMISSION_RO);
  EXPECT_CONSTANT(HSA_ACCESS_PERMISSION_RW);
  EXPECT_STRUCT(hsa_amd_memory_access_desc_t);
  EXPECT_FIELD(hsa_amd_memory_access_desc_t, permissions);
  EXPECT_FIELD(hsa_amd_memory_access_desc_t, agent_handle.handle);
  EXPECT_FIELD(hsa_amd_pointer_info_t, size);
  EXPECT_FIELD(hsa_amd_pointer_info_t, agentOwner.handle);
  testing::StaticAssertTypeEq<VendorType<ours::PointerInfoFunction>::type,
                              decltype(hsa_amd_pointer_info)>();
  testing::StaticAssertTypeEq<VendorType<ours::SetAccessFunction>::type,
                              decltype(hsa_amd_vmem_set_access)>();
  testing::StaticAssertTypeEq<VendorType<ours::LifetimeFunction>::type,
                              decltype(hsa_init)>();
  testing::StaticAssertTypeEq<
      VendorType<ours::RegisterHandlerFunction>::type,
      decltype(hsa_amd_register_system_event_handler)>();
}

// The real runtime rejects these structs without reading them, and Debian 12's
// headers have the layouts of HIP 5. The expected values come from HIP 6.4.3's
// headers.
TEST(Layout, ExternalSemaphoresWithoutHeaders) {
  using Wait = ours::hipExternalSemaphoreWaitParams;
  using Signal = ours::hipExternalSemaphoreSignalParams;
  EXPECT_EQ(sizeof(ours::hipExternalSemaphoreHandleDesc), 96);
  EXPECT_EQ(sizeof(Wait), 144);
  EXPECT_EQ(offsetof(Wait, params.fence.value), 0);
  EXPECT_EQ(offsetof(Wait, params.keyedMutex.key), 16);
  EXPECT_EQ(offsetof(Wait, params.keyedMutex.timeoutMs), 24);
  EXPECT_EQ(sizeof(Signal), 144);
  EXPECT_EQ(offsetof(Signal, params.fence.value), 0);
  EXPECT_EQ(offsetof(Signal, params.keyedMutex.key), 16);
}

#ifndef HAVE_HIP_HEADERS

TEST(Layout, Hip) {
  GTEST_SKIP() << "install libamdhip64-dev, or set ROCM_PATH";
}

#else

#define HEADERS_SINCE(major, minor) \
  (HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= (major) * 100 + (minor))
#define SKIP_OLD_HEADERS(needed)                                        \
  GTEST_SKIP() << "needs the headers of HIP " needed ", and these are " \
               << HIP_VERSION_MAJOR << '.' << HIP_VERSION_MINOR

TRANSLATE(hipError_t);
TRANSLATE(ihipStream_t);
TRANSLATE(ihipEvent_t);
TRANSLATE(ihipModule_t);
TRANSLATE(ihipModuleSymbol_t);
TRANSLATE(ihipMemGenericAllocationHandle);
TRANSLATE(hipDeviceAttribute_t);
TRANSLATE(hipPointerAttribute_t);
TRANSLATE(hipMemcpyKind);
TRANSLATE(hipMemAllocationProp);
TRANSLATE(hipMemAllocationGranularity_flags);
TRANSLATE(hipMemAccessDesc);
TRANSLATE(hipMemAllocationHandleType);
TRANSLATE(hipStreamCaptureMode);
TRANSLATE(hipStreamCaptureStatus);
TRANSLATE(hipFunction_attribute);
TRANSLATE(hipExternalSemaphoreHandleDesc);
TRANSLATE(hipExternalSemaphoreWaitParams);
TRANSLATE(hipExternalSemaphoreSignalParams);
TRANSLATE(ihipGraph);
TRANSLATE(hipGraphNode);
TRANSLATE(hipGraphExec);
TRANSLATE(hipKernelNodeParams);
TRANSLATE(hipMemsetParams);
TRANSLATE(hipMemcpy3DParms);
#if HEADERS_SINCE(6, 0)
TRANSLATE(hipDeviceProp_tR0600);
#endif
#if HEADERS_SINCE(7, 1)
TRANSLATE(hipLaunchAttributeID);
TRANSLATE(hipLaunchAttributeValue);
#endif

// Only its names and types are used.
const ours::Api& GetApi() {
  static const std::string kLibrary[] = {"libm.so.6"};
  static const auto* const api =
      new ours::Api(accel::backend::VendorLibrary::Open("", kLibrary).value());
  return *api;
}

// Some of AMD's functions are overloaded.
#define EXPECT_FUNCTION(member, symbol)                                   \
  EXPECT_STREQ(GetApi().member.name(), #symbol);                          \
  EXPECT_TRUE([]<typename T>(T*) {                                        \
    return requires { static_cast<T*>(&::symbol); };                      \
  }(static_cast<VendorType<decltype(GetApi().member)::Signature>::type*>( \
                  nullptr)))                                              \
      << #symbol
// NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression)

TEST(Layout, Constants) {
  EXPECT_CONSTANT(hipSuccess);
  EXPECT_CONSTANT(hipErrorInvalidValue);
  EXPECT_CONSTANT(hipErrorOutOfMemory);
  EXPECT_CONSTANT(hipErrorNoDevice);
  EXPECT_CONSTANT(hipErrorNotFound);
  EXPECT_CONSTANT(hipErrorNotReady);
  EXPECT_CONSTANT(hipErrorNotSupported);
  EXPECT_CONSTANT(hipErrorPeerAccessAlreadyEnabled);
  EXPECT_CONSTANT(hipErrorStreamCaptureImplicit);
  EXPECT_CONSTANT(hipDeviceAttributeCanUseHostPointerForRegisteredMem);
  EXPECT_CONSTANT(hipDeviceAttributeCooperativeLaunch);
  EXPECT_CONSTANT(hipDeviceAttributeManagedMemory);
  EXPECT_CONSTANT(hipStreamCaptureModeGlobal);
  EXPECT_CONSTANT(hipStreamCaptureModeRelaxed);
  EXPECT_CONSTANT(hipStreamCaptureStatusNone);
  EXPECT_CONSTANT(hipStreamCaptureStatusActive);
  EXPECT_CONSTANT(hipMemHandleTypePosixFileDescriptor);
  EXPECT_CONSTANT(hipMemcpyDefault);
  EXPECT_CONSTANT(hipMemLocationTypeDevice);
  EXPECT_CONSTANT(hipMemAllocationTypePinned);
  EXPECT_CONSTANT(hipMemHandleTypeNone);
  EXPECT_CONSTANT(hipMemAllocationGranularityMinimum);
  EXPECT_CONSTANT(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_CONSTANT(HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  EXPECT_CONSTANT(hipExternalSemaphoreHandleTypeOpaqueFd);
  EXPECT_EQ(ours::kHipHostMallocPortable, hipHostMallocPortable);
  EXPECT_EQ(ours::kHipHostMallocMapped, hipHostMallocMapped);
  EXPECT_EQ(ours::kHipHostRegisterPortable, hipHostRegisterPortable);
  EXPECT_EQ(ours::kHipHostRegisterMapped, hipHostRegisterMapped);
  EXPECT_EQ(accel::cuda_like::kPerThreadStream,
            reinterpret_cast<uintptr_t>(hipStreamPerThread));
  EXPECT_EQ(ours::kHipMemAttachGlobal, hipMemAttachGlobal);
  EXPECT_EQ(ours::kHipStreamNonBlocking, hipStreamNonBlocking);
  EXPECT_EQ(ours::kHipEventDisableTiming, hipEventDisableTiming);
}

TEST(Layout, AccessDesc) {
  EXPECT_STRUCT(hipMemLocation);
  EXPECT_FIELD(hipMemLocation, type);
  EXPECT_FIELD(hipMemLocation, id);
  EXPECT_STRUCT(hipMemAccessDesc);
  EXPECT_FIELD(hipMemAccessDesc, location);
  EXPECT_FIELD(hipMemAccessDesc, flags);
  EXPECT_CONSTANT(hipMemAccessFlagsProtNone);
  EXPECT_CONSTANT(hipMemAccessFlagsProtRead);
  EXPECT_CONSTANT(hipMemAccessFlagsProtReadWrite);
}

TEST(Layout, AccessPolicyWindow) {
  EXPECT_STRUCT(hipAccessPolicyWindow);
  EXPECT_FIELD(hipAccessPolicyWindow, base_ptr);
  EXPECT_FIELD(hipAccessPolicyWindow, hitProp);
  EXPECT_FIELD(hipAccessPolicyWindow, hitRatio);
  EXPECT_FIELD(hipAccessPolicyWindow, missProp);
  EXPECT_FIELD(hipAccessPolicyWindow, num_bytes);
  EXPECT_CONSTANT(hipAccessPropertyNormal);
  EXPECT_CONSTANT(hipAccessPropertyStreaming);
  EXPECT_CONSTANT(hipAccessPropertyPersisting);
}

TEST(Layout, Signatures) {
  EXPECT_FUNCTION(runtime_version, hipRuntimeGetVersion);
  EXPECT_FUNCTION(take_last_error, hipGetLastError);
  EXPECT_FUNCTION(init, hipInit);
  EXPECT_FUNCTION(device_count, hipGetDeviceCount);
  EXPECT_FUNCTION(device_attribute, hipDeviceGetAttribute);
  EXPECT_FUNCTION(can_access_peer, hipDeviceCanAccessPeer);
  EXPECT_FUNCTION(priority_range, hipDeviceGetStreamPriorityRange);
  EXPECT_FUNCTION(get_current, hipGetDevice);
  EXPECT_FUNCTION(set_current, hipSetDevice);
  EXPECT_FUNCTION(enable_peer, hipDeviceEnablePeerAccess);
  EXPECT_FUNCTION(register_host, hipHostRegister);
  EXPECT_FUNCTION(unregister_host, hipHostUnregister);
  EXPECT_FUNCTION(capture_status, hipStreamIsCapturing);
  EXPECT_FUNCTION(exchange_capture_mode, hipThreadExchangeStreamCaptureMode);
  EXPECT_FUNCTION(export_physical, hipMemExportToShareableHandle);
  EXPECT_FUNCTION(import_physical, hipMemImportFromShareableHandle);
  EXPECT_FUNCTION(memory_usage, hipMemGetInfo);
  EXPECT_FUNCTION(allocate, hipMalloc);
  EXPECT_FUNCTION(allocate_managed, hipMallocManaged);
  EXPECT_FUNCTION(free, hipFree);
  EXPECT_FUNCTION(allocate_pinned, hipHostMalloc);
  EXPECT_FUNCTION(free_pinned, hipHostFree);
  EXPECT_FUNCTION(pointer_attributes, hipPointerGetAttributes);
  EXPECT_FUNCTION(address_range, hipMemGetAddressRange);
  EXPECT_FUNCTION(create_stream, hipStreamCreateWithPriority);
  EXPECT_FUNCTION(destroy_stream, hipStreamDestroy);
  EXPECT_FUNCTION(synchronize_stream, hipStreamSynchronize);
  EXPECT_FUNCTION(query_stream, hipStreamQuery);
  EXPECT_FUNCTION(create_event, hipEventCreateWithFlags);
  EXPECT_FUNCTION(destroy_event, hipEventDestroy);
  EXPECT_FUNCTION(record_event, hipEventRecord);
  EXPECT_FUNCTION(synchronize_event, hipEventSynchronize);
  EXPECT_FUNCTION(time_events, hipEventElapsedTime);
  EXPECT_FUNCTION(wait_event, hipStreamWaitEvent);
  EXPECT_FUNCTION(fill_8, hipMemsetD8Async);
  EXPECT_FUNCTION(fill_16, hipMemsetD16Async);
  EXPECT_FUNCTION(fill_32, hipMemsetD32Async);
  EXPECT_FUNCTION(fill_rows_8, hipMemset2DAsync);
  EXPECT_FUNCTION(copy, hipMemcpyAsync);
  EXPECT_FUNCTION(copy_rows, hipMemcpy2DAsync);
  EXPECT_FUNCTION(load_module, hipModuleLoadData);
  EXPECT_FUNCTION(unload_module, hipModuleUnload);
  EXPECT_FUNCTION(get_kernel, hipModuleGetFunction);
  EXPECT_FUNCTION(get_global, hipModuleGetGlobal);
  EXPECT_FUNCTION(get_kernel_attribute, hipFuncGetAttribute);
  EXPECT_FUNCTION(launch, hipModuleLaunchKernel);
  EXPECT_FUNCTION(count_resident_blocks,
                  hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);
  EXPECT_FUNCTION(granularity, hipMemGetAllocationGranularity);
  EXPECT_FUNCTION(reserve, hipMemAddressReserve);
  EXPECT_FUNCTION(unreserve, hipMemAddressFree);
  EXPECT_FUNCTION(create_physical, hipMemCreate);
  EXPECT_FUNCTION(destroy_physical, hipMemRelease);
  EXPECT_FUNCTION(map, hipMemMap);
  EXPECT_FUNCTION(unmap, hipMemUnmap);
  EXPECT_FUNCTION(set_access, hipMemSetAccess);
  EXPECT_FUNCTION(import_semaphore, hipImportExternalSemaphore);
  EXPECT_FUNCTION(destroy_semaphore, hipDestroyExternalSemaphore);
  EXPECT_FUNCTION(wait_semaphores, hipWaitExternalSemaphoresAsync);
  EXPECT_FUNCTION(signal_semaphores, hipSignalExternalSemaphoresAsync);
  EXPECT_FUNCTION(error_name, hipGetErrorName);

  // Those above and the four below are all of them, but for graphs.
  EXPECT_EQ(sizeof(ours::Api), sizeof(ours::Api::library) +
                                   sizeof(ours::GraphApi) +
                                   (60 + 4) * sizeof(ours::Api::init));
}

TEST(Layout, Graphs) {
  EXPECT_CONSTANT(hipStreamCaptureModeThreadLocal);
  EXPECT_STRUCT(hipKernelNodeParams);
  EXPECT_FIELD(hipKernelNodeParams, blockDim.x);
  EXPECT_FIELD(hipKernelNodeParams, blockDim.z);
  EXPECT_FIELD(hipKernelNodeParams, extra);
  EXPECT_FIELD(hipKernelNodeParams, func);
  EXPECT_FIELD(hipKernelNodeParams, gridDim.x);
  EXPECT_FIELD(hipKernelNodeParams, gridDim.z);
  EXPECT_FIELD(hipKernelNodeParams, kernelParams);
  EXPECT_FIELD(hipKernelNodeParams, sharedMemBytes);
  EXPECT_STRUCT(hipMemsetParams);
  EXPECT_FIELD(hipMemsetParams, dst);
  EXPECT_FIELD(hipMemsetParams, elementSize);
  EXPECT_FIELD(hipMemsetParams, height);
  EXPECT_FIELD(hipMemsetParams, pitch);
  EXPECT_FIELD(hipMemsetParams, value);
  EXPECT_FIELD(hipMemsetParams, width);
  EXPECT_STRUCT(hipMemcpy3DParms);
  EXPECT_FIELD(hipMemcpy3DParms, srcPtr.ptr);
  EXPECT_FIELD(hipMemcpy3DParms, srcPtr.pitch);
  EXPECT_FIELD(hipMemcpy3DParms, srcPtr.xsize);
  EXPECT_FIELD(hipMemcpy3DParms, srcPtr.ysize);
  EXPECT_FIELD(hipMemcpy3DParms, dstPtr.ptr);
  EXPECT_FIELD(hipMemcpy3DParms, extent.width);
  EXPECT_FIELD(hipMemcpy3DParms, extent.height);
  EXPECT_FIELD(hipMemcpy3DParms, extent.depth);
  EXPECT_FIELD(hipMemcpy3DParms, kind);

  EXPECT_FUNCTION(graphs.create, hipGraphCreate);
  EXPECT_FUNCTION(graphs.destroy, hipGraphDestroy);
  EXPECT_FUNCTION(graphs.get_nodes, hipGraphGetNodes);
  EXPECT_FUNCTION(graphs.add_kernel, hipGraphAddKernelNode);
  EXPECT_FUNCTION(graphs.add_fill, hipGraphAddMemsetNode);
  EXPECT_FUNCTION(graphs.add_copy, hipGraphAddMemcpyNode1D);
  EXPECT_FUNCTION(graphs.add_copy_rows, hipGraphAddMemcpyNode);
  EXPECT_FUNCTION(graphs.add_child, hipGraphAddChildGraphNode);
  EXPECT_FUNCTION(graphs.instantiate, hipGraphInstantiateWithFlags);
  EXPECT_FUNCTION(graphs.destroy_executable, hipGraphExecDestroy);
  EXPECT_FUNCTION(graphs.launch, hipGraphLaunch);
  EXPECT_FUNCTION(graphs.set_kernel, hipGraphExecKernelNodeSetParams);
  EXPECT_FUNCTION(graphs.set_fill, hipGraphExecMemsetNodeSetParams);
  EXPECT_FUNCTION(graphs.set_copy, hipGraphExecMemcpyNodeSetParams1D);
  EXPECT_FUNCTION(graphs.begin_capture, hipStreamBeginCapture);
  EXPECT_FUNCTION(graphs.end_capture, hipStreamEndCapture);

  // Those above and hipGraphKernelNodeSetAttribute, whose types have had
  // several names, are all of them.
  EXPECT_EQ(sizeof(ours::GraphApi),
            sizeof(void*) + (16 + 1) * sizeof(ours::Api::init));
  EXPECT_EQ(int{ours::hipLaunchAttributeAccessPolicyWindow},
            static_cast<int>(hipKernelNodeAttributeAccessPolicyWindow));
}

TEST(Layout, DeviceProperties) {
#if HEADERS_SINCE(6, 0)
  EXPECT_FUNCTION(device_properties, hipGetDevicePropertiesR0600);
  EXPECT_STRUCT(hipDeviceProp_tR0600);
  EXPECT_FIELD(hipDeviceProp_tR0600, name);
  EXPECT_FIELD(hipDeviceProp_tR0600, uuid);
  EXPECT_FIELD(hipDeviceProp_tR0600, totalGlobalMem);
  EXPECT_FIELD(hipDeviceProp_tR0600, sharedMemPerBlock);
  EXPECT_FIELD(hipDeviceProp_tR0600, warpSize);
  EXPECT_FIELD(hipDeviceProp_tR0600, memPitch);
  EXPECT_FIELD(hipDeviceProp_tR0600, maxThreadsPerBlock);
  EXPECT_FIELD(hipDeviceProp_tR0600, maxThreadsDim);
  EXPECT_FIELD(hipDeviceProp_tR0600, maxGridSize);
  EXPECT_FIELD(hipDeviceProp_tR0600, multiProcessorCount);
  EXPECT_FIELD(hipDeviceProp_tR0600, integrated);
  EXPECT_FIELD(hipDeviceProp_tR0600, pciBusID);
  EXPECT_FIELD(hipDeviceProp_tR0600, pciDeviceID);
  EXPECT_FIELD(hipDeviceProp_tR0600, pciDomainID);
  EXPECT_FIELD(hipDeviceProp_tR0600, l2CacheSize);
  EXPECT_FIELD(hipDeviceProp_tR0600, persistingL2CacheMaxSize);
  EXPECT_FIELD(hipDeviceProp_tR0600, accessPolicyMaxWindowSize);
  EXPECT_FIELD(hipDeviceProp_tR0600, timelineSemaphoreInteropSupported);
  EXPECT_FIELD(hipDeviceProp_tR0600, gcnArchName);
  EXPECT_CONSTANT(hipDeviceAttributeVirtualMemoryManagementSupported);
#else
  SKIP_OLD_HEADERS("6.0");
#endif
}

TEST(Layout, PointersAndAllocations) {
#if HEADERS_SINCE(6, 0)
  EXPECT_STRUCT(hipPointerAttribute_t);
  EXPECT_FIELD(hipPointerAttribute_t, type);
  EXPECT_FIELD(hipPointerAttribute_t, device);
  EXPECT_FIELD(hipPointerAttribute_t, devicePointer);
  EXPECT_FIELD(hipPointerAttribute_t, hostPointer);
  EXPECT_FIELD(hipPointerAttribute_t, isManaged);
  EXPECT_FIELD(hipPointerAttribute_t, allocationFlags);
  EXPECT_CONSTANT(hipMemoryTypeUnregistered);
  EXPECT_CONSTANT(hipMemoryTypeHost);
  EXPECT_CONSTANT(hipMemoryTypeDevice);
  EXPECT_CONSTANT(hipMemoryTypeManaged);
  EXPECT_STRUCT(hipMemAllocationProp);
  EXPECT_FIELD(hipMemAllocationProp, type);
  EXPECT_EQ(offsetof(ours::hipMemAllocationProp, requestedHandleTypes),
            offsetof(::hipMemAllocationProp, requestedHandleType));
  EXPECT_FIELD(hipMemAllocationProp, location);
  EXPECT_FIELD(hipMemAllocationProp, win32HandleMetaData);
  EXPECT_FIELD(hipMemAllocationProp, allocFlags.compressionType);
  EXPECT_FIELD(hipMemAllocationProp, allocFlags.gpuDirectRDMACapable);
  EXPECT_FIELD(hipMemAllocationProp, allocFlags.usage);
#else
  SKIP_OLD_HEADERS("6.0");
#endif
}

TEST(Layout, ExternalSemaphores) {
#if HEADERS_SINCE(6, 0)
  EXPECT_CONSTANT(hipExternalSemaphoreHandleTypeKeyedMutex);
  EXPECT_CONSTANT(hipExternalSemaphoreHandleTypeTimelineSemaphoreFd);
  EXPECT_STRUCT(hipExternalSemaphoreHandleDesc);
  EXPECT_FIELD(hipExternalSemaphoreHandleDesc, type);
  EXPECT_FIELD(hipExternalSemaphoreHandleDesc, handle.fd);
  EXPECT_FIELD(hipExternalSemaphoreHandleDesc, handle.win32);
  EXPECT_FIELD(hipExternalSemaphoreHandleDesc, flags);
  EXPECT_FIELD(hipExternalSemaphoreHandleDesc, reserved);
  EXPECT_STRUCT(hipExternalSemaphoreWaitParams);
  EXPECT_FIELD(hipExternalSemaphoreWaitParams, params.fence.value);
  EXPECT_FIELD(hipExternalSemaphoreWaitParams, params.keyedMutex.key);
  EXPECT_FIELD(hipExternalSemaphoreWaitParams, params.keyedMutex.timeoutMs);
  EXPECT_FIELD(hipExternalSemaphoreWaitParams, params.reserved);
  EXPECT_FIELD(hipExternalSemaphoreWaitParams, flags);
  EXPECT_FIELD(hipExternalSemaphoreWaitParams, reserved);
  EXPECT_STRUCT(hipExternalSemaphoreSignalParams);
  EXPECT_FIELD(hipExternalSemaphoreSignalParams, params.fence.value);
  EXPECT_FIELD(hipExternalSemaphoreSignalParams, params.keyedMutex.key);
  EXPECT_FIELD(hipExternalSemaphoreSignalParams, params.reserved);
  EXPECT_FIELD(hipExternalSemaphoreSignalParams, flags);
  EXPECT_FIELD(hipExternalSemaphoreSignalParams, reserved);
#else
  SKIP_OLD_HEADERS("6.0");
#endif
}

TEST(Layout, StreamDevice) {
#if HEADERS_SINCE(6, 0)
  EXPECT_FUNCTION(stream_context, hipStreamGetDevice);
#else
  SKIP_OLD_HEADERS("6.0");
#endif
}

TEST(Layout, CooperativeLaunch) {
#if HEADERS_SINCE(5, 5)
  EXPECT_FUNCTION(launch_cooperative, hipModuleLaunchCooperativeKernel);
#else
  SKIP_OLD_HEADERS("5.5");
#endif
}

TEST(Layout, LaunchAttribute) {
#if HEADERS_SINCE(6, 4)
  EXPECT_CONSTANT(hipLaunchAttributeAccessPolicyWindow);
  EXPECT_FIELD(hipLaunchAttributeValue, accessPolicyWindow);
  EXPECT_GE(sizeof(ours::hipLaunchAttributeValue),
            sizeof(::hipLaunchAttributeValue));
#else
  SKIP_OLD_HEADERS("6.4");
#endif
}

TEST(Layout, StreamAttribute) {
#if HEADERS_SINCE(7, 1)
  EXPECT_FUNCTION(set_stream_attribute, hipStreamSetAttribute);
#else
  SKIP_OLD_HEADERS("7.1");
#endif
}

#endif  // HAVE_HIP_HEADERS

}  // namespace
