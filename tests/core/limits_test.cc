// Tests the limits that the runtime enforces, and large object counts. These do
// not depend on the backend, and are too slow to repeat on each.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"

namespace accel {
namespace {

using conformance::kTestTimeout;

class LimitsTest : public testing::Test {
 protected:
  const Device device_ = OpenDevice("cpu");
};

TEST_F(LimitsTest, BlockedCallbacksDoNotStarveOthers) {
  constexpr size_t kStreamCount = 1100;
  const Semaphore all_started = CreateTimeline(0);
  std::atomic<size_t> started_count = 0;
  std::vector<Stream> streams;
  for (size_t i = 0; i < kStreamCount; ++i) {
    streams.emplace_back(device_.CreateStream()).Call([&] {
      if (++started_count == kStreamCount) all_started.Signal(1);
      EXPECT_TRUE(all_started.Wait(1, kTestTimeout));
    });
  }
  device_.Synchronize();
  EXPECT_EQ(started_count, kStreamCount);
}

TEST_F(LimitsTest, DeferredBatchesCountAgainstTheByteLimit) {
  const Stream stream = device_.CreateStream();
  const Buffer buffer = device_.Allocate(1);
  const std::vector<MemsetDesc> batch(100'000,
                                      {.dst = buffer.data(), .width = 1});
  Semaphore timeline = CreateTimeline(0);
  stream.Wait({.semaphore = timeline, .value = 1});
  // Four million descriptors alone are more than 256 MiB.
  EXPECT_ERROR(for (int i = 0; i < 40; ++i) stream.MemsetBatch(batch),
               Code::kResourceExhausted, "at most 268435456");
  timeline = {};
  EXPECT_ERROR(stream.Synchronize(), Code::kAborted);
}

TEST_F(LimitsTest, PoolOfAllocationsWastesLittleOnPowersOfTwo) {
  const Stream stream = device_.CreateStream();
  std::vector<Buffer> buffers(32);
  // The memory is never touched.
  for (Buffer& buffer : buffers) buffer = stream.Allocate(32 << 20);
  const PoolStats stats = device_.GetPoolStats();
  EXPECT_LT(stats.reserved, stats.used + stats.used / 10);
}

TEST_F(LimitsTest, LongAbandonedChainIsExplainedAndAborted) {
  constexpr size_t kStreamCount = 2000;
  std::vector<Stream> streams;
  Semaphore first = CreateTimeline(0);
  Semaphore previous = first;
  for (size_t i = 0; i < kStreamCount; ++i) {
    const Stream& stream = streams.emplace_back(device_.CreateStream());
    stream.Wait({.semaphore = previous, .value = 1});
    previous = CreateTimeline(0);
    stream.Signal(previous, 1);
  }
  EXPECT_EQ(ExplainWaits().find("cycle"), std::string::npos);
  EXPECT_FALSE(previous.Wait(1, std::chrono::milliseconds(20)));
  first = {};
  EXPECT_ERROR(previous.Wait(1, kTestTimeout), Code::kAborted);
  for (const Stream& stream : streams) {
    EXPECT_ERROR(stream.Synchronize(), Code::kAborted);
  }
}

}  // namespace
}  // namespace accel
