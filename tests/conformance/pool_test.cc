#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

void Fill(const Stream& stream, const Buffer& buffer, uint8_t value) {
  stream.Memset({.dst = buffer.data(), .width = buffer.size(), .value = value});
}

class PoolTest : public DeviceTest {
 protected:
  // The streams of earlier tests are destroyed in the background.
  void SetUp() override { device().Synchronize(); }
  void TearDown() override { device().SetPoolReleaseThreshold(SIZE_MAX); }

  static size_t GetReservedSize() { return device().GetPoolStats().reserved; }
  bool IsFilledWith(const Buffer& buffer, uint8_t value) const {
    return Download(buffer) == Bytes(buffer.size(), value);
  }

  const Stream other_ = device().CreateStream();
};

TEST_F(PoolTest, AllocateAlignsBoundsAndCountsBuffers) {
  const Buffer padded = stream_.Allocate(1000);
  const Buffer exact = stream_.Allocate(512);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(padded.data()) % 256, 0);
  Fill(stream_, padded, 1);
  Fill(stream_, exact, 2);
  EXPECT_ERROR(stream_.Memset({.dst = padded.data(), .width = 1001}),
               Code::kOutOfRange, "1000-byte buffer");
  EXPECT_ERROR(stream_.Memset({.dst = padded.data() + 1000, .width = 1}),
               Code::kOutOfRange);
  EXPECT_ERROR(stream_.Memset({.dst = exact.data() + 512, .width = 1}),
               Code::kOutOfRange);
  EXPECT_TRUE(IsFilledWith(padded, 1));
  EXPECT_TRUE(IsFilledWith(exact, 2));

  const PointerInfo info = QueryPointer(padded.data() + 999);
  EXPECT_EQ(info.kind, MemoryKind::kDevice);
  EXPECT_EQ(info.base, padded.data());
  EXPECT_EQ(info.size, 1000);
  EXPECT_EQ(device().GetPoolStats().used, 1024 + 512);
  EXPECT_EQ(device().GetPoolStats().buffers, 2);
  EXPECT_EQ(stream_.Allocate(0).data(), nullptr);
}

TEST_F(PoolTest, DestroyedBuffersAndHugeSizesAreRejected) {
  accel_buffer handle = nullptr;
  void* data = nullptr;
  ASSERT_EQ(accel_stream_allocate(stream_.handle(), 4096, &handle, &data),
            Code::kOk);
  stream_.Memset({.dst = data, .width = 4096});
  ASSERT_EQ(accel_buffer_destroy(handle), Code::kOk);
  EXPECT_ERROR(stream_.Memset({.dst = data, .width = 1}),
               Code::kInvalidArgument, "destroyed");

  const Buffer successor = stream_.Allocate(100);
  ASSERT_EQ(successor.data(), data);
  EXPECT_EQ(accel_buffer_destroy(handle), Code::kInvalidArgument);
  EXPECT_EQ(accel_stream_declare_use(other_.handle(), handle),
            Code::kInvalidArgument);
  EXPECT_ERROR(stream_.Memset({.dst = data, .width = 101}), Code::kOutOfRange);

  for (const size_t size : {size_t{1} << 50, SIZE_MAX - 7, SIZE_MAX}) {
    EXPECT_ERROR(stream_.Allocate(size), Code::kResourceExhausted, "bytes");
  }
  EXPECT_EQ(device().GetPoolStats().buffers, 1);
}

TEST_F(PoolTest, AllocateReusesMemoryImmediatelyOnTheSameStream) {
  const Buffer result = device().Allocate(2);
  const Semaphore unblock = BlockStream(stream_);
  std::vector<std::byte*> addresses;
  for (const uint8_t i : {0, 1}) {
    const Buffer scratch = stream_.Allocate(4 * kMiB);
    addresses.push_back(scratch.data());
    Fill(stream_, scratch, 5 + i);
    stream_.Copy(result.data() + i, scratch.data() + kMiB, 1);
  }
  EXPECT_EQ(addresses[0], addresses[1]);
  unblock.Signal(1);
  EXPECT_EQ(Download(result), Bytes({5, 6}));
}

