// Cooperative groups: the blocks of a cluster. Where a target has no clusters,
// each block is a cluster of its own, as in a launch that requests none.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_CLUSTER_GROUP_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_CLUSTER_GROUP_H_

#include "groups.h"

#if defined(ACCEL_TARGET_NVIDIA) && __CUDA_ARCH__ >= 900
#define __ACCEL_HAS_CLUSTERS
#endif

namespace cooperative_groups {

class cluster_group {
 public:
  struct arrival_token {};

#ifdef __ACCEL_HAS_CLUSTERS
  static __ACCEL_INLINE arrival_token barrier_arrive() {
    asm volatile("barrier.cluster.arrive;" : : : "memory");
    return {};
  }
  static __ACCEL_INLINE void barrier_wait(arrival_token = {}) {
    asm volatile("barrier.cluster.wait;" : : : "memory");
  }

#define __ACCEL_CLUSTER_INDEX(name, reg)              \
  static __ACCEL_INLINE dim3 name() {                 \
    dim3 index;                                       \
    asm("mov.u32 %0, %%" #reg ".x;" : "=r"(index.x)); \
    asm("mov.u32 %0, %%" #reg ".y;" : "=r"(index.y)); \
    asm("mov.u32 %0, %%" #reg ".z;" : "=r"(index.z)); \
    return index;                                     \
  }
  __ACCEL_CLUSTER_INDEX(block_index, cluster_ctaid)
  __ACCEL_CLUSTER_INDEX(dim_blocks, cluster_nctaid)
#undef __ACCEL_CLUSTER_INDEX

  // Returns the address of the shared variable at `address` in the block
  // `rank`.
  template <typename T>
  static __ACCEL_INLINE T* map_shared_rank(T* address, unsigned rank) {
    T* mapped;
    asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(address), "r"(rank));
    return mapped;
  }
  // Returns the rank of the block whose shared memory contains `address`.
  static __ACCEL_INLINE unsigned query_shared_rank(const void* address) {
    unsigned rank;
    asm("getctarank.u64 %0, %1;" : "=r"(rank) : "l"(address));
    return rank;
  }
#else
  static __ACCEL_INLINE arrival_token barrier_arrive() { return {}; }
  static __ACCEL_INLINE void barrier_wait(arrival_token = {}) {
    __syncthreads();
  }

  static __ACCEL_INLINE dim3 block_index() { return dim3(0, 0, 0); }
  static __ACCEL_INLINE dim3 dim_blocks() { return dim3(1, 1, 1); }

  template <typename T>
  static __ACCEL_INLINE T* map_shared_rank(T* address, unsigned) {
    return address;
  }
  static __ACCEL_INLINE unsigned query_shared_rank(const void*) { return 0; }
#endif

  static __ACCEL_INLINE void sync() { barrier_wait(barrier_arrive()); }

  static __ACCEL_INLINE unsigned size() { return num_threads(); }
  static __ACCEL_INLINE unsigned num_threads() {
    return num_blocks() * thread_block::size();
  }
  static __ACCEL_INLINE unsigned num_blocks() {
    const dim3 blocks = dim_blocks();
    return blocks.x * blocks.y * blocks.z;
  }
  static __ACCEL_INLINE dim3 dim_threads() {
    const dim3 blocks = dim_blocks();
    return dim3(blocks.x * blockDim.x, blocks.y * blockDim.y,
                blocks.z * blockDim.z);
  }
  static __ACCEL_INLINE unsigned thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static __ACCEL_INLINE unsigned block_rank() {
    const dim3 index = block_index();
    const dim3 blocks = dim_blocks();
    return (index.z * blocks.y + index.y) * blocks.x + index.x;
  }
};

__ACCEL_INLINE cluster_group this_cluster() { return {}; }

}  // namespace cooperative_groups

#undef __ACCEL_HAS_CLUSTERS

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_CLUSTER_GROUP_H_
