// Runs the threads of a block, and switches between those that wait.

#ifndef BACKENDS_CPU_KERNELS_BLOCK_RUNNER_H_
#define BACKENDS_CPU_KERNELS_BLOCK_RUNNER_H_

#include <cstdint>

#include "absl/status/status.h"
#include "accel/cpu_abi.h"
#include "accel/types.h"
#include "backends/cpu/kernels/grid_barrier.h"

namespace accel::cpu {

// See Kernel::RunBlocks(). The thread keeps its stacks until it exits.
absl::Status RunBlocksOnThisThread(const accel_cpu_kernel& kernel,
                                   const accel_launch_config& config,
                                   const void* const* args,
                                   uint64_t first_block, uint64_t end_block,
                                   GridBarrier* grid_barrier);

// Return the callbacks that an image needs to run in RunBlocksOnThisThread().
accel_cpu_callbacks GetImageCallbacks();
accel_cpu_grid_callbacks GetGridCallbacks();

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_KERNELS_BLOCK_RUNNER_H_
