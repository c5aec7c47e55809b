// AMD's matrix instructions: MFMA on gfx9, and WMMA on gfx11 and gfx12.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_AMD_INSTRUCTIONS_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_AMD_INSTRUCTIONS_H_

#include "wmma_registers.h"

namespace __accel::wmma {

// Adds a product of operands of the format T to a matrix of kSize rows and
// columns. Consecutive groups of kSize lanes each supply kDepth elements of
// every row of A and column of B, and receive kRun rows of the result in turn.
// For a kSize of 4, each group computes a product of its own instead.
// `kIsDeep` says that a lane has a multiple of eight elements to supply.
template <int kSize, typename T, bool kIsDeep>
struct Instruction {
  static constexpr int kDepth = 0;
};

// `call` is an expression in the operands `a` and `b` and the sums `c`.
#define __ACCEL_INSTRUCTION_IF(is_deep, size, T, Operand, run, call)        \
  struct Instruction<size, T, is_deep> {                                    \
    static constexpr int kDepth = sizeof(Operand) / sizeof(Storage<T>);     \
    static constexpr int kRun = run;                                        \
    template <typename Elements, typename Sums>                             \
    static __ACCEL_INLINE Sums Run(Elements left, Elements right, Sums c) { \
      const auto a = BitCast<Operand>(left), b = BitCast<Operand>(right);   \
      return call;                                                          \
    }                                                                       \
  }
#define __ACCEL_INSTRUCTION(...) \
  template <bool kIsDeep>        \
  __ACCEL_INSTRUCTION_IF(kIsDeep, __VA_ARGS__)

using Halves4 = Vector<_Float16, 4>;
using Halves8 = Vector<_Float16, 8>;
using Halves16 = Vector<_Float16, 16>;
using Shorts4 = Vector<short, 4>;
using Shorts8 = Vector<short, 8>;
using Shorts16 = Vector<short, 16>;
using Ints2 = Vector<int, 2>;
using Ints4 = Vector<int, 4>;
using Floats2 = Vector<float, 2>;

// clang-format off
#if defined(__GFX9__)

#define __ACCEL_MFMA(name) __builtin_amdgcn_mfma_##name(a, b, c, 0, 0, 0)
__ACCEL_INSTRUCTION(4, __half, Halves4, 4, __ACCEL_MFMA(f32_4x4x4f16));
__ACCEL_INSTRUCTION(16, __half, Halves4, 4, __ACCEL_MFMA(f32_16x16x16f16));
__ACCEL_INSTRUCTION(32, __half, Halves4, 4, __ACCEL_MFMA(f32_32x32x8f16));
__ACCEL_INSTRUCTION(4, __nv_bfloat16, Shorts4, 4, __ACCEL_MFMA(f32_4x4x4bf16_1k));
__ACCEL_INSTRUCTION(16, __nv_bfloat16, Shorts4, 4, __ACCEL_MFMA(f32_16x16x16bf16_1k));
__ACCEL_INSTRUCTION(32, __nv_bfloat16, Shorts4, 4, __ACCEL_MFMA(f32_32x32x8bf16_1k));
__ACCEL_INSTRUCTION(4, float, float, 4, __ACCEL_MFMA(f32_4x4x1f32));
__ACCEL_INSTRUCTION(16, float, float, 4, __ACCEL_MFMA(f32_16x16x4f32));
__ACCEL_INSTRUCTION(32, float, float, 4, __ACCEL_MFMA(f32_32x32x2f32));
__ACCEL_INSTRUCTION(16, double, double, 1, __ACCEL_MFMA(f64_16x16x4f64));
__ACCEL_INSTRUCTION(4, signed char, int, 4, __ACCEL_MFMA(i32_4x4x4i8));
#ifdef __gfx90a__
__ACCEL_INSTRUCTION(16, signed char, int, 4, __ACCEL_MFMA(i32_16x16x16i8));
__ACCEL_INSTRUCTION(32, signed char, int, 4, __ACCEL_MFMA(i32_32x32x8i8));
#else
__ACCEL_INSTRUCTION(16, signed char, long, 4, __ACCEL_MFMA(i32_16x16x32_i8));
__ACCEL_INSTRUCTION(32, signed char, long, 4, __ACCEL_MFMA(i32_32x32x16_i8));
#endif
#ifdef __gfx942__
__ACCEL_INSTRUCTION(16, precision::tf32, Floats2, 4, __ACCEL_MFMA(f32_16x16x8_xf32));
__ACCEL_INSTRUCTION(32, precision::tf32, Floats2, 4, __ACCEL_MFMA(f32_32x32x4_xf32));
#endif
#ifdef __gfx950__
using Bfloats8 = Vector<__bf16, 8>;
template <> __ACCEL_INSTRUCTION_IF(true, 16, __half, Halves8, 4, __ACCEL_MFMA(f32_16x16x32_f16));
template <> __ACCEL_INSTRUCTION_IF(true, 32, __half, Halves8, 4, __ACCEL_MFMA(f32_32x32x16_f16));
template <> __ACCEL_INSTRUCTION_IF(true, 16, __nv_bfloat16, Bfloats8, 4, __ACCEL_MFMA(f32_16x16x32_bf16));
template <> __ACCEL_INSTRUCTION_IF(true, 32, __nv_bfloat16, Bfloats8, 4, __ACCEL_MFMA(f32_32x32x16_bf16));
#endif
#undef __ACCEL_MFMA

#elif defined(__GFX11__)

#define __ACCEL_WMMA(name, ...) __builtin_amdgcn_wmma_##name##_w32(__VA_ARGS__)
__ACCEL_INSTRUCTION(16, __half, Halves16, 1, __ACCEL_WMMA(f32_16x16x16_f16, a, b, c));
__ACCEL_INSTRUCTION(16, __nv_bfloat16, Shorts16, 1, __ACCEL_WMMA(f32_16x16x16_bf16, a, b, c));
__ACCEL_INSTRUCTION(16, signed char, Ints4, 1, __ACCEL_WMMA(i32_16x16x16_iu8, true, a, true, b, c, false));
__ACCEL_INSTRUCTION(16, unsigned char, Ints4, 1, __ACCEL_WMMA(i32_16x16x16_iu8, false, a, false, b, c, false));
#undef __ACCEL_WMMA

#else

#define __ACCEL_WMMA(name, ...) __builtin_amdgcn_wmma_##name##_w32_gfx12(__VA_ARGS__)
__ACCEL_INSTRUCTION(16, __half, Halves8, 8, __ACCEL_WMMA(f32_16x16x16_f16, a, b, c));
__ACCEL_INSTRUCTION(16, __nv_bfloat16, Shorts8, 8, __ACCEL_WMMA(f32_16x16x16_bf16, a, b, c));
__ACCEL_INSTRUCTION(16, signed char, Ints2, 8, __ACCEL_WMMA(i32_16x16x16_iu8, true, a, true, b, c, false));
__ACCEL_INSTRUCTION(16, unsigned char, Ints2, 8, __ACCEL_WMMA(i32_16x16x16_iu8, false, a, false, b, c, false));
#undef __ACCEL_WMMA

#endif
// clang-format on

#undef __ACCEL_INSTRUCTION
#undef __ACCEL_INSTRUCTION_IF

// A tf32 value, once its low bits are cleared, is a float.
template <int kSize, bool kIsDeep>
struct Instruction<kSize, precision::tf32, kIsDeep>
    : Instruction<kSize, float, kIsDeep> {};

#ifdef __GFX9__
// MFMA has only signed bytes. With m = -128, an unsigned byte is x - m, where x
// is that byte with its top bit flipped, and (x - m)(y - m) has four terms.
template <int kSize, bool kIsDeep>
struct Instruction<kSize, unsigned char, kIsDeep>
    : Instruction<kSize, signed char, kIsDeep> {
  template <typename Elements, typename Sums>
  static __ACCEL_INLINE Sums Run(Elements left, Elements right, Sums c) {
    using Signed = Instruction<kSize, signed char, kIsDeep>;
    const auto m = static_cast<Bits<Elements>>(0x8080808080808080);
    const auto x = BitCast<Bits<Elements>>(left) ^ m;
    const auto y = BitCast<Bits<Elements>>(right) ^ m;
    return Signed::Run(x, y, Signed::Run(m, m, c)) -
           Signed::Run(x, m, Signed::Run(m, y, Sums{}));
  }
};
#endif

}  // namespace __accel::wmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_AMD_INSTRUCTIONS_H_
