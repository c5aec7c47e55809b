// The pool, growable buffers and pausing, on the device that ACCEL_DEVICE names
// and beside CUDA's pool where there is one. torch_memory.py gives PyTorch's
// figures, and the traces that this replays:
//
//   memory_benchmark [--benchmark_...] [TRACE...]

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <random>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "benchmark/benchmark.h"
#include "cuda.h"

namespace accel {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr size_t kGiB = size_t{1} << 30;

const Device& GetDevice() {
  static const auto* const opened = new Device(OpenDevice());
  return *opened;
}

double ToMiB(size_t bytes) { return static_cast<double>(bytes) / kMiB; }

class AccelPool {
 public:
  using Block = Buffer;
  static bool IsAvailable() { return true; }
  void Allocate(Block& block, size_t size) { block = stream_.Allocate(size); }
  static void Free(Block& block) { block = {}; }

 private:
  const Stream stream_ = GetDevice().CreateStream();
};

// From the driver that the plugin has loaded.
#define FIND_CUDA_FUNCTION(name)     \
  reinterpret_cast<decltype(name)*>( \
      dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), #name))

class CudaPool {
 public:
  using Block = CUdeviceptr;
  static bool IsAvailable() { return GetDevice().info().backend == "cuda"; }

  CudaPool() {
    CUmemoryPool pool = nullptr;
    uint64_t release_threshold = UINT64_MAX;
    Check(FIND_CUDA_FUNCTION(cuCtxSetCurrent)(
        static_cast<CUcontext>(native_.context)));
    Check(FIND_CUDA_FUNCTION(cuDeviceGetDefaultMemPool)(
        &pool, static_cast<int>(native_.index)));
    Check(FIND_CUDA_FUNCTION(cuMemPoolSetAttribute)(
        pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &release_threshold));
  }

  void Allocate(Block& block, size_t size) {
    Check(allocate_(&block, size, static_cast<CUstream>(native_.stream)));
  }
  void Free(Block& block) {
    Check(free_(block, static_cast<CUstream>(native_.stream)));
  }

 private:
  static void Check(CUresult result) {
    if (result != CUDA_SUCCESS) {
      throw std::runtime_error("CUDA error " + std::to_string(result));
    }
  }

