#include <cstddef>
#include <cstdint>
#include <thread>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

class AddressRangeTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (!device().info().virtual_memory) {
      EXPECT_ERROR(device().Reserve(1 << 21), Code::kUnimplemented,
                   "virtual_memory");
      GTEST_SKIP() << "the device has no virtual memory";
    }
    range_ = device().Reserve(64 * granule_);
  }

  void SetAccess(size_t offset, size_t size, Access access) const {
    range_.SetAccess(offset, size, {{device().location(), access}});
  }
  Access GetAccess(size_t offset) const {
    return range_.GetAccess(offset, device().location());
  }
  void Fill(size_t offset, size_t size, uint8_t value) const {
    stream_.Memset(
        {.dst = range_.data() + offset, .width = size, .value = value});
  }
  bool IsFilledWith(size_t offset, size_t size, uint8_t value) const {
    return Download(range_.data() + offset, size) == Bytes(size, value);
  }

  const size_t granule_ = device().info().granularity;
  AddressRange range_;
};

TEST_F(AddressRangeTest, CommitAcceptsMappingsOfDifferentSizes) {
  for (const size_t granule_count : {1, 2, 4}) {
    range_.Commit((granule_count - 1) * granule_, granule_count * granule_);
    SetAccess((granule_count - 1) * granule_, granule_count * granule_,
              Access::kReadWrite);
  }
  Fill(0, 7 * granule_, 0x5A);
  SetAccess(granule_, 2 * granule_, Access::kRead);
  EXPECT_TRUE(IsFilledWith(0, 7 * granule_, 0x5A));
  EXPECT_EQ(GetAccess(0), Access::kReadWrite);
  EXPECT_EQ(GetAccess(granule_), Access::kRead);
  EXPECT_EQ(GetAccess(3 * granule_ - 1), Access::kRead);
  EXPECT_EQ(GetAccess(3 * granule_), Access::kReadWrite);
  EXPECT_EQ(GetAccess(7 * granule_), Access::kNone);
}

TEST_F(AddressRangeTest, SetAccessAppliesToFillsAndCopies) {
  range_.Commit(0, granule_);
  range_.Commit(granule_, granule_);
  Fill(0, 2 * granule_, 1);
  Fill(granule_, 16, 1);
  SetAccess(granule_, granule_, Access::kRead);
  const Bytes host(16, 2);
  EXPECT_ERROR(Fill(granule_, 16, 2), Code::kPermissionDenied, "read-only");
  EXPECT_ERROR(Fill(granule_ - 8, 16, 2), Code::kPermissionDenied);
  EXPECT_ERROR(stream_.Copy(range_.data() + granule_, host.data(), 16),
               Code::kPermissionDenied);
  EXPECT_TRUE(IsFilledWith(0, 2 * granule_, 1));

  SetAccess(0, 2 * granule_, Access::kNone);
  EXPECT_ERROR(Download(range_.data(), 1), Code::kPermissionDenied,
               "no access");
  SetAccess(0, 2 * granule_, Access::kReadWrite);
  EXPECT_TRUE(IsFilledWith(0, 2 * granule_, 1));
  Fill(0, 2 * granule_, 3);
  EXPECT_TRUE(IsFilledWith(0, 2 * granule_, 3));
}

TEST_F(AddressRangeTest, UnmappedGapIsOutOfRange) {
  range_.Commit(0, granule_);
  range_.Commit(granule_, granule_);
  range_.Commit(2 * granule_, granule_);
  Fill(0, 3 * granule_, 1);
  Fill(granule_, 1, 1);
  range_.Unmap(granule_, granule_);
  EXPECT_ERROR(Fill(granule_, 1, 2), Code::kOutOfRange, "nothing mapped");
  EXPECT_ERROR(Fill(0, 3 * granule_, 2), Code::kOutOfRange, "nothing mapped");
  EXPECT_ERROR(Download(range_.data() + 3 * granule_ - 1, 2),
               Code::kOutOfRange);
  EXPECT_TRUE(IsFilledWith(0, granule_, 1));
  EXPECT_TRUE(IsFilledWith(2 * granule_, granule_, 1));

  range_.Commit(granule_, granule_);
  range_.Unmap(0, 3 * granule_);
  EXPECT_EQ(GetAccess(2 * granule_), Access::kNone);
}

