// Sets of a warp's lanes, and shuffles of any trivially copyable type. They use
// only the dialect's public functions, so they also work under NVRTC.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_LANES_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_LANES_H_

namespace __accel {

// One bit for each lane of a warp.
using LaneSet = Unsigned<ACCEL_WARP_SIZE / 8>::Type;

// Returns the calling thread's linear index in its block.
__ACCEL_INLINE unsigned GetThreadRank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__ACCEL_INLINE unsigned GetLaneIndex() {
  return GetThreadRank() % ACCEL_WARP_SIZE;
}

// Returns the lanes below `count`, which is at most the warp size.
__ACCEL_INLINE constexpr LaneSet GetFirstLanes(unsigned count) {
  return count == ACCEL_WARP_SIZE ? ~LaneSet{0} : (LaneSet{1} << count) - 1;
}

// Returns the calling thread's segment of `width` consecutive lanes.
__ACCEL_INLINE LaneSet GetSegment(unsigned width) {
  return GetFirstLanes(width) << GetLaneIndex() / width * width;
}

// Returns `value` with `shuffle` applied to each of its 32-bit words.
template <typename T, typename Shuffle>
__ACCEL_INLINE T ShuffleWords(T value, Shuffle shuffle) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
  for (unsigned& word : words) word = shuffle(word);
  memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

#define __ACCEL_SHUFFLE(name, intrinsic)                          \
  template <typename T>                                           \
  __ACCEL_INLINE T name(LaneSet lanes, T value, unsigned operand, \
                        int width = ACCEL_WARP_SIZE) {            \
    return ShuffleWords(value, [=](unsigned word) {               \
      return intrinsic(lanes, word, operand, width);              \
    });                                                           \
  }
__ACCEL_SHUFFLE(ReadLane, __shfl_sync)
__ACCEL_SHUFFLE(ReadLowerLane, __shfl_up_sync)
__ACCEL_SHUFFLE(ReadHigherLane, __shfl_down_sync)
__ACCEL_SHUFFLE(ReadXorLane, __shfl_xor_sync)
#undef __ACCEL_SHUFFLE

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_LANES_H_
