// The runtime API: memory and semaphores of graphics APIs.

#ifndef ACCEL_COMPILER_DIALECT_API_CUDA_INTEROP_H_
#define ACCEL_COMPILER_DIALECT_API_CUDA_INTEROP_H_

#include "cuda_texture.h"

using cudaGraphicsResource_t = struct cudaGraphicsResource*;
using cudaExternalMemory_t = struct CUexternalMemory_st*;
using cudaExternalSemaphore_t = struct CUexternalSemaphore_st*;

enum cudaGraphicsRegisterFlags {
  cudaGraphicsRegisterFlagsNone = 0,
  cudaGraphicsRegisterFlagsReadOnly = 1,
  cudaGraphicsRegisterFlagsWriteDiscard = 2,
  cudaGraphicsRegisterFlagsSurfaceLoadStore = 4,
  cudaGraphicsRegisterFlagsTextureGather = 8,
};
enum cudaGraphicsMapFlags {
  cudaGraphicsMapFlagsNone,
  cudaGraphicsMapFlagsReadOnly,
  cudaGraphicsMapFlagsWriteDiscard,
};
cudaError_t cudaGraphicsGLRegisterBuffer(cudaGraphicsResource_t* resource,
                                         unsigned buffer, unsigned flags);
cudaError_t cudaGraphicsGLRegisterImage(cudaGraphicsResource_t* resource,
                                        unsigned image, unsigned target,
                                        unsigned flags);
cudaError_t cudaGraphicsUnregisterResource(cudaGraphicsResource_t resource);
cudaError_t cudaGraphicsResourceSetMapFlags(cudaGraphicsResource_t resource,
                                            unsigned flags);
cudaError_t cudaGraphicsMapResources(int count,
                                     cudaGraphicsResource_t* resources,
                                     cudaStream_t stream = nullptr);
cudaError_t cudaGraphicsUnmapResources(int count,
                                       cudaGraphicsResource_t* resources,
                                       cudaStream_t stream = nullptr);
cudaError_t cudaGraphicsResourceGetMappedPointer(
    void** pointer, size_t* size, cudaGraphicsResource_t resource);
cudaError_t cudaGraphicsSubResourceGetMappedArray(
    cudaArray_t* array, cudaGraphicsResource_t resource, unsigned index,
    unsigned level);

union cudaExternalHandle {
  int fd;
  struct {
    void* handle;
    const void* name;
  } win32;
};

enum cudaExternalMemoryHandleType {
  cudaExternalMemoryHandleTypeOpaqueFd = 1,
  cudaExternalMemoryHandleTypeOpaqueWin32,
  cudaExternalMemoryHandleTypeOpaqueWin32Kmt,
};
inline constexpr unsigned cudaExternalMemoryDedicated = 1;
struct cudaExternalMemoryHandleDesc {
  cudaExternalMemoryHandleType type;
  cudaExternalHandle handle;
  unsigned long long size;
  unsigned flags;
};
struct cudaExternalMemoryBufferDesc {
  unsigned long long offset, size;
  unsigned flags;
};
cudaError_t cudaImportExternalMemory(
    cudaExternalMemory_t* memory,
    const cudaExternalMemoryHandleDesc* descriptor);
cudaError_t cudaExternalMemoryGetMappedBuffer(
    void** pointer, cudaExternalMemory_t memory,
    const cudaExternalMemoryBufferDesc* descriptor);
cudaError_t cudaDestroyExternalMemory(cudaExternalMemory_t memory);

enum cudaExternalSemaphoreHandleType {
  cudaExternalSemaphoreHandleTypeOpaqueFd = 1,
  cudaExternalSemaphoreHandleTypeOpaqueWin32,
  cudaExternalSemaphoreHandleTypeOpaqueWin32Kmt,
  cudaExternalSemaphoreHandleTypeTimelineSemaphoreFd = 9,
  cudaExternalSemaphoreHandleTypeTimelineSemaphoreWin32,
};
struct cudaExternalSemaphoreHandleDesc {
  cudaExternalSemaphoreHandleType type;
  cudaExternalHandle handle;
  unsigned flags;
};
struct cudaExternalSemaphoreSignalParams {
  struct {
    struct {
      unsigned long long value;
    } fence;
  } params;
  unsigned flags;
};
using cudaExternalSemaphoreWaitParams = cudaExternalSemaphoreSignalParams;
cudaError_t cudaImportExternalSemaphore(
    cudaExternalSemaphore_t* semaphore,
    const cudaExternalSemaphoreHandleDesc* descriptor);
cudaError_t cudaSignalExternalSemaphoresAsync(
    const cudaExternalSemaphore_t* semaphores,
    const cudaExternalSemaphoreSignalParams* parameters, unsigned count,
    cudaStream_t stream = nullptr);
cudaError_t cudaWaitExternalSemaphoresAsync(
    const cudaExternalSemaphore_t* semaphores,
    const cudaExternalSemaphoreWaitParams* parameters, unsigned count,
    cudaStream_t stream = nullptr);
cudaError_t cudaDestroyExternalSemaphore(cudaExternalSemaphore_t semaphore);

#endif  // ACCEL_COMPILER_DIALECT_API_CUDA_INTEROP_H_
