// CUDA's SIMD intrinsics on the two halves or four bytes of a word, such as
// __vsub4, and its dynamic programming intrinsics, such as __vimax3_s32.
//
// HIP lacks these, so they are templates, which yield to the user's own.

#ifndef ACCEL_COMPILER_DIALECT_SIMD_H_
#define ACCEL_COMPILER_DIALECT_SIMD_H_

namespace __accel {

// Operations on all `kCount` lanes of a word at once. A mask has all or none of
// each lane's bits.
template <int kCount, bool kIsSigned>
struct Lanes {
  static constexpr int kWidth = 32 / kCount;
  static constexpr unsigned kOnes = ~0U >> (32 - kWidth);
  // The lowest and the highest bit of each lane.
  static constexpr unsigned kLow = ~0U / kOnes;
  static constexpr unsigned kHigh = kLow << (kWidth - 1);
  // Maps the lanes to unsigned values of the same order.
  static constexpr unsigned kBias = kIsSigned ? kHigh : 0;

#define __ACCEL_OPERATION static __ACCEL_HOST_DEVICE unsigned

  // Returns the mask of the lanes whose highest bit is set.
  __ACCEL_OPERATION MakeMask(unsigned a) {
    return (a >> (kWidth - 1) & kLow) * kOnes;
  }
  __ACCEL_OPERATION Select(unsigned mask, unsigned a, unsigned b) {
    return (a & mask) | (b & ~mask);
  }

  __ACCEL_OPERATION Add(unsigned a, unsigned b) {
    if (kCount == 1) return a + b;
    return ((a & ~kHigh) + (b & ~kHigh)) ^ ((a ^ b) & kHigh);
  }
  __ACCEL_OPERATION Subtract(unsigned a, unsigned b) {
    return ((a | kHigh) - (b & ~kHigh)) ^ (~(a ^ b) & kHigh);
  }

  __ACCEL_OPERATION NotEqual(unsigned a, unsigned b) {
    return MakeMask((((a ^ b) & ~kHigh) + ~kHigh) | (a ^ b));
  }
  __ACCEL_OPERATION Less(unsigned a, unsigned b) {
    if (kCount == 1) return (kIsSigned ? int(a) < int(b) : a < b) ? ~0U : 0;
    return MakeMask(Select(a ^ b, b ^ kBias, Subtract(a, b)));
  }

  __ACCEL_OPERATION Min(unsigned a, unsigned b) {
    return Select(Less(a, b), a, b);
  }
  __ACCEL_OPERATION Max(unsigned a, unsigned b) {
    return Select(Less(a, b), b, a);
  }
  __ACCEL_OPERATION Distance(unsigned a, unsigned b) {
    return Subtract(Max(a, b), Min(a, b));
  }

  // Returns the signed limit that has the sign of `a`.
  __ACCEL_OPERATION GetLimit(unsigned a) { return MakeMask(a) ^ ~kHigh; }
  __ACCEL_OPERATION AddSaturated(unsigned a, unsigned b) {
    const unsigned sum = Add(a, b);
    if (!kIsSigned) return sum | Less(sum, a);
    return Select(MakeMask(~(a ^ b) & (a ^ sum)), GetLimit(a), sum);
  }
  __ACCEL_OPERATION SubtractSaturated(unsigned a, unsigned b) {
    const unsigned difference = Subtract(a, b);
    if (!kIsSigned) return difference & ~Less(a, b);
    return Select(MakeMask((a ^ b) & (a ^ difference)), GetLimit(a),
                  difference);
  }

  __ACCEL_OPERATION AverageDown(unsigned a, unsigned b) {
    return (((a ^ kBias) & (b ^ kBias)) + ((a ^ b) >> 1 & ~kHigh)) ^ kBias;
  }
  // Rounds away from zero.
  __ACCEL_OPERATION Average(unsigned a, unsigned b) {
    const unsigned down = AverageDown(a, b);
    return down + ((a ^ b) & kLow & ~MakeMask(down & kBias));
  }

  __ACCEL_OPERATION Sum(unsigned a) {
    unsigned sum = 0;
    for (int i = 0; i < kCount; ++i) sum += a >> i * kWidth & kOnes;
    return sum;
  }

#undef __ACCEL_OPERATION
};

}  // namespace __accel

// Defines `name` to return `result`, in which L is the Lanes.
#define __ACCEL_SIMD(name, count, is_signed, Word, parameters, result) \
  template <typename L = __accel::Lanes<count, is_signed>>             \
  __ACCEL_HOST_DEVICE Word name parameters {                           \
    return result;                                                     \
  }

