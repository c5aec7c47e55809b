// Fills and copies of host memory. The descriptors are valid and not empty, and
// their pitches are not 0.

#ifndef BACKENDS_CPU_TRANSFER_H_
#define BACKENDS_CPU_TRANSFER_H_

#include <span>

#include "absl/status/status.h"
#include "accel/support/parallel_executor.h"
#include "accel/types.h"

namespace accel::cpu {

absl::Status RunFill(const accel_memset_desc& desc,
                     core::ParallelExecutor& executor);
absl::Status RunCopy(const accel_copy_desc& desc,
                     core::ParallelExecutor& executor);

// Runs `entries`, which are independent and have a depth of 1. Each entry runs
// on a single thread.
absl::Status RunBatch(std::span<const accel_memset_desc> entries,
                      core::ParallelExecutor& executor);
absl::Status RunBatch(std::span<const accel_copy_desc> entries,
                      core::ParallelExecutor& executor);

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_TRANSFER_H_
