// Types and helpers that every target shares.

#ifndef ACCEL_COMPILER_DIALECT_BASICS_H_
#define ACCEL_COMPILER_DIALECT_BASICS_H_

// These are the same types as in the C library, so it may declare them again.
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
typedef long intptr_t;
typedef unsigned long uintptr_t;
typedef long ptrdiff_t;
typedef unsigned long size_t;
typedef unsigned short ushort;
typedef unsigned int uint;

// nvcc lacks this name, so a file that gives it another meaning must compile in
// the second attempt, which is hosted.
#if !defined(__ACCEL_HOSTED)
typedef unsigned char uchar;
#endif

#define __ACCEL_HOST_DEVICE __host__ __ACCEL_INLINE

namespace __accel {

template <bool kCondition, typename T>
struct Enabled {};
template <typename T>
struct Enabled<true, T> {
  typedef T Type;
};
template <bool kCondition, typename T = void>
using EnableIf = typename Enabled<kCondition, T>::Type;

// T, for a parameter that takes no part in template argument deduction.
template <typename T>
using Identity = EnableIf<true, T>;

template <typename T, typename U>
constexpr bool kIsSame = false;
template <typename T>
constexpr bool kIsSame<T, T> = true;
template <typename T, typename... Candidates>
constexpr bool kIsOneOf = (kIsSame<T, Candidates> || ...);

// Whether T is an integer type other than bool.
template <typename T>
constexpr bool kIsInteger =
    kIsOneOf<T, char, signed char, unsigned char, short, unsigned short, int,
             unsigned, long, unsigned long, long long, unsigned long long>;

// Unlike an operator, a call of this considers no class's constructors, which
// may themselves depend on IfNumbers.
__host__ __device__ double ConvertToDouble(double number);

// Valid if each of T is an arithmetic type or an unscoped enumeration.
template <typename... T>
using IfNumbers = decltype((
    1.0 * ... *
    __accel::ConvertToDouble(EnableIf<!__is_class(T) && !__is_union(T), T>())));

template <typename To, typename From>
__ACCEL_HOST_DEVICE To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From), "the sizes differ");
#if defined(ACCEL_TARGET_NVIDIA) && !defined(__ACCEL_PASSES)
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
#else
  return __builtin_bit_cast(To, from);
#endif
}

// The unsigned integer of a size.
template <size_t kSize>
struct Unsigned;
template <>
struct Unsigned<1> {
  typedef unsigned char Type;
};
template <>
struct Unsigned<2> {
  typedef unsigned short Type;
};
template <>
struct Unsigned<4> {
  typedef unsigned int Type;
};
template <>
struct Unsigned<8> {
  typedef unsigned long long Type;
};
template <typename T>
using Bits = typename Unsigned<sizeof(T)>::Type;

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_BASICS_H_
