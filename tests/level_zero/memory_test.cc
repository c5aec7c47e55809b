// Allocation, virtual memory and cache windows on the fake driver.

#include <unistd.h>

#include <cstddef>
#include <cstdint>

#include "accel/accel.hpp"
#include "backends/level_zero/ze_types.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"
#include "tests/level_zero/support.h"

namespace accel::level_zero {
namespace {

using ::testing::Each;
using MemoryTest = DeviceTest;

TEST_F(MemoryTest, AllocateRejectsOvercommit) {
  const size_t size = device_.info().total_memory / 3 * 2;
  const Buffer first = device_.Allocate(size);
  EXPECT_THAT([&] { device_.Allocate(size); },
              FailsWith(Code::kResourceExhausted, "OUT_OF_DEVICE_MEMORY"));
}

TEST_F(MemoryTest, DeviceInfoReportsVirtualMemoryByRelease) {
  EXPECT_EQ(device_.info().virtual_memory, IsDriverAtLeast("25.22"));
}

// There are two GPUs, and a registration would serve only the first.
TEST_F(MemoryTest, DeviceInfoReportsSharingAndRegistration) {
  EXPECT_EQ(device_.info().shares_memory, IsDriverAtLeast("26.18"));
  EXPECT_FALSE(device_.info().registers_host_memory);
}

TEST_F(MemoryTest, CopyFromPeerPoolIsOneCommand) {
  constexpr size_t kSize = size_t{8} << 20;
  const Stream peer_stream = OpenDevice("level_zero:1").CreateStream();
  const Buffer source = peer_stream.Allocate(kSize);
  peer_stream.Memset({.dst = source.data(), .width = kSize, .value = 3});
  peer_stream.Synchronize();
  const Buffer buffer = device_.Allocate(kSize);
  EXPECT_EQ(
      CountCalls([&] { stream_.Copy(buffer.data(), source.data(), kSize); },
                 "zeCommandListAppendMemoryCopy"),
      1);
  EXPECT_THAT(Download<uint8_t>(buffer.data() + kSize - 8, 8), Each(3));
}

// The fake driver and the leak checker detect any object that a failure leaks.
TEST_F(MemoryTest, OutOfMemoryAtAnyStepLeaksNothing) {
  const auto use_each_object_kind = [] {
    const Device device = OpenDevice("level_zero:1");
    const Stream stream = device.CreateStream();
    const Buffer host = device.AllocateHost(1 << 20);
    const Buffer buffer = device.Allocate(1 << 20);
    stream.Copy(buffer.data(), host.data(), 1 << 20);
    device.LoadModule({.image = ReadFile(kKernelsPath)}).GetKernel("add");
    if (device.info().virtual_memory) {
      const size_t granule = device.info().granularity;
      device.Reserve(granule).Commit(0, granule);
    }
    stream.Synchronize();
  };
  const auto count_rejections = [&] {
    int rejection_count = 0;
    for (int call_number = 1;; ++call_number) {
      GetProbe().FailCreation(call_number);
      try {
        use_each_object_kind();
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), Code::kResourceExhausted) << error.what();
        ++rejection_count;
      }
      if (GetProbe().CancelFailure()) return rejection_count;
    }
  };
  // Until the device has closed in the background, its cached objects are
  // reused, and a retry may absorb each remaining failure.
  EXPECT_TRUE(conformance::WaitUntil([&] { return count_rejections() > 0; }));
}

class VirtualMemoryTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (!device_.info().virtual_memory) {
      GTEST_SKIP() << "this driver has no virtual memory";
    }
  }

  void SetAccess(const AddressRange& range, size_t offset, size_t size,
                 Access access) const {
    range.SetAccess(offset, size, {{device_.location(), access}});
  }

  const size_t granularity_ = device_.info().granularity;
};

TEST_F(VirtualMemoryTest, ReserveReusesFreedRangeOnRequest) {
  void* const start = device_.Reserve(4 * granularity_).data();
  device_.Synchronize();
  device_.Reserve(4 * granularity_, {.address = start})
      .Commit(3 * granularity_, granularity_);
}

TEST_F(VirtualMemoryTest, ImportPhysicalMemoryRejectsDuplicate) {
  if (!device_.info().shares_memory) GTEST_SKIP() << "this driver shares none";
  PhysicalMemory block =
      device_.CreatePhysicalMemory(granularity_, {.shareable = true});
  close(block.Export());
  const int fd = block.Export();
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT([&] { device_.ImportPhysicalMemory(fd, granularity_); },
                FailsWith(Code::kAlreadyExists, "only once"));
    block = {};
    device_.Synchronize();
    block = device_.ImportPhysicalMemory(fd, granularity_);
  }
  EXPECT_EQ(close(fd), 0);
}

