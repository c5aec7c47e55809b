// How each target's math library names its functions.
//
// __ACCEL_SINGLE(name) and __ACCEL_DOUBLE(name) are the library's functions for
// float and for double. __ACCEL_IMPORT(name, parameters) declares both, where
// `parameters(T)` expands to the parameter list for the type T.

#ifndef ACCEL_COMPILER_DIALECT_MATH_LIBRARY_H_
#define ACCEL_COMPILER_DIALECT_MATH_LIBRARY_H_

#if defined(ACCEL_TARGET_NVIDIA)

// libdevice.
#define __ACCEL_SINGLE(name) __nv_##name##f
#define __ACCEL_DOUBLE(name) __nv_##name
#define __ACCEL_EXTERNAL extern "C" __device__

#elif defined(ACCEL_TARGET_AMD)

// ROCm's device libraries.
#define __ACCEL_SINGLE(name) __ocml_##name##_f32
#define __ACCEL_DOUBLE(name) __ocml_##name##_f64
#define __ACCEL_EXTERNAL extern "C" __device__

#elif defined(ACCEL_TARGET_SPIRV)

// OpenCL's extended instructions.
#define __ACCEL_SINGLE(name) __spirv_ocl_##name
#define __ACCEL_DOUBLE(name) __spirv_ocl_##name
#define __ACCEL_EXTERNAL __device__ __attribute__((const))

#else

// The C library of the process that loads the image.
#define __ACCEL_SINGLE(name) __builtin_##name##f
#define __ACCEL_DOUBLE(name) __builtin_##name

#endif

#ifdef ACCEL_TARGET_CPU
#define __ACCEL_IMPORT(name, parameters)
#else
#define __ACCEL_IMPORT(name, parameters)                         \
  __ACCEL_EXTERNAL float __ACCEL_SINGLE(name) parameters(float); \
  __ACCEL_EXTERNAL double __ACCEL_DOUBLE(name) parameters(double);
#endif

// Parameter lists.
#define __ACCEL_X(T) (T x)
#define __ACCEL_XY(T) (T x, T y)
#define __ACCEL_XYZ(T) (T x, T y, T z)
#define __ACCEL_X_N(T) (T x, int n)
#define __ACCEL_X_LONG(T) (T x, long n)
#define __ACCEL_N_X(T) (int n, T x)
#define __ACCEL_X_OUT(T) (T x, int* out)
#define __ACCEL_XY_OUT(T) (T x, T y, int* out)
#define __ACCEL_X_PART(T) (T x, T * part)
#define __ACCEL_X_SINE_COSINE(T) (T x, T * sine, T * cosine)
#define __ACCEL_XYZW(T) (T x, T y, T z, T w)
#define __ACCEL_ARRAY(T) (int n, const T* values)

// Defines `name` for float and double, and `name` with the suffix f.
//
// Being in an inline namespace, they are neither the C library's symbols nor
// redeclarations of them. <cmath> adds them to std with its using-declarations.
#define __ACCEL_DEFINE_MATH(name, parameters, single_result, double_result) \
  inline namespace __accel_math {                                           \
  __ACCEL_INLINE auto name##f parameters(float) { return single_result; }   \
  __ACCEL_INLINE auto name parameters(float) { return single_result; }      \
  __ACCEL_INLINE auto name parameters(double) { return double_result; }     \
  }

// The same, where one expression is the `result` for both types.
#define __ACCEL_DEFINE_GENERIC(name, parameters, result) \
  __ACCEL_DEFINE_MATH(name, parameters, result, result)

// These add the overload of `name` that takes integers and mixed types as
// doubles. A parameter pack would lose to the templates of <cmath>.
#define __ACCEL_PROMOTE_X(name)                                   \
  inline namespace __accel_math {                                 \
  template <typename First, typename = __accel::IfNumbers<First>> \
  __ACCEL_INLINE auto name(First x) {                             \
    return ::name(__accel::Promoted<First>(x));                   \
  }                                                               \
  }
#define __ACCEL_PROMOTE_XY(name)                                              \
  inline namespace __accel_math {                                             \
  template <typename First, typename Second,                                  \
            typename = __accel::IfNumbers<First, Second>>                     \
  __ACCEL_INLINE auto name(First x, Second y) {                               \
    return ::name(__accel::Promoted<First>(x), __accel::Promoted<Second>(y)); \
  }                                                                           \
  }

namespace __accel {

// double, as a dependent type, which defers overload resolution.
template <typename Number>
using Promoted = EnableIf<sizeof(Number) != 0, double>;

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_MATH_LIBRARY_H_
