// CUB's reductions. The result is valid in the first thread.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_CUB_REDUCE_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_CUB_REDUCE_H_

#include "cub_basics.h"

namespace __accel::collectives {

template <typename T, int kWidth = ACCEL_WARP_SIZE, int = 0>
class WarpReduce : public WithoutStorage {
  using Scope = WarpScope<kWidth>;

 public:
  using WithoutStorage::WithoutStorage;

  template <typename Operation>
  __ACCEL_INLINE T Reduce(T value, Operation operation,
                          int valid_count = kWidth) {
#pragma unroll
    for (int delta = 1; delta < kWidth; delta *= 2) {
      const T higher =
          ReadHigherLane(Scope::GetLanes(), value, delta, Scope::kShuffleWidth);
      if (Scope::GetRank() + delta < valid_count)
        value = operation(value, higher);
    }
    return value;
  }
  __ACCEL_INLINE T Sum(T value, int valid_count = kWidth) {
    return Reduce(value, plus<>(), valid_count);
  }
  __ACCEL_INLINE T Min(T value, int valid_count = kWidth) {
    return Reduce(value, minimum<>(), valid_count);
  }
  __ACCEL_INLINE T Max(T value, int valid_count = kWidth) {
    return Reduce(value, maximum<>(), valid_count);
  }

  // The result of each segment is valid in its first lane.
  template <typename Flag, typename Operation>
  __ACCEL_INLINE T HeadSegmentedReduce(T value, Flag is_head,
                                       Operation operation) {
    return ReduceSegments(value, GetFlags(is_head) >> 1, operation);
  }
  template <typename Flag, typename Operation>
  __ACCEL_INLINE T TailSegmentedReduce(T value, Flag is_tail,
                                       Operation operation) {
    return ReduceSegments(value, GetFlags(is_tail), operation);
  }
  template <typename Flag>
  __ACCEL_INLINE T HeadSegmentedSum(T value, Flag is_head) {
    return HeadSegmentedReduce(value, is_head, plus<>());
  }
  template <typename Flag>
  __ACCEL_INLINE T TailSegmentedSum(T value, Flag is_tail) {
    return TailSegmentedReduce(value, is_tail, plus<>());
  }

 private:
  // Returns the flags of the calling lane, in bit 0, and of the higher lanes.
  static __ACCEL_INLINE LaneSet GetFlags(bool flag) {
    return (__ballot_sync(Scope::GetLanes(), flag) & Scope::GetLanes()) >>
           GetLaneIndex();
  }

  template <typename Operation>
  __ACCEL_INLINE T ReduceSegments(T value, LaneSet tails, Operation operation) {
    return Reduce(value, operation,
                  tails == 0 ? kWidth : Scope::GetRank() + __ffsll(tails));
  }
};

// Every algorithm combines the warps' results in order, as CUB's default does.
enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS,
};

template <typename T, int kX,
          BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int kY = 1,
          int kZ = 1, int = 0>
class BlockReduce
    : public WithStorage<T[(kX * kY * kZ - 1) / ACCEL_WARP_SIZE + 1]> {
  using Scope = BlockScope<kX, kY, kZ>;

 public:
  using BlockReduce::WithStorage::WithStorage;

  template <typename Operation>
  __ACCEL_INLINE T Reduce(T value, Operation operation,
                          int valid_count = Scope::kSize) {
    constexpr int kWarpSize = ACCEL_WARP_SIZE;
    const int rank = Scope::GetRank();
    const int warp = rank / kWarpSize;
    if (valid_count > Scope::kSize) valid_count = Scope::kSize;
    value = WarpReduce<T>().Reduce(
        value, operation, min(valid_count - warp * kWarpSize, kWarpSize));
    if (rank % kWarpSize == 0) this->storage_[warp] = value;
    __syncthreads();
    if (rank == 0) {
#pragma unroll
      for (int i = 1; i * kWarpSize < Scope::kSize; ++i) {
        if (i * kWarpSize < valid_count)
          value = operation(value, this->storage_[i]);
      }
    }
    return value;
  }
  template <int kCount, typename Operation>
  __ACCEL_INLINE T Reduce(T (&values)[kCount], Operation operation) {
    T total = values[0];
    for (int i = 1; i < kCount; ++i) total = operation(total, values[i]);
    return Reduce(total, operation);
  }

  __ACCEL_INLINE T Sum(T value, int valid_count = Scope::kSize) {
    return Reduce(value, plus<>(), valid_count);
  }
  template <int kCount>
  __ACCEL_INLINE T Sum(T (&values)[kCount]) {
    return Reduce(values, plus<>());
  }
};

}  // namespace __accel::collectives

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_CUB_REDUCE_H_
