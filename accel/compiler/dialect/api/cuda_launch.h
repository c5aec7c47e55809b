// The runtime API: kernel launches, kernel attributes and occupancy. A `Kernel`
// is a __global__ function or its address as a void pointer.

#ifndef ACCEL_COMPILER_DIALECT_API_CUDA_LAUNCH_H_
#define ACCEL_COMPILER_DIALECT_API_CUDA_LAUNCH_H_

#include "cuda_device.h"
#include "cuda_stream.h"

using cudaFunction_t = struct CUfunc_st*;

struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  cudaLaunchAttributeValue val;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
  cudaFuncAttributePreferredSharedMemoryCarveout = 9,
  cudaFuncAttributeNonPortableClusterSizeAllowed = 14,
};
enum cudaSharedCarveout {
  cudaSharedmemCarveoutDefault = -1,
  cudaSharedmemCarveoutMaxL1 = 0,
  cudaSharedmemCarveoutMaxShared = 100,
};
struct cudaFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA;
  int maxDynamicSharedSizeBytes, preferredShmemCarveout;
};
inline constexpr unsigned cudaOccupancyDefault = 0;

template <typename Kernel>
cudaError_t cudaLaunchKernel(Kernel* kernel, dim3 grid, dim3 block,
                             void** arguments, size_t shared_size = 0,
                             cudaStream_t stream = nullptr)
    __ACCEL_HOST_TEMPLATE;
template <typename Kernel>
cudaError_t cudaLaunchCooperativeKernel(
    Kernel* kernel, dim3 grid, dim3 block, void** arguments,
    size_t shared_size = 0,
    cudaStream_t stream = nullptr) __ACCEL_HOST_TEMPLATE;
template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config,
                               void (*kernel)(Parameters...),
                               Arguments&&... arguments) __ACCEL_HOST_TEMPLATE;
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config,
                                const void* kernel, void** arguments);

template <typename Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes,
                                  Kernel* kernel) __ACCEL_HOST_TEMPLATE;
template <typename Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute,
                                 int value) __ACCEL_HOST_TEMPLATE;
template <typename Kernel>
cudaError_t cudaFuncSetCacheConfig(Kernel* kernel,
                                   cudaFuncCache config) __ACCEL_HOST_TEMPLATE;
template <typename Kernel>
cudaError_t cudaFuncSetSharedMemConfig(
    Kernel* kernel, cudaSharedMemConfig config) __ACCEL_HOST_TEMPLATE;
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* kernel);

template <typename Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(
    int* block_count, Kernel kernel, int block_size,
    size_t shared_size) __ACCEL_HOST_TEMPLATE;
template <typename Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* block_count, Kernel kernel, int block_size, size_t shared_size,
    unsigned flags) __ACCEL_HOST_TEMPLATE;
template <typename Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(
    int* grid_size, int* block_size, Kernel kernel, size_t shared_size = 0,
    int block_size_limit = 0) __ACCEL_HOST_TEMPLATE;
template <typename Kernel, typename GetSharedSize>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(
    int* grid_size, int* block_size, Kernel kernel,
    GetSharedSize get_shared_size,
    int block_size_limit = 0) __ACCEL_HOST_TEMPLATE;
template <typename Kernel>
cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(
    size_t* shared_size, Kernel kernel, int block_count,
    int block_size) __ACCEL_HOST_TEMPLATE;

#endif  // ACCEL_COMPILER_DIALECT_API_CUDA_LAUNCH_H_
