#include "accel/runtime/memory/operand.h"

#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/backend.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/discovery.h"
#include "accel/runtime/memory/buffer.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

std::shared_ptr<Device> OpenCpu(std::string_view name) {
  return OpenDevice(name,
                    [](const DeviceRecord& record, accel_native_device native) {
                      return std::make_unique<Device>(record, native);
                    })
      .value();
}

class ResolveTest : public testing::Test {
 protected:
  absl::StatusOr<Operand> ResolveBytes(Device& device, size_t size,
                                       ExtentCache& cache) const {
    return Resolve(
        device,
        StridedRegion::MakePacked(buffer_->bytes.begin, {.row_bytes = size}),
        ACCEL_ACCESS_READ, cache);
  }

  const std::shared_ptr<Device> owner_ = OpenCpu("cpu:0");
  const std::shared_ptr<Buffer> buffer_ =
      Buffer::Allocate(owner_, ACCEL_MEMORY_DEVICE, 100).value();
  ExtentCache cache_{*owner_};
};

TEST_F(ResolveTest, CachesTheExtentUntilItIsFreed) {
  EXPECT_TRUE(ResolveBytes(*owner_, 10, cache_).value().is_direct());
  EXPECT_NE(cache_.Find(buffer_->bytes, ACCEL_ACCESS_READ_WRITE), nullptr);
  AddressSpace::Get().MarkFreed(*buffer_);
  EXPECT_EQ(cache_.Find(buffer_->bytes, ACCEL_ACCESS_READ), nullptr);
  EXPECT_TRUE(
      absl::IsInvalidArgument(ResolveBytes(*owner_, 10, cache_).status()));
}

TEST_F(ResolveTest, RejectsThePadding) {
  EXPECT_TRUE(absl::IsOutOfRange(ResolveBytes(*owner_, 101, cache_).status()));
}

TEST_F(ResolveTest, RecordsAnotherDeviceAsAUser) {
  const std::shared_ptr<Device> other = OpenCpu("cpu:1");
  EXPECT_EQ(buffer_->users.Load(), owner_->AsSet());
  ExtentCache cache(*other);
  EXPECT_EQ(ResolveBytes(*other, 10, cache).value().other_device, owner_);
  EXPECT_EQ(buffer_->users.Load(), owner_->AsSet() | other->AsSet());
}

TEST_F(ResolveTest, FindGapIsInvalidatedByAnAllocation) {
  EXPECT_EQ(AddressSpace::Get().FindGap(buffer_->bytes.begin).bytes.size(), 0);
  const Extent gap = AddressSpace::Get().FindGap(1);
  EXPECT_TRUE(gap.bytes.Contains({1, 2}));
  EXPECT_FALSE(gap.bytes.Overlaps(buffer_->bytes));
  EXPECT_TRUE(gap.generation.IsCurrent());
  EXPECT_TRUE(Buffer::Allocate(owner_, ACCEL_MEMORY_DEVICE, 1).ok());
  EXPECT_FALSE(gap.generation.IsCurrent());
}

}  // namespace

}  // namespace accel::core
