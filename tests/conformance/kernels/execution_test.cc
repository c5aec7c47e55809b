// Tests what kernels can assume about barriers, warps, pointers and calls. The
// targets other than NVIDIA's need a pass of the compiler for each of these.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "tests/conformance/kernels/device_array.h"
#include "tests/conformance/kernels/execution_source.h"
#include "tests/conformance/kernels/source_fixture.h"

namespace accel::kernel_tests {
namespace {

using ::testing::ElementsAre;

class ExecutionTest : public SourceFixture {
 protected:
  // Runs one block of the kernel `name`, and returns its `output_count`
  // results.
  std::vector<uint32_t> RunKernel(const Module& module, const char* name,
                                  uint32_t block_size,
                                  size_t output_count) const {
    std::vector<uint32_t> indices(256);
    std::iota(indices.begin(), indices.end(), 0);
    const DeviceArray<uint32_t> input(queue_, indices);
    const auto output = DeviceArray<uint32_t>::MakeZeros(queue_, output_count);
    queue_.stream.Launch(module.GetKernel(name), {.block = {block_size}},
                         output.data(), input.data());
    return output.Read();
  }

  std::vector<uint32_t> RunKernel(const char* name, uint32_t block_size,
                                  size_t output_count) const {
    return RunKernel(Compile(GetExecutionSource()), name, block_size,
                     output_count);
  }
};

// Returns 0, 0 + 1, 0 + 1 + 2 and so on.
std::vector<uint32_t> MakeTriangularNumbers(uint32_t count) {
  std::vector<uint32_t> numbers(count);
  for (uint32_t i = 0; i < count; ++i) numbers[i] = i * (i + 1) / 2;
  return numbers;
}

TEST_F(ExecutionTest, CountingBarriersIgnoreReturnedThreads) {
  EXPECT_THAT(RunKernel("count_after_return", 128, 4),
              ElementsAre(128, 88, 0, 1));
}

TEST_F(ExecutionTest, BarriersInALoopDoNotWaitForThreadsThatLeftIt) {
  EXPECT_EQ(RunKernel("leave_loop_with_barriers", 70, 70),
            MakeTriangularNumbers(70));
}

TEST_F(ExecutionTest, VolatileAccessesOfADivergentWarpAreInStep) {
  EXPECT_EQ(RunKernel("scan_through_volatile", 64, 32),
            MakeTriangularNumbers(32));
}

TEST_F(ExecutionTest, MatchAndReduceWorkInADivergentWarp) {
  EXPECT_THAT(RunKernel("match_and_reduce", 32, 10),
              ElementsAre(0x22222222, 0xFF00, 0, 0xFFFFFFFF, 496, -28U,
                          0xFFFFFFFF, 31, 0x40, 0x22222222));
}

TEST_F(ExecutionTest, ThreadsShareAScalarVariable) {
  EXPECT_THAT(RunKernel("iterate_on_shared_flag", 64, 1), ElementsAre(7));
}

TEST_F(ExecutionTest, BarriersOrderAccessesThroughRestrict) {
  EXPECT_EQ(RunKernel("exchange_through_restrict", 64, 66)[0], 12);
}

TEST_F(ExecutionTest, DivergentWarpReconvergesInEachIteration) {
  EXPECT_THAT(RunKernel("reconverge_in_loop", 32, 2), ElementsAre(64, 128));
}

TEST_F(ExecutionTest, SpinLockExcludesOtherWarps) {
  if (queue_.device.info().backend == "level_zero") {
    GTEST_SKIP() << "OpenCL on a CPU never preempts a thread that spins";
  }
  EXPECT_THAT(RunKernel("count_under_lock", 256, 2), ElementsAre(4, 0));
}

TEST_F(ExecutionTest, ShiftByTheWidthRemovesEveryBit) {
  EXPECT_THAT(RunKernel("shift_by_width", 1, 4),
              ElementsAre(0xFFFFFFFF, 0, 0xFFFFFFFF, 1));
}

TEST_F(ExecutionTest, ShuffleMovesAStruct) {
  const Module module = Compile(R"(
      struct Triple { short first, second, third; };
      extern "C" __global__ void shuffle(unsigned* out, const unsigned* in) {
        const short lane = in[threadIdx.x];
        const Triple own = {lane, short(lane + 100), short(lane + 200)};
        const Triple next = __shfl_down_sync(0xFFFFFFFF, own, 1);
        if (lane != 4) return;
        out[0] = next.first;
        out[1] = next.second;
        out[2] = next.third;
        out[3] = __lanemask_lt();
      })");
  EXPECT_THAT(RunKernel(module, "shuffle", 32, 4),
              ElementsAre(5, 105, 205, 0xF));
}

TEST_F(ExecutionTest, DynamicSharedArraysHaveOneAddress) {
  const auto output = DeviceArray<uint32_t>::MakeZeros(queue_, 1);
  queue_.stream.Launch(
      Compile(GetExecutionSource()).GetKernel("alias_dynamic_shared"),
      {.shared_memory = 8}, output.data(), true, char{3});
  EXPECT_THAT(output.Read(), ElementsAre(0x300));
}

TEST_F(ExecutionTest, PointersInVariablesAreInitializedOnce) {
  const Module module = Compile(GetExecutionSource());
  EXPECT_THAT(RunKernel(module, "follow_initial_pointers", 1, 3),
              ElementsAre(20, 'c', 1));
  EXPECT_THAT(RunKernel(module, "follow_initial_pointers", 1, 3),
              ElementsAre(30, 'c', 1));
}

TEST_F(ExecutionTest, FunctionPointersAndVirtualFunctionsAreCalled) {
  EXPECT_THAT(RunKernel("call_indirectly", 2, 4), ElementsAre(10, 1, 25, 42));
}

TEST_F(ExecutionTest, LoopsSum64BitIndices) {
  EXPECT_THAT(RunKernel("sum_powers", 1, 2),
              ElementsAre(199 * 200 / 2, 199 * 200 * 399 / 6));
}

TEST_F(ExecutionTest, MemcpyAndMemsetTakeAnySize) {
  EXPECT_THAT(RunKernel("copy_and_fill", 1, 6),
              ElementsAre(2, 77, 0x01010101, 1, 77, 99));
}

TEST_F(ExecutionTest, AssertionThatHoldsPrintsNothing) {
  const Module module = Compile(GetExecutionSource());
  testing::internal::CaptureStdout();
  RunKernel(module, "check_input", 3, 1);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
}

TEST_F(ExecutionTest, PrintfFormatsItsArguments) {
  const Module module = Compile(GetExecutionSource());
  testing::internal::CaptureStdout();
  RunKernel(module, "print_values", 1, 1);
  queue_.device.Synchronize();
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "7% yes |-5000000000 4 1.25 c\n");
}

}  // namespace
}  // namespace accel::kernel_tests
