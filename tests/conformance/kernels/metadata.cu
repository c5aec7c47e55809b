// Kernels and variables with each kind of name and type.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

typedef float Real;
enum class Mode : uint8_t { kSlow = 1, kFast };

struct Meters {
  float value;
};

struct Slices {
  int count;
  const int* data[2];
};

extern "C" __global__ void add_numbers(float* out, Real real, unsigned count,
                                       half factor, Mode mode, Meters meters) {
  *out = real + count + __half2float(factor) + int(mode) + meters.value;
}

extern "C" __global__ void gather(const __nv_bfloat16* in, float* out,
                                  void* unused, Slices slices) {
  __shared__ float tile[64];
  tile[threadIdx.x] = __bfloat162float(in[threadIdx.x]);
  __syncthreads();
  out[threadIdx.x] = tile[slices.count];
}

namespace math {

template <typename T>
struct Pair {
  T first;
  T second;
};

template <typename T, unsigned kCount = 1>
__global__ void store_size(int* out) {
  *out = sizeof(T) * kCount;
}
template __global__ void store_size<unsigned, 1 << 4>(int*);
template __global__ void store_size<int64_t>(int*);
template __global__ void store_size<half, 3>(int*);
template __global__ void store_size<Pair<double>, 2>(int*);

template <Mode kMode, bool kIsNegative>
__global__ void store_mode(int* out) {
  *out = kIsNegative ? -int(kMode) : int(kMode);
}
template __global__ void store_mode<Mode::kSlow, false>(int*);
template __global__ void store_mode<Mode::kFast, true>(int*);

__constant__ int weights[3] = {1, 2, 3};

}  // namespace math

__device__ int total;

extern "C" __global__ void add_weight(int index) {
  total += math::weights[index];
}
