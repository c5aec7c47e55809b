// A 16-bit floating-point type and its pairs, with their conversions.
//
// half.h and bfloat16.h each include this, with these macros defined:
//   __ACCEL_FORMAT      the format, from half_formats.h
//   __ACCEL_HALF(tail)  the type's name, followed by `tail`
//   __ACCEL_NAME(a, b)  the name of a function, with the type between a and b
//
// Files often define the functions that one vendor or release lacks. These are
// templates, so that such definitions take precedence.

#define __ACCEL_SCALAR __ACCEL_HALF()
#define __ACCEL_PAIR __ACCEL_HALF(2)
#define __ACCEL_API(...)                      \
  template <typename Format = __ACCEL_FORMAT> \
  __ACCEL_HOST_DEVICE __VA_ARGS__

struct alignas(2) __ACCEL_HALF(_raw) {
  unsigned short x;
};
struct alignas(4) __ACCEL_HALF(2_raw) {
  unsigned short x, y;
};

struct alignas(2) __ACCEL_SCALAR {
  typedef __ACCEL_HALF(_raw) __Raw;

  __ACCEL_SCALAR() = default;
  __ACCEL_HOST_DEVICE constexpr __ACCEL_SCALAR(const __Raw& raw) : __x(raw.x) {}
  __ACCEL_HOST_DEVICE __ACCEL_SCALAR(float value)
      : __x(__ACCEL_FORMAT::Narrow(value)) {}
  template <typename Number, typename = __accel::IfNumbers<Number>>
  __ACCEL_HOST_DEVICE __ACCEL_SCALAR(Number value)
      : __x(__accel::NarrowNumber<__ACCEL_FORMAT>(value,
                                                  __accel::Rounding::rn)) {}

  __ACCEL_HOST_DEVICE operator float() const {
    return __ACCEL_FORMAT::Widen(__x);
  }
  template <typename Integer,
            typename = __accel::EnableIf<__accel::kIsInteger<Integer>>>
  __ACCEL_HOST_DEVICE explicit operator Integer() const {
    return __accel::TruncateFloat<Integer>(__ACCEL_FORMAT::Widen(__x));
  }

  // A volatile value is read and written through the raw type.
  __ACCEL_HOST_DEVICE operator __Raw() const { return {__x}; }
  __ACCEL_HOST_DEVICE operator __Raw() const volatile { return {__x}; }
  __ACCEL_HOST_DEVICE void operator=(const __Raw& raw) volatile { __x = raw.x; }

  unsigned short __x;
};

struct alignas(4) __ACCEL_PAIR {
  typedef __ACCEL_HALF(2_raw) __Raw;

  __ACCEL_PAIR() = default;
#ifdef __CUDACC_RTC__
  // NVRTC copies members one by one, and then finds loops too large to unroll.
  __ACCEL_HOST_DEVICE __ACCEL_PAIR(const __ACCEL_PAIR& other) { *this = other; }
  __ACCEL_HOST_DEVICE __ACCEL_PAIR& operator=(const __ACCEL_PAIR& other) {
    *reinterpret_cast<uint32_t*>(this) =
        *reinterpret_cast<const uint32_t*>(&other);
    return *this;
  }
#endif
  __ACCEL_HOST_DEVICE constexpr __ACCEL_PAIR(const __ACCEL_SCALAR& x,
                                             const __ACCEL_SCALAR& y)
      : x(x), y(y) {}
  __ACCEL_HOST_DEVICE __ACCEL_PAIR(const __Raw& raw) {
    *this = __accel::BitCast<__ACCEL_PAIR>(raw);
  }
  __ACCEL_HOST_DEVICE operator __Raw() const { return {x.__x, y.__x}; }

  __ACCEL_SCALAR x, y;
};

namespace __accel {
__ACCEL_HOST_DEVICE uint16_t ToWord(__ACCEL_SCALAR a) { return a.__x; }
__ACCEL_HOST_DEVICE uint32_t ToWord(__ACCEL_PAIR a) {
  return BitCast<uint32_t>(a);
}
__ACCEL_HOST_DEVICE __ACCEL_SCALAR FromWord(__ACCEL_FORMAT, uint16_t word) {
  return __ACCEL_HALF(_raw){word};
}
__ACCEL_HOST_DEVICE __ACCEL_PAIR FromWord(__ACCEL_FORMAT, uint32_t word) {
  return BitCast<__ACCEL_PAIR>(word);
}
}  // namespace __accel

// Defines the function `name`, which returns `result`.
#define __ACCEL_DEFINE(Result, name, parameters, ...) \
  __ACCEL_API(Result name parameters) { return __VA_ARGS__; }
// The same, where `word` gives the bits of the result.
#define __ACCEL_DEFINE_WORD(Result, name, parameters, ...) \
  __ACCEL_DEFINE(                                          \
      Result, name, parameters,                            \
      __accel::FromWord(Format(), __accel::Bits<Result>(__VA_ARGS__)))

