// Cooperative launches on `cpu` that would hang a GPU or end its context.

#include <cstdint>
#include <vector>

#include "accel/accel.hpp"
#include "accel/image/bundle.h"
#include "gtest/gtest.h"
#include "tests/conformance/attribute_bundle.h"
#include "tests/conformance/errors.h"

namespace accel {
namespace {

class CooperativeCpuTest : public testing::Test {
 protected:
  CooperativeCpuTest() { *count_ = 0; }

  Kernel LoadKernel(const Image& image) const {
    return device_.LoadModule({.image = image}).GetKernel("leave_grid");
  }

  const Device device_ = OpenDevice("cpu");
  const Stream stream_ = device_.CreateStream();
  const Buffer buffer_ = device_.AllocateManaged(sizeof(uint32_t));
  uint32_t* const count_ = reinterpret_cast<uint32_t*>(buffer_.data());
  const Kernel kernel_ = LoadKernel(conformance::GetAttributeBundle());
  const LaunchConfig config_ = {.grid = {4}, .block = {8}, .cooperative = true};
};

TEST_F(CooperativeCpuTest, GridSyncDoesNotWaitForFinishedBlock) {
  stream_.Launch(kernel_, config_, count_, /*should_trap=*/false);
  stream_.Synchronize();
  EXPECT_EQ(*count_, 3 * 8);
}

TEST_F(CooperativeCpuTest, FaultReleasesWaitingBlocks) {
  stream_.Launch(kernel_, config_, count_, /*should_trap=*/true);
  EXPECT_ERROR(stream_.Synchronize(), Code::kInternal, "of block (3, 0, 0)");
  EXPECT_EQ(*count_, 0);

  const Stream other_stream = device_.CreateStream();
  other_stream.Launch(kernel_, config_, count_, /*should_trap=*/false);
  other_stream.Synchronize();
  EXPECT_EQ(*count_, 3 * 8);
}

TEST_F(CooperativeCpuTest, GridSyncTrapsInPlainLaunchWithoutMetadata) {
  std::vector<BundleEntry> entries =
      ReadBundle(conformance::GetAttributeBundle()).value();
  for (BundleEntry& entry : entries) entry.metadata = "";
  stream_.Launch(LoadKernel(WriteBundle(entries)), {.grid = {2}}, count_,
                 /*should_trap=*/false);
  EXPECT_ERROR(stream_.Synchronize(), Code::kInternal, "trap");
  EXPECT_EQ(*count_, 0);
}

}  // namespace
}  // namespace accel
