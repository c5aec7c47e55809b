// Matches and reductions over the lanes in a mask, on the functions of warp.h.

#ifndef ACCEL_COMPILER_DIALECT_WARP_COLLECTIVES_H_
#define ACCEL_COMPILER_DIALECT_WARP_COLLECTIVES_H_

namespace __accel {

// Returns `combine` of the `value` of each lane in `mask`.
template <typename Mask, typename T, typename Combine>
__ACCEL_INLINE T ReduceLanes(Mask mask, T value, Combine combine) {
  LaneMask lanes = __ballot_sync(mask, true);
  if (lanes == ~LaneMask{0}) {
    for (int distance = warpSize / 2; distance > 0; distance /= 2) {
      value = combine(value, __shfl_xor_sync(mask, value, distance));
    }
    return value;
  }
  T result = __shfl_sync(mask, value, __builtin_ctzll(lanes));
  while ((lanes &= lanes - 1) != 0) {
    result = combine(result, __shfl_sync(mask, value, __builtin_ctzll(lanes)));
  }
  return result;
}

}  // namespace __accel

// Returns the lanes in `mask` whose `value` has the same bits as the caller's.
template <typename Mask, typename T>
__ACCEL_INLINE __accel::LaneMask __match_any_sync(Mask mask, T value) {
  const auto bits = __accel::BitCast<__accel::Bits<T>>(value);
#ifdef ACCEL_TARGET_NVIDIA
  return sizeof(T) == 8 ? __nvvm_match_any_sync_i64(mask, bits)
                        : __nvvm_match_any_sync_i32(mask, bits);
#else
  __accel::LaneMask result = 0;
  for (auto rest = __ballot_sync(mask, true); rest != 0;) {
    const bool matches = bits == __shfl_sync(mask, bits, __builtin_ctzll(rest));
    const __accel::LaneMask peers = __ballot_sync(mask, matches);
    if (matches) result = peers;
    rest &= ~peers;
  }
  return result;
#endif
}

// Returns `mask` if all its lanes have the same `value`, and otherwise 0.
template <typename Mask, typename T>
__ACCEL_INLINE __accel::LaneMask __match_all_sync(Mask mask, T value,
                                                  int* predicate) {
  const auto bits = __accel::BitCast<__accel::Bits<T>>(value);
#ifdef ACCEL_TARGET_NVIDIA
  return sizeof(T) == 8 ? __nvvm_match_all_sync_i64p(mask, bits, predicate)
                        : __nvvm_match_all_sync_i32p(mask, bits, predicate);
#else
  const int first_lane = __builtin_ctzll(__ballot_sync(mask, true));
  *predicate = __all_sync(mask, bits == __shfl_sync(mask, bits, first_lane));
  return *predicate ? mask : 0;
#endif
}

#if defined(ACCEL_TARGET_NVIDIA) && __CUDA_ARCH__ >= 800
#define __ACCEL_REDUCE(instruction, result) \
  __nvvm_redux##instruction(value, mask)
#else
#define __ACCEL_REDUCE(instruction, result) \
  __accel::ReduceLanes(mask, value, [](auto a, auto b) { return result; })
#endif
#define __ACCEL_REDUCTION(T, name, instruction, result) \
  template <typename Mask>                              \
  __ACCEL_INLINE T name(Mask mask, T value) {           \
    return __ACCEL_REDUCE(instruction, result);         \
  }
__ACCEL_REDUCTION(unsigned, __reduce_add_sync, _sync_add, a + b)
__ACCEL_REDUCTION(unsigned, __reduce_min_sync, _sync_umin, a < b ? a : b)
__ACCEL_REDUCTION(unsigned, __reduce_max_sync, _sync_umax, a < b ? b : a)
__ACCEL_REDUCTION(unsigned, __reduce_and_sync, _sync_and, (a & b))
__ACCEL_REDUCTION(unsigned, __reduce_or_sync, _sync_or, a | b)
__ACCEL_REDUCTION(unsigned, __reduce_xor_sync, _sync_xor, a ^ b)
__ACCEL_REDUCTION(int, __reduce_min_sync, _sync_min, a < b ? a : b)
__ACCEL_REDUCTION(int, __reduce_max_sync, _sync_max, a < b ? b : a)
#undef __ACCEL_REDUCTION
#undef __ACCEL_REDUCE

template <typename Mask>
__ACCEL_INLINE int __reduce_add_sync(Mask mask, int value) {
  return __reduce_add_sync(mask, static_cast<unsigned>(value));
}

#endif  // ACCEL_COMPILER_DIALECT_WARP_COLLECTIVES_H_
