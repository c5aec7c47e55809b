// Times accel and its baseline alternately, so that both run under the same
// conditions.

#ifndef TOOLS_BENCH_TIMING_H_
#define TOOLS_BENCH_TIMING_H_

#include <memory>
#include <optional>
#include <utility>

#include "accel/accel.hpp"
#include "tools/bench/baseline.h"

namespace accel::bench {

struct BenchmarkContext {
  explicit BenchmarkContext(Device opened) : device(std::move(opened)) {}

  const Device device;
  const Stream stream = device.CreateStream();
  const std::unique_ptr<Baseline> baseline = MakeBaseline(device.info());
};

// Medians, in microseconds for one job.
struct Times {
  double accel_us = 0;
  std::optional<double> baseline_us = std::nullopt;
};

enum class Metric {
  // Jobs back to back, until the last has finished.
  kThroughput,
  // The calls alone, in runs too short to fill the driver's queue.
  kHostCost,
  // Each job, and a wait for it.
  kRoundTrip,
};

Times CompareTimes(const BenchmarkContext& context, Metric metric,
                   const Job& accel, const Job& baseline);

// Measures throughput, for a `baseline` that submits to the native stream of
// `context.stream` or is synchronous.
Times CompareTimesOnOneStream(const BenchmarkContext& context, const Job& accel,
                              const Job& baseline);

// Times `run` alone, once what `prepare` enqueued has had time to settle.
Times CompareTimes(const BenchmarkContext& context, const PreparedJob& accel,
                   const PreparedJob& baseline);

}  // namespace accel::bench

#endif  // TOOLS_BENCH_TIMING_H_
