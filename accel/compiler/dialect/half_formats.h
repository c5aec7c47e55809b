// The two 16-bit floating-point formats, as operations on their bits. A Word is
// a uint16_t, or a uint32_t with two values of which the first is the low one.

#ifndef ACCEL_COMPILER_DIALECT_HALF_FORMATS_H_
#define ACCEL_COMPILER_DIALECT_HALF_FORMATS_H_

#include "mini_float.h"
#include "rounding.h"

#ifdef ACCEL_TARGET_NVIDIA
#define __ACCEL_NVIDIA_ARCH __CUDA_ARCH__
#else
#define __ACCEL_NVIDIA_ARCH 0
#endif

namespace __accel {

// The operations of a Format in terms of its Widen() and Narrow(). A format
// hides those for which the target has instructions.
template <typename Format>
struct ThroughFloat {
  // Applies `operation` to each lane of the words.
  template <typename Operation, typename Word, typename... Rest>
  static __ACCEL_HOST_DEVICE Word Map(Operation operation, Word first,
                                      Rest... rest) {
    const float low = operation(Format::Widen(first), Format::Widen(rest)...);
    if constexpr (sizeof(Word) == 2) {
      return Format::Narrow(low);
    } else {
      return Format::Narrow2(low, operation(Format::Widen(first >> 16),
                                            Format::Widen(rest >> 16)...));
    }
  }

  static __ACCEL_HOST_DEVICE uint32_t Narrow2(float low, float high) {
    return Format::Narrow(low) | uint32_t{Format::Narrow(high)} << 16;
  }

  // A float is wide enough that rounding twice does not change these results.
  template <typename Word>
  static __ACCEL_HOST_DEVICE Word Add(Word a, Word b) {
    return Map([](float x, float y) { return x + y; }, a, b);
  }
  template <typename Word>
  static __ACCEL_HOST_DEVICE Word Subtract(Word a, Word b) {
    return Map([](float x, float y) { return x - y; }, a, b);
  }
  template <typename Word>
  static __ACCEL_HOST_DEVICE Word Multiply(Word a, Word b) {
    return Map([](float x, float y) { return x * y; }, a, b);
  }

  template <typename Word>
  static __ACCEL_HOST_DEVICE Word Fma(Word a, Word b, Word c) {
    return Map(
        [](float x, float y, float addend) {
          // If a product of bfloat16 values is inexact, the error is too small
          // to matter, or the product overflows and `error` is NaN.
          const float product = x * y;
          const float sum =
              Format::kHasExactProducts ? product + addend : fmaf(x, y, addend);
          const float part = sum - product;
          const float error = (product - (sum - part)) + (addend - part);
          return RoundToOdd(sum, error);
        },
        a, b, c);
  }

  // These ignore a NaN, and order -0 below +0.
  template <typename Word>
  static __ACCEL_HOST_DEVICE Word Min(Word a, Word b) {
    return Map(
        [](float x, float y) {
          return y < x || x != x || (y == x && HasSignBit(y)) ? y : x;
        },
        a, b);
  }
  template <typename Word>
  static __ACCEL_HOST_DEVICE Word Max(Word a, Word b) {
    return Map(
        [](float x, float y) {
          return y > x || x != x || (y == x && HasSignBit(x)) ? y : x;
        },
        a, b);
  }

