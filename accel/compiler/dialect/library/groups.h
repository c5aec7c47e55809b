// Cooperative groups: the grid, the block, and tiles and other subsets of a
// warp.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_GROUPS_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_GROUPS_H_

#include "grid_barrier.h"
#include "lanes.h"

#define _CG_QUALIFIER __ACCEL_INLINE

namespace cooperative_groups {

// A block or a subset of a warp, as determined at run time.
class thread_group {
 public:
  __ACCEL_INLINE explicit thread_group(__accel::LaneSet lanes)
      : lanes_(lanes) {}

  __ACCEL_INLINE unsigned size() const { return num_threads(); }
  __ACCEL_INLINE unsigned num_threads() const {
    return is_block() ? blockDim.x * blockDim.y * blockDim.z : __popcll(lanes_);
  }
  __ACCEL_INLINE unsigned thread_rank() const {
    if (is_block()) return __accel::GetThreadRank();
    return __popcll(lanes_ & __accel::GetFirstLanes(__accel::GetLaneIndex()));
  }
  __ACCEL_INLINE void sync() const {
    if (is_block()) {
      __syncthreads();
    } else {
      __syncwarp(lanes_);
    }
  }

  // Extensions. A block has no lanes.
  __ACCEL_INLINE bool is_block() const { return lanes_ == 0; }
  __ACCEL_INLINE __accel::LaneSet lanes() const { return lanes_; }

 private:
  __accel::LaneSet lanes_;
};

class thread_block : public thread_group {
 public:
  __ACCEL_INLINE thread_block() : thread_group(0) {}

  static __ACCEL_INLINE void sync() { __syncthreads(); }
  static __ACCEL_INLINE unsigned size() { return num_threads(); }
  static __ACCEL_INLINE unsigned num_threads() {
    return blockDim.x * blockDim.y * blockDim.z;
  }
  static __ACCEL_INLINE unsigned thread_rank() {
    return __accel::GetThreadRank();
  }
  static __ACCEL_INLINE dim3 group_index() { return blockIdx; }
  static __ACCEL_INLINE dim3 thread_index() { return threadIdx; }
  static __ACCEL_INLINE dim3 group_dim() { return blockDim; }
  static __ACCEL_INLINE dim3 dim_threads() { return blockDim; }
};

class grid_group {
 public:
  static __ACCEL_INLINE void sync() { __accel::SynchronizeGrid(); }
  static __ACCEL_INLINE bool is_valid() {
    return __accel::IsCooperativeLaunch();
  }
  static __ACCEL_INLINE unsigned long long size() { return num_threads(); }
  static __ACCEL_INLINE unsigned long long num_threads() {
    return num_blocks() * thread_block::size();
  }
  static __ACCEL_INLINE unsigned long long num_blocks() {
    return 1ULL * gridDim.x * gridDim.y * gridDim.z;
  }
  static __ACCEL_INLINE unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static __ACCEL_INLINE unsigned long long block_rank() {
    return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x +
           blockIdx.x;
  }
  static __ACCEL_INLINE dim3 block_index() { return blockIdx; }
  static __ACCEL_INLINE dim3 group_dim() { return gridDim; }
  static __ACCEL_INLINE dim3 dim_blocks() { return gridDim; }
};

}  // namespace cooperative_groups

namespace __accel {

// What tiles and coalesced groups share. `Derived::GetRanks(lanes)` converts a
// set of lanes to a set of ranks in the group.
template <typename Derived>
class WarpGroup : public cooperative_groups::thread_group {
 public:
  __ACCEL_INLINE WarpGroup(LaneSet lanes, unsigned meta_rank,
                           unsigned meta_size)
      : thread_group(lanes), meta_rank_(meta_rank), meta_size_(meta_size) {}

  __ACCEL_INLINE unsigned meta_group_rank() const { return meta_rank_; }
  __ACCEL_INLINE unsigned meta_group_size() const { return meta_size_; }

