// Compares generated kernels with their host model. RANDOM_KERNEL_COUNT sets
// the number of seeds, for a longer run.

#include "tests/conformance/kernels/random_kernel.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <format>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "tests/conformance/kernels/device_array.h"
#include "tests/conformance/kernels/source_fixture.h"

namespace accel::kernel_tests {
namespace {

class RandomKernelTest : public SourceFixture {
 protected:
  void ExpectKernelsMatchTheModel(WarpFunctions warp_functions) const {
    const char* const count_variable = std::getenv("RANDOM_KERNEL_COUNT");
    const uint32_t count =
        count_variable == nullptr ? 8 : std::stoul(count_variable);
    const auto get_name = [](uint32_t seed) {
      return std::format("seed_{}", seed);
    };
    std::vector<RandomKernel> kernels;
    std::string source;
    for (uint32_t seed = 0; seed < count; ++seed) {
      kernels.push_back(GenerateKernel(get_name(seed), seed, warp_functions));
      source += kernels.back().source;
    }
    const Module module = Compile(source);
    for (uint32_t seed = 0; seed < count; ++seed) {
      const RandomKernel& kernel = kernels[seed];
      SCOPED_TRACE(kernel.source);
      const DeviceArray<uint32_t> values(queue_, kernel.initial_values);
      const auto counters =
          DeviceArray<uint32_t>::MakeZeros(queue_, RandomKernel::kCounterCount);
      queue_.stream.Launch(module.GetKernel(get_name(seed)),
                           {.grid = {RandomKernel::kBlockCount},
                            .block = {RandomKernel::kBlockSize}},
                           values.data(), counters.data());
      ASSERT_EQ(values.Read(), kernel.expected_values);
      ASSERT_EQ(counters.Read(), kernel.expected_counters);
    }
  }
};

TEST_F(RandomKernelTest, BarriersAndAtomicsMatchTheHostModel) {
  ExpectKernelsMatchTheModel(WarpFunctions::kOmit);
}

TEST_F(RandomKernelTest, DivergentWarpFunctionsMatchTheHostModel) {
  ExpectKernelsMatchTheModel(WarpFunctions::kInclude);
}

}  // namespace
}  // namespace accel::kernel_tests
