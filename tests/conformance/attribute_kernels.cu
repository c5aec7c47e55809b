// Kernels for the tests of launch attributes.

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

// In each round, every thread replaces its value with 3 times that of the same
// thread of the next block, plus the round. A value waits in shared memory
// during one barrier.
extern "C" __global__ void rotate_blocks(unsigned* values,
                                         unsigned round_count) {
  __shared__ unsigned pending[64];
  const cg::grid_group grid = cg::this_grid();
  const unsigned thread = cg::this_thread_block().thread_rank();
  const unsigned rank = grid.thread_rank();
  const unsigned source = (rank + cg::this_thread_block().size()) % grid.size();
  for (unsigned round = 0; round < round_count; ++round) {
    pending[thread] = 3 * values[source] + round;
    grid.sync();
    values[rank] = grid.is_valid() ? pending[thread] : 0;
    cg::sync(grid);
  }
}

// The last block traps if `should_trap`, and otherwise returns. The other
// blocks count the barriers that they pass.
extern "C" __global__ void leave_grid(unsigned* count, bool should_trap) {
  if (blockIdx.x == gridDim.x - 1) {
    if (should_trap) __trap();
    return;
  }
  cg::this_grid().sync();
  atomicAdd(count, 1);
}

// Sets each value of `dst` to 3 times the next one of `src`, plus 1.
extern "C" __global__ void rotate_after_previous(unsigned* dst,
                                                 const unsigned* src) {
  cudaTriggerProgrammaticLaunchCompletion();
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  cudaGridDependencySynchronize();
  dst[i] = 3 * src[(i + 1) % (gridDim.x * blockDim.x)] + 1;
}

// Sets `out[b]` to the index of the next block in the cluster of block b, from
// that block's shared memory, and `out[gridDim.x]` to whether NVIDIA code ran.
extern "C" __global__ void read_cluster_neighbor(unsigned* out) {
  __shared__ unsigned index;
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x == 0) index = blockIdx.x;
  cluster.sync();
  const unsigned next = (cluster.block_rank() + 1) % cluster.num_blocks();
  if (threadIdx.x == 0)
    out[blockIdx.x] = *cluster.map_shared_rank(&index, next);
  cluster.sync();
#ifdef ACCEL_TARGET_NVIDIA
  if (blockIdx.x == 0 && threadIdx.x == 0) out[gridDim.x] = 1;
#endif
}
