// The floating-point formats of 8 bits and fewer, and the types that hold one,
// two or four values of a format.

#ifndef ACCEL_COMPILER_DIALECT_FP8_FORMATS_H_
#define ACCEL_COMPILER_DIALECT_FP8_FORMATS_H_

#include "bfloat16.h"
#include "half.h"
#include "mini_float.h"

namespace __accel {

// Which codes of a format are not finite.
enum class Specials {
  kInfinityAndNan,  // The codes after the largest: first infinity, then NaN.
  kNan,             // The code after the largest.
  kNanForMinusZero,
  kNone,
};

// Conversions of two values in terms of those of one.
template <typename Format>
struct ByLane {
  static __ACCEL_HOST_DEVICE uint32_t Narrow2(float low, float high,
                                              bool saturate) {
    return Format::Narrow(low, saturate) | Format::Narrow(high, saturate)
                                               << Format::kWidth;
  }
  static __ACCEL_HOST_DEVICE float2 Widen2(uint32_t pair) {
    return {Format::Widen(pair), Format::Widen(pair >> Format::kWidth)};
  }
  static __ACCEL_HOST_DEVICE __half2 WidenToHalf2(uint32_t pair) {
    return __float22half2_rn(Format::Widen2(pair));
  }
};

// A signed format of `kBits` bits, whose largest finite value has the code
// `kMax`.
template <int kBits, int kMantissaBits, int kBias, uint32_t kMax,
          Specials kSpecials>
struct TinyFloat
    : ByLane<TinyFloat<kBits, kMantissaBits, kBias, kMax, kSpecials>> {
  typedef MiniFloat<kMantissaBits, kBias> Finite;
  static constexpr int kWidth = kBits;
  static constexpr uint32_t kSign = 1 << (kBits - 1);
  static constexpr bool kHasMinusZero = kSpecials != Specials::kNanForMinusZero;
  static constexpr uint32_t kNan = kHasMinusZero ? kSign - 1 : kSign;

  // Rounds to nearest, with ties to even. A value that is too large becomes the
  // largest one if `saturate`, else infinity or NaN.
  static __ACCEL_HOST_DEVICE uint32_t Narrow(float value, bool saturate) {
    uint32_t code = Finite::Encode(value);
    if (code > kMax) code = saturate ? kMax : kMax + 1;
    const bool is_negative = HasSignBit(value) && (kHasMinusZero || code != 0);
    return value != value ? kNan : is_negative ? kSign | code : code;
  }

  // Converts the lowest `kBits` of `bits`.
  static __ACCEL_HOST_DEVICE float Widen(uint32_t bits) {
    const uint32_t code = bits & (kSign - 1);
    const bool is_negative = bits & kSign;
    if (kSpecials == Specials::kInfinityAndNan && code == kMax + 1) {
      return AttachSign(BitCast<float>(0x7F800000), is_negative);
    }
    const bool is_nan = kHasMinusZero ? code > kMax : is_negative && code == 0;
    return is_nan ? BitCast<float>(0x7FFFFFFF)
                  : AttachSign(Finite::Decode(code), is_negative);
  }
};

typedef TinyFloat<8, 3, 7, 0x7E, Specials::kNan> PortableE4M3;
typedef TinyFloat<8, 2, 15, 0x7B, Specials::kInfinityAndNan> PortableE5M2;
typedef TinyFloat<8, 3, 8, 0x7F, Specials::kNanForMinusZero> E4M3Fnuz;
typedef TinyFloat<8, 2, 16, 0x7F, Specials::kNanForMinusZero> E5M2Fnuz;
typedef TinyFloat<4, 1, 1, 0x7, Specials::kNone> E2M1;

#if __ACCEL_NVIDIA_ARCH >= 900
#define __ACCEL_PTX_FORMAT(Name, type)                                       \
  struct Name : Portable##Name {                                             \
    static __ACCEL_HOST_DEVICE uint32_t Narrow2(float low, float high,       \
                                                bool saturate) {             \
      if (!saturate) return Portable##Name::Narrow2(low, high, saturate);    \
      uint16_t pair;                                                         \
      asm("cvt.rn.satfinite." type "x2.f32 %0, %1, %2;"                      \
          : "=h"(pair)                                                       \
          : "f"(high), "f"(low));                                            \
      return pair;                                                           \
    }                                                                        \
    static __ACCEL_HOST_DEVICE uint32_t Narrow(float value, bool saturate) { \
      return Narrow2(value, 0, saturate);                                    \
    }                                                                        \
    static __ACCEL_HOST_DEVICE __half2 WidenToHalf2(uint32_t pair) {         \
      uint32_t word;                                                         \
      asm("cvt.rn.f16x2." type "x2 %0, %1;"                                  \
          : "=r"(word)                                                       \
          : "h"(static_cast<uint16_t>(pair)));                               \
      return FromWord(Float16(), word);                                      \
    }                                                                        \
    static __ACCEL_HOST_DEVICE float2 Widen2(uint32_t pair) {                \
      return __half22float2(WidenToHalf2(pair));                             \
    }                                                                        \
    static __ACCEL_HOST_DEVICE float Widen(uint32_t bits) {                  \
      return Widen2(bits).x;                                                 \
    }                                                                        \
  };
