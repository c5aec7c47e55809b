// Compares fills with memset, and measures a stream's submission cost.

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include "accel/plugin.h"
#include "backends/common/backend.h"

namespace accel::cpu {
namespace {

constexpr size_t kBufferSize = size_t{1} << 30;
constexpr size_t kNarrowRows = 1 << 18;
constexpr size_t kNarrowPitch = 256;

struct BenchmarkContext {
  BenchmarkContext() {
    backend->Start();
    device = backend->OpenDevice(0).value();
    stream = device->CreateStream(0).value();
    data = device->Allocate(ACCEL_MEMORY_DEVICE, kBufferSize).value();
    std::memset(data, 0, kBufferSize);
  }

  std::unique_ptr<backend::Backend> backend = backend::CreateBackend();
  std::unique_ptr<backend::Device> device;
  accel_native_stream stream;
  void* data;
};

BenchmarkContext& GetContext() {
  static BenchmarkContext& context = *new BenchmarkContext;
  return context;
}

// The arguments are the bytes in a row and the number of rows.
void Memset(benchmark::State& state) {
  auto* const data = static_cast<std::byte*>(GetContext().data);
  const size_t row_bytes = state.range(0);
  const size_t rows = state.range(1);
  while (state.KeepRunning()) {
    for (size_t row = 0; row < rows; ++row) {
      std::memset(data + row * kNarrowPitch, 1, row_bytes);
    }
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * state.range(0) * state.range(1));
}

accel_memset_desc MakeFillDesc(size_t element, size_t row_bytes, size_t rows) {
  return {.dst = GetContext().data,
          .element_size = element,
          .width = row_bytes / element,
          .height = rows,
          .pitch = rows == 1 ? row_bytes : kNarrowPitch,
          .value = 1};
}

// Includes submitting the fill and waiting for it.
template <size_t kElement>
void Fill(benchmark::State& state) {
  const BenchmarkContext& context = GetContext();
  const accel_memset_desc desc =
      MakeFillDesc(kElement, state.range(0), state.range(1));
  while (state.KeepRunning()) {
    if (!context.device->Fill(context.stream, desc).ok() ||
        !context.device->SynchronizeStream(context.stream).ok()) {
      state.SkipWithError("the fill failed");
    }
  }
  state.SetBytesProcessed(state.iterations() * state.range(0) * state.range(1));
}

void Submit(benchmark::State& state) {
  const BenchmarkContext& context = GetContext();
  const accel_memset_desc desc = MakeFillDesc(1, 16, 1);
  while (state.KeepRunning()) {
    context.device->Fill(context.stream, desc).IgnoreError();
  }
  context.device->SynchronizeStream(context.stream).IgnoreError();
}

void AddShapes(benchmark::Benchmark* benchmark) {
  benchmark->ArgNames({"bytes", "rows"})->UseRealTime();
  for (const int64_t bytes : {16, 1 << 20, 16 << 20, 128 << 20, 1 << 30}) {
    benchmark->Args({bytes, 1});
  }
  for (const int64_t bytes : {16, 48}) benchmark->Args({bytes, kNarrowRows});
}

BENCHMARK(Memset)->Apply(AddShapes);
BENCHMARK(Fill<1>)->Apply(AddShapes);
BENCHMARK(Fill<16>)->Apply(AddShapes);
BENCHMARK(Submit)->UseRealTime();

}  // namespace
}  // namespace accel::cpu

BENCHMARK_MAIN();
