// The tags and element types of matrix fragments.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_TYPES_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_TYPES_H_

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace __accel::wmma {

// The bits of a float that a tf32 value has.
constexpr unsigned kTf32Mask = ~0x1FFFu;

// The names that every spelling of the interface has.
inline namespace api {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

// Rounds to 10 fractional bits, with ties away from zero.
__ACCEL_INLINE float __float_to_tf32(float value) {
  return isfinite(value)
             ? __uint_as_float((__float_as_uint(value) + 0x1000) & kTf32Mask)
             : value;
}

}  // namespace api

// Storage is the type of a fragment's elements. Format is the one type that
// stands for all those with the same bits.
template <typename T>
struct ElementTraits {
  using Storage = T;
  using Format = T;
};
template <>
struct ElementTraits<precision::tf32> {
  using Storage = float;
  using Format = precision::tf32;
};

template <typename T>
using Storage = typename ElementTraits<T>::Storage;
template <typename T>
using Format = typename ElementTraits<T>::Format;

// Returns an element of the format T in the type of the arithmetic.
template <typename T, typename Element>
__ACCEL_INLINE auto Widen(Element element) {
  if constexpr (kIsSame<Format<T>, precision::tf32>) {
    return __uint_as_float(__float_as_uint(element) & kTf32Mask);
  } else if constexpr (kIsOneOf<Format<T>, __half, __nv_bfloat16>) {
    return static_cast<float>(BitCast<Format<T>>(element));
  } else {
    return +element;
  }
}

template <typename T>
using Widened = decltype(Widen<T>(Storage<T>()));

template <bool kCondition, typename Then, typename Else>
struct Choice {
  using Type = Then;
};
template <typename Then, typename Else>
struct Choice<false, Then, Else> {
  using Type = Else;
};
template <bool kCondition, typename Then, typename Else>
using Conditional = typename Choice<kCondition, Then, Else>::Type;

}  // namespace __accel::wmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_TYPES_H_
