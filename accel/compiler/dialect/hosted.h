// What nvcc includes in every file: parts of the C and C++ library, the runtime
// API, and textures.
//
// Host code is parsed and not compiled, so the headers in api/ only declare.
// The build derives each hip_*.h there from the cuda_*.h of the same name.

#ifndef ACCEL_COMPILER_DIALECT_HOSTED_H_
#define ACCEL_COMPILER_DIALECT_HOSTED_H_

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cmath>
#include <cstdlib>
#include <new>
#include <utility>

// nvcc does not check host code while it compiles for the device, so macros
// that test __CUDA_ARCH__ call this there.
[[noreturn]] void __trap();

// HIP has this in device code.
extern "C" __ACCEL_INLINE void abort() { __builtin_trap(); }

namespace __accel {
[[noreturn]] void RequireHostLibrary();
}

// The body of a function template of the host API. C++ requires one if the
// template's arguments have no linkage, as lambdas and local types do.
#define __ACCEL_HOST_TEMPLATE        \
  {                                  \
    ::__accel::RequireHostLibrary(); \
  }

// Clang lowers <<<>>> to a call of one of these.
extern "C" {
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block,
                                     size_t shared_size = 0,
                                     void* stream = nullptr);
unsigned __hipPushCallConfiguration(dim3 grid, dim3 block,
                                    size_t shared_size = 0,
                                    void* stream = nullptr);
}

// Programs test these include guards of NVIDIA's headers.
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__
#define __VECTOR_TYPES_H__
#define CUDART_CB
#define CUDARTAPI

#include "api/cuda_runtime.h"
#include "library/ordered_atomics.h"
#include "library/textures.h"

#endif  // ACCEL_COMPILER_DIALECT_HOSTED_H_