TEST_F(AddressRangeTest, UnmapPreservesPhysicalMemoryContents) {
  PhysicalMemory memory = device().CreatePhysicalMemory(granule_);
  range_.Map(0, memory);
  Fill(0, granule_, 0x42);
  range_.Unmap(0, granule_);
  range_.Map(5 * granule_, memory);
  memory = {};
  EXPECT_TRUE(IsFilledWith(5 * granule_, granule_, 0x42));
}

TEST_F(AddressRangeTest, UnmapReturnsDestroyedMemoryToTheDriver) {
  constexpr size_t kSize = size_t{256} << 20;
  constexpr size_t kTolerance = size_t{16} << 20;
  device().Synchronize();
  const MemoryUsage before = device().GetMemoryUsage();
  if (!before.free_is_known || before.free < kSize) {
    GTEST_SKIP() << "the device does not report 256 MiB of free memory";
  }
  range_ = device().Reserve(kSize);
  for (const bool destroys_first : {false, true}) {
    for (int round = 0; round < 50; ++round) {
      PhysicalMemory memory = device().CreatePhysicalMemory(kSize);
      range_.Map(0, memory);
      Fill(kSize - 64, 64, 1);
      if (destroys_first) memory = {};
      range_.Unmap(0, kSize);
    }
    device().Synchronize();
    EXPECT_GE(device().GetMemoryUsage().free, before.free - kTolerance);
  }
}

TEST_F(AddressRangeTest, MapCreatesAnAlias) {
  const PhysicalMemory memory = device().CreatePhysicalMemory(granule_);
  range_.Map(0, memory);
  if (!device().info().aliased_mappings) {
    EXPECT_ERROR(range_.Map(granule_, memory), Code::kUnimplemented,
                 "aliased_mappings");
    return;
  }
  range_.Map(granule_, memory);
  Fill(0, granule_, 9);
  stream_.Synchronize();
  EXPECT_TRUE(IsFilledWith(granule_, granule_, 9));
}

TEST_F(AddressRangeTest, SetAccessGrantsHostAccess) {
  range_.Commit(0, granule_);
  const MemAccessDesc host = {kHostLocation, Access::kRead};
  if (!device().info().host_mappings) {
    EXPECT_ERROR(range_.SetAccess(0, granule_, {host}), Code::kUnimplemented,
                 "host_mappings");
    return;
  }
  range_.SetAccess(0, granule_, {host});
  Fill(0, granule_, 6);
  stream_.Synchronize();
  EXPECT_EQ(range_.data()[granule_ - 1], std::byte{6});
  EXPECT_EQ(range_.GetAccess(0, kHostLocation), Access::kRead);
}

TEST_F(AddressRangeTest, SetAccessGrantsPeerAccess) {
  if (!other_device() || !device().info().peer_mappings ||
      other_device().info().backend != device().info().backend) {
    GTEST_SKIP() << "the device has no peer";
  }
  range_.Commit(0, granule_);
  const Stream peer = other_device().CreateStream();
  const MemsetDesc fill = {.dst = range_.data(), .width = granule_, .value = 4};
  EXPECT_ERROR(peer.Memset(fill), Code::kPermissionDenied);
  range_.SetAccess(0, granule_,
                   {{other_device().location(), Access::kReadWrite}});
  peer.Memset(fill);
  peer.Synchronize();
  EXPECT_TRUE(IsFilledWith(0, granule_, 4));
}

