// Tests module loading that runs the device's compiler. The tests are skipped
// if there is none.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "tests/conformance/errors.h"
#include "tests/conformance/kernels/constants_bundle.h"
#include "tests/conformance/kernels/constants_source.h"
#include "tests/conformance/kernels/device_array.h"
#include "tests/conformance/kernels/workloads.h"
#include "tests/conformance/kernels/workloads_source.h"

namespace accel::kernel_tests {
namespace {

class SourceTest : public testing::Test {
 protected:
  void SetUp() override {
    try {
      Load({.image = GetConstantsSource()});
    } catch (const Error& error) {
      if (error.code() != Code::kFailedPrecondition) throw;
      GTEST_SKIP() << error.what();
    }
  }

  Module Load(const ModuleDesc& desc) const {
    return queue_.device.LoadModule(desc);
  }

  std::vector<float> RunKernel(const Module& module, const char* name) const {
    const auto out = DeviceArray<float>::MakeZeros(queue_, 3);
    queue_.stream.Launch(module.GetKernel(name), {}, out.data());
    return out.Read();
  }

  const Queue queue_;
};

TEST_F(SourceTest, LoadModuleAppliesFlagsAndKeepsTheBuildLog) {
  const ModuleDesc desc = {
      .format = ModuleFormat::kSource,
      .image =
          "\xEF\xBB\xBF// größe\r\n__global__ void k(float* out) {\r\n"
          "  out[0] = VALUE; }",
      .build_flags = "-D 'VALUE=(1 + 2)' -O2"};
  // The second module comes from the cache.
  for (const Module& module : {Load(desc), Load(desc)}) {
    EXPECT_EQ(RunKernel(module, "k")[0], 3);
  }
  const Module warned =
      Load({.image = "__global__ void k(int* out) { *out = 1 / 0; }"});
  EXPECT_THAT(warned.GetBuildLog(), testing::HasSubstr("warning"));
}

// The dynamic loader never unloads such a kernel if GCC compiled it.
TEST_F(SourceTest, LoadModuleDoesNotReuseAnEarlierModule) {
  constexpr char kSource[] = R"(
      template <int N> __global__ void k(float* out) {
        __shared__ float value;
        value = VALUE;
        __syncthreads();
        out[0] = value;
      }
      template __global__ void k<1>(float*);)";
  for (const int value : {1, 2}) {
    const std::string flags = "-DVALUE=" + std::to_string(value);
    EXPECT_EQ(
        RunKernel(Load({.image = kSource, .build_flags = flags}), "k<1>")[0],
        value);
    queue_.device.Synchronize();
  }
}

TEST_F(SourceTest, CompileErrorContainsTheBuildLog) {
  EXPECT_ERROR(Load({.image = "\n__global__ void k() { undeclared(); }",
                     .build_flags = "--path='my kernel.cu'"}),
               Code::kInvalidArgument, "my kernel.cu");
  EXPECT_ERROR(
      Load({.image = "ACCEL_REQUIRE_WARP_SIZE(128); __global__ void k() {}"}),
      Code::kUnimplemented, "warp size");
}

TEST_F(SourceTest, ConstantsSpecializeSourceAndBundles) {
  for (const std::string_view image :
       {GetConstantsSource(), GetConstantsBundle()}) {
    EXPECT_EQ(RunKernel(Load({.image = image}), "constants"),
              (std::vector<float>{-1, 0.5, 3}));
    const Module module =
        Load({.image = image,
              .constants = {{1, std::bit_cast<uint32_t>(2.25F)},
                            {7, uint64_t{1} << 40}}});
    EXPECT_EQ(RunKernel(module, "constants"),
              (std::vector<float>{-1, 2.25, 0x1p40}));
    EXPECT_ERROR(Load({.image = image, .constants = {{.id = 2}}}),
                 Code::kInvalidArgument, "no constant 2");
  }
}

TEST_F(SourceTest, WorkloadsCompileAndMatchTheHostReference) {
  const Module module = Load({.image = GetWorkloadsSource()});
  for (const Workload& workload : GetWorkloads()) {
    const Problem problem = workload.prepare(queue_, 77);
    problem.launch(module.GetKernel(workload.kernel));
    EXPECT_EQ(problem.check(), "") << workload.kernel;
  }
}

}  // namespace
}  // namespace accel::kernel_tests
