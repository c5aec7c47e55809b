#ifndef BACKENDS_CPU_COOPERATIVE_EXECUTOR_H_
#define BACKENDS_CPU_COOPERATIVE_EXECUTOR_H_

#include <cstddef>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/support/mutex.h"
#include "accel/support/thread_pool.h"
#include "backends/cpu/kernels/grid_barrier.h"

namespace accel::cpu {

// Runs cooperative launches, one at a time. Each block has a thread of its own,
// since its shared memory is thread-local. Thread-safe.
class CooperativeExecutor {
 public:
  using RunBlock =
      absl::FunctionRef<absl::Status(uint64_t index, GridBarrier& barrier)>;

  // Calls `run_block` concurrently for each index below `block_count`, and
  // returns the first error. Calls none if there are not enough threads.
  absl::Status Run(uint64_t block_count, RunBlock run_block);

 private:
  core::Mutex mutex_;
  core::ThreadPool threads_ ABSL_GUARDED_BY(mutex_){
      "accel-grid", SIZE_MAX, core::ThreadPool::Workload::kCompute};
};

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_COOPERATIVE_EXECUTOR_H_
