// Precedes every kernel source. Exactly one ACCEL_TARGET_* macro is defined.
//
// Each target's header supplies the qualifiers, indices, barriers and the
// primitives on which the shared headers build the rest of the dialect.

#ifndef ACCEL_COMPILER_DIALECT_PRELUDE_H_
#define ACCEL_COMPILER_DIALECT_PRELUDE_H_

#define __ACCEL_INLINE __device__ __forceinline__

// The compiler driver acts on this message.
#if defined(__ACCEL_HOSTED) && !__has_include(<cmath>)
#error "accel needs the C++ library's headers"
#endif

#include "predefined.h"

#if defined(ACCEL_TARGET_NVIDIA) && !defined(__ACCEL_PASSES)
#include "nvidia.h"
#else

#if defined(ACCEL_TARGET_NVIDIA)
#include "nvptx.h"
#elif defined(ACCEL_TARGET_AMD)
#include "amd.h"
#elif defined(ACCEL_TARGET_SPIRV)
#include "spirv.h"
#else
#include "cpu.h"
#endif

#include "atomics.h"
#include "c_library.h"
#include "intrinsics.h"
#include "math_functions.h"
#include "qualifiers.h"
#include "warp.h"

#endif

#include "constants.h"
#include "dependent_launch.h"

#ifdef __ACCEL_HOSTED
#include "hosted.h"
#endif

// States, at file scope, the warp width that the kernels are written for. The
// compiler driver acts on the two messages.
#define ACCEL_REQUIRE_WARP_SIZE(n)                   \
  static_assert((n) != 32 || ACCEL_WARP_SIZE == 32,  \
                "the kernels need warps of 32");     \
  static_assert((n) == 32 || (n) == ACCEL_WARP_SIZE, \
                "the target has no warps of the required size, which is " #n)

#endif  // ACCEL_COMPILER_DIALECT_PRELUDE_H_
