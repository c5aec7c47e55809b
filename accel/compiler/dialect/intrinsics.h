// Integer intrinsics, reinterpreting casts and counting barriers.

#ifndef ACCEL_COMPILER_DIALECT_INTRINSICS_H_
#define ACCEL_COMPILER_DIALECT_INTRINSICS_H_

#include "cache_hints.h"
#include "dot_product.h"
#include "simd.h"
#include "timers.h"

__ACCEL_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
__ACCEL_INLINE int __popcll(unsigned long long x) {
  return __builtin_popcountll(x);
}
__ACCEL_INLINE int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
__ACCEL_INLINE int __clzll(long long x) {
  return x == 0 ? 64 : __builtin_clzll(x);
}
__ACCEL_INLINE int __ffs(int x) { return __builtin_ffs(x); }
__ACCEL_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }

__ACCEL_INLINE unsigned __brev(unsigned x) {
  x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  x = (x & 0x0F0F0F0F) << 4 | (x >> 4 & 0x0F0F0F0F);
  return __builtin_bswap32(x);
}
__ACCEL_INLINE unsigned long long __brevll(unsigned long long x) {
  return static_cast<unsigned long long>(__brev(x)) << 32 | __brev(x >> 32);
}

// Returns the position of set bit number `offset` of `mask`, counted from bit
// `base` upward, or downward if `offset` is negative; else 0xFFFFFFFF.
__ACCEL_INLINE unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return mask >> base & 1 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned position = base; position < 32; position += step) {
    if (mask >> position & 1) offset -= step;
    if (offset == 0) return position;
  }
  return ~0U;
}

// Averages that cannot overflow, rounded down, or up if the name has an r.
__ACCEL_INLINE int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
__ACCEL_INLINE int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
__ACCEL_INLINE unsigned __uhadd(unsigned a, unsigned b) {
  return (a & b) + ((a ^ b) >> 1);
}
__ACCEL_INLINE unsigned __urhadd(unsigned a, unsigned b) {
  return (a | b) - ((a ^ b) >> 1);
}

__ACCEL_INLINE unsigned __sad(int a, int b, unsigned sum) {
  return a < b ? sum + b - a : sum + a - b;
}
__ACCEL_INLINE unsigned __usad(unsigned a, unsigned b, unsigned sum) {
  return a < b ? sum + b - a : sum + a - b;
}

// Of each operand, these use the lowest 24 bits.
__ACCEL_INLINE unsigned __umul24(unsigned a, unsigned b) {
  return (a & 0xFFFFFF) * (b & 0xFFFFFF);
}
__ACCEL_INLINE int __mul24(int a, int b) {
  return static_cast<unsigned>(static_cast<int>(a * 256U) >> 8) *
         static_cast<unsigned>(static_cast<int>(b * 256U) >> 8);
}

// As templates, these yield to the user's functions of the same names.
#define __ACCEL_EXTREMES(prefix, T)             \
  template <typename = void>                    \
  __ACCEL_HOST_DEVICE T prefix##min(T a, T b) { \
    return b < a ? b : a;                       \
  }                                             \
  template <typename = void>                    \
  __ACCEL_HOST_DEVICE T prefix##max(T a, T b) { \
    return b > a ? b : a;                       \
  }
inline namespace __accel_math {
__ACCEL_EXTREMES(u, unsigned)
__ACCEL_EXTREMES(ll, long long)
__ACCEL_EXTREMES(ull, unsigned long long)
}  // namespace __accel_math
#undef __ACCEL_EXTREMES

__ACCEL_INLINE unsigned short __nv_bswap16(unsigned short x) {
  return __builtin_bswap16(x);
}
__ACCEL_INLINE unsigned __nv_bswap32(unsigned x) {
  return __builtin_bswap32(x);
}
__ACCEL_INLINE unsigned long long __nv_bswap64(unsigned long long x) {
  return __builtin_bswap64(x);
}

