// The runtime API: copies and fills. A `Symbol` is a __device__ or __constant__
// variable or its address as a void pointer.

#ifndef ACCEL_COMPILER_DIALECT_API_CUDA_COPY_H_
#define ACCEL_COMPILER_DIALECT_API_CUDA_COPY_H_

#include "cuda_memory.h"

using cudaArray_t = struct cudaArray*;
using cudaArray_const_t = const cudaArray*;

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};
struct cudaMemcpy3DParms {
  cudaArray_t srcArray;
  cudaPos srcPos;
  cudaPitchedPtr srcPtr;
  cudaArray_t dstArray;
  cudaPos dstPos;
  cudaPitchedPtr dstPtr;
  cudaExtent extent;
  cudaMemcpyKind kind;
};

// Declares `name` and its form that takes a stream.
#define __ACCEL_WITH_ASYNC(name, ...) \
  cudaError_t name(__VA_ARGS__);      \
  cudaError_t name##Async(__VA_ARGS__, cudaStream_t stream = nullptr)

__ACCEL_WITH_ASYNC(cudaMemcpy, void* to, const void* from, size_t size,
                   cudaMemcpyKind kind);
__ACCEL_WITH_ASYNC(cudaMemcpyPeer, void* to, int to_device, const void* from,
                   int from_device, size_t size);
__ACCEL_WITH_ASYNC(cudaMemcpy2D, void* to, size_t to_pitch, const void* from,
                   size_t from_pitch, size_t width, size_t height,
                   cudaMemcpyKind kind);
__ACCEL_WITH_ASYNC(cudaMemcpy3D, const cudaMemcpy3DParms* parameters);
__ACCEL_WITH_ASYNC(cudaMemcpyToArray, cudaArray_t to, size_t x, size_t y,
                   const void* from, size_t size, cudaMemcpyKind kind);
__ACCEL_WITH_ASYNC(cudaMemcpyFromArray, void* to, cudaArray_const_t from,
                   size_t x, size_t y, size_t size, cudaMemcpyKind kind);
__ACCEL_WITH_ASYNC(cudaMemcpy2DToArray, cudaArray_t to, size_t x, size_t y,
                   const void* from, size_t from_pitch, size_t width,
                   size_t height, cudaMemcpyKind kind);
__ACCEL_WITH_ASYNC(cudaMemcpy2DFromArray, void* to, size_t to_pitch,
                   cudaArray_const_t from, size_t x, size_t y, size_t width,
                   size_t height, cudaMemcpyKind kind);
__ACCEL_WITH_ASYNC(cudaMemset, void* to, int value, size_t size);
__ACCEL_WITH_ASYNC(cudaMemset2D, void* to, size_t pitch, int value,
                   size_t width, size_t height);
__ACCEL_WITH_ASYNC(cudaMemset3D, cudaPitchedPtr to, int value,
                   cudaExtent extent);

#undef __ACCEL_WITH_ASYNC

template <typename Symbol>
cudaError_t cudaMemcpyToSymbol(
    const Symbol& to, const void* from, size_t size, size_t offset = 0,
    cudaMemcpyKind kind = cudaMemcpyHostToDevice) __ACCEL_HOST_TEMPLATE;
template <typename Symbol>
cudaError_t cudaMemcpyToSymbolAsync(
    const Symbol& to, const void* from, size_t size, size_t offset = 0,
    cudaMemcpyKind kind = cudaMemcpyHostToDevice,
    cudaStream_t stream = nullptr) __ACCEL_HOST_TEMPLATE;
template <typename Symbol>
cudaError_t cudaMemcpyFromSymbol(
    void* to, const Symbol& from, size_t size, size_t offset = 0,
    cudaMemcpyKind kind = cudaMemcpyDeviceToHost) __ACCEL_HOST_TEMPLATE;
template <typename Symbol>
cudaError_t cudaMemcpyFromSymbolAsync(
    void* to, const Symbol& from, size_t size, size_t offset = 0,
    cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
    cudaStream_t stream = nullptr) __ACCEL_HOST_TEMPLATE;
template <typename Symbol>
cudaError_t cudaGetSymbolAddress(void** pointer,
                                 const Symbol& symbol) __ACCEL_HOST_TEMPLATE;
template <typename Symbol>
cudaError_t cudaGetSymbolSize(size_t* size,
                              const Symbol& symbol) __ACCEL_HOST_TEMPLATE;

#endif  // ACCEL_COMPILER_DIALECT_API_CUDA_COPY_H_
