// <rocwmma/rocwmma.hpp>: matrix fragments that a warp of the target's size
// shares.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_ROCM_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_ROCM_H_

#include <hip/hip_bfloat16.h>
#include <hip/hip_runtime.h>

#include "wmma_fragment.h"

namespace __accel::wmma {

template <>
struct ElementTraits<_Float16> {
  using Storage = _Float16;
  using Format = __half;
};
template <>
struct ElementTraits<hip_bfloat16> {
  using Storage = hip_bfloat16;
  using Format = __nv_bfloat16;
};

}  // namespace __accel::wmma

namespace rocwmma {

using namespace ::__accel::wmma::api;

using float16_t = _Float16;
using hfloat16_t = __half;
using bfloat16_t = hip_bfloat16;
using float32_t = float;
using float64_t = double;
using index_t = int32_t;
using ::int32_t, ::int8_t, ::uint32_t, ::uint8_t;

struct Constants {
  static constexpr uint32_t AMDGCN_WAVE_SIZE = ACCEL_WARP_SIZE;
};

template <typename Use, int kM, int kN, int kK, typename T,
          typename Layout = void>
using fragment =
    ::__accel::wmma::Fragment<ACCEL_WARP_SIZE, Use, kM, kN, kK, T, Layout>;

__ACCEL_INLINE void synchronize_workgroup() { __syncthreads(); }

template <typename T, typename U>
__ACCEL_HOST_DEVICE constexpr T ceilDiv(T dividend, U divisor) {
  return (dividend + divisor - 1) / divisor;
}

}  // namespace rocwmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_ROCM_H_