__ACCEL_INLINE unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned long long>(a) * b >> 32;
}
__ACCEL_INLINE int __mulhi(int a, int b) {
  return static_cast<long long>(a) * b >> 32;
}
#ifdef ACCEL_TARGET_SPIRV
// SPIR-V has no 128-bit integers.
__device__ unsigned long __spirv_ocl_u_mul_hi(unsigned long, unsigned long);
__device__ long __spirv_ocl_s_mul_hi(long, long);
#endif
__ACCEL_INLINE unsigned long long __umul64hi(unsigned long long a,
                                             unsigned long long b) {
#ifdef ACCEL_TARGET_SPIRV
  return __spirv_ocl_u_mul_hi(a, b);
#else
  return static_cast<unsigned __int128>(a) * b >> 64;
#endif
}
__ACCEL_INLINE long long __mul64hi(long long a, long long b) {
#ifdef ACCEL_TARGET_SPIRV
  return __spirv_ocl_s_mul_hi(a, b);
#else
  return static_cast<__int128>(a) * b >> 64;
#endif
}

__ACCEL_INLINE unsigned __funnelshift_l(unsigned low, unsigned high,
                                        unsigned shift) {
  return (static_cast<unsigned long long>(high) << 32 | low) << shift % 32 >>
         32;
}
__ACCEL_INLINE unsigned __funnelshift_r(unsigned low, unsigned high,
                                        unsigned shift) {
  return (static_cast<unsigned long long>(high) << 32 | low) >> shift % 32;
}
__ACCEL_INLINE unsigned __funnelshift_lc(unsigned low, unsigned high,
                                         unsigned shift) {
  return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
__ACCEL_INLINE unsigned __funnelshift_rc(unsigned low, unsigned high,
                                         unsigned shift) {
  return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}

__ACCEL_INLINE unsigned __byte_perm(unsigned low, unsigned high,
                                    unsigned selector) {
#if defined(ACCEL_TARGET_NVIDIA)
  return __nvvm_prmt(low, high, selector & 0x7777);
#elif defined(ACCEL_TARGET_AMD)
  // AMD's selector has a byte where CUDA's has four bits.
  const unsigned pairs = (selector & 0x77) | (selector & 0x7700) << 8;
  return __builtin_amdgcn_perm(high, low, (pairs | pairs << 4) & 0x07070707);
#else
  const auto bytes = static_cast<unsigned long long>(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  }
  return result;
#endif
}

#define __ACCEL_REINTERPRET(name, From, To) \
  __ACCEL_INLINE To name(From x) { return __accel::BitCast<To>(x); }
__ACCEL_REINTERPRET(__float_as_int, float, int)
__ACCEL_REINTERPRET(__float_as_uint, float, unsigned)
__ACCEL_REINTERPRET(__int_as_float, int, float)
__ACCEL_REINTERPRET(__uint_as_float, unsigned, float)
__ACCEL_REINTERPRET(__double_as_longlong, double, long long)
__ACCEL_REINTERPRET(__longlong_as_double, long long, double)
#undef __ACCEL_REINTERPRET

__ACCEL_INLINE int __double2loint(double x) { return __double_as_longlong(x); }
__ACCEL_INLINE int __double2hiint(double x) {
  return __double_as_longlong(x) >> 32;
}
__ACCEL_INLINE double __hiloint2double(int high, int low) {
  return __longlong_as_double(static_cast<unsigned long long>(high) << 32 |
                              static_cast<unsigned>(low));
}

[[noreturn]] __ACCEL_INLINE void __trap() { __builtin_trap(); }
[[noreturn]] __ACCEL_INLINE void __brkpt() { __builtin_trap(); }

__ACCEL_INLINE void* memcpy(void* to, const void* from, size_t size) {
  return __builtin_memcpy(to, from, size);
}
__ACCEL_INLINE void* memset(void* to, int byte, size_t size) {
  return __builtin_memset(to, byte, size);
}

__ACCEL_INLINE int __syncthreads_count(int predicate) {
  __shared__ int __accel_count;
  // Every thread stores it, because any thread may have returned.
  __accel_count = 0;
  __syncthreads();
  if (predicate) atomicAdd(&__accel_count, 1);
  __syncthreads();
  const int count = __accel_count;
  __syncthreads();
  return count;
}
__ACCEL_INLINE int __syncthreads_or(int predicate) {
  return __syncthreads_count(predicate) != 0;
}
__ACCEL_INLINE int __syncthreads_and(int predicate) {
  return __syncthreads_count(!predicate) == 0;
}

#endif  // ACCEL_COMPILER_DIALECT_INTRINSICS_H_
