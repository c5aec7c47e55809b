// Generates kernels with divergent branches, early returns, barriers, warp
// functions and atomics. CUDA defines their results, which a host model gives.

#ifndef TESTS_CONFORMANCE_KERNELS_RANDOM_KERNEL_H_
#define TESTS_CONFORMANCE_KERNELS_RANDOM_KERNEL_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace accel::kernel_tests {

struct RandomKernel {
  static constexpr uint32_t kBlockCount = 2;
  static constexpr uint32_t kBlockSize = 96;
  static constexpr size_t kCounterCount = 12;

  // Defines `name(unsigned* values, unsigned* counters)`. Each thread updates
  // its element of `values`, and `counters` starts as zeros.
  std::string source;
  std::vector<uint32_t> initial_values;
  std::vector<uint32_t> expected_values;
  std::vector<uint32_t> expected_counters;
};

enum class WarpFunctions : bool { kOmit, kInclude };

RandomKernel GenerateKernel(const std::string& name, uint32_t seed,
                            WarpFunctions warp_functions);

}  // namespace accel::kernel_tests

#endif  // TESTS_CONFORMANCE_KERNELS_RANDOM_KERNEL_H_
