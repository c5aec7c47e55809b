// Compares the locks on a critical section as short as a pool allocation's.

#include <benchmark/benchmark.h>

#include <cstddef>

#include "accel/support/mutex.h"
#include "accel/support/spin_lock.h"

namespace accel::core {
namespace {

template <typename Lock>
void LockAndUnlock(benchmark::State& state) {
  static Lock mutex;
  static size_t count = 0;
  while (state.KeepRunning()) {
    const MutexLock lock(mutex);
    benchmark::DoNotOptimize(++count);
  }
}
// With two threads, glibc cannot omit a Mutex's atomic instructions.
BENCHMARK(LockAndUnlock<Mutex>)->Threads(2)->Threads(1);
BENCHMARK(LockAndUnlock<SpinLock>)->Threads(2)->Threads(1);

}  // namespace
}  // namespace accel::core

BENCHMARK_MAIN();
