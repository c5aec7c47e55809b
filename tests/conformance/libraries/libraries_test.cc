// Runs the self-checking kernels of this directory on the device that
// ACCEL_DEVICE names.

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "accel/accel.hpp"
#include "tests/conformance/kernels/device_array.h"
#include "tests/conformance/libraries/sources.h"

namespace accel::kernel_tests {
namespace {

class LibraryTest : public testing::Test {
 protected:
  // Runs each kernel that TEST declares in the file `name`; see check.h.
  void RunKernels(std::string_view name, const std::string& flags = "") const {
    // The subgroups of Intel's CPU runtime do not span the rows of a block.
    const uint32_t row_count =
        queue_.device.info().backend == "level_zero" ? 1 : 4;
    const Module module = queue_.device.LoadModule(
        {.image = GetLibrarySource(name),
         .build_flags = flags + " -DBLOCK_Y=" + std::to_string(row_count)});
    int kernel_count = 0;
    for (const std::string& symbol : module.ListKernels()) {
      if (symbol.starts_with("_Z")) continue;
      const auto report = DeviceArray<int>::MakeZeros(queue_, 3);
      const auto scratch = DeviceArray<char>::MakeZeros(queue_, 4096);
      queue_.stream.Launch(module.GetKernel(symbol),
                           {.grid = {2}, .block = {80 / row_count, row_count}},
                           report.data(), scratch.data());
      const std::vector<int> result = report.Read();
      EXPECT_GT(result[0], 0) << symbol << " checked nothing";
      EXPECT_EQ(result[1], 0) << symbol << " failed at this line of " << name;
      ++kernel_count;
    }
    EXPECT_GT(kernel_count, 0);
  }

  const Queue queue_;
};

TEST_F(LibraryTest, CooperativeGroups) { RunKernels("groups.cu"); }

TEST_F(LibraryTest, Cub) { RunKernels("collectives.cu"); }

TEST_F(LibraryTest, ComplexAndRandomNumbers) { RunKernels("numerics.cu"); }

TEST_F(LibraryTest, WarpMatrices) { RunKernels("matrices.cu"); }

TEST_F(LibraryTest, OtherMatrixSpellings) {
  if (queue_.device.info().backend == "level_zero") {
    GTEST_SKIP() << "every spelling has the fragments of <mma.h> in SPIR-V";
  }
  RunKernels("matrices.cu", "-DHIP_SPELLING");
  RunKernels("matrices.cu", "-DPORTABLE_SPELLING");
}

TEST_F(LibraryTest, AsynchronousCopies) { RunKernels("copies.cu"); }

TEST_F(LibraryTest, HipSpellings) {
  if (queue_.device.info().backend != "hip") {
    GTEST_SKIP() << "the spellings differ only in AMD's warp size";
  }
  RunKernels("groups.cu", "-DHIP_SPELLING");
  RunKernels("collectives.cu", "-DHIP_SPELLING");
}

TEST_F(LibraryTest, HostedProgram) { RunKernels("program.cu"); }

TEST_F(LibraryTest, HostedTextures) {
  if (queue_.device.info().backend == "cuda") {
    GTEST_SKIP() << "NVIDIA's texture objects come from its own API";
  }
  RunKernels("textures.cu");
}

}  // namespace
}  // namespace accel::kernel_tests
