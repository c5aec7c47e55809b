// How many blocks of a kernel can run concurrently.

#ifndef ACCEL_RUNTIME_MODULE_OCCUPANCY_H_
#define ACCEL_RUNTIME_MODULE_OCCUPANCY_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "accel/runtime/module/kernel.h"
#include "accel/types.h"

namespace accel::core {

// Returns the occupancy of a launch with the valid `config` and `attributes`.
// Ignores the grid.
absl::StatusOr<accel_occupancy> QueryOccupancy(
    const Kernel& kernel, accel_launch_config config,
    const accel_launch_attributes& attributes);

// Implements accel_kernel_suggest_block_threads.
absl::StatusOr<uint32_t> FindBestBlockThreads(const Kernel& kernel,
                                              size_t shared_memory,
                                              size_t shared_memory_per_thread);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MODULE_OCCUPANCY_H_