__ACCEL_PTX_FORMAT(E4M3, "e4m3")
__ACCEL_PTX_FORMAT(E5M2, "e5m2")
#undef __ACCEL_PTX_FORMAT
#else
typedef PortableE4M3 E4M3;
typedef PortableE5M2 E5M2;
#endif

// A scale factor: 2 to the power of the code minus 127, or NaN for 255.
struct E8M0 : ByLane<E8M0> {
  static constexpr int kWidth = 8;

  // Rounds the absolute value of `value`, up if `round_up`, else down.
  static __ACCEL_HOST_DEVICE uint32_t Narrow(float value, bool saturate,
                                             bool round_up = true) {
    const uint32_t magnitude = BitCast<uint32_t>(value) & 0x7FFFFFFF;
    if (value != value) return 255;
    if (magnitude <= 0x00400000) return 0;
    const uint32_t code = (magnitude + (round_up ? 0x7FFFFF : 0)) >> 23;
    return saturate && code == 255 ? 254 : code;
  }
  static __ACCEL_HOST_DEVICE float Widen(uint32_t bits) {
    const uint32_t code = bits & 255;
    return BitCast<float>(code == 255 ? 0x7FFFFFFF
                          : code == 0 ? 0x00400000
                                      : code << 23);
  }
};

}  // namespace __accel

// Defines the types prefix_suffix, prefixx2_suffix and prefixx4_suffix for the
// Format. Their constructors saturate. `specifier` is `explicit` if a float and
// a number do not convert implicitly.
#define __ACCEL_TINY_TYPES(prefix, suffix, Format, specifier)                  \
  struct prefix##_##suffix {                                                   \
    prefix##_##suffix() = default;                                             \
    __ACCEL_HOST_DEVICE specifier prefix##_##suffix(float value)               \
        : __x(Format::Narrow(value, true)) {}                                  \
    template <typename Number, typename = __accel::IfNumbers<Number>>          \
    __ACCEL_HOST_DEVICE specifier prefix##_##suffix(Number value)              \
        : prefix##_##suffix(__accel::PrepareNarrowing(value)) {}               \
    __ACCEL_HOST_DEVICE specifier operator float() const {                     \
      return Format::Widen(__x);                                               \
    }                                                                          \
    __ACCEL_HOST_DEVICE explicit operator double() const {                     \
      return Format::Widen(__x);                                               \
    }                                                                          \
    __ACCEL_HOST_DEVICE explicit operator bool() const {                       \
      return Format::Widen(__x) != 0;                                          \
    }                                                                          \
    __ACCEL_HOST_DEVICE explicit operator __half() const {                     \
      return Format::WidenToHalf2(__x).x;                                      \
    }                                                                          \
    __ACCEL_HOST_DEVICE explicit operator __nv_bfloat16() const {              \
      return Format::Widen(__x);                                               \
    }                                                                          \
    template <typename Integer,                                                \
              typename = __accel::EnableIf<__accel::kIsInteger<Integer>>>      \
    __ACCEL_HOST_DEVICE explicit operator Integer() const {                    \
      return __accel::TruncateFloat<Integer>(Format::Widen(__x));              \
    }                                                                          \
    prefix##_storage_t __x;                                                    \
  };                                                                           \
  struct prefix##x2_##suffix {                                                 \
    prefix##x2_##suffix() = default;                                           \
    template <typename Pair, typename = decltype(Pair::y)>                     \
    __ACCEL_HOST_DEVICE specifier prefix##x2_##suffix(Pair pair)               \
        : __x(__accel::NarrowPair<Format>(pair, true)) {}                      \
    __ACCEL_HOST_DEVICE operator float2() const {                              \
      return Format::Widen2(__x);                                              \
    }                                                                          \
    __ACCEL_HOST_DEVICE specifier operator __half2() const {                   \
      return Format::WidenToHalf2(__x);                                        \
    }                                                                          \
    __ACCEL_HOST_DEVICE explicit operator __nv_bfloat162() const {             \
      return __float22bfloat162_rn(Format::Widen2(__x));                       \
    }                                                                          \
    prefix##x2_storage_t __x;                                                  \
  };                                                                           \
  struct prefix##x4_##suffix {                                                 \
    prefix##x4_##suffix() = default;                                           \
    template <typename Pair, typename = decltype(Pair::y)>                     \
    __ACCEL_HOST_DEVICE specifier prefix##x4_##suffix(Pair low, Pair high)     \
        : __x(__accel::NarrowPair<Format>(low, true) |                         \
              __accel::NarrowPair<Format>(high, true) << 2 * Format::kWidth) { \
    }                                                                          \
    template <typename Vector, typename = decltype(Vector::w)>                 \
    __ACCEL_HOST_DEVICE specifier prefix##x4_##suffix(Vector vector)           \
        : prefix##x4_##suffix(vector, Vector{vector.z, vector.w}) {}           \
    __ACCEL_HOST_DEVICE operator float4() const {                              \
      const float2 low = Format::Widen2(__x);                                  \
      const float2 high = Format::Widen2(__x >> 2 * Format::kWidth);           \
      return {low.x, low.y, high.x, high.y};                                   \
    }                                                                          \
    prefix##x4_storage_t __x;                                                  \
  };

