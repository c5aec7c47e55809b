// Tests growable buffers, and pausing them and address ranges.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

class ResizingTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (!device().info().virtual_memory) {
      EXPECT_ERROR(device().CreateGrowableBuffer(1), Code::kUnimplemented,
                   "virtual_memory");
      GTEST_SKIP() << "the device has no virtual memory";
    }
    device().Synchronize();
  }

  void Write(std::byte* address, const Bytes& bytes) const {
    stream_.Copy(address, bytes.data(), bytes.size());
  }
  static size_t GetFreeMemory() { return device().GetMemoryUsage().free; }

  const size_t granule_ = device().info().granularity;
};

TEST_F(ResizingTest, ResizeGrowsAndShrinksInPlace) {
  const GrowableBuffer buffer =
      device().CreateGrowableBuffer(100 * granule_ + 1);
  EXPECT_EQ(buffer.size(), 0);
  const Bytes prefix = MakeTestBytes(granule_ + 5, 1);
  buffer.Resize(prefix.size());
  Write(buffer.data(), prefix);

  for (const size_t size :
       {70 * granule_ + 3, 100 * granule_ + 1, 40 * granule_, granule_ + 5}) {
    buffer.Resize(size);
    EXPECT_EQ(buffer.size(), size);
    EXPECT_GE(buffer.committed(), size);
    EXPECT_LE(buffer.committed(), size + size / 16 + granule_);
    stream_.Memset(
        {.dst = buffer.data() + prefix.size(), .width = size - prefix.size()});
    EXPECT_ERROR(stream_.Memset({.dst = buffer.data(), .width = size + 1}),
                 Code::kOutOfRange);
    EXPECT_EQ(QueryPointer(buffer.data()).size, size);
  }
  EXPECT_TRUE(AreBytesEqual(Download(buffer.data(), prefix.size()), prefix));
  buffer.Resize(0);
  EXPECT_EQ(buffer.committed(), 0);
}

TEST_F(ResizingTest, RejectedResizeHasNoEffect) {
  EXPECT_ERROR(device().CreateGrowableBuffer(SIZE_MAX),
               Code::kResourceExhausted);
  const size_t capacity = 2 * device().info().total_memory;
  const GrowableBuffer buffer = device().CreateGrowableBuffer(capacity);
  buffer.Resize(3 * granule_);
  EXPECT_ERROR(buffer.Resize(capacity + 1), Code::kOutOfRange, "capacity");
  EXPECT_ERROR(buffer.Resize(capacity), Code::kResourceExhausted);

  const Semaphore unblock = BlockStream(stream_);
  stream_.Memset({.dst = buffer.data() + 2 * granule_, .width = 2, .value = 8});
  EXPECT_ERROR(buffer.Resize(granule_), Code::kFailedPrecondition, "wait");
  EXPECT_ERROR(buffer.Pause(), Code::kFailedPrecondition, "wait");
  buffer.Resize(4 * granule_);
  unblock.Signal(1);
  EXPECT_EQ(Download(buffer.data() + 2 * granule_, 2), Bytes({8, 8}));
}

TEST_F(ResizingTest, PauseWaitsForANativeCall) {
  const GrowableBuffer buffer = device().CreateGrowableBuffer(granule_);
  buffer.Resize(granule_);
  const Semaphore unblock = BlockStream(stream_);
  const Semaphore started = CreateTimeline();
  size_t committed = 0;
  stream_.EnqueueNative([&](const NativeHandles&) {
    EXPECT_ERROR(buffer.Pause(), Code::kFailedPrecondition, "native call");
    started.Signal(1);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    committed = buffer.committed();
  });
  EXPECT_ERROR(buffer.Pause(), Code::kFailedPrecondition, "wait");
  unblock.Signal(1);
  ASSERT_TRUE(started.Wait(1, kTestTimeout));
  buffer.Pause();
  EXPECT_EQ(committed, granule_);
}

