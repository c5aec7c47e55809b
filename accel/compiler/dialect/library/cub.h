// CUB, which assumes warps of 32.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_CUB_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_CUB_H_

#include "collectives.h"

#ifdef __ACCEL_HOSTED
#include "libcudacxx.h"
#endif

ACCEL_REQUIRE_WARP_SIZE(32);

#define CUB_VERSION 300000
#define CUB_MAJOR_VERSION 3
#define CUB_MINOR_VERSION 0
#define CUB_PTX_WARP_THREADS 32

namespace cub {
using namespace __accel::collectives;
}

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_CUB_H_
