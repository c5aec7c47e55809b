// <mma.h>: matrix fragments that a warp of 32 threads shares.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_H_

#include "wmma_fragment.h"

ACCEL_REQUIRE_WARP_SIZE(32);

namespace nvcuda::wmma {

using namespace ::__accel::wmma::api;

template <typename Use, int kM, int kN, int kK, typename T,
          typename Layout = void>
using fragment = ::__accel::wmma::Fragment<32, Use, kM, kN, kK, T, Layout>;

}  // namespace nvcuda::wmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_H_
