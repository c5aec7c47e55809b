// The part of HIP's runtime API that is not a respelling of CUDA's.

#ifndef ACCEL_COMPILER_DIALECT_API_HIP_EXTENSIONS_H_
#define ACCEL_COMPILER_DIALECT_API_HIP_EXTENSIONS_H_

#include "hip_runtime.h"

using hipDevice_t = int;
using hipDeviceptr_t = void*;
using hipCtx_t = struct CUctx_st*;
using hipModule_t = struct CUmod_st*;
using hipUUID = hipUUID_t;
using hipLimit_t = hipLimit;
using hipFuncCache_t = hipFuncCache;
using hipPointerAttribute_t = hipPointerAttributes;

inline constexpr hipError_t hipErrorOutOfMemory = hipErrorMemoryAllocation,
                            hipErrorNotInitialized =
                                hipErrorInitializationError,
                            hipErrorInvalidHandle =
                                hipErrorInvalidResourceHandle,
                            hipErrorInvalidImage = hipErrorInvalidKernelImage,
                            hipErrorInvalidContext =
                                hipErrorDeviceUninitialized,
                            hipErrorNoBinaryForGpu =
                                hipErrorNoKernelImageForDevice,
                            hipErrorNotFound = hipErrorSymbolNotFound,
                            hipErrorLaunchTimeOut = hipErrorLaunchTimeout;
inline constexpr hipDeviceAttribute_t
    hipDeviceAttributeMultiprocessorCount =
        hipDeviceAttributeMultiProcessorCount,
    hipDeviceAttributeMemoryBusWidth = hipDeviceAttributeGlobalMemoryBusWidth,
    hipDeviceAttributeSharedMemPerBlockOptin =
        hipDeviceAttributeMaxSharedMemoryPerBlockOptin,
    hipDeviceAttributeWallClockRate = hipDeviceAttribute_t(240),
    hipDeviceAttributeClockInstructionRate = hipDeviceAttribute_t(241),
    hipDeviceAttributeImageSupport = hipDeviceAttribute_t(242),
    hipDeviceAttributeIsLargeBar = hipDeviceAttribute_t(243),
    hipDeviceAttributeCanUseStreamWaitValue = hipDeviceAttribute_t(244),
    hipDeviceAttributeVirtualMemoryManagementSupported =
        hipDeviceAttribute_t(245),
    hipDeviceAttributeCooperativeMultiDeviceLaunch = hipDeviceAttribute_t(246);
inline constexpr unsigned hipHostMallocDefault = 0, hipHostMallocPortable = 1,
                          hipHostMallocMapped = 2,
                          hipHostMallocWriteCombined = 4,
                          hipHostMallocNumaUser = 1u << 29,
                          hipHostMallocCoherent = 1u << 30,
                          hipHostMallocNonCoherent = 1u << 31,
                          hipDeviceMallocDefault = 0,
                          hipDeviceMallocFinegrained = 1,
                          hipDeviceMallocUncached = 3,
                          hipEventDisableSystemFence = 1u << 29,
                          hipEventReleaseToDevice = 1u << 30,
                          hipEventReleaseToSystem = 1u << 31;

#define HIP_SYMBOL(symbol) symbol
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#ifdef HIP_TEMPLATE_KERNEL_LAUNCH
// The default argument deduces the remaining parameters of a kernel template.
template <typename... Arguments, typename Kernel = void (*)(Arguments...)>
void hipLaunchKernelGGL(Kernel kernel, dim3 grid, dim3 block,
                        size_t shared_size, hipStream_t stream,
                        Arguments... arguments) __ACCEL_HOST_TEMPLATE;
#else
#define hipLaunchKernelGGL(kernel, ...) __ACCEL_LAUNCH((kernel), __VA_ARGS__)
// clang-format off
#define __ACCEL_LAUNCH(kernel, grid, block, shared_size, stream, ...) \
  do { kernel<<<(grid), (block), (shared_size), (stream)>>>(__VA_ARGS__); } while (0)
// clang-format on
#endif

hipError_t hipInit(unsigned flags);
hipError_t hipDeviceGet(hipDevice_t* device, int index);
hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device);
hipError_t hipDeviceGetUuid(hipUUID* uuid, hipDevice_t device);
hipError_t hipDeviceTotalMem(size_t* size, hipDevice_t device);
hipError_t hipDeviceComputeCapability(int* major, int* minor,
                                      hipDevice_t device);