  template <typename Word>
  static __ACCEL_INLINE Word AtomicAdd(Word* address, Word value) {
    Word seen = *address;
    Word expected;
    do {
      expected = seen;
      seen = atomicCAS(address, expected, Format::Add(expected, value));
    } while (seen != expected);
    return seen;
  }
};

// These define members as PTX instructions on `type` and on its pairs.
#define __ACCEL_PTX_WORDS(Define, name, instruction, type) \
  Define(name, instruction "." type, uint16_t, "h")        \
      Define(name, instruction "." type "x2", uint32_t, "r")
#define __ACCEL_PTX_BINARY(name, instruction, Word, r)       \
  static __ACCEL_HOST_DEVICE Word name(Word a, Word b) {     \
    asm(instruction " %0, %1, %2;" : "=" r(a) : r(a), r(b)); \
    return a;                                                \
  }
#define __ACCEL_PTX_TERNARY(name, instruction, Word, r)                \
  static __ACCEL_HOST_DEVICE Word name(Word a, Word b, Word c) {       \
    asm(instruction " %0, %1, %2, %3;" : "=" r(a) : r(a), r(b), r(c)); \
    return a;                                                          \
  }
#define __ACCEL_PTX_ATOMIC(name, instruction, Word, r)         \
  static __ACCEL_INLINE Word name(Word* address, Word value) { \
    asm volatile(instruction " %0, [%1], %2;"                  \
                 : "=" r(value)                                \
                 : "l"(address), r(value)                      \
                 : "memory");                                  \
    return value;                                              \
  }
#define __ACCEL_PTX_NARROW(type)                                    \
  static __ACCEL_HOST_DEVICE uint16_t Narrow(float value) {         \
    uint16_t result;                                                \
    asm("cvt.rn." type ".f32 %0, %1;" : "=h"(result) : "f"(value)); \
    return result;                                                  \
  }

// What sm_70 has for half, and sm_90 for bfloat16.
#define __ACCEL_PTX_ARITHMETIC(type)                           \
  __ACCEL_PTX_WORDS(__ACCEL_PTX_BINARY, Add, "add", type)      \
  __ACCEL_PTX_WORDS(__ACCEL_PTX_BINARY, Subtract, "sub", type) \
  __ACCEL_PTX_WORDS(__ACCEL_PTX_BINARY, Multiply, "mul", type) \
  __ACCEL_PTX_WORDS(__ACCEL_PTX_ATOMIC, AtomicAdd, "atom.add.noftz", type)

// What sm_80 adds for both.
#define __ACCEL_PTX_SM_80(type)                                        \
  __ACCEL_PTX_WORDS(__ACCEL_PTX_BINARY, Min, "min", type)              \
  __ACCEL_PTX_WORDS(__ACCEL_PTX_BINARY, Max, "max", type)              \
  static __ACCEL_HOST_DEVICE uint32_t Narrow2(float low, float high) { \
    uint32_t pair;                                                     \
    asm("cvt.rn." type "x2.f32 %0, %1, %2;"                            \
        : "=r"(pair)                                                   \
        : "f"(high), "f"(low));                                        \
    return pair;                                                       \
  }

struct Float16 : ThroughFloat<Float16> {
  static constexpr uint32_t kOnes = 0x3C003C00;
  static constexpr uint16_t kInfinity = 0x7C00;
  static constexpr bool kHasExactProducts = true;

#if defined(ACCEL_TARGET_NVIDIA)

  static __ACCEL_HOST_DEVICE float Widen(uint16_t bits) {
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(bits));
    return result;
  }
  __ACCEL_PTX_NARROW("f16")
  __ACCEL_PTX_ARITHMETIC("f16")
  __ACCEL_PTX_WORDS(__ACCEL_PTX_TERNARY, Fma, "fma.rn", "f16")
#if __ACCEL_NVIDIA_ARCH >= 800
  __ACCEL_PTX_SM_80("f16")
#endif

#elif defined(ACCEL_TARGET_AMD) || defined(ACCEL_TARGET_SPIRV)

  typedef _Float16 Pair __attribute__((ext_vector_type(2)));
  static __ACCEL_HOST_DEVICE _Float16 View(uint16_t bits) {
    return BitCast<_Float16>(bits);
  }
  static __ACCEL_HOST_DEVICE Pair View(uint32_t bits) {
    return BitCast<Pair>(bits);
  }

  static __ACCEL_HOST_DEVICE float Widen(uint16_t bits) { return View(bits); }
  static __ACCEL_HOST_DEVICE uint16_t Narrow(float value) {
    return BitCast<uint16_t>(static_cast<_Float16>(value));
  }

  // Applies `operation` to the words as native values.
  template <typename Operation, typename Word, typename... Rest>
  static __ACCEL_HOST_DEVICE Word Apply(Operation operation, Word first,
                                        Rest... rest) {
#ifdef ACCEL_TARGET_SPIRV
    // Intel's GPUs have no instructions on pairs.
    if constexpr (sizeof(Word) == 4) {
      return BitCast<Word>(Pair{operation(View(first).x, View(rest).x...),
                                operation(View(first).y, View(rest).y...)});
    }
#endif
    return BitCast<Word>(operation(View(first), View(rest)...));
  }

#define __ACCEL_NATIVE(name, result)                           \
  template <typename Word>                                     \
  static __ACCEL_HOST_DEVICE Word name(Word a, Word b) {       \
    return Apply([](auto x, auto y) { return result; }, a, b); \
  }
  __ACCEL_NATIVE(Add, x + y)
  __ACCEL_NATIVE(Subtract, x - y)
  __ACCEL_NATIVE(Multiply, x* y)
#ifdef ACCEL_TARGET_AMD
  // OpenCL's do not order the zeros.
  __ACCEL_NATIVE(Min, __builtin_elementwise_min(x, y))
  __ACCEL_NATIVE(Max, __builtin_elementwise_max(x, y))
#endif
#undef __ACCEL_NATIVE

