// Times the nine workloads, or the load of a module, on ACCEL_DEVICE. It needs
// only accel's installed interface.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <exception>
#include <fstream>
#include <iterator>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "tests/conformance/kernels/workloads.h"

namespace accel::kernel_tests {
namespace {

using Clock = std::chrono::steady_clock;

double GetMicrosecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start)
      .count();
}

ModuleDesc ReadModule(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path);
  return {.image = std::string(std::istreambuf_iterator<char>(file), {})};
}

void TimeLoad(const Queue& queue, const std::string& path) {
  const ModuleDesc desc = ReadModule(path);
  const Clock::time_point start = Clock::now();
  const Module module = queue.device.LoadModule(desc);
  std::printf("%.0f\n", GetMicrosecondsSince(start));
}

// Returns the mean microseconds of `count` consecutive launches.
double TimeLaunches(const Queue& queue, const Problem& problem,
                    const Kernel& kernel, int count) {
  queue.stream.Synchronize();
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < count; ++i) problem.launch(kernel);
  queue.stream.Synchronize();
  return GetMicrosecondsSince(start) / count;
}

void TimeWorkload(const Queue& queue, const Workload& workload, int side,
                  std::span<const Module> modules) {
  std::vector<Kernel> kernels;
  Problem problem;
  for (const Module& module : modules) {
    problem = workload.prepare(queue, side);
    problem.launch(kernels.emplace_back(module.GetKernel(workload.kernel)));
    if (const std::string mismatch = problem.check(); !mismatch.empty()) {
      throw std::runtime_error(workload.kernel + (": " + mismatch));
    }
  }
  // The images run alternately on the same memory, about 20 ms at a time.
  constexpr int kRoundCount = 11;
  const int count =
      1 + static_cast<int>(20000 / TimeLaunches(queue, problem, kernels[0], 2));
  std::vector<std::vector<double>> times(kernels.size());
  const std::clock_t start = std::clock();
  for (int round = 0; round < kRoundCount; ++round) {
    for (size_t i = 0; i < kernels.size(); ++i) {
      times[i].push_back(TimeLaunches(queue, problem, kernels[i], count));
    }
  }
  std::printf("%-18s", workload.kernel);
  for (std::vector<double>& rounds : times) {
    std::ranges::sort(rounds);
    std::printf("%12.1f us", rounds[kRoundCount / 2]);
  }
  if (times.size() == 1) {
    std::printf("%12.1f us of processor time",
                1e6 * static_cast<double>(std::clock() - start) /
                    CLOCKS_PER_SEC / (kRoundCount * count));
  } else {
    std::printf("   the first is %.3f times as fast",
                times[1][kRoundCount / 2] / times[0][kRoundCount / 2]);
  }
  std::printf("\n");
}

void Main(const std::vector<std::string>& arguments) {
  const Queue queue;
  if (arguments.size() == 2 && arguments[0] == "load") {
    return TimeLoad(queue, arguments[1]);
  }
  if (arguments.size() < 3 || arguments[0] != "run") {
    throw std::runtime_error(
        "usage: kernel_bench run SIDE IMAGE...\n"
        "       kernel_bench load IMAGE");
  }
  std::vector<Module> modules;
  for (const std::string& path : std::span(arguments).subspan(2)) {
    modules.push_back(queue.device.LoadModule(ReadModule(path)));
  }
  std::printf("%s\n", queue.device.info().name.c_str());
  for (const Workload& workload : GetWorkloads()) {
    TimeWorkload(queue, workload, std::stoi(arguments[1]), modules);
  }
}

}  // namespace
}  // namespace accel::kernel_tests

int main(int argc, char** argv) try {
  accel::kernel_tests::Main({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
