// Tests the runtime's staging of pageable memory, on a driver that counts
// pinned allocations and can run out of them.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <vector>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/level_zero/support.h"

namespace accel::level_zero {
namespace {

using ::testing::Each;
using Bytes = std::vector<uint8_t>;

constexpr size_t kMiB = size_t{1} << 20;

class StagingTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (!IsDriverAtLeast("26.31")) {
      GTEST_SKIP() << "staging does not depend on the driver's release";
    }
    // Running out of memory releases what earlier tests left for reuse.
    GetProbe().LimitHostMemory(0);
    EXPECT_THROW(device_.AllocateHost(1024 * kMiB), Error);
    GetProbe().LimitHostMemory(SIZE_MAX);
    source_.resize(12 * kMiB);
    for (size_t i = 0; i < source_.size(); i += 4093) source_[i] = i | 1;
  }

  void TearDown() override {
    GetProbe().LimitHostMemory(SIZE_MAX);
    DeviceTest::TearDown();
  }

  // Returns a batch of every kind of staged copy. Its first entry sets the
  // pinned byte of `marker_` to 1, and it copies `source_` to `result`.
  std::vector<CopyDesc> MakeMixedBatch(Bytes& result) const {
    *marker_.data() = std::byte{0};
    marker_.data()[1] = std::byte{1};
    std::vector<CopyDesc> batch = {{marker_.data(), marker_.data() + 1, 1}};
    const size_t offsets[] = {0, 100, 200, kMiB, kMiB + 7, source_.size()};
    for (const bool is_upload : {true, false}) {
      for (size_t i = 0; i + 1 < std::size(offsets); ++i) {
        const size_t offset = offsets[i];
        const size_t size = offsets[i + 1] - offset;
        std::byte* const data = buffer_.data() + offset;
        batch.push_back(is_upload ? CopyDesc{data, &source_[offset], size}
                                  : CopyDesc{&result[offset], data, size});
      }
    }
    return batch;
  }

  Bytes source_;
  const Buffer buffer_ = device_.Allocate(12 * kMiB);
  const Buffer marker_ = device_.AllocateHost(2);
};

TEST_F(StagingTest, CopyReusesStagingMemoryAcrossChunkSizes) {
  // A copy of 12 MiB has chunks of 2 MiB, and one of 16 MiB has chunks of 4
  // MiB.
  const Bytes large(16 * kMiB);
  const Buffer buffer = device_.Allocate(large.size());
  const auto upload = [&](size_t size, int count) {
    GetProbe().Pause(0, true);
    for (int i = 0; i < count; ++i) {
      stream_.Copy(buffer.data(), large.data(), size);
    }
    GetProbe().Pause(0, false);
    device_.Synchronize();
  };
  upload(16 * kMiB, 5);
  const auto alternate = [&] {
    upload(12 * kMiB, 6);
    upload(16 * kMiB, 5);
  };
  EXPECT_EQ(CountCalls(alternate, "zeMemAllocHost"), 0);
}

TEST_F(StagingTest, CopyBatchWithoutStagingMemoryChangesNothing) {
  Bytes result(source_.size());
  const std::vector<CopyDesc> batch = MakeMixedBatch(result);
  GetProbe().LimitHostMemory(0);
  for (const size_t count : {batch.size(), size_t{6}, size_t{3}}) {
    EXPECT_THAT(([&] { stream_.CopyBatch({batch.data(), count}); }),
                FailsWith(Code::kResourceExhausted, "staging"));
    stream_.Synchronize();
    EXPECT_EQ(*marker_.data(), std::byte{0});
  }
}

TEST_F(StagingTest, CopiesCompleteWithOneBlockOfStagingMemory) {
  Bytes result(source_.size());
  GetProbe().LimitHostMemory(4 * kMiB);
  stream_.CopyBatch(MakeMixedBatch(result));
  EXPECT_TRUE(result == source_);

  stream_.Memset({.dst = buffer_.data(), .width = buffer_.size()});
  stream_.Copy(buffer_.data(), source_.data(), source_.size());
  EXPECT_TRUE(Download<uint8_t>(buffer_.data(), buffer_.size()) == source_);
}

TEST_F(StagingTest, DeferredUploadCompletesWithOneBlockOfStagingMemory) {
  GetProbe().LimitHostMemory(4 * kMiB);
  const Semaphore timeline = CreateTimeline(0);
  stream_.Wait({.semaphore = timeline, .value = 1});
  stream_.Copy(buffer_.data(), source_.data(), source_.size());
  timeline.Signal(1);
  EXPECT_TRUE(Download<uint8_t>(buffer_.data(), buffer_.size()) == source_);
}

TEST_F(StagingTest, PendingFreeIsReclaimedForStaging) {
  Buffer pinned = device_.AllocateHost(4 * kMiB);
  GetProbe().LimitHostMemory(0);
  pinned = {};
  stream_.Copy(buffer_.data(), source_.data(), 1);
  EXPECT_THAT(Download<uint8_t>(buffer_.data(), 1), Each(source_[0]));
}

TEST_F(StagingTest, MemsetBatchNeedsNoStagingMemory) {
  std::vector<MemsetDesc> fills(100);
  for (size_t i = 0; i < fills.size(); ++i) {
    fills[i] = {.dst = buffer_.data() + i, .width = 1, .value = 7};
  }
  GetProbe().LimitHostMemory(0);
  stream_.MemsetBatch(fills);
  GetProbe().LimitHostMemory(SIZE_MAX);
  EXPECT_THAT(Download<uint8_t>(buffer_.data(), fills.size()), Each(7));
}

TEST_F(StagingTest, DriverErrorFailsTheStreamOnlyAfterTheFirstCommand) {
  const auto upload = [&] {
    stream_.Copy(buffer_.data(), source_.data(), source_.size());
  };
  constexpr char kCopy[] = "zeCommandListAppendMemoryCopy";
  GetProbe().FailCall(kCopy, 1, ZE_RESULT_ERROR_UNKNOWN);
  EXPECT_THAT(upload, FailsWith(Code::kInternal, kCopy));
  EXPECT_NO_THROW(stream_.Synchronize());

  GetProbe().FailCall(kCopy, 2, ZE_RESULT_ERROR_UNKNOWN);
  EXPECT_THAT(upload, FailsWith(Code::kInternal, kCopy));
  EXPECT_THAT([&] { stream_.Synchronize(); },
              FailsWith(Code::kInternal, "partly applied"));
  EXPECT_NO_THROW(stream_.Synchronize());
}

TEST_F(StagingTest, UploadToPinnedMemoryOnAnIdleStreamIsNotStaged) {
  stream_.Synchronize();
  const auto upload = [&] { stream_.Copy(marker_.data(), source_.data(), 1); };
  EXPECT_EQ(CountCalls(upload, "zeCommandListAppendMemoryCopy"), 0);
  EXPECT_EQ(*marker_.data(), std::byte{source_[0]});
}

}  // namespace
}  // namespace accel::level_zero