  const Stream stream_ = GetDevice().CreateStream();
  const NativeHandles native_ = stream_.native();
  decltype(cuMemAllocAsync)* const allocate_ =
      FIND_CUDA_FUNCTION(cuMemAllocAsync);
  decltype(cuMemFreeAsync)* const free_ = FIND_CUDA_FUNCTION(cuMemFreeAsync);
};

// Returns `count` log-uniformly distributed sizes from 256 to `max_size` bytes.
std::vector<size_t> MakeRandomSizes(size_t count, size_t max_size) {
  std::mt19937 random(count);
  std::uniform_real_distribution<double> exponent(8, std::log2(max_size));
  std::vector<size_t> sizes(count);
  for (size_t& size : sizes) {
    size = static_cast<size_t>(std::exp2(exponent(random)));
  }
  return sizes;
}

// Allocates and frees 4 ToMiB. The argument is the number of other live blocks,
// among which are as many holes.
template <typename Pool>
void AllocateAndFree(benchmark::State& state) {
  if (!Pool::IsAvailable()) return state.SkipWithMessage("not on CUDA");
  Pool pool;
  const std::vector<size_t> sizes = MakeRandomSizes(2 * state.range(), 2048);
  std::vector<typename Pool::Block> others(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) pool.Allocate(others[i], sizes[i]);
  for (size_t i = 0; i < sizes.size(); i += 2) pool.Free(others[i]);

  typename Pool::Block block = {};
  pool.Allocate(block, 4 * kMiB);
  for ([[maybe_unused]] auto iteration : state) {
    pool.Free(block);
    pool.Allocate(block, 4 * kMiB);
  }
  pool.Free(block);
  for (size_t i = 1; i < sizes.size(); i += 2) pool.Free(others[i]);
}
BENCHMARK(AllocateAndFree<CudaPool>)
    ->Arg(0)
    ->Threads(1)
    ->Threads(8)
    ->UseRealTime();
BENCHMARK(AllocateAndFree<AccelPool>)
    ->Arg(0)
    ->Threads(1)
    ->Threads(8)
    ->UseRealTime();
BENCHMARK(AllocateAndFree<AccelPool>)
    ->Arg(1000)
    ->Arg(1000000)
    ->Iterations(10000000);

// Replaces the oldest of 1,000 blocks with one of a random size.
template <typename Pool>
void Churn(benchmark::State& state) {
  if (!Pool::IsAvailable()) return state.SkipWithMessage("not on CUDA");
  Pool pool;
  const std::vector<size_t> sizes = MakeRandomSizes(4096, 4 * kMiB);
  std::vector<typename Pool::Block> live(1000);
  size_t size_index = 0;
  for (auto& block : live) pool.Allocate(block, sizes[size_index++]);
  const auto replace_all = [&] {
    for (auto& block : live) {
      pool.Free(block);
      pool.Allocate(block, sizes[size_index++ % 4096]);
    }
  };
  for (int warm_up = 0; warm_up < 10; ++warm_up) replace_all();
  while (state.KeepRunningBatch(std::ssize(live))) replace_all();
  for (auto& block : live) pool.Free(block);
}
BENCHMARK(Churn<CudaPool>)->Threads(1)->Threads(8)->UseRealTime();
BENCHMARK(Churn<AccelPool>)->Threads(1)->Threads(8)->UseRealTime();

// Grows each of 16 buffers in turn by one filled MiB, range(0) times.
void GrowingCache(benchmark::State& state) {
  const Stream stream = GetDevice().CreateStream();
  const size_t size = state.range() * kMiB;
  std::vector<GrowableBuffer> buffers(16);
  for ([[maybe_unused]] auto iteration : state) {
    for (GrowableBuffer& buffer : buffers) {
      buffer = GetDevice().CreateGrowableBuffer(64 * kGiB);
    }
    for (size_t end = kMiB; end <= size; end += kMiB) {
      for (const GrowableBuffer& buffer : buffers) {
        buffer.Resize(end);
        stream.Memset(
            {.dst = buffer.data() + end - kMiB, .width = kMiB, .value = 1});
      }
    }
    stream.Synchronize();
  }
  state.counters["reserved/used"] = ToMiB(buffers[0].committed()) / ToMiB(size);
  buffers.clear();
  GetDevice().Synchronize();
}
BENCHMARK(GrowingCache)
    ->Arg(400)
    ->Arg(4000)
    ->Iterations(1)
    ->Repetitions(3)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();

// The arguments are the size in GiB and the PauseMode. The counters are those
// of the last iteration.
void PauseAndResume(benchmark::State& state) {
  using Clock = std::chrono::steady_clock;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const size_t size = state.range(0) * kGiB;
  if (size > GetDevice().GetMemoryUsage().free) {
    return state.SkipWithMessage("too large for the device");
  }
  {
    const GrowableBuffer buffer = GetDevice().CreateGrowableBuffer(size);
    buffer.Resize(size);
    for ([[maybe_unused]] auto iteration : state) {
      const size_t free = GetDevice().GetMemoryUsage().free;
      const Clock::time_point start = Clock::now();
      buffer.Pause(static_cast<PauseMode>(state.range(1)));
      const Clock::time_point paused = Clock::now();
      state.counters["returned"] =
          ToMiB(GetDevice().GetMemoryUsage().free - free) / ToMiB(size);
      buffer.Resume();
      state.counters["pause_ms"] = Milliseconds(paused - start).count();
      state.counters["resume_ms"] = Milliseconds(Clock::now() - paused).count();
    }
  }
  GetDevice().Synchronize();
}
BENCHMARK(PauseAndResume)
    ->Args({60, static_cast<int>(PauseMode::kDiscard)})
    ->Args({4, static_cast<int>(PauseMode::kKeep)})
    ->Args({4, static_cast<int>(PauseMode::kKeepAndReuse)})
    ->Iterations(2)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();

// Each line of a trace is a block's name and its size, or 0 to free it.
void Replay(benchmark::State& state, const std::string& path) {
  std::vector<std::pair<uint64_t, size_t>> trace;
  std::ifstream file(path);
  for (std::pair<uint64_t, size_t> line; file >> line.first >> line.second;) {
    trace.push_back(line);
  }
  if (trace.empty() || !file.eof()) return state.SkipWithError("not a trace");

  GetDevice().Synchronize();
  const Stream stream = GetDevice().CreateStream();
  GetDevice().ResetPoolPeak();
  size_t peak_used = 0;
  for ([[maybe_unused]] auto iteration : state) {
    std::unordered_map<uint64_t, Buffer> live;
    size_t used = 0;
    for (const auto& [name, size] : trace) {
      used += size - live[name].size();
      peak_used = std::max(peak_used, used);
      live[name] = size == 0 ? Buffer() : stream.Allocate(size);
    }
  }
  state.counters["peak_used_MiB"] = ToMiB(peak_used);
  state.counters["peak_reserved_MiB"] =
      ToMiB(GetDevice().GetPoolStats().peak_reserved);
  state.counters["calls"] = static_cast<double>(trace.size());
}

}  // namespace
}  // namespace accel

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const std::string& path :
       std::vector<std::string>(argv + 1, argv + argc)) {
    benchmark::RegisterBenchmark("Replay/" + path, accel::Replay, path)
        ->Iterations(1)
        ->Unit(benchmark::kMillisecond);
  }
  benchmark::RunSpecifiedBenchmarks();
}
