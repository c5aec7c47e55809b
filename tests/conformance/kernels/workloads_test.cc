#include "tests/conformance/kernels/workloads.h"

#include <gtest/gtest.h>

#include "tests/conformance/kernels/workloads_bundle.h"

namespace accel::kernel_tests {
namespace {

class WorkloadTest : public testing::TestWithParam<size_t> {};

// The size is no multiple of any tile, and rows are longer than a block.
TEST_P(WorkloadTest, MatchesTheHostReference) {
  const Workload& workload = GetWorkloads()[GetParam()];
  const Queue queue;
  const Module module =
      queue.device.LoadModule({.image = GetWorkloadsBundle()});
  const Problem problem = workload.prepare(queue, 77);
  problem.launch(module.GetKernel(workload.kernel));
  EXPECT_EQ(problem.check(), "");
}

INSTANTIATE_TEST_SUITE_P(Kernels, WorkloadTest,
                         testing::Range(size_t{0}, GetWorkloads().size()),
                         [](const auto& info) {
                           return GetWorkloads()[info.param].kernel;
                         });

}  // namespace
}  // namespace accel::kernel_tests