#define __ACCEL_FROM_NUMBER(name, Number, mode)                       \
  __ACCEL_DEFINE_WORD(                                                \
      __ACCEL_SCALAR, __ACCEL_NAME(__##name##2, _##mode), (Number a), \
      __accel::NarrowNumber<Format>(a, __accel::Rounding::mode))
#define __ACCEL_TO_INTEGER(name, Integer, round, mode)        \
  __ACCEL_DEFINE(Integer, __ACCEL_NAME(__, 2##name##_##mode), \
                 (__ACCEL_SCALAR a),                          \
                 __accel::TruncateFloat<Integer>(round(Format::Widen(a.__x))))
#define __ACCEL_INTEGER(name, Integer)                          \
  __ACCEL_FOR_EACH_ROUNDING(__ACCEL_FROM_NUMBER, name, Integer) \
  __ACCEL_TO_INTEGER(name, Integer, rintf, rn)                  \
  __ACCEL_TO_INTEGER(name, Integer, , rz)                       \
  __ACCEL_TO_INTEGER(name, Integer, ceilf, ru)                  \
  __ACCEL_TO_INTEGER(name, Integer, floorf, rd)
__ACCEL_INTEGER(short, short)
__ACCEL_INTEGER(ushort, unsigned short)
__ACCEL_INTEGER(int, int)
__ACCEL_INTEGER(uint, unsigned)
__ACCEL_INTEGER(ll, long long)
__ACCEL_INTEGER(ull, unsigned long long)
__ACCEL_TO_INTEGER(char, signed char, , rz)
__ACCEL_TO_INTEGER(uchar, unsigned char, , rz)
__ACCEL_FOR_EACH_ROUNDING(__ACCEL_FROM_NUMBER, float, float)
#undef __ACCEL_INTEGER
#undef __ACCEL_TO_INTEGER
#undef __ACCEL_FROM_NUMBER

// clang-format off
__ACCEL_DEFINE(__ACCEL_SCALAR, __ACCEL_NAME(__float2, ), (float a), a)
__ACCEL_DEFINE(__ACCEL_SCALAR, __ACCEL_NAME(__double2, ), (double a), a)
__ACCEL_DEFINE(float, __ACCEL_NAME(__, 2float), (__ACCEL_SCALAR a), a)
__ACCEL_DEFINE(short, __ACCEL_NAME(__, _as_short), (__ACCEL_SCALAR a), a.__x)
__ACCEL_DEFINE(unsigned short, __ACCEL_NAME(__, _as_ushort),
               (__ACCEL_SCALAR a), a.__x)
__ACCEL_DEFINE_WORD(__ACCEL_SCALAR, __ACCEL_NAME(__short_as_, ), (short a), a)
__ACCEL_DEFINE_WORD(__ACCEL_SCALAR, __ACCEL_NAME(__ushort_as_, ),
                    (unsigned short a), a)

__ACCEL_DEFINE_WORD(__ACCEL_PAIR, __ACCEL_NAME(__float2, 2_rn), (float a),
                    Format::Narrow2(a, a))
__ACCEL_DEFINE_WORD(__ACCEL_PAIR, __ACCEL_NAME(__floats2, 2_rn),
                    (float a, float b), Format::Narrow2(a, b))
__ACCEL_DEFINE_WORD(__ACCEL_PAIR, __ACCEL_NAME(__float22, 2_rn), (float2 a),
                    Format::Narrow2(a.x, a.y))
__ACCEL_DEFINE(float2, __ACCEL_NAME(__, 22float2), (__ACCEL_PAIR a), {a.x, a.y})
__ACCEL_DEFINE(float, __low2float, (__ACCEL_PAIR a), a.x)
__ACCEL_DEFINE(float, __high2float, (__ACCEL_PAIR a), a.y)

__ACCEL_DEFINE(__ACCEL_SCALAR, __ACCEL_NAME(__low2, ), (__ACCEL_PAIR a), a.x)
__ACCEL_DEFINE(__ACCEL_SCALAR, __ACCEL_NAME(__high2, ), (__ACCEL_PAIR a), a.y)
__ACCEL_DEFINE(__ACCEL_PAIR, __ACCEL_NAME(make_, 2),
               (__ACCEL_SCALAR a, __ACCEL_SCALAR b), {a, b})
__ACCEL_DEFINE(__ACCEL_PAIR, __ACCEL_NAME(__halves2, 2),
               (__ACCEL_SCALAR a, __ACCEL_SCALAR b), {a, b})
__ACCEL_DEFINE(__ACCEL_PAIR, __ACCEL_NAME(__low2, 2), (__ACCEL_PAIR a),
               {a.x, a.x})
__ACCEL_DEFINE(__ACCEL_PAIR, __ACCEL_NAME(__high2, 2), (__ACCEL_PAIR a),
               {a.y, a.y})
__ACCEL_DEFINE(__ACCEL_PAIR, __ACCEL_NAME(__lows2, 2),
               (__ACCEL_PAIR a, __ACCEL_PAIR b), {a.x, b.x})
__ACCEL_DEFINE(__ACCEL_PAIR, __ACCEL_NAME(__highs2, 2),
               (__ACCEL_PAIR a, __ACCEL_PAIR b), {a.y, b.y})
__ACCEL_DEFINE(__ACCEL_PAIR, __lowhigh2highlow, (__ACCEL_PAIR a), {a.y, a.x})
// clang-format on

#include "half_functions.h"

#undef __ACCEL_DEFINE_WORD
#undef __ACCEL_DEFINE
#undef __ACCEL_API
#undef __ACCEL_PAIR
#undef __ACCEL_SCALAR
