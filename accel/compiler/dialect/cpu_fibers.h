// Runs the threads of any kernel: as the iterations of a loop until one has to
// wait, and from there as fibers, which the plugin switches.
//
// Requires __ACCEL_THREAD_LOCAL, and thread-local index variables.

#ifndef ACCEL_COMPILER_DIALECT_CPU_FIBERS_H_
#define ACCEL_COMPILER_DIALECT_CPU_FIBERS_H_

namespace __accel::fibers {

static __ACCEL_THREAD_LOCAL accel_cpu_block* block;
static __ACCEL_THREAD_LOCAL bool has_waited;

__ACCEL_INLINE void SetBlock(accel_cpu_block* next) {
  block = next;
  gridDim = {next->grid[0], next->grid[1], next->grid[2]};
  blockDim = {next->size[0], next->size[1], next->size[2]};
  blockIdx = {next->index[0], next->index[1], next->index[2]};
}

__ACCEL_INLINE void Suspend(accel_cpu_group group, unsigned value) {
  const uint3 self = threadIdx;
  const accel_cpu_resumed resumed =
      block->wait(block, (self.z * blockDim.y + self.y) * blockDim.x + self.x,
                  group, value);
  *resumed.slot = resumed.context;
  threadIdx = self;
  has_waited = true;
}

// See __accel_cpu_wait() in cpu_clang.h.
__ACCEL_INLINE unsigned Wait(unsigned kind, unsigned order, unsigned mask,
                             unsigned value, unsigned lane) {
  Suspend(kind == accel_cpu_frame::kBarrier ? ACCEL_CPU_BARRIER
          : mask != 0                       ? ACCEL_CPU_MASKED | mask
                                            : order,
          value);
  if (kind != accel_cpu_frame::kVote) {
    return (block->lanes >> lane & 1) != 0 ? block->values[lane] : 0;
  }
  unsigned votes = 0;
  for (unsigned i = 0; i < ACCEL_CPU_WARP_SIZE; ++i) {
    votes |= (block->values[i] & 1) << i;
  }
  return votes & block->lanes;
}

// Implements accel_cpu_kernel::run. `run_thread()` calls the kernel.
template <typename RunThread>
__ACCEL_INLINE void RunThreads(accel_cpu_block* next, unsigned first_thread,
                               RunThread run_thread) {
  SetBlock(next);
  const uint3 size = blockDim;
  if (size.x > ACCEL_CPU_MAX_BLOCK_THREADS) __builtin_unreachable();
  const unsigned row = first_thread < size.x ? 0 : first_thread / size.x;
  unsigned z = row < size.y ? 0 : row / size.y;
  unsigned y = row - z * size.y;
  unsigned x = first_thread - row * size.x;
  has_waited = false;
  for (; z < size.z; ++z, y = 0) {
    threadIdx.z = z;
    for (; y < size.y; ++y, x = 0) {
      threadIdx.y = y;
      for (; x < size.x; ++x) {
        threadIdx.x = x;
        run_thread();
        if (has_waited) return;
      }
    }
  }
}

}  // namespace __accel::fibers

#endif  // ACCEL_COMPILER_DIALECT_CPU_FIBERS_H_
