// The arithmetic, comparisons, math and atomics of a 16-bit floating-point type
// and its pairs. This is a part of half_types.h, whose macros it uses.

// Applies X to the scalar and to the pair, with the infix of their functions.
#define __ACCEL_BOTH(X) X(__ACCEL_SCALAR, ) X(__ACCEL_PAIR, 2)

#define __ACCEL_BINARY(Type, name, Operation) \
  __ACCEL_DEFINE_WORD(                        \
      Type, name, (Type a, Type b),           \
      Format::Operation(__accel::ToWord(a), __accel::ToWord(b)))

// The forms with _rn must not be fused with another operation. As FMAs they
// cannot be.
#define __ACCEL_ARITHMETIC(Type, n)                                            \
  __ACCEL_BINARY(Type, __hadd##n, Add)                                         \
  __ACCEL_BINARY(Type, __hsub##n, Subtract)                                    \
  __ACCEL_BINARY(Type, __hmul##n, Multiply)                                    \
  __ACCEL_BINARY(Type, __hmin##n, Min)                                         \
  __ACCEL_BINARY(Type, __hmax##n, Max)                                         \
  __ACCEL_DEFINE_WORD(Type, __hneg##n, (Type a),                               \
                      __accel::ToWord(a) ^ 0x80008000)                         \
  __ACCEL_DEFINE_WORD(Type, __habs##n, (Type a),                               \
                      __accel::ToWord(a) & 0x7FFF7FFF)                         \
  __ACCEL_DEFINE_WORD(                                                         \
      Type, __hfma##n, (Type a, Type b, Type c),                               \
      Format::Fma(__accel::ToWord(a), __accel::ToWord(b), __accel::ToWord(c))) \
  __ACCEL_DEFINE_WORD(                                                         \
      Type, __hadd##n##_rn, (Type a, Type b),                                  \
      Format::Fma(__accel::ToWord(a), __accel::Bits<Type>(Format::kOnes),      \
                  __accel::ToWord(b)))                                         \
  __ACCEL_DEFINE(Type, __hsub##n##_rn, (Type a, Type b),                       \
                 __hadd##n##_rn<Format>(a, __hneg##n<Format>(b)))              \
  __ACCEL_DEFINE_WORD(Type, __hmul##n##_rn, (Type a, Type b),                  \
                      Format::Fma(__accel::ToWord(a), __accel::ToWord(b),      \
                                  __accel::Bits<Type>(0x80008000)))
__ACCEL_BOTH(__ACCEL_ARITHMETIC)
#undef __ACCEL_ARITHMETIC
#undef __ACCEL_BINARY

// The forms with _sat clamp to [0, 1], and take NaN to 0.
#define __ACCEL_SATURATED(Type, name, parameters, ...)                    \
  __ACCEL_DEFINE_WORD(                                                    \
      Type, name##_sat, parameters,                                       \
      Format::Min(Format::Max(__accel::ToWord(name<Format>(__VA_ARGS__)), \
                              __accel::Bits<Type>(0)),                    \
                  __accel::Bits<Type>(Format::kOnes)))
#define __ACCEL_SATURATED_ARITHMETIC(Type, n)                \
  __ACCEL_SATURATED(Type, __hadd##n, (Type a, Type b), a, b) \
  __ACCEL_SATURATED(Type, __hsub##n, (Type a, Type b), a, b) \
  __ACCEL_SATURATED(Type, __hmul##n, (Type a, Type b), a, b) \
  __ACCEL_SATURATED(Type, __hfma##n, (Type a, Type b, Type c), a, b, c)
__ACCEL_BOTH(__ACCEL_SATURATED_ARITHMETIC)
#undef __ACCEL_SATURATED_ARITHMETIC
#undef __ACCEL_SATURATED

// Defines `scalar_name` and `pair_name`, which evaluate `result` in float for
// each lane `x`.
#define __ACCEL_MATH(scalar_name, pair_name, result)                      \
  __ACCEL_DEFINE_WORD(__ACCEL_SCALAR, scalar_name, (__ACCEL_SCALAR a),    \
                      Format::Map([](float x) { return result; }, a.__x)) \
  __ACCEL_DEFINE_WORD(                                                    \
      __ACCEL_PAIR, pair_name, (__ACCEL_PAIR a),                          \
      Format::Map([](float x) { return result; }, __accel::ToWord(a)))
#define __ACCEL_FUNCTION(name, result) __ACCEL_MATH(h##name, h2##name, result)
__ACCEL_FUNCTION(ceil, ceilf(x))
__ACCEL_FUNCTION(cos, cosf(x))
__ACCEL_FUNCTION(exp, __expf(x))
__ACCEL_FUNCTION(exp10, __exp10f(x))
__ACCEL_FUNCTION(exp2, exp2f(x))
__ACCEL_FUNCTION(floor, floorf(x))
__ACCEL_FUNCTION(log, logf(x))
__ACCEL_FUNCTION(log10, log10f(x))
__ACCEL_FUNCTION(log2, log2f(x))
__ACCEL_FUNCTION(rcp, 1 / x)
__ACCEL_FUNCTION(rint, rintf(x))
__ACCEL_FUNCTION(rsqrt, rsqrtf(x))
__ACCEL_FUNCTION(sin, sinf(x))
__ACCEL_FUNCTION(sqrt, sqrtf(x))
__ACCEL_FUNCTION(tanh, tanhf(x))
__ACCEL_FUNCTION(tanh_approx, tanhf(x))
__ACCEL_FUNCTION(trunc, truncf(x))
#undef __ACCEL_FUNCTION
#undef __ACCEL_MATH

// clang-format off
__ACCEL_DEFINE(__ACCEL_SCALAR, __hdiv, (__ACCEL_SCALAR a, __ACCEL_SCALAR b),
               float(a) / float(b))
__ACCEL_DEFINE(bool, __hisnan, (__ACCEL_SCALAR a),
               (a.__x & 0x7FFF) > Format::kInfinity)
__ACCEL_DEFINE(int, __hisinf, (__ACCEL_SCALAR a),
               (a.__x & 0x7FFF) != Format::kInfinity ? 0 : a.__x >> 15 ? -1 : 1)
__ACCEL_DEFINE_WORD(__ACCEL_SCALAR, __hmin_nan,
                    (__ACCEL_SCALAR a, __ACCEL_SCALAR b),
                    __hisnan(a) || __hisnan(b) ? 0x7FFF
                                               : Format::Min(a.__x, b.__x))
__ACCEL_DEFINE_WORD(__ACCEL_SCALAR, __hmax_nan,
                    (__ACCEL_SCALAR a, __ACCEL_SCALAR b),
                    __hisnan(a) || __hisnan(b) ? 0x7FFF
                                               : Format::Max(a.__x, b.__x))
__ACCEL_DEFINE(__ACCEL_SCALAR, __hfma_relu,
               (__ACCEL_SCALAR a, __ACCEL_SCALAR b, __ACCEL_SCALAR c),
               __hmax_nan<Format>(__hfma<Format>(a, b, c),
                                  __ACCEL_SCALAR(__ACCEL_HALF(_raw){0})))

__ACCEL_DEFINE(__ACCEL_PAIR, __h2div, (__ACCEL_PAIR a, __ACCEL_PAIR b),
               {__hdiv<Format>(a.x, b.x), __hdiv<Format>(a.y, b.y)})
__ACCEL_DEFINE(__ACCEL_PAIR, __hmin2_nan, (__ACCEL_PAIR a, __ACCEL_PAIR b),
               {__hmin_nan<Format>(a.x, b.x), __hmin_nan<Format>(a.y, b.y)})
__ACCEL_DEFINE(__ACCEL_PAIR, __hmax2_nan, (__ACCEL_PAIR a, __ACCEL_PAIR b),
               {__hmax_nan<Format>(a.x, b.x), __hmax_nan<Format>(a.y, b.y)})
__ACCEL_DEFINE(__ACCEL_PAIR, __hfma2_relu,
               (__ACCEL_PAIR a, __ACCEL_PAIR b, __ACCEL_PAIR c),
               __hmax2_nan<Format>(__hfma2<Format>(a, b, c),
                                   __ACCEL_PAIR(__ACCEL_HALF(2_raw){0, 0})))

// Returns a * b + c, where each pair is a complex number.
__ACCEL_DEFINE(__ACCEL_PAIR, __hcmadd,
               (__ACCEL_PAIR a, __ACCEL_PAIR b, __ACCEL_PAIR c),
               __hfma2<Format>(__ACCEL_PAIR(__hneg<Format>(a.y), a.y),
                               __ACCEL_PAIR(b.y, b.x),
                               __hfma2<Format>(__ACCEL_PAIR(a.x, a.x), b, c)))
// clang-format on

// The mask of a pair's lanes for which the scalar function `name` is true.
#define __ACCEL_MASK(name, low, high) \
  ((name<Format> low ? 0xFFFFU : 0) | (name<Format> high ? 0xFFFF0000U : 0))

__ACCEL_DEFINE_WORD(__ACCEL_PAIR, __hisnan2, (__ACCEL_PAIR a),
                    __ACCEL_MASK(__hisnan, (a.x), (a.y)) & Format::kOnes)
__ACCEL_DEFINE_WORD(__ACCEL_PAIR, __hisinf2, (__ACCEL_PAIR a),
                    __ACCEL_MASK(__hisinf, (a.x), (a.y)) & Format::kOnes)

// Defines the four forms of a comparison, which is `result` for floats x and y.
#define __ACCEL_COMPARISON(name, result)                                   \
  __ACCEL_API(bool __h##name(__ACCEL_SCALAR a, __ACCEL_SCALAR b)) {        \
    const float x = Format::Widen(a.__x), y = Format::Widen(b.__x);        \
    return result;                                                         \
  }                                                                        \
  __ACCEL_DEFINE(unsigned, __h##name##2_mask,                              \
                 (__ACCEL_PAIR a, __ACCEL_PAIR b),                         \
                 __ACCEL_MASK(__h##name, (a.x, b.x), (a.y, b.y)))          \
  __ACCEL_DEFINE_WORD(__ACCEL_PAIR, __h##name##2,                          \
                      (__ACCEL_PAIR a, __ACCEL_PAIR b),                    \
                      __h##name##2_mask < Format > (a, b) & Format::kOnes) \
  __ACCEL_DEFINE(bool, __hb##name##2, (__ACCEL_PAIR a, __ACCEL_PAIR b),    \
                 __h##name##2_mask < Format > (a, b) == ~0U)
// clang-format off
__ACCEL_COMPARISON(eq, x == y)
__ACCEL_COMPARISON(ne, x < y || x > y)
__ACCEL_COMPARISON(lt, x < y)
__ACCEL_COMPARISON(le, x <= y)
__ACCEL_COMPARISON(gt, x > y)
__ACCEL_COMPARISON(ge, x >= y)
// These are also true if an operand is NaN.
__ACCEL_COMPARISON(equ, !(x < y || x > y))
__ACCEL_COMPARISON(neu, x != y)
__ACCEL_COMPARISON(ltu, !(x >= y))
__ACCEL_COMPARISON(leu, !(x > y))
__ACCEL_COMPARISON(gtu, !(x <= y))
__ACCEL_COMPARISON(geu, !(x < y))
// clang-format on
#undef __ACCEL_COMPARISON
#undef __ACCEL_MASK

#define __ACCEL_OPERATOR(Type, op, function)                        \
  __ACCEL_DEFINE(Type, operator op, (const Type& a, const Type& b), \
                 function<Format>(a, b))                            \
  __ACCEL_DEFINE(Type&, operator op## =, (Type & a, const Type& b), \
                 a = function<Format>(a, b))
#define __ACCEL_STEP(Type, op, function)                                       \
  __ACCEL_DEFINE(                                                              \
      Type&, operator op, (Type & a),                                          \
      a = function<Format>(                                                    \
          a, __accel::FromWord(Format(), __accel::Bits<Type>(Format::kOnes)))) \
  __ACCEL_API(Type operator op(Type& a, int)) {                                \
    const Type old = a;                                                        \
    operator op<Format>(a);                                                    \
    return old;                                                                \
  }
#define __ACCEL_OPERATORS(Type, n)                    \
  __ACCEL_OPERATOR(Type, +, __hadd##n)                \
  __ACCEL_OPERATOR(Type, -, __hsub##n)                \
  __ACCEL_OPERATOR(Type, *, __hmul##n)                \
  __ACCEL_OPERATOR(Type, /, __h##n##div)              \
  __ACCEL_STEP(Type, ++, __hadd##n)                   \
  __ACCEL_STEP(Type, --, __hsub##n)                   \
  __ACCEL_DEFINE(Type, operator+, (const Type& a), a) \
  __ACCEL_DEFINE(Type, operator-, (const Type& a), __hneg##n<Format>(a))
__ACCEL_BOTH(__ACCEL_OPERATORS)
#undef __ACCEL_OPERATORS
#undef __ACCEL_STEP
#undef __ACCEL_OPERATOR

// Pairs satisfy a relation if both lanes do. Scalars convert to float, also for
// a comparison with another type.
#define __ACCEL_RELATION(op, function)                           \
  __ACCEL_DEFINE(bool, operator op,                              \
                 (const __ACCEL_PAIR& a, const __ACCEL_PAIR& b), \
                 function<Format>(a, b))
__ACCEL_RELATION(==, __hbeq2)
__ACCEL_RELATION(!=, __hbneu2)
__ACCEL_RELATION(<, __hblt2)
__ACCEL_RELATION(<=, __hble2)
__ACCEL_RELATION(>, __hbgt2)
__ACCEL_RELATION(>=, __hbge2)
#undef __ACCEL_RELATION

#define __ACCEL_ATOMIC_ADD(Type, name)                                     \
  template <typename Format = __ACCEL_FORMAT>                              \
  __ACCEL_INLINE Type name(Type* address, Type value) {                    \
    return __accel::FromWord(                                              \
        Format(),                                                          \
        Format::AtomicAdd(reinterpret_cast<__accel::Bits<Type>*>(address), \
                          __accel::ToWord(value)));                        \
  }
#define __ACCEL_ATOMICS(Type, n)      \
  __ACCEL_ATOMIC_ADD(Type, atomicAdd) \
  __ACCEL_ATOMIC_ADD(Type, unsafeAtomicAdd)
__ACCEL_BOTH(__ACCEL_ATOMICS)
#undef __ACCEL_ATOMICS
#undef __ACCEL_ATOMIC_ADD

// NVRTC's shuffles, loads and stores take only its own types.
#ifdef __CUDACC_RTC__
#define __ACCEL_SHUFFLE(Type, name)                                     \
  __ACCEL_DEFINE_WORD(                                                  \
      Type, name, (unsigned mask, Type a, int operand, int width = 32), \
      name(mask, unsigned{__accel::ToWord(a)}, operand, width))
#define __ACCEL_LOAD(Type, name)         \
  __ACCEL_DEFINE_WORD(                   \
      Type, name, (const Type* address), \
      name(reinterpret_cast<const __accel::Bits<Type>*>(address)))
#define __ACCEL_STORE(Type, name)                                      \
  __ACCEL_DEFINE(void, name, (Type * address, Type value),             \
                 name(reinterpret_cast<__accel::Bits<Type>*>(address), \
                      __accel::ToWord(value)))
#define __ACCEL_ACCESSES(Type, n)         \
  __ACCEL_SHUFFLE(Type, __shfl_sync)      \
  __ACCEL_SHUFFLE(Type, __shfl_up_sync)   \
  __ACCEL_SHUFFLE(Type, __shfl_down_sync) \
  __ACCEL_SHUFFLE(Type, __shfl_xor_sync)  \
  __ACCEL_LOAD(Type, __ldca)              \
  __ACCEL_LOAD(Type, __ldcg)              \
  __ACCEL_LOAD(Type, __ldcs)              \
  __ACCEL_LOAD(Type, __ldcv)              \
  __ACCEL_LOAD(Type, __ldg)               \
  __ACCEL_LOAD(Type, __ldlu)              \
  __ACCEL_STORE(Type, __stcg)             \
  __ACCEL_STORE(Type, __stcs)             \
  __ACCEL_STORE(Type, __stwb)             \
  __ACCEL_STORE(Type, __stwt)
__ACCEL_BOTH(__ACCEL_ACCESSES)
#undef __ACCEL_ACCESSES
#undef __ACCEL_STORE
#undef __ACCEL_LOAD
#undef __ACCEL_SHUFFLE
#endif

#undef __ACCEL_BOTH