TEST_F(PoolTest, AllocateOnAnotherStreamReusesOnlyIdleMemory) {
  const Semaphore unblock = BlockStream(stream_);
  Fill(stream_, stream_.Allocate(8 * kMiB), 1);
  const Buffer early = other_.Allocate(8 * kMiB);
  Fill(other_, early, 2);
  other_.Synchronize();
  unblock.Signal(1);
  EXPECT_TRUE(IsFilledWith(early, 2));

  stream_.Synchronize();
  const size_t reserved = GetReservedSize();
  const Buffer late = other_.Allocate(8 * kMiB);
  EXPECT_EQ(GetReservedSize(), reserved);
}

TEST_F(PoolTest, UseOnASecondStreamDelaysReuse) {
  for (const bool is_launch : {false, true}) {
    const Semaphore unblock = BlockStream(other_);
    Buffer shared = stream_.Allocate(4096);
    if (is_launch) {
      other_.Launch(GetKernel("store"), {}, shared.data(), 7U);
      other_.DeclareUse(shared);
    } else {
      Fill(other_, shared, 7);
    }
    shared = {};
    const Buffer next = stream_.Allocate(4096);
    Fill(stream_, next, 3);
    stream_.Synchronize();
    unblock.Signal(1);
    device().Synchronize();
    EXPECT_TRUE(IsFilledWith(next, 3));
    EXPECT_EQ(device().GetPoolStats().buffers, 1);
  }
}

TEST_F(PoolTest, StreamsWithSmallBuffersShareMemory) {
  constexpr uint8_t kStreamCount = 40;
  std::vector<Stream> streams;
  std::vector<Buffer> buffers;
  for (uint8_t i = 0; i < kStreamCount; ++i) {
    const Stream& stream = streams.emplace_back(device().CreateStream());
    Fill(stream, buffers.emplace_back(stream.Allocate(256)), i);
  }
  EXPECT_LE(GetReservedSize(), 8 * kMiB);
  device().Synchronize();
  for (uint8_t i = 0; i < kStreamCount; ++i) {
    EXPECT_TRUE(IsFilledWith(buffers[i], i));
  }
}

TEST_F(PoolTest, TrimKeepsLiveBuffersAndUnfinishedWork) {
  const Buffer live_buffer = stream_.Allocate(1000);
  Fill(stream_, live_buffer, 9);
  const size_t min_reserved = GetReservedSize();
  const Semaphore unblock = BlockStream(stream_);
  Fill(stream_, stream_.Allocate(64 * kMiB), 1);
  const size_t max_reserved = GetReservedSize();
  device().TrimPool();
  EXPECT_EQ(GetReservedSize(), max_reserved);

  unblock.Signal(1);
  stream_.Synchronize();
  device().TrimPool(max_reserved);
  EXPECT_EQ(GetReservedSize(), max_reserved);
  device().TrimPool();
  EXPECT_EQ(GetReservedSize(), min_reserved);
  EXPECT_TRUE(IsFilledWith(live_buffer, 9));
  EXPECT_GE(device().GetPoolStats().peak_reserved, max_reserved);
  device().ResetPoolPeak();
  EXPECT_EQ(device().GetPoolStats().peak_reserved, min_reserved);
}

TEST_F(PoolTest, TrimReleasesMemoryAdjacentToAPendingFree) {
  // A pool backed by an address range grows in place; one backed by separate
  // allocations does not.
  const bool uses_mappings = [&] {
    const Buffer first = stream_.Allocate(4 * kMiB);
    return stream_.Allocate(4 * kMiB).data() == first.data() + first.size();
  }();
  EXPECT_TRUE(uses_mappings || device().info().backend != "cuda" ||
              !device().info().virtual_memory);
  stream_.Synchronize();
  device().TrimPool();

  Fill(stream_, stream_.Allocate(128 * kMiB), 1);
  stream_.Synchronize();
  const Semaphore unblock = BlockStream(stream_);
  Fill(stream_, stream_.Allocate(256), 2);
  device().TrimPool();
  // An allocation can only be returned to the driver whole.
  EXPECT_EQ(GetReservedSize() <= 32 * kMiB, uses_mappings);
  EXPECT_GT(GetReservedSize(), 0);
  unblock.Signal(1);
}

