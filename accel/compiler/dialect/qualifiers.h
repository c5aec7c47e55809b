// The qualifiers that NVRTC has and that the targets' headers leave out.

#ifndef ACCEL_COMPILER_DIALECT_QUALIFIERS_H_
#define ACCEL_COMPILER_DIALECT_QUALIFIERS_H_

#ifndef __clang__
// Clang has this as a keyword.
#define __noinline__ __attribute__((noinline))
#endif

// The host reaches such a variable as it does any __device__ variable.
#define __managed__ __device__

#ifdef ACCEL_TARGET_NVIDIA
#define __grid_constant__ __attribute__((grid_constant))
#else
#define __grid_constant__
#endif

#define __builtin_align__(n) __align__(n)
#define __nv_pure__ __attribute__((pure))
// Hints that do not change a result.
#define __assume(condition) ((condition) ? void() : __builtin_unreachable())
#define __inline_hint__
#define __maxnreg__(count)

#endif  // ACCEL_COMPILER_DIALECT_QUALIFIERS_H_