TEST_F(ResizingTest, PausePreservesAddressesContentsAndAccess) {
  const AddressRange range = device().Reserve(8 * granule_);
  range.Commit(0, granule_);
  range.Commit(3 * granule_, 2 * granule_);
  for (const PauseMode mode :
       {PauseMode::kKeepAndReuse, PauseMode::kKeepAndReuse, PauseMode::kKeep}) {
    const Bytes first = MakeTestBytes(granule_, 1 + static_cast<int>(mode));
    const Bytes second = MakeTestBytes(2 * granule_, 7);
    range.SetAccess(3 * granule_, 2 * granule_,
                    {{device().location(), Access::kReadWrite}});
    Write(range.data() + 3 * granule_, second);
    range.SetAccess(3 * granule_, 2 * granule_,
                    {{device().location(), Access::kRead}});
    Write(range.data(), first);

    range.Pause(mode);
    range.Pause(PauseMode::kDiscard);
    EXPECT_ERROR(Download(range.data(), 1), Code::kFailedPrecondition,
                 "paused");
    EXPECT_ERROR(range.Commit(granule_, granule_), Code::kFailedPrecondition,
                 "paused");
    EXPECT_ERROR(range.Unmap(0, granule_), Code::kFailedPrecondition, "paused");
    range.Resume();
    range.Resume();
    EXPECT_TRUE(AreBytesEqual(Download(range.data(), granule_), first));
    EXPECT_TRUE(AreBytesEqual(
        Download(range.data() + 3 * granule_, 2 * granule_), second));
    EXPECT_EQ(range.GetAccess(3 * granule_, device().location()),
              Access::kRead);
    EXPECT_EQ(range.GetAccess(granule_, device().location()), Access::kNone);
  }
}

TEST_F(ResizingTest, PausePreservesAliasesAndRejectsMemoryOfAnotherRange) {
  if (!device().info().aliased_mappings) {
    GTEST_SKIP() << "the device has no aliased mappings";
  }
  const PhysicalMemory memory = device().CreatePhysicalMemory(granule_);
  const AddressRange other = device().Reserve(granule_);
  {
    const AddressRange range = device().Reserve(2 * granule_);
    range.Map(0, memory);
    range.Map(granule_, memory);
    other.Map(0, memory);
    EXPECT_ERROR(range.Pause(), Code::kFailedPrecondition, "another range");
    other.Unmap(0, granule_);
    range.Pause(PauseMode::kDiscard);
    EXPECT_ERROR(other.Map(0, memory), Code::kFailedPrecondition, "paused");
    range.Resume();
    Write(range.data(), {1, 2});
    EXPECT_EQ(Download(range.data() + granule_, 2), Bytes({1, 2}));
    range.Pause();
  }
  other.Map(0, memory);
  Write(other.data(), {3});
  EXPECT_EQ(Download(other.data(), 1), Bytes({3}));
}

TEST_F(ResizingTest, ResumeCanBeRetriedAfterOutOfMemory) {
  const MemoryUsage usage = device().GetMemoryUsage();
  const size_t large_size = usage.free / 5 * 3;
  if (!usage.free_is_known ||
      large_size > device().info().max_allocation_size) {
    GTEST_SKIP() << "one buffer cannot take most of the free memory";
  }
  const GrowableBuffer buffer = device().CreateGrowableBuffer(large_size);
  buffer.Resize(large_size);
  buffer.Pause(PauseMode::kDiscard);
  EXPECT_GE(GetFreeMemory(), usage.free - large_size / 100);
  EXPECT_ERROR(buffer.Resize(1), Code::kFailedPrecondition, "paused");
  {
    const Buffer competitor = device().Allocate(large_size);
    const size_t free_size = GetFreeMemory();
    EXPECT_ERROR(buffer.Resume(), Code::kResourceExhausted);
    EXPECT_GE(GetFreeMemory(), free_size - large_size / 100);
  }
  buffer.Resume();
  Write(buffer.data() + large_size - 2, {1, 2});
  EXPECT_EQ(Download(buffer.data() + large_size - 2, 2), Bytes({1, 2}));
}

TEST_F(ResizingTest, ReserveHonorsAlignmentAndAddress) {
  void* address = nullptr;
  {
    const AddressRange range =
        device().Reserve(2 * granule_, {.alignment = 256 * granule_});
    address = range.data();
    EXPECT_EQ(reinterpret_cast<uintptr_t>(address) % (256 * granule_), 0);
    range.Commit(granule_, granule_);
    Write(range.data() + granule_, {1});
    EXPECT_ERROR(device().Reserve(granule_, {.address = address}),
                 Code::kAlreadyExists);
    EXPECT_ERROR(device().Reserve(granule_, {.address = range.data() + 1}),
                 Code::kInvalidArgument, "aligned");
    EXPECT_ERROR(device().Reserve(granule_, {.alignment = 3 * granule_}),
                 Code::kInvalidArgument, "power of two");
  }
  // A driver may fail to reserve the address again, but no other is accepted.
  try {
    EXPECT_EQ(device().Reserve(granule_, {.address = address}).data(), address);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Code::kAlreadyExists);
    EXPECT_NE(device().info().kind, DeviceKind::kCpu);
  }
}

}  // namespace
}  // namespace accel::conformance
