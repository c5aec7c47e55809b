// What kernels take from the C and C++ library. It stands in for <stdint.h>,
// <stddef.h>, <limits.h>, <float.h>, <math.h> and their C++ forms.

#ifndef ACCEL_COMPILER_DIALECT_STANDARD_H_
#define ACCEL_COMPILER_DIALECT_STANDARD_H_

#include "math_names.h"

#ifndef NULL
#define NULL nullptr
#endif

#define CHAR_BIT 8
#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-INT32_MAX - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT64_MIN (-INT64_MAX - 1)
#define INT64_MAX 9223372036854775807L
#define UINT64_MAX 18446744073709551615UL
#define SIZE_MAX UINT64_MAX
#ifndef INT_MAX
#define INT_MIN INT32_MIN
#define INT_MAX INT32_MAX
#endif
#define UINT_MAX UINT32_MAX
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL

#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52

#if defined(ACCEL_TARGET_NVIDIA) && !defined(__ACCEL_PASSES)
#define INFINITY __int_as_float(0x7F800000)
#define NAN __int_as_float(0x7FC00000)
#else
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#define HUGE_VALF INFINITY

#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LN2 0.6931471805599453
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

namespace std {
using ::abs, ::isfinite, ::isinf, ::isnan, ::labs, ::llabs, ::signbit;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::intptr_t, ::ptrdiff_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t, ::size_t;
#define __ACCEL_USING(name) using ::name, ::name##f;
__ACCEL_MATH_NAMES(__ACCEL_USING)
#undef __ACCEL_USING
}  // namespace std

#endif  // ACCEL_COMPILER_DIALECT_STANDARD_H_