  __ACCEL_INLINE void sync() const { __syncwarp(lanes()); }
  __ACCEL_INLINE int any(int predicate) const {
    return __any_sync(lanes(), predicate);
  }
  __ACCEL_INLINE int all(int predicate) const {
    return __all_sync(lanes(), predicate);
  }
  __ACCEL_INLINE LaneSet ballot(int predicate) const {
    return derived().GetRanks(__ballot_sync(lanes(), predicate) & lanes());
  }
  template <typename T>
  __ACCEL_INLINE LaneSet match_any(T value) const {
    return derived().GetRanks(__match_any_sync(lanes(), value));
  }
  template <typename T>
  __ACCEL_INLINE LaneSet match_all(T value, int& is_uniform) const {
    is_uniform = __match_any_sync(lanes(), value) == lanes();
    return is_uniform ? derived().GetRanks(lanes()) : 0;
  }

 private:
  __ACCEL_INLINE const Derived& derived() const {
    return static_cast<const Derived&>(*this);
  }

  unsigned meta_rank_;
  unsigned meta_size_;
};

}  // namespace __accel

namespace cooperative_groups {

// Any subset of a warp. Its threads are ranked in the order of their lanes.
class coalesced_group : public __accel::WarpGroup<coalesced_group> {
 public:
  __ACCEL_INLINE explicit coalesced_group(__accel::LaneSet lanes,
                                          unsigned meta_rank = 0,
                                          unsigned meta_size = 1)
      : WarpGroup(lanes, meta_rank, meta_size) {}

  template <typename T>
  __ACCEL_INLINE T shfl(T value, unsigned rank) const {
    return __accel::ReadLane(lanes(), value, __ffsll(GetLanesFrom(rank)) - 1);
  }
  template <typename T>
  __ACCEL_INLINE T shfl_up(T value, unsigned delta) const {
    const unsigned rank = thread_rank();
    return shfl(value, rank >= delta ? rank - delta : rank);
  }
  template <typename T>
  __ACCEL_INLINE T shfl_down(T value, unsigned delta) const {
    const unsigned rank = thread_rank();
    return shfl(value, rank + delta < size() ? rank + delta : rank);
  }