hipError_t hipCtxCreate(hipCtx_t* context, unsigned flags, hipDevice_t device);
hipError_t hipCtxDestroy(hipCtx_t context);
hipError_t hipCtxGetCurrent(hipCtx_t* context);
hipError_t hipCtxSetCurrent(hipCtx_t context);
hipError_t hipCtxSynchronize();

template <typename T>
hipError_t hipHostMalloc(T** pointer, size_t size,
                         unsigned flags = 0) __ACCEL_HOST_TEMPLATE;
hipError_t hipHostFree(void* pointer);
hipError_t hipExtMallocWithFlags(void** pointer, size_t size, unsigned flags);
hipError_t hipMemGetAddressRange(void** base, size_t* size, void* pointer);
hipError_t hipMemcpyWithStream(void* to, const void* from, size_t size,
                               hipMemcpyKind kind, hipStream_t stream);
hipError_t hipMemcpyHtoD(void* to, const void* from, size_t size);
hipError_t hipMemcpyDtoH(void* to, const void* from, size_t size);
hipError_t hipMemcpyDtoD(void* to, const void* from, size_t size);
hipError_t hipMemcpyHtoDAsync(void* to, const void* from, size_t size,
                              hipStream_t stream);
hipError_t hipMemcpyDtoHAsync(void* to, const void* from, size_t size,
                              hipStream_t stream);
hipError_t hipMemcpyDtoDAsync(void* to, const void* from, size_t size,
                              hipStream_t stream);
hipError_t hipMemsetD8(void* to, unsigned char value, size_t count);
hipError_t hipMemsetD16(void* to, unsigned short value, size_t count);
hipError_t hipMemsetD32(void* to, int value, size_t count);
hipError_t hipMemsetD32Async(void* to, int value, size_t count,
                             hipStream_t stream = nullptr);

// Modules.
enum hipJitOption {
  hipJitOptionMaxRegisters,
  hipJitOptionThreadsPerBlock,
};
#define HIP_LAUNCH_PARAM_BUFFER_POINTER ((void*)1)
#define HIP_LAUNCH_PARAM_BUFFER_SIZE ((void*)2)
#define HIP_LAUNCH_PARAM_END ((void*)3)
hipError_t hipModuleLoad(hipModule_t* module, const char* path);
hipError_t hipModuleLoadData(hipModule_t* module, const void* image);
hipError_t hipModuleLoadDataEx(hipModule_t* module, const void* image,
                               unsigned option_count, hipJitOption* options,
                               void** values);
hipError_t hipModuleUnload(hipModule_t module);
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module,
                                const char* name);
hipError_t hipModuleGetGlobal(void** pointer, size_t* size, hipModule_t module,
                              const char* name);
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x,
                                 unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_size,
                                 hipStream_t stream, void** arguments,
                                 void** extra);

// Virtual memory.
using hipMemGenericAllocationHandle_t = struct hipMemGenericAllocation*;
enum hipMemAllocationGranularity_flags {
  hipMemAllocationGranularityMinimum,
  hipMemAllocationGranularityRecommended,
};
struct hipMemAllocationProp {
  hipMemAllocationType type;
  union {
    hipMemAllocationHandleType requestedHandleType, requestedHandleTypes;
  };
  hipMemLocation location;
};
hipError_t hipMemGetAllocationGranularity(
    size_t* granularity, const hipMemAllocationProp* properties,
    hipMemAllocationGranularity_flags option);
hipError_t hipMemAddressReserve(void** pointer, size_t size, size_t alignment,
                                void* hint, unsigned long long flags);
hipError_t hipMemAddressFree(void* pointer, size_t size);
hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, size_t size,
                        const hipMemAllocationProp* properties,
                        unsigned long long flags);
hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle);
hipError_t hipMemMap(void* pointer, size_t size, size_t offset,
                     hipMemGenericAllocationHandle_t handle,
                     unsigned long long flags);
hipError_t hipMemUnmap(void* pointer, size_t size);
hipError_t hipMemSetAccess(void* pointer, size_t size,
                           const hipMemAccessDesc* descriptors, size_t count);

#endif  // ACCEL_COMPILER_DIALECT_API_HIP_EXTENSIONS_H_
