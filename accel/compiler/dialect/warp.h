// Shuffles and votes, with CUDA's masks and without, on the target's Lane(),
// Shuffle(), Ballot() and SyncWarp(). Those take a `group`, which tells a
// target whose lanes do not run in step which of them belong together.

#ifndef ACCEL_COMPILER_DIALECT_WARP_H_
#define ACCEL_COMPILER_DIALECT_WARP_H_

static constexpr int warpSize = ACCEL_WARP_SIZE;

namespace __accel {

typedef unsigned long long Group;
typedef Unsigned<ACCEL_WARP_SIZE / 8>::Type LaneMask;

__ACCEL_INLINE Group MakeGroup(unsigned mask) { return Group{1} << 63 | mask; }

template <typename Mask>
__ACCEL_INLINE Group Masked(Mask mask) {
  // The compiler driver acts on this message.
  static_assert(sizeof(Mask) >= sizeof(LaneMask),
                "the kernels need warps of 32");
  return MakeGroup(static_cast<unsigned>(mask));
}

enum ShuffleKind { kIndexed, kUp, kDown, kButterfly };

// Returns the lane that a shuffle reads, in a segment of `width` lanes.
__ACCEL_INLINE unsigned GetSourceLane(ShuffleKind kind, unsigned operand,
                                      unsigned width) {
  const unsigned lane = Lane();
  const unsigned index = lane & (width - 1);
  if (kind == kIndexed) return (lane - index) | (operand & (width - 1));
  if (kind == kUp) return index >= operand ? lane - operand : lane;
  if (kind == kDown) return index + operand < width ? lane + operand : lane;
  return (lane ^ operand) <= (lane | (width - 1)) ? lane ^ operand : lane;
}

__ACCEL_INLINE unsigned ShuffleWord(ShuffleKind kind, Group group,
                                    unsigned word, unsigned operand,
                                    unsigned width) {
#ifdef ACCEL_TARGET_NVIDIA
  const unsigned mask = GetMembers(group);
  const unsigned limits = (32 - width) << 8 | (kind == kUp ? 0 : 31);
  return kind == kIndexed
             ? __nvvm_shfl_sync_idx_i32(mask, word, operand, limits)
         : kind == kUp ? __nvvm_shfl_sync_up_i32(mask, word, operand, limits)
         : kind == kDown
             ? __nvvm_shfl_sync_down_i32(mask, word, operand, limits)
             : __nvvm_shfl_sync_bfly_i32(mask, word, operand, limits);
#else
  return Shuffle(group, word, GetSourceLane(kind, operand, width));
#endif
}

// Shuffles the bytes of `value` from `kOffset` on, one word at a time.
template <size_t kOffset = 0, typename T>
__ACCEL_INLINE T ShuffleBytes(ShuffleKind kind, Group group, T value,
                              unsigned operand, unsigned width) {
  if constexpr (kOffset >= sizeof(T)) {
    return value;
  } else {
    constexpr size_t kSize = sizeof(T) - kOffset < 4 ? sizeof(T) - kOffset : 4;
    char* const bytes = reinterpret_cast<char*>(&value) + kOffset;
    unsigned word = 0;
    __builtin_memcpy(&word, bytes, kSize);
    word = ShuffleWord(kind, group, word, operand, width);
    __builtin_memcpy(bytes, &word, kSize);
    return ShuffleBytes<kOffset + 4>(kind, group, value, operand, width);
  }
}

// Returns the `value` of `lane`.
template <typename T>
__ACCEL_INLINE T ShuffleValue(Group group, T value, unsigned lane) {
  return ShuffleBytes(kIndexed, group, value, lane, ACCEL_WARP_SIZE);
}

__ACCEL_INLINE LaneMask Votes(Group group, bool predicate) {
  return Ballot(group, predicate);
}

}  // namespace __accel

// Without a mask, the lanes that reach one line of the source belong together.
#define __ACCEL_HERE __accel::Group here = __builtin_LINE()

#define __ACCEL_SHUFFLE(name, kind)                                           \
  template <typename T>                                                       \
  __ACCEL_INLINE T name(T value, unsigned operand, int width = warpSize,      \
                        __ACCEL_HERE) {                                       \
    return __accel::ShuffleBytes(__accel::kind, here, value, operand, width); \
  }                                                                           \
  template <typename Mask, typename T>                                        \
  __ACCEL_INLINE T name##_sync(Mask mask, T value, unsigned operand,          \
                               int width = warpSize) {                        \
    return name(value, operand, width, __accel::Masked(mask));                \
  }
__ACCEL_SHUFFLE(__shfl, kIndexed)
__ACCEL_SHUFFLE(__shfl_up, kUp)
__ACCEL_SHUFFLE(__shfl_down, kDown)
__ACCEL_SHUFFLE(__shfl_xor, kButterfly)
#undef __ACCEL_SHUFFLE

__ACCEL_INLINE __accel::LaneMask __ballot(int predicate, __ACCEL_HERE) {
  return __accel::Votes(here, predicate);
}
__ACCEL_INLINE int __any(int predicate, __ACCEL_HERE) {
  return __accel::Votes(here, predicate) != 0;
}
__ACCEL_INLINE int __all(int predicate, __ACCEL_HERE) {
  return __accel::Votes(here, !predicate) == 0;
}
__ACCEL_INLINE __accel::LaneMask __activemask(__ACCEL_HERE) {
  return __accel::Votes(here, true);
}

template <typename Mask>
__ACCEL_INLINE __accel::LaneMask __ballot_sync(Mask mask, int predicate) {
  return __accel::Votes(__accel::Masked(mask), predicate) & mask;
}
template <typename Mask>
__ACCEL_INLINE int __any_sync(Mask mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
template <typename Mask>
__ACCEL_INLINE int __all_sync(Mask mask, int predicate) {
  return __ballot_sync(mask, !predicate) == 0;
}
template <typename Mask = __accel::LaneMask>
__ACCEL_INLINE void __syncwarp(Mask mask = ~Mask()) {
  __accel::SyncWarp(__accel::Masked(mask));
}

#undef __ACCEL_HERE

// HIP's functions of the lane. As templates, they yield to a file's own.
#define __ACCEL_LANE_FUNCTION(Result, name, result) \
  template <typename Mask = __accel::LaneMask>      \
  __ACCEL_INLINE Result name() {                    \
    return result;                                  \
  }
__ACCEL_LANE_FUNCTION(unsigned, __lane_id, __accel::Lane())
__ACCEL_LANE_FUNCTION(Mask, __lanemask_eq, Mask{1} << __accel::Lane())
__ACCEL_LANE_FUNCTION(Mask, __lanemask_ge, ~Mask{0} << __accel::Lane())
__ACCEL_LANE_FUNCTION(Mask, __lanemask_gt, ~Mask{1} << __accel::Lane())
__ACCEL_LANE_FUNCTION(Mask, __lanemask_le, ~(~Mask{1} << __accel::Lane()))
__ACCEL_LANE_FUNCTION(Mask, __lanemask_lt, ~(~Mask{0} << __accel::Lane()))
#undef __ACCEL_LANE_FUNCTION

#include "warp_collectives.h"
#if defined(__ACCEL_PASSES) && !defined(ACCEL_TARGET_NVIDIA)
#include "ptx_primitives.h"
#endif

#endif  // ACCEL_COMPILER_DIALECT_WARP_H_
