#include "tools/bench/timing.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <vector>

namespace accel::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

// A sample is a run of jobs of about this long, so that the wait at its end
// is negligible.
constexpr double kSampleUs = 4000;
constexpr int kMaxJobsInSample = 400;
constexpr size_t kMinSamples = 7;
constexpr std::chrono::milliseconds kCaseTime(250);

constexpr std::chrono::microseconds kSettlingTime(200);

// Takes one sample, in microseconds for a job.
using Sampler = std::function<double()>;

double TimeRun(Metric metric, const Job& job, const Job& synchronize,
               int job_count) {
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < job_count; ++i) {
    job();
    if (metric == Metric::kRoundTrip) synchronize();
  }
  Clock::time_point end = Clock::now();
  synchronize();
  if (metric == Metric::kThroughput) end = Clock::now();
  return Microseconds(end - start).count() / job_count;
}

// Warms up, and finds the length of a run.
Sampler MakeRunSampler(Metric metric, const Job& job, const Job& synchronize) {
  if (!job) return {};
  int job_count = 1;
  for (int i = 0; i < 3; ++i) {
    job_count = static_cast<int>(std::clamp<double>(
        kSampleUs / TimeRun(metric, job, synchronize, job_count), 1,
        kMaxJobsInSample));
  }
  return [=, &job] { return TimeRun(metric, job, synchronize, job_count); };
}

Sampler MakePreparedSampler(const PreparedJob& job, const Job& synchronize) {
  if (!job.run) return {};
  return [=] {
    job.prepare();
    // Spinning keeps the runtime in the same power state for both.
    for (const auto settled = Clock::now() + kSettlingTime;
         Clock::now() < settled;) {
    }
    return TimeRun(Metric::kHostCost, job.run, synchronize, 1);
  };
}

double GetMedian(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

Times SampleAlternately(const Sampler& accel, const Sampler& baseline) {
  std::vector<double> accel_samples;
  std::vector<double> baseline_samples;
  const Clock::time_point end = Clock::now() + kCaseTime;
  while (accel_samples.size() < kMinSamples || Clock::now() < end) {
    accel_samples.push_back(accel());
    if (baseline) baseline_samples.push_back(baseline());
  }
  Times times = {GetMedian(accel_samples)};
  if (baseline) times.baseline_us = GetMedian(baseline_samples);
  return times;
}

}  // namespace

Times CompareTimes(const BenchmarkContext& context, Metric metric,
                   const Job& accel, const Job& baseline) {
  const Sampler accel_sampler =
      MakeRunSampler(metric, accel, [&] { context.stream.Synchronize(); });
  return SampleAlternately(accel_sampler, MakeRunSampler(metric, baseline, [&] {
                             context.baseline->Synchronize();
                           }));
}

Times CompareTimesOnOneStream(const BenchmarkContext& context, const Job& accel,
                              const Job& baseline) {
  const Job synchronize = [&] { context.stream.Synchronize(); };
  return SampleAlternately(
      MakeRunSampler(Metric::kThroughput, accel, synchronize),
      MakeRunSampler(Metric::kThroughput, baseline, synchronize));
}

Times CompareTimes(const BenchmarkContext& context, const PreparedJob& accel,
                   const PreparedJob& baseline) {
  return SampleAlternately(
      MakePreparedSampler(accel, [&] { context.stream.Synchronize(); }),
      MakePreparedSampler(baseline, [&] { context.baseline->Synchronize(); }));
}

}  // namespace accel::bench
