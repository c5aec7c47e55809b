// NVRTC has the dialect built in. This adds the parts that come from HIP.

#ifndef ACCEL_COMPILER_DIALECT_NVIDIA_H_
#define ACCEL_COMPILER_DIALECT_NVIDIA_H_

#include "basics.h"
#include "math_library.h"

#define ACCEL_WARP_SIZE 32

// CUDA dropped the forms without a mask. Here they span the active lanes.
#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)
#define __ballot(...) __ballot_sync(__activemask(), __VA_ARGS__)
#define __any(...) __any_sync(__activemask(), __VA_ARGS__)
#define __all(...) __all_sync(__activemask(), __VA_ARGS__)

// NVRTC 12.0 declares the dot products, but leaves them undefined.
#if __CUDACC_VER_MAJOR__ < 13
#define __dp2a_hi __accel_dp2a_hi
#define __dp2a_lo __accel_dp2a_lo
#define __dp4a __accel_dp4a
#include "dot_product.h"
#endif

// With a float and an integer, NVRTC's functions return a float. nvcc's return
// a double, as in <cmath>.
__ACCEL_PROMOTE_XY(atan2)
__ACCEL_PROMOTE_XY(copysign)
__ACCEL_PROMOTE_XY(fdim)
__ACCEL_PROMOTE_XY(fmax)
__ACCEL_PROMOTE_XY(fmin)
__ACCEL_PROMOTE_XY(fmod)
__ACCEL_PROMOTE_XY(hypot)
__ACCEL_PROMOTE_XY(nextafter)
__ACCEL_PROMOTE_XY(remainder)

// pow(float, int) is built in and cannot be replaced, so calls go to another
// name.
__ACCEL_INLINE float __accel_pow(float x, float y) { return powf(x, y); }
__ACCEL_INLINE double __accel_pow(double x, double y) { return pow(x, y); }
template <typename... Numbers, typename = __accel::IfNumbers<Numbers...>>
__ACCEL_INLINE double __accel_pow(Numbers... operands) {
  return pow(static_cast<double>(operands)...);
}
namespace std {
using ::__accel_pow;
}  // namespace std
#define pow(x, y) __accel_pow(x, y)

#endif  // ACCEL_COMPILER_DIALECT_NVIDIA_H_
