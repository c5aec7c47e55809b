// The branching step as a graph, and the table lookup with a window.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "accel/accel.hpp"
#include "tools/bench/bench_bundle.h"
#include "tools/bench/cases.h"

namespace accel::bench {
namespace {

constexpr uint32_t kBlockThreads = 256;

// Rounds of 8 independent branches, each a fill and 3 kernels, and their join.
class BranchingStep {
 public:
  static constexpr size_t kRoundCommands = 33;

  BranchingStep(const BenchmarkContext& context, uint32_t float_count,
                size_t rounds = 32)
      : context_(context), float_count_(float_count), rounds_(rounds) {}

  size_t rounds() const { return rounds_; }

  // `queue` is a stream or a command list.
  void Enqueue(const auto& queue) const {
    for (size_t round = 0; round < rounds_; ++round) {
      for (size_t branch = 0; branch < kBranches; ++branch) {
        std::byte* const values = branches_.data() + branch * bytes();
        queue.Memset({.dst = values, .element_size = 4, .width = float_count_});
        for (int i = 0; i < 3; ++i) {
          queue.Launch(advance_,
                       {grid(), {kBlockThreads}, 0, {}, {{values, bytes()}}},
                       values, 1.0F, float_count_);
        }
      }
      Join([&](const auto&... args) { queue.Launch(join_, args...); }, 0);
    }
  }

  // Calls `launch` with the configuration and arguments of a join.
  void Join(const auto& launch, size_t slot) const {
    std::byte* const sums = sums_.data() + slot % kSlots * bytes();
    launch(LaunchConfig{.grid = grid(),
                        .block = {kBlockThreads},
                        .reads = {{branches_.data(), branches_.size()}},
                        .writes = {{sums, bytes()}}},
           sums, branches_.data(), float_count_);
  }

  CommandList Record() const {
    CommandList list = context_.device.CreateCommandList();
    Enqueue(list);
    return list;
  }

  // Runs `graph`, whose joins write to `slot`, and checks the sums.
  bool IsCorrect(const Graph& graph, size_t slot = 0) const {
    context_.baseline->Synchronize();
    context_.stream.Memset({.dst = sums_.data(), .width = sums_.size()});
    context_.stream.Submit(graph);
    std::vector<float> sums(float_count_);
    context_.stream.Copy(sums.data(), sums_.data() + slot % kSlots * bytes(),
                         bytes());
    const auto expected = static_cast<float>(rounds_ * kBranches * 7);
    return std::ranges::count(sums, expected) == float_count_;
  }

 private:
  static constexpr size_t kBranches = 8;
  static constexpr size_t kSlots = 2;

  size_t bytes() const { return float_count_ * sizeof(float); }
  Dim3 grid() const { return {float_count_ / kBlockThreads}; }

