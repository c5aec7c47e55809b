// CUB's device-wide algorithms, which host code calls.

#ifndef ACCEL_COMPILER_DIALECT_API_CUB_DEVICE_H_
#define ACCEL_COMPILER_DIALECT_API_CUB_DEVICE_H_

#include "cuda_runtime.h"

#define CubDebug(error) (error)
#define CubDebugExit(error) \
  do {                      \
    if (error) exit(1);     \
  } while (0)

namespace __accel::collectives {

template <typename T>
struct DoubleBuffer {
  DoubleBuffer() = default;
  constexpr DoubleBuffer(T* current, T* alternate)
      : d_buffers{current, alternate} {}
  constexpr T* Current() { return d_buffers[selector]; }
  constexpr T* Alternate() { return d_buffers[selector ^ 1]; }

  T* d_buffers[2] = {};
  int selector = 0;
};

struct CachingDeviceAllocator {
  explicit CachingDeviceAllocator(bool skip_cleanup = false);
  cudaError_t DeviceAllocate(void** pointer, size_t size,
                             cudaStream_t stream = nullptr);
  cudaError_t DeviceFree(void* pointer);
};

#define __ACCEL_ALGORITHM(name)    \
  template <typename... Arguments> \
  static cudaError_t name(Arguments&&...) __ACCEL_HOST_TEMPLATE

struct DeviceReduce {
  __ACCEL_ALGORITHM(Reduce);
  __ACCEL_ALGORITHM(ReduceByKey);
  __ACCEL_ALGORITHM(TransformReduce);
  __ACCEL_ALGORITHM(Sum);
  __ACCEL_ALGORITHM(Min);
  __ACCEL_ALGORITHM(Max);
  __ACCEL_ALGORITHM(ArgMin);
  __ACCEL_ALGORITHM(ArgMax);
};
struct DeviceScan {
  __ACCEL_ALGORITHM(ExclusiveScan);
  __ACCEL_ALGORITHM(ExclusiveSum);
  __ACCEL_ALGORITHM(ExclusiveSumByKey);
  __ACCEL_ALGORITHM(InclusiveScan);
  __ACCEL_ALGORITHM(InclusiveSum);
  __ACCEL_ALGORITHM(InclusiveSumByKey);
};
struct DeviceRadixSort {
  __ACCEL_ALGORITHM(SortKeys);
  __ACCEL_ALGORITHM(SortKeysDescending);
  __ACCEL_ALGORITHM(SortPairs);
  __ACCEL_ALGORITHM(SortPairsDescending);
};
struct DeviceMergeSort {
  __ACCEL_ALGORITHM(SortKeys);
  __ACCEL_ALGORITHM(SortPairs);
  __ACCEL_ALGORITHM(StableSortKeys);
  __ACCEL_ALGORITHM(StableSortPairs);
};
struct DeviceSelect {
  __ACCEL_ALGORITHM(Flagged);
  __ACCEL_ALGORITHM(If);
  __ACCEL_ALGORITHM(Unique);
};
struct DeviceRunLengthEncode {
  __ACCEL_ALGORITHM(Encode);
  __ACCEL_ALGORITHM(NonTrivialRuns);
};
struct DeviceHistogram {
  __ACCEL_ALGORITHM(HistogramEven);
  __ACCEL_ALGORITHM(HistogramRange);
};
struct DevicePartition : DeviceSelect {};
struct DeviceSegmentedReduce : DeviceReduce {};
struct DeviceSegmentedRadixSort : DeviceRadixSort {};
struct DeviceSegmentedSort : DeviceRadixSort {
  __ACCEL_ALGORITHM(StableSortKeys);
  __ACCEL_ALGORITHM(StableSortPairs);
};

#undef __ACCEL_ALGORITHM

}  // namespace __accel::collectives

#endif  // ACCEL_COMPILER_DIALECT_API_CUB_DEVICE_H_
