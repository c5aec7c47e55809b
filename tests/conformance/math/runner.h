// Compiles and runs a kernel. device_runner.cc and compile_only_runner.cc each
// implement this.

#ifndef TESTS_CONFORMANCE_MATH_RUNNER_H_
#define TESTS_CONFORMANCE_MATH_RUNNER_H_

#include <cstdint>
#include <string>
#include <vector>

namespace accel::kernel_tests {

inline constexpr uint32_t kBlockSize = 64;

struct KernelRun {
  // Defines `extern "C" __global__ void test(unsigned long long* words)`.
  std::string source;
  std::string flag;
  // The grid, of blocks of kBlockSize threads.
  uint32_t column_count = 1;
  uint32_t row_count = 1;
};

// Passes `words` to the kernel, and reads them back. Returns false if the
// kernel did not run, in which case the test has failed, is skipped or only
// compiles.
bool RunKernel(const KernelRun& run, std::vector<uint64_t>& words);

}  // namespace accel::kernel_tests

#endif  // TESTS_CONFORMANCE_MATH_RUNNER_H_
