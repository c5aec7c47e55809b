// CUDA's approximate functions, as each GPU's own instructions.

#ifndef ACCEL_COMPILER_DIALECT_MATH_APPROXIMATE_H_
#define ACCEL_COMPILER_DIALECT_MATH_APPROXIMATE_H_

#include "math_library.h"

#if defined(ACCEL_TARGET_NVIDIA)
#define __ACCEL_NATIVE(name) __nv_fast_##name##f
#elif defined(ACCEL_TARGET_AMD)
#define __ACCEL_NATIVE(name) __ocml_native_##name##_f32
#elif defined(ACCEL_TARGET_SPIRV)
#define __ACCEL_NATIVE(name) __spirv_ocl_native_##name
#endif

#ifdef ACCEL_TARGET_CPU
#define __ACCEL_APPROXIMATE(name) \
  __ACCEL_INLINE float __##name##f(float x) { return __builtin_##name##f(x); }
#else
#define __ACCEL_APPROXIMATE(name)                     \
  __ACCEL_EXTERNAL float __ACCEL_NATIVE(name)(float); \
  __ACCEL_INLINE float __##name##f(float x) { return __ACCEL_NATIVE(name)(x); }
#endif

__ACCEL_APPROXIMATE(cos)
__ACCEL_APPROXIMATE(exp)
__ACCEL_APPROXIMATE(exp10)
__ACCEL_APPROXIMATE(log)
__ACCEL_APPROXIMATE(log10)
__ACCEL_APPROXIMATE(log2)
__ACCEL_APPROXIMATE(sin)

#if defined(ACCEL_TARGET_NVIDIA)

__ACCEL_APPROXIMATE(tan)
__ACCEL_APPROXIMATE(tanh)
__ACCEL_EXTERNAL float __nv_fast_fdividef(float, float);
__ACCEL_EXTERNAL float __nv_fast_powf(float, float);
__ACCEL_INLINE float __fdividef(float x, float y) {
  return __nv_fast_fdividef(x, y);
}
__ACCEL_INLINE float __powf(float x, float y) { return __nv_fast_powf(x, y); }

#elif defined(ACCEL_TARGET_AMD)

__ACCEL_EXTERNAL float __ocml_tanh_f32(float);
__ACCEL_INLINE float __fdividef(float x, float y) {
  return x * __builtin_amdgcn_rcpf(y);
}
__ACCEL_INLINE float __powf(float x, float y) {
  return __builtin_amdgcn_exp2f(y * __log2f(x));
}
__ACCEL_INLINE float __tanf(float x) {
  return __fdividef(__sinf(x), __cosf(x));
}
__ACCEL_INLINE float __tanhf(float x) { return __ocml_tanh_f32(x); }

#elif defined(ACCEL_TARGET_SPIRV)

__ACCEL_APPROXIMATE(tan)
__ACCEL_EXTERNAL float __spirv_ocl_native_divide(float, float);
__ACCEL_EXTERNAL float __spirv_ocl_native_powr(float, float);
__ACCEL_EXTERNAL float __spirv_ocl_tanh(float);
__ACCEL_INLINE float __fdividef(float x, float y) {
  return __spirv_ocl_native_divide(x, y);
}
__ACCEL_INLINE float __powf(float x, float y) {
  return __spirv_ocl_native_powr(x, y);
}
__ACCEL_INLINE float __tanhf(float x) { return __spirv_ocl_tanh(x); }

#else

__ACCEL_APPROXIMATE(tan)
__ACCEL_APPROXIMATE(tanh)
__ACCEL_INLINE float __fdividef(float x, float y) { return x / y; }
__ACCEL_INLINE float __powf(float x, float y) { return __builtin_powf(x, y); }

#endif

__ACCEL_INLINE void __sincosf(float x, float* sine, float* cosine) {
  *sine = __sinf(x);
  *cosine = __cosf(x);
}

#undef __ACCEL_APPROXIMATE
#undef __ACCEL_NATIVE

#endif  // ACCEL_COMPILER_DIALECT_MATH_APPROXIMATE_H_
