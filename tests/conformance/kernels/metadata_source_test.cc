// Tests parameter types, names and variables of modules that the device's
// compiler builds. The tests are skipped if there is none.

#include <gtest/gtest.h>

#include "accel/accel.hpp"
#include "tests/conformance/errors.h"
#include "tests/conformance/kernels/device_array.h"

namespace accel::kernel_tests {
namespace {

constexpr char kSource[] = R"(
    #define REAL float
    extern "C" __global__ void store(REAL* out, REAL value) { *out = value; }

    namespace state { __device__ float scale = 2; }
    template <typename T> __global__ void multiply(T* out, T value) {
      *out = value * state::scale;
    }
    template __global__ void multiply<float>(float*, float);)";

class MetadataSourceTest : public testing::Test {
 protected:
  void SetUp() override {
    try {
      module_ = queue_.device.LoadModule({.image = kSource});
    } catch (const Error& error) {
      if (error.code() != Code::kFailedPrecondition) throw;
      GTEST_SKIP() << error.what();
    }
  }

  const Queue queue_;
  const DeviceArray<float> out_ = DeviceArray<float>::MakeZeros(queue_, 1);
  Module module_;
};

TEST_F(MetadataSourceTest, LaunchRejectsAnIntForAFloat) {
  // The second module comes from the cache.
  for (const Module& module :
       {module_, queue_.device.LoadModule({.image = kSource})}) {
    for (const char* name : {"store", "multiply<float>"}) {
      EXPECT_ERROR(
          queue_.stream.Launch(module.GetKernel(name), {}, out_.data(), 2),
          Code::kInvalidArgument, "takes `float");
    }
  }
}

TEST_F(MetadataSourceTest, KernelReadsWhatTheHostWritesToAVariable) {
  Global scale;
  try {
    scale = module_.GetGlobal("state::scale");
  } catch (const Error& error) {
    if (error.code() != Code::kUnimplemented) throw;
    GTEST_SKIP() << error.what();
  }
  const float value = 5;
  queue_.stream.Copy(scale.data(), &value, sizeof(value));
  queue_.stream.Launch(module_.GetKernel("multiply"), {}, out_.data(), 3.0F);
  EXPECT_EQ(out_.Read()[0], 15);
}

}  // namespace
}  // namespace accel::kernel_tests
