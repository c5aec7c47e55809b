// The runtime API: allocations, managed memory, pools and their sharing between
// processes.

#ifndef ACCEL_COMPILER_DIALECT_API_CUDA_MEMORY_H_
#define ACCEL_COMPILER_DIALECT_API_CUDA_MEMORY_H_

#include "cuda_stream.h"

using cudaMemPool_t = struct CUmemPoolHandle_st*;

inline constexpr unsigned cudaHostAllocDefault = 0, cudaHostAllocPortable = 1,
                          cudaHostAllocMapped = 2,
                          cudaHostAllocWriteCombined = 4,
                          cudaHostRegisterDefault = 0,
                          cudaHostRegisterPortable = 1,
                          cudaHostRegisterMapped = 2,
                          cudaHostRegisterIoMemory = 4,
                          cudaHostRegisterReadOnly = 8, cudaMemAttachGlobal = 1,
                          cudaMemAttachHost = 2, cudaMemAttachSingle = 4,
                          cudaIpcMemLazyEnablePeerAccess = 1;

struct cudaExtent {
  size_t width, height, depth;
};
struct cudaPos {
  size_t x, y, z;
};
struct cudaPitchedPtr {
  void* ptr;
  size_t pitch, xsize, ysize;
};
constexpr cudaExtent make_cudaExtent(size_t width, size_t height,
                                     size_t depth) {
  return {width, height, depth};
}
constexpr cudaPos make_cudaPos(size_t x, size_t y, size_t z) {
  return {x, y, z};
}
constexpr cudaPitchedPtr make_cudaPitchedPtr(void* pointer, size_t pitch,
                                             size_t width, size_t height) {
  return {pointer, pitch, width, height};
}

enum cudaMemoryType {
  cudaMemoryTypeUnregistered,
  cudaMemoryTypeHost,
  cudaMemoryTypeDevice,
  cudaMemoryTypeManaged,
};
struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
  int isManaged;
  unsigned allocationFlags;
};
enum cudaMemLocationType {
  cudaMemLocationTypeInvalid,
  cudaMemLocationTypeDevice,
  cudaMemLocationTypeHost,
  cudaMemLocationTypeHostNuma,
  cudaMemLocationTypeHostNumaCurrent,
};
struct cudaMemLocation {
  cudaMemLocationType type;
  int id;
};

template <typename T>
cudaError_t cudaMalloc(T** pointer, size_t size) __ACCEL_HOST_TEMPLATE;
template <typename T>
cudaError_t cudaMallocPitch(T** pointer, size_t* pitch, size_t width,
                            size_t height) __ACCEL_HOST_TEMPLATE;
cudaError_t cudaMalloc(void** pointer, size_t size);
cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent);
cudaError_t cudaFree(void* pointer);
cudaError_t cudaMemGetInfo(size_t* free_size, size_t* total_size);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes,
                                     const void* pointer);

// Pinned host memory.
template <typename T>
cudaError_t cudaMallocHost(T** pointer, size_t size,
                           unsigned flags = 0) __ACCEL_HOST_TEMPLATE;
template <typename T>
cudaError_t cudaHostAlloc(T** pointer, size_t size,
                          unsigned flags = 0) __ACCEL_HOST_TEMPLATE;
template <typename T>
cudaError_t cudaHostGetDevicePointer(T** pointer, void* host_pointer,
                                     unsigned flags) __ACCEL_HOST_TEMPLATE;
cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer);
cudaError_t cudaFreeHost(void* pointer);
cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned flags);
cudaError_t cudaHostUnregister(void* pointer);

// Managed memory.
enum cudaMemoryAdvise {
  cudaMemAdviseSetReadMostly = 1,
  cudaMemAdviseUnsetReadMostly,
  cudaMemAdviseSetPreferredLocation,
  cudaMemAdviseUnsetPreferredLocation,
  cudaMemAdviseSetAccessedBy,
  cudaMemAdviseUnsetAccessedBy,
  cudaMemAdviseSetCoarseGrain = 100,
  cudaMemAdviseUnsetCoarseGrain,
};
enum cudaMemRangeAttribute {
  cudaMemRangeAttributeReadMostly = 1,
  cudaMemRangeAttributePreferredLocation,
  cudaMemRangeAttributeAccessedBy,
  cudaMemRangeAttributeLastPrefetchLocation,
};
template <typename T>
cudaError_t cudaMallocManaged(T** pointer, size_t size,
                              unsigned flags = cudaMemAttachGlobal)
    __ACCEL_HOST_TEMPLATE;