  const BenchmarkContext& context_;
  const uint32_t float_count_;
  const size_t rounds_;
  const Module module_ = context_.device.LoadModule({.image = BenchBundle()});
  const Kernel advance_ = module_.GetKernel("advance");
  const Kernel join_ = module_.GetKernel("join");
  const Buffer branches_ = context_.device.Allocate(kBranches * bytes());
  const Buffer sums_ = context_.device.Allocate(kSlots * bytes());
};

// Compares with the captured stream, or with the stream itself if the vendor
// has no capture.
CaseResult TimeStep(const BenchmarkContext& context, uint32_t float_count) {
  const BranchingStep step(context, float_count);
  const Graph graph = step.Record().Compile();
  const Stream stream = context.device.CreateStream();
  const Job captured =
      context.baseline->Capture(stream, [&] { step.Enqueue(stream); });
  const Job eager = [&] {
    step.Enqueue(stream);
    stream.Synchronize();
  };
  const Times times = CompareTimes(
      context, Metric::kRoundTrip, [&] { context.stream.Submit(graph); },
      captured ? captured : eager);
  return {times, step.IsCorrect(graph)};
}

CaseResult TimeCompile(const BenchmarkContext& context, size_t commands) {
  const BranchingStep step(context, kBlockThreads,
                           commands / BranchingStep::kRoundCommands + 1);
  const CommandList list = step.Record();
  Graph graph;
  const Job discard = [&] {
    graph = {};
    context.device.Synchronize();
  };
  const Times times =
      CompareTimes(context, {discard, [&] { graph = list.Compile(); }}, {});
  return {times, step.IsCorrect(graph)};
}

// Every join gets another destination for each submission.
CaseResult TimeUpdates(const BenchmarkContext& context) {
  const BranchingStep step(context, 1024);
  const Graph graph = step.Record().Compile();
  size_t slot = 0;
  const Job update_and_submit = [&] {
    ++slot;
    for (size_t round = 1; round <= step.rounds(); ++round) {
      const size_t join = round * BranchingStep::kRoundCommands - 1;
      step.Join([&](const auto&... args) { graph.UpdateLaunch(join, args...); },
                slot);
    }
    context.stream.Submit(graph);
  };
  const Times times =
      CompareTimes(context, Metric::kRoundTrip, update_and_submit, {});
  return {times, step.IsCorrect(graph, slot) && graph.GetInfo().plans == 1};
}

enum class Scope : uint8_t { kStream, kLaunch, kGraph };

// Compares with the same launches without a window or any reserved cache.
CaseResult TimeLookup(const BenchmarkContext& context, size_t table_size,
                      Scope scope) {
  constexpr size_t kDataSize = size_t{1} << 30;
  constexpr int kLaunchCount = 4;
  if (context.device.info().max_window_size == 0) {
    return {.skip_reason = "the device has no windows"};
  }
  if (!FitsOnDevice(context, kDataSize + table_size)) return SkipTooLarge();
  const Kernel look_up =
      context.device.LoadModule({.image = BenchBundle()}).GetKernel("look_up");
  const Buffer data = context.device.Allocate(kDataSize);
  const Buffer table = context.device.Allocate(table_size);
  const Stream stream = context.device.CreateStream();
  for (const Buffer* buffer : {&data, &table}) {
    stream.Memset({buffer->data(), 4, buffer->size() / 4, 1, 0, 0x9E3779B9});
  }

  uint32_t launch_count = 0;
  Graph graph;
  const auto enqueue = [&](const auto& queue, AccessPolicyWindow window) {
    for (int i = 0; i < kLaunchCount; ++i) {
      queue.Launch(look_up,
                   {.grid = {kDataSize / 16 / kBlockThreads},
                    .block = {kBlockThreads},
                    .window = window},
                   data.data(), table.data(),
                   static_cast<uint32_t>(table_size / 16));
    }
  };
  const auto make_job = [&](AccessPolicyWindow window) -> PreparedJob {
    const auto get_window_for = [=](Scope window_scope) {
      return scope == window_scope ? window : AccessPolicyWindow();
    };
    const Job run = [&, get_window_for] {
      graph ? stream.Submit(graph)
            : enqueue(stream, get_window_for(Scope::kLaunch));
      stream.Synchronize();
      launch_count += kLaunchCount;
    };
    const Job prepare = [&, get_window_for, run] {
      stream.SetAccessPolicy(get_window_for(Scope::kStream));
      if (scope == Scope::kGraph) {
        const CommandList list = context.device.CreateCommandList();
        enqueue(list, get_window_for(Scope::kGraph));
        graph = list.Compile();
      }
      context.device.Synchronize();
      run();
    };
    return {prepare, run};
  };
  Times times =
      CompareTimes(context, make_job({table.data(), table_size}), make_job({}));
  times = {times.accel_us / kLaunchCount,
           times.baseline_us.value_or(0) / kLaunchCount};

  uint32_t last = 0;
  stream.Copy(&last, data.data() + kDataSize - sizeof(last), sizeof(last));
  return {times, last == (launch_count + 1) * 0x9E3779B9};
}

}  // namespace

void AddGraphCases(std::vector<Case>& cases) {
  for (const int log : {10, 13, 16, 18, 20}) {
    cases.push_back({"graph",
                     absl::StrCat("branching step, 2^", log, " floats"),
                     [=](const BenchmarkContext& context) {
                       return TimeStep(context, 1U << log);
                     }});
  }
  cases.push_back({"graph", "2^10 floats, after 32 updates", TimeUpdates});
  for (const size_t commands : {1000, 10'000, 100'000}) {
    cases.push_back({"graph", absl::StrCat("compile ", commands, " commands"),
                     [=](const BenchmarkContext& context) {
                       return TimeCompile(context, commands);
                     }});
  }

  const auto add_lookup = [&](size_t mib, Scope scope, const char* suffix) {
    cases.push_back({"window",
                     absl::StrCat("table lookup, ", mib, " MiB", suffix),
                     [=](const BenchmarkContext& context) {
                       return TimeLookup(context, mib << 20, scope);
                     }});
  };
  for (const size_t mib : {1, 4, 8, 12, 16, 20, 24, 26, 30, 48, 96}) {
    add_lookup(mib, Scope::kStream, "");
  }
  add_lookup(16, Scope::kLaunch, ", per launch");
  add_lookup(16, Scope::kGraph, ", in a graph");
}

}  // namespace accel::bench
