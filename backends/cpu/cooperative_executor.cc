#include "backends/cpu/cooperative_executor.h"

#include <cerrno>
#include <cstdint>
#include <system_error>

#include "absl/status/status.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "backends/cpu/kernels/grid_barrier.h"

namespace accel::cpu {

absl::Status CooperativeExecutor::Run(uint64_t block_count,
                                      RunBlock run_block) {
  const core::MutexLock lock(mutex_);
  GridBarrier barrier(block_count);
  // No block starts before the calling thread's, which is block 0.
  const auto run = [&](uint64_t index) {
    if (!barrier.ArriveAndWait()) return;
    barrier.Finish(
        core::CatchExceptions([&] { return run_block(index, barrier); }));
  };
  const absl::Status started = core::CatchExceptions([&] {
    mutex_.AssertHeld();
    for (uint64_t index = 1; index < block_count; ++index) {
      threads_.Post([&run, index] { run(index); });
    }
    if (threads_.GetThreadCount() + 1 >= block_count) return absl::OkStatus();
    return MakeError(
        ACCEL_RESOURCE_EXHAUSTED,
        "cannot start a thread for each of %d cooperative blocks: %s",
        block_count, std::generic_category().message(EAGAIN));
  });
  started.ok() ? run(0) : barrier.Finish(started);
  threads_.Flush();
  return barrier.GetStatus();
}

}  // namespace accel::cpu
