// Kernels with each kind of name.

extern "C" __global__ void store_seven(int* out) { *out = 7; }

__global__ void overloaded(int* out) { *out = 1; }
__global__ void overloaded(float* out) { *out = 2; }

namespace math {
template <int kValue>
__global__ void store(int* out) {
  *out = kValue;
}
}  // namespace math
template __global__ void math::store<5>(int*);