namespace __accel {

// Converts the members x and y of `pair`.
template <typename Format, typename Pair>
__ACCEL_HOST_DEVICE uint32_t NarrowPair(Pair pair, bool saturate) {
  return Format::Narrow2(PrepareNarrowing(pair.x), PrepareNarrowing(pair.y),
                         saturate);
}

}  // namespace __accel

// Defines the functions vendor_cvt_*_to_fp8 and vendor_cvt_fp8_to_*. Each calls
// `Dispatch(interpretation, function)`, which calls `function` on the format.
#define __ACCEL_FP8_FUNCTIONS(vendor, Dispatch)                              \
  __ACCEL_TO_FP8(vendor, Dispatch, float, float, float, float2, float2,      \
                 float2)                                                     \
  __ACCEL_TO_FP8(vendor, Dispatch, double, double, double, double2, double2, \
                 double2)                                                    \
  __ACCEL_TO_FP8(vendor, Dispatch, halfraw, __half_raw, __half, halfraw2,    \
                 __half2_raw, __half2)                                       \
  __ACCEL_TO_FP8(vendor, Dispatch, bfloat16raw, __nv_bfloat16_raw,           \
                 __nv_bfloat16, bfloat16raw2, __nv_bfloat162_raw,            \
                 __nv_bfloat162)                                             \
  __ACCEL_HOST_DEVICE __half2_raw vendor##_cvt_fp8x2_to_halfraw2(            \
      uint16_t pair, vendor##_fp8_interpretation_t interpretation) {         \
    return Dispatch(interpretation,                                          \
                    [=](auto format) { return format.WidenToHalf2(pair); }); \
  }                                                                          \
  __ACCEL_HOST_DEVICE __half_raw vendor##_cvt_fp8_to_halfraw(                \
      uint8_t code, vendor##_fp8_interpretation_t interpretation) {          \
    return {vendor##_cvt_fp8x2_to_halfraw2(code, interpretation).x};         \
  }

// The conversions from one type of argument, which is the raw form of Value.
#define __ACCEL_TO_FP8(vendor, Dispatch, name, Raw, Value, pair_name, RawPair, \
                       Pair)                                                   \
  __ACCEL_HOST_DEVICE uint8_t vendor##_cvt_##name##_to_fp8(                    \
      Raw raw, vendor##_saturation_t saturate,                                 \
      vendor##_fp8_interpretation_t interpretation) {                          \
    const float value = __accel::PrepareNarrowing<Value>(raw);                 \
    return Dispatch(interpretation, [=](auto format) {                         \
      return format.Narrow(value, saturate);                                   \
    });                                                                        \
  }                                                                            \
  __ACCEL_HOST_DEVICE uint16_t vendor##_cvt_##pair_name##_to_fp8x2(            \
      RawPair raw, vendor##_saturation_t saturate,                             \
      vendor##_fp8_interpretation_t interpretation) {                          \
    return Dispatch(interpretation, [=](auto format) {                         \
      return __accel::NarrowPair<decltype(format), Pair>(raw, saturate);       \
    });                                                                        \
  }

#endif  // ACCEL_COMPILER_DIALECT_FP8_FORMATS_H_