  // Returns the group's lanes whose rank is at least `rank`.
  __ACCEL_INLINE __accel::LaneSet GetLanesFrom(unsigned rank) const {
    __accel::LaneSet rest = lanes();
    for (; rank > 0 && rest != 0; --rank) rest &= rest - 1;
    return rest;
  }
  __ACCEL_INLINE __accel::LaneSet GetRanks(__accel::LaneSet subset) const {
    __accel::LaneSet ranks = 0;
    __accel::LaneSet bit = 1;
    for (__accel::LaneSet rest = lanes(); rest != 0;
         rest &= rest - 1, bit *= 2) {
      if ((rest & -rest & subset) != 0) ranks |= bit;
    }
    return ranks;
  }
};

// `kSize` consecutive lanes of a warp.
template <unsigned kSize, typename Parent = void>
class thread_block_tile
    : public __accel::WarpGroup<thread_block_tile<kSize, Parent>> {
  static_assert(
      kSize > 0 && ACCEL_WARP_SIZE % kSize == 0,
      "a tile's size must be a power of two, and at most the warp size");

 public:
  __ACCEL_INLINE thread_block_tile(unsigned meta_rank, unsigned meta_size)
      : thread_block_tile::WarpGroup(__accel::GetSegment(kSize), meta_rank,
                                     meta_size) {}
  template <typename OtherParent>
  __ACCEL_INLINE thread_block_tile(
      const thread_block_tile<kSize, OtherParent>& other)
      : thread_block_tile(other.meta_group_rank(), other.meta_group_size()) {}

  static __ACCEL_INLINE constexpr unsigned size() { return kSize; }
  static __ACCEL_INLINE constexpr unsigned num_threads() { return kSize; }
  static __ACCEL_INLINE unsigned thread_rank() {
    return __accel::GetThreadRank() % kSize;
  }

#define __ACCEL_SHUFFLE(name, function)                             \
  template <typename T>                                             \
  __ACCEL_INLINE T name(T value, unsigned operand) const {          \
    return __accel::function(this->lanes(), value, operand, kSize); \
  }
  __ACCEL_SHUFFLE(shfl, ReadLane)
  __ACCEL_SHUFFLE(shfl_up, ReadLowerLane)
  __ACCEL_SHUFFLE(shfl_down, ReadHigherLane)
  __ACCEL_SHUFFLE(shfl_xor, ReadXorLane)
#undef __ACCEL_SHUFFLE

  static __ACCEL_INLINE __accel::LaneSet GetRanks(__accel::LaneSet subset) {
    return subset >> __accel::GetLaneIndex() / kSize * kSize;
  }
};

// Only tiles larger than a warp would use this memory.
template <unsigned kMaxBlockSize = 1024>
struct block_tile_memory {};

__ACCEL_INLINE grid_group this_grid() { return {}; }
__ACCEL_INLINE thread_block this_thread_block() { return {}; }
template <unsigned kMaxBlockSize>
__ACCEL_INLINE thread_block
this_thread_block(block_tile_memory<kMaxBlockSize>&) {
  return {};
}
__ACCEL_INLINE thread_block_tile<1> this_thread() {
  return {thread_block::thread_rank(), thread_block::size()};
}
__ACCEL_INLINE coalesced_group coalesced_threads() {
  return coalesced_group(__activemask());
}

template <unsigned kSize, typename Parent>
__ACCEL_INLINE thread_block_tile<kSize> tiled_partition(const Parent& parent) {
  return {parent.thread_rank() / kSize, (parent.size() + kSize - 1) / kSize};
}

// `size` is a power of two, and at most the warp size.
__ACCEL_INLINE coalesced_group tiled_partition(const thread_group& parent,
                                               unsigned size) {
  const unsigned index = parent.thread_rank() / size;
  const unsigned count = (parent.size() + size - 1) / size;
  if (parent.is_block()) {
    const unsigned warp_start = parent.thread_rank() - __accel::GetLaneIndex();
    const unsigned lane_count =
        min(parent.size() - warp_start, unsigned{ACCEL_WARP_SIZE});
    return coalesced_group(
        __accel::GetSegment(size) & __accel::GetFirstLanes(lane_count), index,
        count);
  }
  const coalesced_group group(parent.lanes());
  return coalesced_group(group.GetLanesFrom(index * size) &
                             ~group.GetLanesFrom((index + 1) * size),
                         index, count);
}

template <typename Group, typename Label>
__ACCEL_INLINE coalesced_group
labeled_partition(const __accel::WarpGroup<Group>& parent, Label label) {
  const __accel::LaneSet lanes = __match_any_sync(parent.lanes(), label);
  const unsigned first_lane = __ffsll(lanes) - 1;
  const __accel::LaneSet leaders =
      __ballot_sync(parent.lanes(), __accel::GetLaneIndex() == first_lane) &
      parent.lanes();
  return coalesced_group(lanes,
                         __popcll(leaders & __accel::GetFirstLanes(first_lane)),
                         __popcll(leaders));
}

template <typename Group>
__ACCEL_INLINE coalesced_group
binary_partition(const __accel::WarpGroup<Group>& parent, bool predicate) {
  const __accel::LaneSet votes =
      __ballot_sync(parent.lanes(), predicate) & parent.lanes();
  const bool is_split = votes != 0 && votes != parent.lanes();
  return coalesced_group(predicate ? votes : parent.lanes() & ~votes,
                         is_split && predicate, is_split ? 2 : 1);
}

template <typename Group>
__ACCEL_INLINE void sync(const Group& group) {
  group.sync();
}
template <typename Group>
__ACCEL_INLINE void synchronize(const Group& group) {
  group.sync();
}
template <typename Group>
__ACCEL_INLINE auto thread_rank(const Group& group) {
  return group.thread_rank();
}
template <typename Group>
__ACCEL_INLINE auto group_size(const Group& group) {
  return group.size();
}

}  // namespace cooperative_groups

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_GROUPS_H_
