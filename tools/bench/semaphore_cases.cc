#include <cstdint>
#include <vector>

#include "accel/accel.hpp"
#include "tools/bench/bench_bundle.h"
#include "tools/bench/cases.h"

namespace accel::bench {
namespace {

// Launches that each wait for the previous one, and store their timeline value.
class Chain {
 public:
  explicit Chain(const BenchmarkContext& context)
      : context_(context),
        store_(context.device.LoadModule({.image = BenchBundle()})
                   .GetKernel("store")),
        targets_(context.device.Allocate(2 * sizeof(uint32_t))) {}

  void EnqueueStep(const Stream& stream, uint32_t wait_value) {
    stream.Wait({.semaphore = timeline_, .value = wait_value});
    stream.Launch(store_, {}, targets_.data(), last_value_ = wait_value + 1);
    stream.Signal(timeline_, last_value_);
  }

  const Semaphore& timeline() const { return timeline_; }
  uint32_t last_value() const { return last_value_; }
  void* baseline_target() const { return targets_.data() + sizeof(uint32_t); }

  bool IsCorrect() const {
    uint32_t stored = 0;
    timeline_.Wait(last_value_);
    context_.stream.Copy(&stored, targets_.data(), sizeof(stored));
    return stored == last_value_;
  }

 private:
  const BenchmarkContext& context_;
  const Kernel store_;
  const Buffer targets_;
  const Semaphore timeline_ = CreateTimeline(0);
  uint32_t last_value_ = 0;
};

CaseResult TimeHostRoundTrip(const BenchmarkContext& context) {
  Chain chain(context);
  const PreparedJob accel_job = {
      .prepare =
          [&] { chain.EnqueueStep(context.stream, chain.last_value() + 1); },
      .run =
          [&] {
            chain.timeline().Signal(chain.last_value() - 1);
            chain.timeline().Wait(chain.last_value());
          }};
  const Times times = CompareTimes(
      context, accel_job,
      context.baseline->HostRoundTrip(BenchBundle(), chain.baseline_target()));
  return {times, chain.IsCorrect()};
}

CaseResult TimeHandOff(const BenchmarkContext& context) {
  Chain chain(context);
  const Stream other = context.device.CreateStream();
  const auto there_and_back = [&] {
    chain.EnqueueStep(other, chain.last_value());
    chain.EnqueueStep(context.stream, chain.last_value());
  };
  const Times times = CompareTimes(
      context, Metric::kThroughput, there_and_back,
      context.baseline->HandOff(BenchBundle(), chain.baseline_target()));
  return {times, chain.IsCorrect()};
}

}  // namespace

void AddSemaphoreCases(std::vector<Case>& cases) {
  cases.push_back(
      {"semaphore", "host signal, kernel, host wake-up", TimeHostRoundTrip});
  cases.push_back(
      {"semaphore", "kernel and hand-off, there and back", TimeHandOff});
}

}  // namespace accel::bench
