// Dot products of packed 8-bit and 16-bit integers, added to a sum.
//
// HIP lacks these, so they are templates, which yield to the user's own.

#ifndef ACCEL_COMPILER_DIALECT_DOT_PRODUCT_H_
#define ACCEL_COMPILER_DIALECT_DOT_PRODUCT_H_

namespace __accel {

#ifdef ACCEL_TARGET_SPIRV
__device__ __attribute__((const)) int SignedDot(int a, int b) __asm__(
    "_Z20dot_4x8packed_ss_intjj");
__device__ __attribute__((const)) unsigned UnsignedDot(int a, int b) __asm__(
    "_Z21dot_4x8packed_uu_uintjj");
#endif

// Returns element `index` of `word`, which has elements of `width` bits.
template <typename Word>
__ACCEL_INLINE unsigned GetElement(Word word, int index, int width) {
  return static_cast<Word>(static_cast<unsigned>(word)
                           << (32 - width * (index + 1))) >>
         (32 - width);
}

// Word is int or unsigned, and gives the elements' signedness.
template <typename Word>
__ACCEL_INLINE Word Dot4(Word a, Word b, Word sum) {
  [[maybe_unused]] constexpr bool kIsSigned = kIsSame<Word, int>;
#if defined(ACCEL_TARGET_NVIDIA)
  if constexpr (kIsSigned) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  } else {
    asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  }
  return sum;
#elif defined(ACCEL_TARGET_AMD) && __has_builtin(__builtin_amdgcn_sudot4)
  return __builtin_amdgcn_sudot4(kIsSigned, a, kIsSigned, b, sum, false);
#elif defined(ACCEL_TARGET_AMD) && __has_builtin(__builtin_amdgcn_sdot4)
  return kIsSigned ? __builtin_amdgcn_sdot4(a, b, sum, false)
                   : __builtin_amdgcn_udot4(a, b, sum, false);
#elif defined(ACCEL_TARGET_SPIRV)
  return sum + (kIsSigned ? SignedDot(a, b) : UnsignedDot(a, b));
#else
  unsigned result = sum;
  for (int i = 0; i < 4; ++i)
    result += GetElement(a, i, 8) * GetElement(b, i, 8);
  return result;
#endif
}

// Multiplies the two halves of `a` by the two low bytes of `b`.
template <typename Word>
__ACCEL_INLINE Word Dot2(Word a, Word b, Word sum) {
#if defined(ACCEL_TARGET_NVIDIA)
  if constexpr (kIsSame<Word, int>) {
    asm("dp2a.lo.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  } else {
    asm("dp2a.lo.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  }
  return sum;
#else
  return sum + GetElement(a, 0, 16) * GetElement(b, 0, 8) +
         GetElement(a, 1, 16) * GetElement(b, 1, 8);
#endif
}

}  // namespace __accel

#define __ACCEL_DOT(name, Word, VectorA, VectorB, Dot, shift)          \
  template <typename Dependent = Word>                                 \
  __ACCEL_INLINE Word name(Word a, Word b, Word sum) {                 \
    return __accel::Dot<Dependent>(a, b >> shift, sum);                \
  }                                                                    \
  template <typename Dependent = Word>                                 \
  __ACCEL_INLINE Word name(VectorA a, VectorB b, Word sum) {           \
    return __accel::Dot(__accel::BitCast<Dependent>(a),                \
                        __accel::BitCast<Dependent>(b) >> shift, sum); \
  }
__ACCEL_DOT(__dp4a, int, char4, char4, Dot4, 0)
__ACCEL_DOT(__dp4a, unsigned, uchar4, uchar4, Dot4, 0)
__ACCEL_DOT(__dp2a_lo, int, short2, char4, Dot2, 0)
__ACCEL_DOT(__dp2a_lo, unsigned, ushort2, uchar4, Dot2, 0)
__ACCEL_DOT(__dp2a_hi, int, short2, char4, Dot2, 16)
__ACCEL_DOT(__dp2a_hi, unsigned, ushort2, uchar4, Dot2, 16)
#undef __ACCEL_DOT

#endif  // ACCEL_COMPILER_DIALECT_DOT_PRODUCT_H_
