// <accel/wmma.h>: matrix fragments that ACCEL_WMMA_THREADS consecutive threads
// share, which is the number at which the target is fastest.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_PORTABLE_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_PORTABLE_H_

#include "wmma_fragment.h"

#ifdef ACCEL_TARGET_CPU
#define ACCEL_WMMA_THREADS 1
#else
#define ACCEL_WMMA_THREADS ACCEL_WARP_SIZE
#endif

namespace accel::wmma {

using namespace ::__accel::wmma::api;

template <typename Use, int kM, int kN, int kK, typename T,
          typename Layout = void>
using fragment =
    ::__accel::wmma::Fragment<ACCEL_WMMA_THREADS, Use, kM, kN, kK, T, Layout>;

}  // namespace accel::wmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_PORTABLE_H_
