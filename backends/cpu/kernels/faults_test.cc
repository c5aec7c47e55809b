// Tests how a kernel's fault reaches the program, through the public API.

#include <gtest/gtest.h>

#include "accel/accel.hpp"
#include "tests/conformance/errors.h"

namespace accel {
namespace {

constexpr char kSource[] = R"(#include <cassert>
extern "C" __global__ void fill(int* out, int count) {
  assert(count > 0);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = i;
})";

class FaultsTest : public testing::Test {
 protected:
  // Fills `count` elements of a buffer that has 100, on a new stream.
  void Fill(int count) const {
    const Stream stream = device_.CreateStream();
    stream.Launch(module_.GetKernel("fill"), {.grid = {2}, .block = {64}},
                  buffer_.data(), count);
    stream.Synchronize();
  }

 private:
  const Device device_ = OpenDevice("cpu");
  const Buffer buffer_ = device_.Allocate(100 * sizeof(int));
  const Module module_ = device_.LoadModule(
      {.image = kSource, .build_flags = "--checked --path=k.cu"});
};

TEST_F(FaultsTest, CheckedKernelReportsAnAccessPastTheRequestedSize) {
  EXPECT_ERROR(Fill(101), Code::kInternal,
               "kernel fill: k.cu:5: out-of-bounds store of 4 bytes at offset "
               "400 of a buffer, which has 400 bytes, in thread (36, 0, 0) of "
               "block (1, 0, 0)");
  EXPECT_NO_THROW(Fill(100));
}

TEST_F(FaultsTest, FailedAssertionFailsOnlyItsStream) {
  EXPECT_ERROR(Fill(0), Code::kInternal,
               "kernel fill: k.cu:3: assertion `count > 0` failed in thread "
               "(0, 0, 0)");
  EXPECT_NO_THROW(Fill(1));
}

}  // namespace
}  // namespace accel
