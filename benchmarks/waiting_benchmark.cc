// The cost of waiting: CPU time while blocked, and the time for each of many
// pending waits. Runs on the default device.

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <vector>

#include "accel/accel.hpp"
#include "benchmark/benchmark.h"

namespace accel {
namespace {

constexpr std::chrono::seconds kBlockedTime(3);

// The argument is 1 if the semaphores are shared with other processes.
void Blocked(benchmark::State& state) {
  const Device device = OpenDevice();
  const Stream stream = device.CreateStream();
  const Stream other = device.CreateStream();
  const Buffer buffer = device.Allocate(1);
  const Semaphore timeline = CreateTimeline(0);
  const Semaphore mutex = CreateKeyedMutex(0);
  if (state.range() == 1) {
    close(timeline.Export());
    close(mutex.Export());
  }
  mutex.Wait(0);
  stream.Memset({.dst = buffer.data(), .width = 1});
  stream.Wait({.semaphore = timeline, .value = 1, .timeout = 9 * kBlockedTime});
  other.Wait({.semaphore = mutex, .key = 1});

  const std::clock_t start = std::clock();
  for ([[maybe_unused]] auto iteration : state) timeline.Wait(1, kBlockedTime);
  state.counters["percent_of_a_core"] =
      100.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC /
      kBlockedTime.count();
  timeline.Signal(1);
  mutex.Signal(1);
}
BENCHMARK(Blocked)->Arg(0)->Arg(1)->Iterations(1)->UseRealTime();

// Enqueues range(0) waits over 16 streams, with a timeout if range(1) is 1, and
// then satisfies them one by one.
void PendingWaits(benchmark::State& state) {
  const Device device = OpenDevice();
  std::vector<Stream> streams(16);
  for (Stream& stream : streams) stream = device.CreateStream();
  const auto count = static_cast<uint64_t>(state.range(0));
  const std::chrono::nanoseconds timeout =
      state.range(1) == 1 ? std::chrono::minutes(1) : kForever;
  while (state.KeepRunningBatch(state.range(0))) {
    const Semaphore timeline = CreateTimeline(0);
    for (uint64_t value = 1; value <= count; ++value) {
      streams[value % streams.size()].Wait(
          {.semaphore = timeline, .value = value, .timeout = timeout});
    }
    for (uint64_t value = 1; value <= count; ++value) timeline.Signal(value);
  }
}
BENCHMARK(PendingWaits)->ArgsProduct({{1000, 100000}, {0, 1}})->UseRealTime();

}  // namespace
}  // namespace accel

BENCHMARK_MAIN();