TEST_F(PoolTest, NativeCallDoesNotReuseMemoryOfLaterCommands) {
  const Semaphore unblock = BlockStream(stream_);
  std::vector<std::byte*> workspaces;
  Buffer input = stream_.Allocate(kMiB);
  for (int i = 0; i < 2; ++i) {
    stream_.EnqueueNative([&](const NativeHandles&) {
      workspaces.push_back(stream_.Allocate(kMiB).data());
    });
  }
  Fill(stream_, input, 1);
  const std::byte* const freed = std::exchange(input, {}).data();
  unblock.Signal(1);
  stream_.Synchronize();
  ASSERT_EQ(workspaces.size(), 2);
  EXPECT_NE(workspaces[0], freed);
  EXPECT_EQ(workspaces[0], workspaces[1]);
}

TEST_F(PoolTest, SynchronizeTrimsToTheThreshold) {
  Fill(stream_, stream_.Allocate(16 * kMiB), 1);
  stream_.Synchronize();
  EXPECT_GE(GetReservedSize(), 16 * kMiB);
  device().SetPoolReleaseThreshold(0);
  stream_.Synchronize();
  EXPECT_EQ(GetReservedSize(), 0);
}

TEST_F(PoolTest, BufferOutlivesItsStreamAndThenReleasesThePool) {
  Buffer buffer;
  {
    const Stream temporary = device().CreateStream();
    buffer = temporary.Allocate(3 * kMiB);
    Fill(temporary, buffer, 4);
  }
  device().Synchronize();
  EXPECT_TRUE(IsFilledWith(buffer, 4));
  buffer = {};
  device().Synchronize();
  EXPECT_EQ(GetReservedSize(), 0);
}

TEST_F(PoolTest, PoolIsTrimmedOnOutOfMemory) {
  const MemoryUsage usage = device().GetMemoryUsage();
  const size_t large_size = usage.free / 5 * 3;
  if (!usage.free_is_known ||
      large_size > device().info().max_allocation_size) {
    GTEST_SKIP() << "one buffer cannot take most of the free memory";
  }
  stream_.Memset({.dst = stream_.Allocate(large_size).data(), .width = kMiB});
  // Memory that was freed before the wait does not depend on it.
  const Semaphore unblock = BlockStream(stream_);
  EXPECT_NO_THROW(device().Allocate(large_size));
  const Buffer buffer = other_.Allocate(large_size);
  EXPECT_ERROR(stream_.Allocate(large_size), Code::kResourceExhausted, "pool");
  unblock.Signal(1);
  EXPECT_EQ(Download(Upload({1, 2, 3})), Bytes({1, 2, 3}));
}

// Each thread writes a canary to both ends of its buffers, and checks it later.
TEST_F(PoolTest, ConcurrentAllocateAndTrimNeverOverlapBuffers) {
  const auto work = [](uint32_t seed) {
    std::mt19937 random(seed);
    const Stream stream = device().CreateStream();
    std::vector<std::pair<Buffer, uint32_t>> live(8);
    for (uint32_t step = 0; step < 100; ++step) {
      auto& [buffer, canary] = live[random() % live.size()];
      const auto get_ends = [&] {
        return std::vector{buffer.data(), buffer.data() + buffer.size() - 4};
      };
      for (std::byte* end : buffer ? get_ends() : std::vector<std::byte*>()) {
        uint32_t actual = 0;
        stream.Copy(&actual, end, 4);
        ASSERT_EQ(actual, canary) << "seed " << seed << ", step " << step;
      }
      buffer = stream.Allocate(4 * (2 + random() % (4U << random() % 19)));
      canary = random();
      for (std::byte* end : get_ends()) {
        stream.Memset(
            {.dst = end, .element_size = 4, .width = 1, .value = canary});
      }
      if (step % 16 == 0) device().TrimPool();
    }
  };
  std::vector<std::jthread> threads;
  for (const uint32_t seed : {1, 2, 3}) threads.emplace_back(work, seed);
}

}  // namespace
}  // namespace accel::conformance
