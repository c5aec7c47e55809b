// The matrix units of NVIDIA GPUs, through Clang's builtins.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_NVPTX_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_NVPTX_H_

#ifndef __ACCEL_PASSES
#error "matrix fragments need Clang on this target"
#endif

namespace __accel::wmma {

// Converts to the pointer type that a builtin takes.
struct Registers {
  template <typename T>
  __ACCEL_INLINE operator T*() const {
    return static_cast<T*>(const_cast<void*>(address));
  }

  const void* address;
};

// Specialized for each shape that has instructions.
template <int kM, int kN, int kK, typename T>
struct TensorCoreUnit : FallbackUnit<32, kM, kN, kK, T> {};

template <int kThreads, int kM, int kN, int kK, typename T>
using MatrixUnit = TensorCoreUnit<kM, kN, kK, T>;

#define __ACCEL_IF_TYPE(T, Expected, ...) \
  if constexpr (kIsSame<T, Expected>) {   \
    __VA_ARGS__;                          \
  } else
#define __ACCEL_NO_OTHER_TYPE                                               \
  {                                                                         \
    static_assert(sizeof(T*) == 0,                                          \
                  "no matrix instruction has this shape and element type"); \
  }
#define __ACCEL_LOAD(builtin) \
  builtin(Registers{part}, Registers{from}, stride, kIsColumnMajor)
#define __ACCEL_STORE(builtin) \
  builtin(Registers{to}, Registers{part}, stride, kIsColumnMajor)
#define __ACCEL_MULTIPLY(builtin) \
  builtin(Registers{d}, Registers{a}, Registers{b}, Registers{c}, kLayouts, 0)

// Each of `load_a`, `load_b`, `load_c`, `store` and `multiply` is a chain of
// __ACCEL_IF_TYPE. A fragment of halves has 16 elements in every shape.
#define __ACCEL_UNIT(m, n, k, load_a, load_b, load_c, store, multiply)         \
  template <typename T>                                                        \
  struct TensorCoreUnit<m, n, k, T> {                                          \
    static constexpr bool kIsScalar = false;                                   \
    template <typename Use>                                                    \
    static constexpr int kElementCount =                                       \
        kIsSame<Use, accumulator> ? m * n / 32                                 \
        : kIsSame<T, __half>      ? 16                                         \
                                  : (kIsSame<Use, matrix_a> ? m : n) * k / 32; \
    template <typename Use, bool kIsColumnMajor>                               \
    static __ACCEL_INLINE void Load(void* part, const void* from,              \
                                    unsigned stride) {                         \
      if constexpr (kIsSame<Use, matrix_a>) {                                  \
        load_a __ACCEL_NO_OTHER_TYPE                                           \
      } else if constexpr (kIsSame<Use, matrix_b>) {                           \
        load_b __ACCEL_NO_OTHER_TYPE                                           \
      } else {                                                                 \
        load_c __ACCEL_NO_OTHER_TYPE                                           \
      }                                                                        \
    }                                                                          \
    template <bool kIsColumnMajor>                                             \
    static __ACCEL_INLINE void Store(void* to, const void* part,               \
                                     unsigned stride) {                        \
      store __ACCEL_NO_OTHER_TYPE                                              \
    }                                                                          \
    template <int kLayouts, typename Sum>                                      \
    static __ACCEL_INLINE void Multiply(Sum* d, const void* a, const void* b,  \
                                        const Sum* c) {                        \
      multiply __ACCEL_NO_OTHER_TYPE                                           \
    }                                                                          \
  }

// clang-format off
#define __ACCEL_LOAD_OPERAND(name)                                       \
  __ACCEL_IF_TYPE(T, __half, __ACCEL_LOAD(__hmma_##name))                \
  __ACCEL_IF_TYPE(T, __nv_bfloat16, __ACCEL_LOAD(__mma_bf16_##name))     \
  __ACCEL_IF_TYPE(T, signed char, __ACCEL_LOAD(__imma_##name##_s8))      \
  __ACCEL_IF_TYPE(T, unsigned char, __ACCEL_LOAD(__imma_##name##_u8))

#define __ACCEL_UNIT_OF_DEPTH_16(m, n, shape) __ACCEL_UNIT(m, n, 16,     \
  __ACCEL_LOAD_OPERAND(shape##_ld_a),                                    \
  __ACCEL_LOAD_OPERAND(shape##_ld_b),                                    \
  __ACCEL_IF_TYPE(T, float, __ACCEL_LOAD(__hmma_##shape##_ld_c_f32))     \
  __ACCEL_IF_TYPE(T, __half, __ACCEL_LOAD(__hmma_##shape##_ld_c_f16))    \
  __ACCEL_IF_TYPE(T, int, __ACCEL_LOAD(__imma_##shape##_ld_c)),          \
  __ACCEL_IF_TYPE(T, float, __ACCEL_STORE(__hmma_##shape##_st_c_f32))    \
  __ACCEL_IF_TYPE(T, __half, __ACCEL_STORE(__hmma_##shape##_st_c_f16))   \
  __ACCEL_IF_TYPE(T, int, __ACCEL_STORE(__imma_##shape##_st_c_i32)),     \
  __ACCEL_IF_TYPE(Format<Sum>, __half,                                   \
                  __ACCEL_MULTIPLY(__hmma_##shape##_mma_f16f16))         \
  __ACCEL_IF_TYPE(T, __half, __ACCEL_MULTIPLY(__hmma_##shape##_mma_f32f32))   \
  __ACCEL_IF_TYPE(T, __nv_bfloat16,                                      \
                  __ACCEL_MULTIPLY(__mma_bf16_##shape##_mma_f32))        \
  __ACCEL_IF_TYPE(T, signed char, __ACCEL_MULTIPLY(__imma_##shape##_mma_s8))  \
  __ACCEL_IF_TYPE(T, unsigned char, __ACCEL_MULTIPLY(__imma_##shape##_mma_u8)))

#define __ACCEL_UNIT_OF_ONE_TYPE(m, n, k, Operand, Result, prefix, store, multiply) \
  __ACCEL_UNIT(m, n, k,                                                  \
    __ACCEL_IF_TYPE(T, Operand, __ACCEL_LOAD(prefix##_ld_a)),            \
    __ACCEL_IF_TYPE(T, Operand, __ACCEL_LOAD(prefix##_ld_b)),            \
    __ACCEL_IF_TYPE(T, Result, __ACCEL_LOAD(prefix##_ld_c)),             \
    __ACCEL_IF_TYPE(T, Result, __ACCEL_STORE(store)),                    \
    __ACCEL_IF_TYPE(T, Operand, __ACCEL_MULTIPLY(multiply)))
// clang-format on

__ACCEL_UNIT_OF_DEPTH_16(16, 16, m16n16k16);
__ACCEL_UNIT_OF_DEPTH_16(32, 8, m32n8k16);
__ACCEL_UNIT_OF_DEPTH_16(8, 32, m8n32k16);
__ACCEL_UNIT_OF_ONE_TYPE(16, 16, 8, precision::tf32, float, __mma_tf32_m16n16k8,
                         __mma_m16n16k8_st_c_f32, __mma_tf32_m16n16k8_mma_f32);
__ACCEL_UNIT_OF_ONE_TYPE(8, 8, 4, double, double, __dmma_m8n8k4,
                         __dmma_m8n8k4_st_c_f64, __dmma_m8n8k4_mma_f64);

#undef __ACCEL_UNIT_OF_ONE_TYPE
#undef __ACCEL_UNIT_OF_DEPTH_16
#undef __ACCEL_LOAD_OPERAND
#undef __ACCEL_UNIT
#undef __ACCEL_MULTIPLY
#undef __ACCEL_STORE
#undef __ACCEL_LOAD
#undef __ACCEL_NO_OTHER_TYPE
#undef __ACCEL_IF_TYPE

}  // namespace __accel::wmma

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_WMMA_NVPTX_H_
