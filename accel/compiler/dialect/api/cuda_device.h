// The runtime API: device selection, properties and limits.

#ifndef ACCEL_COMPILER_DIALECT_API_CUDA_DEVICE_H_
#define ACCEL_COMPILER_DIALECT_API_CUDA_DEVICE_H_

#include "cuda_attributes.h"
#include "cuda_errors.h"

enum cudaComputeMode {
  cudaComputeModeDefault,
  cudaComputeModeExclusive,
  cudaComputeModeProhibited,
  cudaComputeModeExclusiveProcess,
};
enum cudaLimit {
  cudaLimitStackSize,
  cudaLimitPrintfFifoSize,
  cudaLimitMallocHeapSize,
  cudaLimitDevRuntimeSyncDepth,
  cudaLimitDevRuntimePendingLaunchCount,
  cudaLimitMaxL2FetchGranularity,
  cudaLimitPersistingL2CacheSize,
};
enum cudaFuncCache {
  cudaFuncCachePreferNone,
  cudaFuncCachePreferShared,
  cudaFuncCachePreferL1,
  cudaFuncCachePreferEqual,
};
enum cudaSharedMemConfig {
  cudaSharedMemBankSizeDefault,
  cudaSharedMemBankSizeFourByte,
  cudaSharedMemBankSizeEightByte,
};
enum cudaDeviceP2PAttr {
  cudaDevP2PAttrPerformanceRank = 1,
  cudaDevP2PAttrAccessSupported,
  cudaDevP2PAttrNativeAtomicSupported,
};

inline constexpr int cudaCpuDeviceId = -1, cudaInvalidDeviceId = -2;
inline constexpr unsigned cudaDeviceScheduleAuto = 0,
                          cudaDeviceScheduleSpin = 1,
                          cudaDeviceScheduleYield = 2,
                          cudaDeviceScheduleBlockingSync = 4,
                          cudaDeviceBlockingSync = 4,
                          cudaDeviceScheduleMask = 7, cudaDeviceMapHost = 8,
                          cudaDeviceLmemResizeToMax = 16,
                          cudaPeerAccessDefault = 0;

struct cudaUUID_t {
  char bytes[16];
};

// The union of the members in both vendors' recent releases.
struct cudaDeviceProp {
  char name[256], gcnArchName[256], luid[8];
  cudaUUID_t uuid;
  unsigned luidDeviceNodeMask;
  int major, minor, gcnArch, asicRevision, computeMode, integrated, tccDriver;
  int pciBusID, pciDeviceID, pciDomainID, isMultiGpuBoard, multiGpuBoardGroupID;
  int clockRate, clockInstructionRate, memoryClockRate, memoryBusWidth;

  int multiProcessorCount, warpSize, regsPerBlock, regsPerMultiprocessor;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  int maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
  int concurrentKernels, deviceOverlap, asyncEngineCount;
  int cooperativeLaunch, cooperativeMultiDeviceLaunch, clusterLaunch;
  int kernelExecTimeoutEnabled, computePreemptionSupported;
  int streamPrioritiesSupported, singleToDoublePrecisionPerfRatio;

  size_t totalGlobalMem, totalConstMem, memPitch;
  size_t sharedMemPerBlock, sharedMemPerBlockOptin, reservedSharedMemPerBlock;
  size_t sharedMemPerMultiprocessor, maxSharedMemoryPerMultiProcessor;
  int l2CacheSize, persistingL2CacheMaxSize, accessPolicyMaxWindowSize;
  int globalL1CacheSupported, localL1CacheSupported, ECCEnabled, isLargeBar;
  int canMapHostMemory, unifiedAddressing, managedMemory;
  int concurrentManagedAccess, directManagedMemAccessFromHost;
  int pageableMemoryAccess, pageableMemoryAccessUsesHostPageTables;
  int hostNativeAtomicSupported, canUseHostPointerForRegisteredMem;
  int hostRegisterSupported, hostRegisterReadOnlySupported;
  int memoryPoolsSupported, gpuDirectRDMASupported, ipcEventSupported;
  int timelineSemaphoreInteropSupported, unifiedFunctionPointers;
  unsigned memoryPoolSupportedHandleTypes;

  size_t textureAlignment, texturePitchAlignment, surfaceAlignment;
  int maxTexture1D, maxTexture1DMipmap, maxTexture1DLinear;
  int maxTexture2D[2], maxTexture2DMipmap[2], maxTexture2DLinear[3];
  int maxTexture2DGather[2], maxTexture3D[3], maxTexture3DAlt[3];
  int maxTexture1DLayered[2], maxTexture2DLayered[3];
  int maxTextureCubemap, maxTextureCubemapLayered[2];
  int maxSurface1D, maxSurface2D[2], maxSurface3D[3];
  int maxSurface1DLayered[2], maxSurface2DLayered[3];
  int maxSurfaceCubemap, maxSurfaceCubemapLayered[2];

  struct {
    bool hasGlobalInt32Atomics, hasGlobalFloatAtomicExch, hasGlobalInt64Atomics;
    bool hasSharedInt32Atomics, hasSharedFloatAtomicExch, hasSharedInt64Atomics;
    bool hasFloatAtomicAdd, hasDoubles, hasThreadFenceSystem, hasSyncThreadsExt;
    bool hasWarpVote, hasWarpBallot, hasWarpShuffle, hasFunnelShift;
    bool hasSurfaceFuncs, has3dGrid, hasDynamicParallelism;
  } arch;
};

cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaRuntimeGetVersion(int* version);

cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags);
cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* properties);
cudaError_t cudaGetDeviceFlags(unsigned* flags);
cudaError_t cudaSetDeviceFlags(unsigned flags);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaDeviceReset();
cudaError_t cudaThreadSynchronize();
cudaError_t cudaThreadExit();

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute,
                                   int device);
cudaError_t cudaDeviceGetPCIBusId(char* bus_id, int length, int device);
cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* bus_id);
cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit);
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value);
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* config);
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache config);
cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* config);
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig config);
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest);
cudaError_t cudaCtxResetPersistingL2Cache();

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer);
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags);
cudaError_t cudaDeviceDisablePeerAccess(int peer);
cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute,
                                      int source, int destination);

cudaError_t cudaProfilerStart();
cudaError_t cudaProfilerStop();

#endif  // ACCEL_COMPILER_DIALECT_API_CUDA_DEVICE_H_
