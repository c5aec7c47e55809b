// The overhead of accel's calls, including validation, measured on a backend
// that does nothing.

#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include "accel/accel.hpp"
#include "benchmark/benchmark.h"

namespace accel {
namespace {

struct BenchmarkContext {
  // The C library's locks are cheaper in a process that never had a thread.
  BenchmarkContext() {
    std::thread([] {}).join();
  }

  const Device device = OpenDevice("null");
  const Stream stream = device.CreateStream();
  const Buffer buffer = device.Allocate(1 << 20);
};

Kernel LoadSaxpy(const BenchmarkContext& context) {
  return context.device
      .LoadModule({.format = ModuleFormat::kNative, .image = "anything"})
      .GetKernel("saxpy");
}

void Launch(benchmark::State& state) {
  const BenchmarkContext context;
  const Kernel saxpy = LoadSaxpy(context);
  for ([[maybe_unused]] auto iteration : state) {
    context.stream.Launch(saxpy, {.grid = {64}, .block = {256}},
                          context.buffer.data(), context.buffer.data(), 2.0F,
                          16384);
  }
}
BENCHMARK(Launch)->Threads(1)->Threads(2);

// The argument is the number of rows.
void Fill(benchmark::State& state) {
  const BenchmarkContext context;
  const auto height = static_cast<size_t>(state.range());
  for ([[maybe_unused]] auto iteration : state) {
    context.stream.Memset({.dst = context.buffer.data(),
                           .element_size = 4,
                           .width = 100,
                           .height = height,
                           .pitch = 512,
                           .value = 7});
  }
}
BENCHMARK(Fill)->Arg(1)->Arg(100);

// The argument is the number of buffers.
void FillInTurn(benchmark::State& state) {
  const BenchmarkContext context;
  std::vector<Buffer> buffers(state.range());
  for (Buffer& buffer : buffers) buffer = context.device.Allocate(1000);
  while (state.KeepRunningBatch(state.range())) {
    for (const Buffer& buffer : buffers) {
      context.stream.Memset({.dst = buffer.data(), .width = 1000});
    }
  }
}
BENCHMARK(FillInTurn)->Arg(16)->Arg(1000)->Arg(100000);

void Copy(benchmark::State& state) {
  const BenchmarkContext context;
  for ([[maybe_unused]] auto iteration : state) {
    context.stream.Copy(context.buffer.data(), context.buffer.data() + 4096,
                        4096);
  }
}
BENCHMARK(Copy);

// A launch, a fill and a copy through the C interface.
void FromC(benchmark::State& state,
           accel_code (*call)(const BenchmarkContext&, accel_kernel)) {
  const BenchmarkContext context;
  const Kernel saxpy = LoadSaxpy(context);
  for ([[maybe_unused]] auto iteration : state) {
    if (call(context, saxpy.handle()) != ACCEL_OK) {
      state.SkipWithError(accel_last_error());
    }
  }
}

accel_code LaunchFromC(const BenchmarkContext& context, accel_kernel saxpy) {
  const auto data = reinterpret_cast<uintptr_t>(context.buffer.data());
  const float a = 2;
  const int n = 16384;
  const void* const values[] = {&data, &data, &a, &n};
  static constexpr size_t kSizes[] = {8, 8, 4, 4};
  const accel_launch_config config = {{64}, {256}};
  const accel_launch_args args = {4, values, kSizes};
  return accel_stream_launch(context.stream.handle(), saxpy, &config, &args);
}
BENCHMARK_CAPTURE(FromC, Launch, LaunchFromC);

accel_code FillFromC(const BenchmarkContext& context, accel_kernel) {
  const accel_memset_desc desc = {context.buffer.data(), 4, 100};
  return accel_stream_memset(context.stream.handle(), &desc);
}
BENCHMARK_CAPTURE(FromC, Fill, FillFromC);

accel_code CopyFromC(const BenchmarkContext& context, accel_kernel) {
  const accel_copy_desc desc = {context.buffer.data(),
                                context.buffer.data() + 4096, 4096};
  return accel_stream_copy(context.stream.handle(), &desc);
}
BENCHMARK_CAPTURE(FromC, Copy, CopyFromC);

// A wait for another stream's signal, a fill and a signal.
void HandOff(benchmark::State& state) {
  const BenchmarkContext context;
  const Stream other = context.device.CreateStream();
  const Semaphore timeline = CreateTimeline(0);
  uint64_t value = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const Stream& stream = value % 2 == 0 ? context.stream : other;
    stream.Wait({.semaphore = timeline, .value = value});
    stream.Memset({.dst = context.buffer.data(), .width = 1});
    stream.Signal(timeline, ++value);
  }
}
BENCHMARK(HandOff);

void AllocateAndFree(benchmark::State& state) {
  const BenchmarkContext context;
  for ([[maybe_unused]] auto iteration : state) context.device.Allocate(256);
}
BENCHMARK(AllocateAndFree);

// The argument is the number of commands behind one wait.
void HoldAndRelease(benchmark::State& state) {
  const BenchmarkContext context;
  while (state.KeepRunningBatch(state.range())) {
    const Semaphore timeline = CreateTimeline(0);
    context.stream.Wait({.semaphore = timeline, .value = 1});
    for (int i = 0; i < state.range(); ++i) {
      context.stream.Memset({.dst = context.buffer.data(), .width = 64});
    }
    timeline.Signal(1);
  }
}
BENCHMARK(HoldAndRelease)->Arg(1000)->Arg(100000);

}  // namespace
}  // namespace accel

BENCHMARK_MAIN();