cudaError_t cudaMemAdvise(const void* pointer, size_t size,
                          cudaMemoryAdvise advice, int device);
cudaError_t cudaMemAdvise(const void* pointer, size_t size,
                          cudaMemoryAdvise advice, cudaMemLocation location);
cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t size, int device,
                                 cudaStream_t stream = nullptr);
cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t size,
                                 cudaMemLocation location, unsigned flags,
                                 cudaStream_t stream = nullptr);
cudaError_t cudaMemRangeGetAttribute(void* value, size_t value_size,
                                     cudaMemRangeAttribute attribute,
                                     const void* pointer, size_t size);
cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer,
                                     size_t size = 0,
                                     unsigned flags = cudaMemAttachSingle);

// Stream-ordered allocation.
enum cudaMemAllocationType {
  cudaMemAllocationTypeInvalid,
  cudaMemAllocationTypePinned,
  cudaMemAllocationTypeManaged,
};
enum cudaMemAllocationHandleType {
  cudaMemHandleTypeNone = 0,
  cudaMemHandleTypePosixFileDescriptor = 1,
  cudaMemHandleTypeWin32 = 2,
  cudaMemHandleTypeWin32Kmt = 4,
  cudaMemHandleTypeFabric = 8,
};
enum cudaMemAccessFlags {
  cudaMemAccessFlagsProtNone = 0,
  cudaMemAccessFlagsProtRead = 1,
  cudaMemAccessFlagsProtReadWrite = 3,
};
enum cudaMemPoolAttr {
  cudaMemPoolReuseFollowEventDependencies = 1,
  cudaMemPoolReuseAllowOpportunistic,
  cudaMemPoolReuseAllowInternalDependencies,
  cudaMemPoolAttrReleaseThreshold,
  cudaMemPoolAttrReservedMemCurrent,
  cudaMemPoolAttrReservedMemHigh,
  cudaMemPoolAttrUsedMemCurrent,
  cudaMemPoolAttrUsedMemHigh,
};
struct cudaMemAccessDesc {
  cudaMemLocation location;
  cudaMemAccessFlags flags;
};
struct cudaMemPoolProps {
  cudaMemAllocationType allocType;
  cudaMemAllocationHandleType handleTypes;
  cudaMemLocation location;
  void* win32SecurityAttributes;
  size_t maxSize;
};
template <typename T>
cudaError_t cudaMallocAsync(T** pointer, size_t size,
                            cudaStream_t stream) __ACCEL_HOST_TEMPLATE;
template <typename T>
cudaError_t cudaMallocAsync(T** pointer, size_t size, cudaMemPool_t pool,
                            cudaStream_t stream) __ACCEL_HOST_TEMPLATE;
template <typename T>
cudaError_t cudaMallocFromPoolAsync(T** pointer, size_t size,
                                    cudaMemPool_t pool,
                                    cudaStream_t stream) __ACCEL_HOST_TEMPLATE;
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream);
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool,
                              const cudaMemPoolProps* properties);
cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool);
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t retained_size);
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool,
                                    cudaMemPoolAttr attribute, void* value);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool,
                                    cudaMemPoolAttr attribute, void* value);
cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool,
                                 cudaMemLocation* location);
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool,
                                 const cudaMemAccessDesc* descriptors,
                                 size_t count);
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device);
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device);
cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool);

// Sharing between processes.
struct cudaIpcMemHandle_t {
  char reserved[64];
};
struct cudaIpcEventHandle_t {
  char reserved[64];
};
struct cudaMemPoolPtrExportData {
  unsigned char reserved[64];
};
cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer);
cudaError_t cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle,
                                 unsigned flags);
cudaError_t cudaIpcCloseMemHandle(void* pointer);
cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t* handle,
                                  cudaEvent_t event);
cudaError_t cudaIpcOpenEventHandle(cudaEvent_t* event,
                                   cudaIpcEventHandle_t handle);
cudaError_t cudaMemPoolExportToShareableHandle(void* handle, cudaMemPool_t pool,
                                               cudaMemAllocationHandleType type,
                                               unsigned flags);
cudaError_t cudaMemPoolImportFromShareableHandle(
    cudaMemPool_t* pool, void* handle, cudaMemAllocationHandleType type,
    unsigned flags);
cudaError_t cudaMemPoolExportPointer(cudaMemPoolPtrExportData* data,
                                     void* pointer);
cudaError_t cudaMemPoolImportPointer(void** pointer, cudaMemPool_t pool,
                                     cudaMemPoolPtrExportData* data);

#endif  // ACCEL_COMPILER_DIALECT_API_CUDA_MEMORY_H_