TEST_F(AddressRangeTest, InvalidCallsHaveNoEffect) {
  range_.Commit(2 * granule_, 2 * granule_);
  Fill(2 * granule_, 2 * granule_, 1);
  const Code invalid = Code::kInvalidArgument;
  EXPECT_ERROR(device().Reserve(0), invalid);
  EXPECT_ERROR(device().Reserve(granule_ + 1), invalid, "granularity");
  EXPECT_ERROR(device().Reserve(-granule_), Code::kResourceExhausted);
  EXPECT_ERROR(device().CreatePhysicalMemory(-granule_),
               Code::kResourceExhausted);
  EXPECT_ERROR(range_.Commit(1, granule_), invalid, "offset 1");
  EXPECT_ERROR(range_.Commit(granule_, 2 * granule_), Code::kAlreadyExists,
               "overlap");
  EXPECT_ERROR(range_.Commit(63 * granule_, 2 * granule_), Code::kOutOfRange);
  EXPECT_ERROR(range_.Commit(-granule_, 2 * granule_), Code::kOutOfRange);
  EXPECT_ERROR(range_.Unmap(2 * granule_, granule_), invalid, "only part");
  EXPECT_ERROR(range_.Unmap(2 * granule_, 3 * granule_), Code::kOutOfRange);
  EXPECT_ERROR(SetAccess(3 * granule_, granule_, Access::kRead), invalid,
               "only part");
  EXPECT_ERROR(SetAccess(2 * granule_, 2 * granule_, static_cast<Access>(2)),
               invalid);
  EXPECT_ERROR(range_.SetAccess(2 * granule_, 2 * granule_,
                                {{device().location(), Access::kRead}, {}}),
               invalid, "location");
  EXPECT_ERROR(GetAccess(64 * granule_), Code::kOutOfRange);
  EXPECT_EQ(GetAccess(2 * granule_), Access::kReadWrite);
  EXPECT_TRUE(IsFilledWith(2 * granule_, 2 * granule_, 1));
}

TEST_F(AddressRangeTest, UnmapAndSetAccessWaitForSubmittedWork) {
  const Buffer result = device().Allocate(granule_);
  range_.Commit(0, granule_);
  Fill(0, granule_, 8);
  SetAccess(0, granule_, Access::kRead);
  stream_.Copy(result.data(), range_.data(), granule_);
  range_.Unmap(0, granule_);
  EXPECT_TRUE(AreBytesEqual(Download(result), Bytes(granule_, 8)));
}

TEST_F(AddressRangeTest, UnmapRejectsOnlyMemoryThatDeferredWorkMayUse) {
  range_.Commit(0, granule_);
  range_.Commit(granule_, granule_);
  range_.Commit(2 * granule_, granule_);
  const Semaphore unblock = BlockStream(stream_);
  Fill(0, granule_, 5);
  EXPECT_ERROR(range_.Unmap(0, granule_), Code::kFailedPrecondition,
               "a wait for value 1");
  EXPECT_ERROR(SetAccess(0, granule_, Access::kRead),
               Code::kFailedPrecondition);
  range_.Unmap(granule_, granule_);
  SetAccess(2 * granule_, granule_, Access::kRead);

  stream_.Launch(GetKernel("store"), {}, range_.data(), 0x05050505U);
  EXPECT_ERROR(range_.Unmap(2 * granule_, granule_), Code::kFailedPrecondition);
  SetAccess(2 * granule_, granule_, Access::kReadWrite);
  unblock.Signal(1);
  EXPECT_TRUE(IsFilledWith(0, granule_, 5));
}

TEST_F(AddressRangeTest, UnmapRejectsTheSourceOfADeferredDownload) {
  range_.Commit(0, granule_);
  Fill(0, granule_, 3);
  const Semaphore unblock = BlockStream(stream_);
  std::jthread downloader([&] { EXPECT_TRUE(IsFilledWith(0, granule_, 3)); });
  // Restricting access succeeds, harmlessly, until the download is enqueued.
  const auto restrict_access = [&] { SetAccess(0, granule_, Access::kRead); };
  while (!Throws(restrict_access, Code::kFailedPrecondition)) {
    SetAccess(0, granule_, Access::kReadWrite);
  }
  EXPECT_ERROR(range_.Unmap(0, granule_), Code::kFailedPrecondition,
               "a wait for");
  unblock.Signal(1);
}

TEST_F(AddressRangeTest, DestroyKeepsMemoryForQueuedWork) {
  const Buffer result = device().Allocate(16);
  range_.Commit(0, granule_);
  const Semaphore unblock = BlockStream(stream_);
  Fill(0, granule_, 7);
  stream_.Copy(result.data(), range_.data(), 16);
  range_ = {};
  unblock.Signal(1);
  EXPECT_EQ(Download(result), Bytes(16, 7));
}

}  // namespace
}  // namespace accel::conformance