#define __ACCEL_UNARY(name, result)                              \
  __ACCEL_SIMD(name##2, 2, true, unsigned, (unsigned a), result) \
  __ACCEL_SIMD(name##4, 4, true, unsigned, (unsigned a), result)
#define __ACCEL_BINARY(name, is_signed, result)                           \
  __ACCEL_SIMD(name##2, 2, is_signed, unsigned, (unsigned a, unsigned b), \
               result)                                                    \
  __ACCEL_SIMD(name##4, 4, is_signed, unsigned, (unsigned a, unsigned b), \
               result)
#define __ACCEL_EITHER_SIGN(name, result) \
  __ACCEL_BINARY(name##s, true, result) __ACCEL_BINARY(name##u, false, result)
#define __ACCEL_ORDER(relation, mask)         \
  __ACCEL_EITHER_SIGN(__vcmp##relation, mask) \
  __ACCEL_EITHER_SIGN(__vset##relation, mask& L::kLow)

__ACCEL_UNARY(__vabs, L::Distance(a, 0))
__ACCEL_UNARY(__vabsss, L::Max(a, L::SubtractSaturated(0, a)))
__ACCEL_UNARY(__vneg, L::Subtract(0, a))
__ACCEL_UNARY(__vnegss, L::SubtractSaturated(0, a))
__ACCEL_BINARY(__vadd, false, L::Add(a, b))
__ACCEL_BINARY(__vaddss, true, L::AddSaturated(a, b))
__ACCEL_BINARY(__vaddus, false, L::AddSaturated(a, b))
__ACCEL_BINARY(__vsub, false, L::Subtract(a, b))
__ACCEL_BINARY(__vsubss, true, L::SubtractSaturated(a, b))
__ACCEL_BINARY(__vsubus, false, L::SubtractSaturated(a, b))
__ACCEL_BINARY(__vhaddu, false, L::AverageDown(a, b))
__ACCEL_BINARY(__vcmpeq, false, ~L::NotEqual(a, b))
__ACCEL_BINARY(__vcmpne, false, L::NotEqual(a, b))
__ACCEL_BINARY(__vseteq, false, ~L::NotEqual(a, b) & L::kLow)
__ACCEL_BINARY(__vsetne, false, L::NotEqual(a, b) & L::kLow)
__ACCEL_EITHER_SIGN(__vabsdiff, L::Distance(a, b))
__ACCEL_EITHER_SIGN(__vavg, L::Average(a, b))
__ACCEL_EITHER_SIGN(__vmax, L::Max(a, b))
__ACCEL_EITHER_SIGN(__vmin, L::Min(a, b))
__ACCEL_EITHER_SIGN(__vsad, L::Sum(L::Distance(a, b)))
__ACCEL_ORDER(ge, ~L::Less(a, b))
__ACCEL_ORDER(gt, L::Less(b, a))
__ACCEL_ORDER(le, ~L::Less(b, a))
__ACCEL_ORDER(lt, L::Less(a, b))

// The forms for every lane type.
#define __ACCEL_EXTREME(name, Extreme, type, count, is_signed, Word)      \
  __ACCEL_SIMD(__vi##name##3_##type, count, is_signed, Word,              \
               (Word a, Word b, Word c), L::Extreme(L::Extreme(a, b), c)) \
  __ACCEL_SIMD(__viadd##name##_##type, count, is_signed, Word,            \
               (Word a, Word b, Word c), L::Extreme(L::Add(a, b), c))
// The forms that also clamp to zero.
#define __ACCEL_RELU(name, Extreme, type, count, Word)           \
  __ACCEL_SIMD(__vi##name##_##type##_relu, count, true, Word,    \
               (Word a, Word b), L::Max(L::Extreme(a, b), 0))    \
  __ACCEL_SIMD(__vi##name##3_##type##_relu, count, true, Word,   \
               (Word a, Word b, Word c),                         \
               L::Max(L::Extreme(L::Extreme(a, b), c), 0))       \
  __ACCEL_SIMD(__viadd##name##_##type##_relu, count, true, Word, \
               (Word a, Word b, Word c),                         \
               L::Max(L::Extreme(L::Add(a, b), c), 0))
// The forms that also report in which lanes `a` is the result.
#define __ACCEL_PREDICATED(name, Extreme, sign, is_signed, Word)            \
  __ACCEL_EXTREME(name, Extreme, sign##32, 1, is_signed, Word)              \
  __ACCEL_EXTREME(name, Extreme, sign##16x2, 2, is_signed, unsigned)        \
  __ACCEL_SIMD(__vib##name##_##sign##32, 1, is_signed, Word,                \
               (Word a, Word b, bool* is_first),                            \
               (*is_first = Word(L::Extreme(a, b)) == a, L::Extreme(a, b))) \
  __ACCEL_SIMD(__vib##name##_##sign##16x2, 2, is_signed, unsigned,          \
               (unsigned a, unsigned b, bool* high, bool* low),             \
               (*high = (L::Extreme(a, b) ^ a) >> 16 == 0,                  \
                *low = (L::Extreme(a, b) ^ a) << 16 == 0, L::Extreme(a, b)))
#define __ACCEL_DYNAMIC_PROGRAMMING(name, Extreme)      \
  __ACCEL_PREDICATED(name, Extreme, s, true, int)       \
  __ACCEL_PREDICATED(name, Extreme, u, false, unsigned) \
  __ACCEL_RELU(name, Extreme, s32, 1, int)              \
  __ACCEL_RELU(name, Extreme, s16x2, 2, unsigned)
__ACCEL_DYNAMIC_PROGRAMMING(max, Max)
__ACCEL_DYNAMIC_PROGRAMMING(min, Min)

#undef __ACCEL_DYNAMIC_PROGRAMMING
#undef __ACCEL_PREDICATED
#undef __ACCEL_RELU
#undef __ACCEL_EXTREME
#undef __ACCEL_ORDER
#undef __ACCEL_EITHER_SIGN
#undef __ACCEL_BINARY
#undef __ACCEL_UNARY
#undef __ACCEL_SIMD

#endif  // ACCEL_COMPILER_DIALECT_SIMD_H_