  template <typename Word>
  static __ACCEL_HOST_DEVICE Word Fma(Word a, Word b, Word c) {
    return Apply(
        [](auto x, auto y, auto z) {
          __ACCEL_NO_CONTRACTION
          return __builtin_elementwise_fma(x, y, z);
        },
        a, b, c);
  }

#elif defined(__ACCEL_F16C)

  static __ACCEL_HOST_DEVICE float Widen(uint16_t bits) {
    return BitCast<_Float16>(bits);
  }
  static __ACCEL_HOST_DEVICE uint16_t Narrow(float value) {
    const uint16_t bits = BitCast<uint16_t>(static_cast<_Float16>(value));
    return value != value ? 0x7FFF : bits;
  }

#else

  // Not every x86-64 CPU converts the format, and none has a library call.
  typedef MiniFloat<10, 15> Finite;
  static __ACCEL_HOST_DEVICE float Widen(uint16_t bits) {
    const uint32_t code = bits & 0x7FFF;
    return AttachSign(code < kInfinity
                          ? Finite::Decode(code)
                          : BitCast<float>(code << 13 | 0x7F800000),
                      bits >> 15);
  }
  static __ACCEL_HOST_DEVICE uint16_t Narrow(float value) {
    const uint32_t code = Finite::Encode(value);
    const uint32_t sign = uint32_t{HasSignBit(value)} << 15;
    return value != value ? 0x7FFF
                          : sign | (code < kInfinity ? code : kInfinity);
  }

#endif
};

struct Bfloat16 : ThroughFloat<Bfloat16> {
  static constexpr uint32_t kOnes = 0x3F803F80;
  static constexpr uint16_t kInfinity = 0x7F80;
  static constexpr bool kHasExactProducts = false;

  static __ACCEL_HOST_DEVICE float Widen(uint16_t bits) {
    return BitCast<float>(uint32_t{bits} << 16);
  }

#if __ACCEL_NVIDIA_ARCH >= 800
  __ACCEL_PTX_NARROW("bf16")
  __ACCEL_PTX_SM_80("bf16")
  __ACCEL_PTX_WORDS(__ACCEL_PTX_TERNARY, Fma, "fma.rn", "bf16")
#elif defined(__gfx950__) && defined(__ACCEL_PASSES)
  static __ACCEL_HOST_DEVICE uint16_t Narrow(float value) {
    return BitCast<uint16_t>(static_cast<__bf16>(value));
  }
#else
  static __ACCEL_HOST_DEVICE uint16_t Narrow(float value) {
    const uint32_t bits = BitCast<uint32_t>(value);
    return value != value ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  }
#endif

#if __ACCEL_NVIDIA_ARCH >= 900
  __ACCEL_PTX_ARITHMETIC("bf16")
#endif
};

#undef __ACCEL_PTX_SM_80
#undef __ACCEL_PTX_ARITHMETIC
#undef __ACCEL_PTX_NARROW
#undef __ACCEL_PTX_ATOMIC
#undef __ACCEL_PTX_TERNARY
#undef __ACCEL_PTX_BINARY
#undef __ACCEL_PTX_WORDS

// Rounds a number to the Format in the direction `mode`.
template <typename Format, typename Number>
__ACCEL_HOST_DEVICE uint16_t NarrowNumber(Number number, Rounding mode) {
  // An integer that a float cannot hold is beyond the range of half.
  const float value = kIsInteger<Number> && kIsSame<Format, Float16>
                          ? static_cast<float>(number)
                          : PrepareNarrowing(number);
  const uint16_t nearest = Format::Narrow(value);
  const float restored = Format::Widen(nearest);
  return Redirect(nearest, (value > restored) - (value < restored), mode);
}

// Converts toward zero, with saturation.
template <typename Integer>
__ACCEL_HOST_DEVICE Integer TruncateFloat(float value) {
  using Limits = IntegerLimits<Integer>;
  if constexpr (sizeof(Integer) == 8) {
    return Limits::kIsSigned ? __float2ll_rz(value) : __float2ull_rz(value);
  } else if constexpr (sizeof(Integer) == 4) {
    return Limits::kIsSigned ? __float2int_rz(value) : __float2uint_rz(value);
  } else {
    const int wide = __float2int_rz(value);
    return wide < Limits::kMin   ? Limits::kMin
           : wide > Limits::kMax ? Limits::kMax
                                 : wide;
  }
}

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_HALF_FORMATS_H_
