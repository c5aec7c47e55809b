// Runs threads of random mixed work on one device. Fails if a result is wrong,
// a thread hangs, or the process's resource usage keeps growing.

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/strings/str_format.h"
#include "accel/accel.hpp"
#include "tests/soak/soak_worker.h"

ABSL_FLAG(std::string, device, "", "The device name, as for OpenDevice()");
ABSL_FLAG(uint32_t, seconds, 600, "How long to run");
ABSL_FLAG(uint32_t, threads, 16, "How many threads make calls");
ABSL_FLAG(uint32_t, seed, 1, "The random seed of the first thread");
ABSL_FLAG(std::vector<std::string>, operations, {},
          "Kinds of work to run, such as graph,check; all by default");

namespace accel::soak {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kSampleCount = 200;
constexpr size_t kSamplesPerRow = 10;
// Growth is not checked in shorter runs, which end during warm-up.
constexpr std::chrono::seconds kMinGrowthCheckDuration(30);
// SIGALRM terminates a process that hangs this long after the end of the run.
constexpr unsigned kGraceSeconds = 180;

struct Metric {
  const char* name;
  // The growth that variation in pending work can explain.
  int64_t tolerance;
};
constexpr std::array<Metric, 4> kMetrics = {{{"resident MiB", 8},
                                             {"descriptors", 2},
                                             {"threads", 8},
                                             {"device MiB", 64}}};
using Sample = std::array<int64_t, kMetrics.size()>;

int64_t CountEntries(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

Sample MeasureUsage(const Device& device) {
  int64_t pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  const MemoryUsage usage = device.GetMemoryUsage();
  const size_t used = usage.free_is_known ? usage.total - usage.free
                                          : device.GetPoolStats().reserved;
  return {resident_pages * getpagesize() >> 20, CountEntries("/proc/self/fd"),
          CountEntries("/proc/self/task"), static_cast<int64_t>(used >> 20)};
}

int64_t GetMedian(std::span<const Sample> samples, size_t metric) {
  std::vector<int64_t> values;
  for (const Sample& sample : samples) values.push_back(sample[metric]);
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Returns true if no metric grew from the second quarter of `samples`, which
// follows the warm-up, to the last.
bool IsUsageStable(std::span<const Sample> samples) {
  const size_t quarter = samples.size() / 4;
  bool is_stable = true;
  for (size_t i = 0; i < kMetrics.size(); ++i) {
    const int64_t early = GetMedian(samples.subspan(quarter, quarter), i);
    const int64_t late = GetMedian(samples.last(quarter), i);
    const bool grew = late > early + kMetrics[i].tolerance;
    absl::PrintF("%s: from %d to %d, %s\n", kMetrics[i].name, early, late,
                 grew ? "GROWING" : "flat");
    is_stable &= !grew;
  }
  return is_stable;
}

void RunWorker(const std::stop_token& stop, const Device& device,
               Counter& counter, uint32_t seed,
               const std::vector<std::string>& operation_names,
               std::atomic<uint64_t>& operation_count) {
  try {
    SoakWorker worker(device, counter, seed, operation_names);
    for (; !stop.stop_requested(); ++operation_count) worker.Step();
    worker.Check();
  } catch (const std::exception& error) {
    absl::FPrintF(stderr, "The thread with seed %d: %s\n", seed, error.what());
    std::_Exit(EXIT_FAILURE);
  }
}

bool RunSoakTest(const Device& device, std::chrono::seconds duration) {
  Counter counter(device);
  std::atomic<uint64_t> operation_count = 0;
  std::vector<std::jthread> threads(absl::GetFlag(FLAGS_threads));
  uint32_t seed = absl::GetFlag(FLAGS_seed);
  for (std::jthread& thread : threads) {
    thread = std::jthread(RunWorker, std::cref(device), std::ref(counter),
                          seed++, absl::GetFlag(FLAGS_operations),
                          std::ref(operation_count));
  }

  absl::PrintF("%d threads on %s. Each row has medians.\n%8s %12s",
               threads.size(), device.info().id(), "seconds", "operations");
  for (const Metric& metric : kMetrics) absl::PrintF(" %13s", metric.name);
  const Clock::time_point start = Clock::now();
  std::vector<Sample> samples;
  while (samples.size() < kSampleCount) {
    const auto elapsed =
        Clock::duration(duration) * (samples.size() + 1) / kSampleCount;
    std::this_thread::sleep_until(start + Clock::duration(elapsed));
    samples.push_back(MeasureUsage(device));
    if (samples.size() % kSamplesPerRow != 0) continue;
    absl::PrintF("\n%8.1f %12d", std::chrono::duration<double>(elapsed).count(),
                 operation_count.load());
    for (size_t i = 0; i < kMetrics.size(); ++i) {
      absl::PrintF(" %13d",
                   GetMedian(std::span(samples).last(kSamplesPerRow), i));
    }
  }
  for (std::jthread& thread : threads) thread.request_stop();
  threads.clear();
  counter.Check(device.CreateStream());

  // Excludes pending frees, so that short and long runs should agree.
  device.Synchronize();
  malloc_trim(0);
  absl::PrintF("\n%21s", "at rest");
  for (const int64_t value : MeasureUsage(device)) absl::PrintF(" %13d", value);

  absl::PrintF("\n%d operations gave correct results\n",
               operation_count.load());
  if (duration >= kMinGrowthCheckDuration) return IsUsageStable(samples);
  absl::PrintF("Growth is checked only in runs of at least %d seconds\n",
               kMinGrowthCheckDuration.count());
  return true;
}

}  // namespace
}  // namespace accel::soak

int main(int argc, char** argv) try {
  absl::ParseCommandLine(argc, argv);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  const uint32_t seconds = absl::GetFlag(FLAGS_seconds);
  alarm(seconds + accel::soak::kGraceSeconds);
  return accel::soak::RunSoakTest(
             accel::OpenDevice(absl::GetFlag(FLAGS_device)),
             std::chrono::seconds(seconds))
             ? EXIT_SUCCESS
             : EXIT_FAILURE;
} catch (const std::exception& error) {
  absl::FPrintF(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
