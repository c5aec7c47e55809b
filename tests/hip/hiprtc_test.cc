// Compiles source with AMD's hiprtc, and loads it into AMD's runtime. The fake
// has no host kernel for such code, so these tests launch nothing.

#include "accel/accel.hpp"
#include "accel/runtime/transfer/transfer_bundle.h"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"
#include "tests/conformance/kernels/workloads_source.h"
#include "tests/hip/kernel_bundle.h"

namespace accel::fake_gpu {
namespace {

TEST(Hiprtc, LoadModuleCompilesSource) {
  const Module module = OpenDevice("hip").LoadModule(
      {.image = kernel_tests::GetWorkloadsSource()});
  EXPECT_EQ(module.ListKernels().size(), 9);
  EXPECT_EQ(module.GetKernel("quantized_matvec").info().parameter_count, 5);
}

TEST(Hiprtc, LoadModuleCompilesFillKernelsForUnlistedGpu) {
  const Device device = OpenDevice("hip");
  EXPECT_ERROR(device.LoadModule({.image = GetKernelBundle()}), Code::kNotFound,
               "gfx1102");
  const Module fills = device.LoadModule({.image = core::TransferBundle()});
  EXPECT_EQ(fills.GetKernel("accel_fill_16").info().parameter_count, 1);
}

}  // namespace
}  // namespace accel::fake_gpu