TEST_F(VirtualMemoryTest, SetAccessAppliesPerMapping) {
  const AddressRange range = device_.Reserve(64 * granularity_);
  range.Commit(0, granularity_);
  range.Commit(granularity_, 2 * granularity_);
  range.Commit(3 * granularity_, 4 * granularity_);
  stream_.Memset(
      {.dst = range.data(), .width = 7 * granularity_, .value = 0x5A});
  const auto get_access = [&](size_t granule) {
    return GetProbe().GetAccess(range.data() + granule * granularity_);
  };

  SetAccess(range, granularity_, 2 * granularity_, Access::kRead);
  EXPECT_EQ(get_access(0), ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
  EXPECT_EQ(get_access(1), ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY);
  EXPECT_EQ(get_access(3), ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
  EXPECT_THAT(Download<uint64_t>(range.data(), 7 * granularity_ / 8),
              Each(0x5A5A5A5A5A5A5A5A));

  SetAccess(range, 0, 7 * granularity_, Access::kNone);
  EXPECT_EQ(get_access(3), ZE_MEMORY_ACCESS_ATTRIBUTE_NONE);
  SetAccess(range, 0, 7 * granularity_, Access::kReadWrite);
  for (size_t granule : {0, 1, 3}) {
    EXPECT_EQ(get_access(granule), ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
  }
}

TEST_F(VirtualMemoryTest, SetAccessFailureKeepsMapping) {
  const AddressRange range = device_.Reserve(granularity_);
  range.Commit(0, granularity_);
  GetProbe().FailCall("zeVirtualMemMap", 1, ZE_RESULT_ERROR_UNKNOWN);
  EXPECT_THROW(SetAccess(range, 0, granularity_, Access::kRead), Error);
  EXPECT_EQ(GetProbe().GetAccess(range.data()),
            ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
}

TEST_F(VirtualMemoryTest, CommitMapsHugeBlockAtAnyGranule) {
  if (!IsDriverAtLeast("26.01")) GTEST_SKIP() << "a newer driver's page size";
  constexpr size_t kSize = size_t{8} << 30;
  const AddressRange range = device_.Reserve(2 * kSize);
  range.Commit(granularity_, kSize);
  std::byte* const last_two = range.data() + kSize - granularity_;
  stream_.Memset({.dst = last_two, .width = 2 * granularity_, .value = 3});
  EXPECT_THAT(Download<uint8_t>(last_two + granularity_ - 8, 16), Each(3));
}

class WindowTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (device_.info().max_window_size > 0) return;
    EXPECT_EQ(stream_.SetAccessPolicy(MakeWindow(4)).size, 0);
    EXPECT_EQ(GetProbe().GetCallCount("zeDeviceReserveCacheExt"), 0);
    GTEST_SKIP() << "this device reserves no cache";
  }

  AccessPolicyWindow MakeWindow(size_t mebibytes) const {
    return {.base = table_.data() + 256, .size = mebibytes << 20};
  }
  bool IsTableCached() const {
    device_.Synchronize();
    return GetProbe().IsInReservedCache(table_.data());
  }

  Buffer table_ = device_.Allocate(8 << 20);
};

TEST_F(WindowTest, SetAccessPolicyKeepsAdviceWhileAnyWindowExists) {
  {
    const Stream second = device_.CreateStream();
    EXPECT_EQ(stream_.SetAccessPolicy(MakeWindow(4)).size, 4 << 20);
    EXPECT_TRUE(IsTableCached());
    EXPECT_EQ(GetProbe().GetReservedCacheSize(), 4 << 20);
    second.SetAccessPolicy(MakeWindow(2));
    stream_.SetAccessPolicy({});
    EXPECT_TRUE(IsTableCached());
    EXPECT_GE(GetProbe().GetReservedCacheSize(), 2 << 20);
  }
  EXPECT_FALSE(IsTableCached());
  EXPECT_EQ(GetProbe().GetReservedCacheSize(), 0);
}

TEST_F(WindowTest, SetAccessPolicyGivesNoAdviceForStreaming) {
  stream_.SetAccessPolicy(MakeWindow(4));
  AccessPolicyWindow streaming = MakeWindow(4);
  streaming.hit = AccessProperty::kStreaming;
  stream_.SetAccessPolicy(streaming);
  EXPECT_FALSE(IsTableCached());
}

TEST_F(WindowTest, FreeIsSafeUnderWindow) {
  stream_.SetAccessPolicy(MakeWindow(4));
  table_ = {};
  device_.Synchronize();
  EXPECT_EQ(stream_.SetAccessPolicy({}).size, 0);
  device_.Synchronize();
  EXPECT_EQ(GetProbe().GetReservedCacheSize(), 0);
}

}  // namespace
}  // namespace accel::level_zero
