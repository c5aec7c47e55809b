#include "tools/bench/cases.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "accel/accel.hpp"
#include "tools/bench/bench_bundle.h"

namespace accel::bench {
namespace {

CaseResult TimeLaunch(const BenchmarkContext& context, Metric metric) {
  const Kernel store =
      context.device.LoadModule({.image = BenchBundle()}).GetKernel("store");
  const Buffer targets = context.device.Allocate(2 * sizeof(uint32_t));
  std::byte* const target = targets.data();
  uint32_t launches = 0;
  const Times times = CompareTimes(
      context, metric,
      [&] { context.stream.Launch(store, {}, target, ++launches); },
      context.baseline->Launch(BenchBundle(), target + sizeof(uint32_t)));
  uint32_t stored = 0;
  context.stream.Copy(&stored, target, sizeof(stored));
  return {times, stored == launches};
}

}  // namespace

bool FitsOnDevice(const BenchmarkContext& context, size_t bytes) {
  const DeviceInfo& info = context.device.info();
  return bytes <= info.max_allocation_size && bytes <= info.total_memory / 2;
}

std::vector<Case> GetAllCases(uint32_t seed) {
  std::vector<Case> cases;
  AddFillCases(seed, cases);
  cases.push_back({"launch", "host cost", [](const BenchmarkContext& context) {
                     return TimeLaunch(context, Metric::kHostCost);
                   }});
  cases.push_back(
      {"launch", "launch and wait", [](const BenchmarkContext& context) {
         return TimeLaunch(context, Metric::kRoundTrip);
       }});
  AddSemaphoreCases(cases);
  AddTransferCases(seed, cases);
  AddGraphCases(cases);
  AddCallCases(cases);
  AddGemmCases(seed, cases);
  return cases;
}

}  // namespace accel::bench
