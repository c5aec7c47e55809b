#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

using MemoryTest = DeviceTest;

TEST_F(MemoryTest, AllocateReturnsAnAlignedBufferOfTheRequestedSize) {
  Buffer buffer = device().Allocate(1000);
  EXPECT_EQ(buffer.size(), 1000);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % 256, 0);

  std::byte* const data = buffer.data();
  const Buffer moved = std::exchange(buffer, {});
  EXPECT_EQ(moved.data(), data);
  EXPECT_EQ(buffer.data(), nullptr);

  const Buffer empty = device().Allocate(0);
  EXPECT_EQ(empty.data(), nullptr);
  EXPECT_EQ(empty.size(), 0);
}

TEST_F(MemoryTest, QueryPointerAcceptsInteriorPointers) {
  const Buffer buffer = device().Allocate(1000);
  const PointerInfo info = QueryPointer(buffer.data() + 999);
  EXPECT_EQ(info.kind, MemoryKind::kDevice);
  EXPECT_EQ(info.location, device().location());
  EXPECT_EQ(info.base, buffer.data());
  EXPECT_EQ(info.size, 1000);

  const Buffer pinned = device().AllocateHost(64);
  EXPECT_EQ(QueryPointer(pinned.data() + 1).kind, MemoryKind::kPinned);
  EXPECT_EQ(QueryPointer(&info).kind, MemoryKind::kOrdinary);
  EXPECT_EQ(QueryPointer(nullptr).kind, MemoryKind::kOrdinary);
}

TEST_F(MemoryTest, DestroyedBufferIsRejectedImmediately) {
  // The deferred launch keeps the memory from being reclaimed and reused.
  const Buffer output = device().Allocate(4);
  const Stream blocked = device().CreateStream();
  const Semaphore unblock = BlockStream(blocked);
  Buffer buffer = device().Allocate(64);
  std::byte* const data = buffer.data();
  blocked.Launch(GetKernel("store"), {}, output.data(), 1U);

  stream_.Memset({.dst = data, .width = 64});
  buffer = {};
  EXPECT_ERROR(stream_.Memset({.dst = data, .width = 64}),
               Code::kInvalidArgument, "destroyed");
  unblock.Signal(1);
}

TEST_F(MemoryTest, DestroyKeepsMemoryForQueuedWork) {
  const Buffer result = device().Allocate(8);
  const Semaphore unblock = BlockStream(stream_);
  {
    const Buffer filled = device().Allocate(1 << 20);
    stream_.Memset({.dst = filled.data(), .width = 1 << 20, .value = 3});
    stream_.Copy(result.data(), filled.data() + 4096, 4);
    // Only the kernel's argument refers to this one.
    const Buffer log = device().Allocate(1 << 20);
    stream_.Launch(GetKernel("store"), {}, log.data(), 7U);
    stream_.Copy(result.data() + 4, log.data(), 4);
  }
  // These buffers would reuse the memory if it had been reclaimed.
  const Stream other = device().CreateStream();
  std::vector<Buffer> successors;
  for (int i = 0; i < 4; ++i) {
    const Buffer& next = successors.emplace_back(device().Allocate(1 << 20));
    other.Memset({.dst = next.data(), .width = next.size()});
  }
  other.Synchronize();
  unblock.Signal(1);
  EXPECT_EQ(Download(result), Bytes({3, 3, 3, 3, 7, 0, 0, 0}));
  for (const Buffer& next : successors) {
    EXPECT_TRUE(AreBytesEqual(Download(next), Bytes(next.size(), 0)));
  }
}

TEST_F(MemoryTest, AllocateOfAHugeSizeIsResourceExhausted) {
  for (const size_t size : {size_t{1} << 50, SIZE_MAX - 7, SIZE_MAX}) {
    EXPECT_ERROR(device().Allocate(size), Code::kResourceExhausted, "bytes");
  }
  EXPECT_ERROR(device().AllocateHost(SIZE_MAX), Code::kResourceExhausted);
  EXPECT_EQ(Download(Upload({1, 2, 3})), Bytes({1, 2, 3}));
}

class OutOfMemoryTest : public DeviceTest {
 protected:
  void SetUp() override {
    device().Synchronize();
    const MemoryUsage usage = device().GetMemoryUsage();
    large_size_ = usage.free / 5 * 3;
    if (!usage.free_is_known ||
        large_size_ > device().info().max_allocation_size) {
      GTEST_SKIP() << "one buffer cannot take most of the free memory";
    }
  }

  size_t large_size_ = 0;
};

TEST_F(OutOfMemoryTest, AllocateWaitsForPendingFrees) {
  for (int i = 0; i < 4; ++i) {
    const Buffer buffer = device().Allocate(large_size_);
    stream_.Memset({.dst = buffer.data(), .width = 1 << 20});
  }
  const Buffer buffer = device().Allocate(large_size_);
  EXPECT_ERROR(device().Allocate(large_size_), Code::kResourceExhausted);
  EXPECT_EQ(Download(Upload({1, 2, 3})), Bytes({1, 2, 3}));
}

TEST_F(OutOfMemoryTest, AllocateWaitsForACrossDeviceCopy) {
  if (!other_device()) GTEST_SKIP() << "there is only one device";
  const Buffer remote = other_device().Allocate(16 << 20);
  stream_.Copy(remote.data(), device().Allocate(large_size_).data(),
               remote.size());
  EXPECT_NO_THROW(device().Allocate(large_size_));
}

TEST_F(OutOfMemoryTest, DeferredWorkRetainsOnlyMemoryItMayUse) {
  const Buffer small = device().Allocate(4);
  const Semaphore unblock = BlockStream(stream_);
  stream_.Memset({.dst = small.data(), .width = 4});
  stream_.Launch(GetKernel("store"), {}, small.data(), 1U);
  device().Allocate(large_size_);
  Buffer used = device().Allocate(large_size_);

  stream_.Launch(GetKernel("store"), {}, used.data(), 1U);
  used = {};
  EXPECT_ERROR(device().Allocate(large_size_), Code::kResourceExhausted);
  unblock.Signal(1);
  EXPECT_NO_THROW(device().Allocate(large_size_));
}

}  // namespace
}  // namespace accel::conformance
