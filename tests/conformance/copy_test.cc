#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

using CopyTest = DeviceTest;

TEST_F(CopyTest, CopyWorksBetweenAllMemoryKinds) {
  for (const size_t size : {1, 4097, (5 << 20) + 3}) {
    const Bytes original = MakeTestBytes(size, 1);
    const Buffer a = device().Allocate(size);
    const Buffer b = device().Allocate(size);
    const Buffer pinned = device().AllocateHost(size);
    const Buffer second_pinned = device().AllocateHost(size);
    Bytes middle(size);
    Bytes other(size);
    Bytes result(size);

    stream_.Copy(pinned.data(), original.data(), size);
    stream_.Copy(second_pinned.data(), pinned.data(), size);
    stream_.Copy(a.data(), second_pinned.data(), size);
    stream_.Copy(b.data(), a.data(), size);
    stream_.Memset({.dst = pinned.data(), .width = size});
    stream_.Copy(pinned.data(), b.data(), size);
    stream_.Copy(middle.data(), pinned.data(), size);
    stream_.Copy(other.data(), middle.data(), size);
    stream_.Memset({.dst = a.data(), .width = size});
    stream_.Copy(a.data(), other.data(), size);
    stream_.Copy(result.data(), a.data(), size);
    EXPECT_TRUE(AreBytesEqual(result, original)) << size;
  }
}

TEST_F(CopyTest, PitchedCopyMayExceedAStagingBuffer) {
  const Bytes source = MakeTestBytes(7 << 20, 2);
  Bytes model(7 << 20, 0);
  const Buffer buffer = Upload(model);
  const CopyDesc upload = {.dst = buffer.data() + 5,
                           .src = source.data() + 1,
                           .width = 1001,
                           .height = 2500,
                           .dst_pitch = 1100,
                           .src_pitch = 1003,
                           .depth = 2,
                           .dst_slice_pitch = (3 << 20) + 1};
  stream_.Copy(upload);
  ApplyCopy(upload, buffer.data(), model, source.data(), source);
  ASSERT_TRUE(AreBytesEqual(Download(buffer), model));

  Bytes result(7 << 20, 9);
  Bytes expected = result;
  const CopyDesc download = {.dst = result.data(),
                             .src = buffer.data(),
                             .width = (2 << 20) + 77,
                             .height = 2,
                             .dst_pitch = 3 << 20,
                             .src_pitch = 4 << 20};
  stream_.Copy(download);
  ApplyCopy(download, result.data(), expected, buffer.data(), model);
  EXPECT_TRUE(AreBytesEqual(result, expected));
}

TEST_F(CopyTest, UploadHasReadItsSourceOnReturn) {
  const Buffer buffer = device().Allocate(size_t{50} * 4096);
  Bytes source(4096);
  Bytes expected;
  for (size_t i = 0; i < 50; ++i) {
    std::ranges::fill(source, i);
    stream_.Copy(buffer.data() + i * 4096, source.data(), 4096);
    expected.insert(expected.end(), source.begin(), source.end());
  }
  EXPECT_TRUE(AreBytesEqual(Download(buffer), expected));
}

TEST_F(CopyTest, DeferredUploadSnapshotsItsSource) {
  Bytes source = MakeTestBytes(3 << 20, 3);
  const Bytes original = source;
  const Buffer buffer = device().Allocate(source.size());
  const Semaphore unblock = BlockStream(stream_);
  stream_.Copy(buffer.data(), source.data(), source.size());
  std::ranges::fill(source, 0);
  unblock.Signal(1);
  EXPECT_TRUE(AreBytesEqual(Download(buffer), original));
}

TEST_F(CopyTest, DeferredUploadRejectsASnapshotOverTheLimit) {
  constexpr size_t kLimit = size_t{256} << 20;
  if (device().info().max_allocation_size <= kLimit) {
    GTEST_SKIP() << "the device cannot allocate more than 256 MiB";
  }
  // Never touched, so it takes no memory.
  const auto source = std::make_unique_for_overwrite<std::byte[]>(kLimit + 1);
  const Buffer buffer = device().Allocate(kLimit + 1);
  const Semaphore unblock = BlockStream(stream_);
  EXPECT_ERROR(stream_.Copy(buffer.data(), source.get(), kLimit + 1),
               Code::kResourceExhausted, "268435456");
  unblock.Signal(1);
  EXPECT_NO_THROW(stream_.Synchronize());
}

TEST_F(CopyTest, DroppedDownloadThrows) {
  const Buffer buffer = Upload(Bytes(8, 1));
  Bytes result(8, 0);
  stream_.Wait({.semaphore = CreateTimeline(0),
                .value = 1,
                .timeout = std::chrono::milliseconds(5)});
  EXPECT_ERROR(stream_.Copy(result.data(), buffer.data(), 8),
               Code::kDeadlineExceeded);
  EXPECT_EQ(result, Bytes(8, 0));
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);
}

TEST_F(CopyTest, CopyAcceptsInterleavedRowsOfOneBuffer) {
  Bytes model = MakeTestBytes(1024, 4);
  const Buffer buffer = Upload(model);
  const CopyDesc desc = {.dst = buffer.data() + 32,
                         .src = buffer.data(),
                         .width = 32,
                         .height = 16,
                         .dst_pitch = 64,
                         .src_pitch = 64};
  stream_.Copy(desc);
  ApplyCopy(desc, buffer.data(), model, buffer.data(), Bytes(model));
  EXPECT_EQ(Download(buffer), model);
}

TEST_F(CopyTest, CopyToItsSourceIsANoOp) {
  Bytes host = {1, 2, 3, 4};
  const Buffer buffer = Upload(host);
  std::byte* const base = buffer.data();
  const CopyDesc pitched = {base, base, 1, 2, 2, 2};
  stream_.Copy(base, base, 4);
  stream_.Copy(pitched);
  stream_.Copy(host.data(), host.data(), 4);
  stream_.CopyBatch({pitched, {base + 3, base + 2, 1}, {base, base, 4}});
  const CommandList list = device().CreateCommandList();
  list.Copy(pitched);
  stream_.Submit(list.Compile());
  EXPECT_EQ(Download(buffer), Bytes({1, 2, 3, 3}));
  EXPECT_EQ(host, Bytes({1, 2, 3, 4}));

  EXPECT_ERROR(stream_.Copy(base, base, 5), Code::kOutOfRange);
  EXPECT_ERROR(stream_.CopyBatch({{base, base, 5}}), Code::kOutOfRange);
  EXPECT_ERROR(stream_.Copy({base, base, 1, 2, 2, 3}), Code::kInvalidArgument,
               "overlap");
}

TEST_F(CopyTest, CApiDefaultsOmittedFieldsToOne) {
  const Buffer source = Upload({1, 2});
  const Buffer buffer = Upload(Bytes(6, 0));
  const auto make_desc = [&](size_t offset, size_t height, size_t depth) {
    return CopyDesc{.dst = buffer.data() + offset,
                    .src = source.data(),
                    .width = 1,
                    .height = height,
                    .depth = depth};
  };
  // The last descriptor has an explicit height of 0, so it is empty.
  const std::vector<CopyDesc> descs = {make_desc(0, 0, 0), make_desc(2, 2, 1),
                                       make_desc(5, 0, 1)};
  const auto expect_copied = [&] {
    EXPECT_EQ(Download(buffer), Bytes({1, 0, 1, 2, 0, 0}));
    stream_.Memset({.dst = buffer.data(), .width = 6});
  };
  const CommandList list = device().CreateCommandList();
  for (const CopyDesc& desc : descs) {
    EXPECT_EQ(accel_stream_copy(stream_.handle(), &desc), Code::kOk);
    EXPECT_EQ(accel_command_list_copy(list.handle(), &desc, nullptr),
              Code::kOk);
  }
  expect_copied();
  EXPECT_EQ(
      accel_stream_copy_batch(stream_.handle(), descs.data(), descs.size()),
      Code::kOk);
  expect_copied();
  stream_.Submit(list.Compile());
  expect_copied();

  // With a nonzero height, a depth of 0 is ambiguous: it may mean no slices.
  CopyDesc rows = make_desc(0, 2, 0);
  EXPECT_EQ(accel_stream_copy(stream_.handle(), &rows), Code::kInvalidArgument);
  EXPECT_EQ(accel_stream_copy_batch(stream_.handle(), &rows, 1),
            Code::kInvalidArgument);
  stream_.Copy(rows);
  stream_.CopyBatch({rows});
  rows.dst_slice_pitch = 2;
  EXPECT_EQ(accel_stream_copy(stream_.handle(), &rows), Code::kOk);
  EXPECT_EQ(Download(buffer), Bytes(6, 0));
}

TEST_F(CopyTest, InvalidCopyIsRejectedAndHasNoEffect) {
  const Bytes original = MakeTestBytes(256, 5);
  const Buffer buffer = Upload(original);
  std::byte* const base = buffer.data();
  Bytes host(1024, 7);

  EXPECT_ERROR(stream_.Copy(base, host.data(), 257), Code::kOutOfRange,
               "Copy: dst: row 0 ends at byte 257 of a 256-byte buffer");
  EXPECT_ERROR(stream_.Copy(host.data(), base + 1, 256), Code::kOutOfRange,
               "src");
  EXPECT_ERROR(stream_.Copy(host.data(), base + 256, 1), Code::kOutOfRange);
  EXPECT_ERROR(stream_.Copy(base, host.data(), SIZE_MAX), Code::kOutOfRange);
  EXPECT_ERROR(stream_.Copy(base, base + 8, 9), Code::kInvalidArgument,
               "overlap");
  EXPECT_ERROR(stream_.Copy(base, nullptr, 1), Code::kInvalidArgument, "null");
  EXPECT_ERROR(stream_.Copy({.dst = base,
                             .src = host.data(),
                             .width = 8,
                             .height = 2,
                             .src_pitch = 4}),
               Code::kInvalidArgument, "src_pitch 4");
  EXPECT_NO_THROW(stream_.Copy(nullptr, nullptr, 0));
  EXPECT_EQ(Download(buffer), original);
  EXPECT_EQ(host, Bytes(1024, 7));
}

TEST_F(CopyTest, CrossDeviceCopyRunsInStreamOrder) {
  if (!other_device()) GTEST_SKIP() << "there is only one device";
  constexpr size_t kSize = (9 << 20) + 1;
  const Stream remote_stream = other_device().CreateStream();
  const Buffer remote = other_device().Allocate(kSize);
  const Buffer remote_pinned = other_device().AllocateHost(kSize);
  const Buffer local = device().Allocate(kSize);
  const Bytes original = MakeTestBytes(kSize, 6);

  // The source is written only after the copy has been enqueued.
  const Semaphore written = CreateTimeline(0);
  stream_.Wait({.semaphore = written, .value = 1});
  stream_.Copy(local.data(), remote.data(), kSize);
  stream_.Copy(remote_pinned.data(), local.data(), kSize);
  remote_stream.Copy(remote.data(), original.data(), kSize);
  remote_stream.Signal(written, 1);
  stream_.Synchronize();
  EXPECT_EQ(std::memcmp(remote_pinned.data(), original.data(), kSize), 0);

  const Bytes second = MakeTestBytes(kSize, 7);
  stream_.Copy(remote.data(), second.data(), kSize);
  EXPECT_TRUE(AreBytesEqual(Download(remote), second));
}

TEST_F(CopyTest, CopyHandlesEveryMisalignmentOfLongRows) {
  constexpr size_t kHalf = size_t{32} << 10;
  Bytes model = MakeTestBytes(2 * kHalf, 8);
  const Buffer buffer = Upload(model);
  for (size_t misalignment = 0; misalignment < 16; ++misalignment) {
    for (const size_t height : {1, 3}) {
      const CopyDesc desc = {.dst = buffer.data() + misalignment * 7,
                             .src = buffer.data() + kHalf + misalignment * 8,
                             .width = 4100 + misalignment,
                             .height = height,
                             .dst_pitch = 5000,
                             .src_pitch = 5003};
      stream_.Copy(desc);
      ApplyCopy(desc, buffer.data(), model, buffer.data(), model);
      ASSERT_TRUE(AreBytesEqual(Download(buffer), model)) << desc;
    }
  }
}

// Large enough for stores that bypass the cache.
TEST_F(CopyTest, LargeMisalignedCopyRoundTrips) {
  constexpr size_t kSize = (size_t{32} << 20) + 77;
  const Bytes tile = MakeTestBytes(65521, 9);
  Bytes original(kSize + 2);
  for (size_t offset = 1; offset <= kSize; offset += tile.size()) {
    std::memcpy(&original[offset], tile.data(),
                std::min(tile.size(), kSize + 1 - offset));
  }
  Bytes result(kSize + 2);
  const Buffer buffer = device().Allocate(kSize);
  stream_.Copy(buffer.data(), original.data() + 1, kSize);
  stream_.Copy(result.data() + 1, buffer.data(), kSize);
  EXPECT_TRUE(AreBytesEqual(result, original));
}

TEST_F(CopyTest, StagedCopiesRunConcurrently) {
  const Bytes source = MakeTestBytes(3 << 19, 10);
  std::vector<std::jthread> threads(4);
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::jthread([&, i] {
      const Stream stream = device().CreateStream();
      const Buffer buffer = device().Allocate(source.size());
      Bytes result(source.size());
      for (size_t size = source.size() - i; size > 0; size /= 3) {
        stream.Copy(buffer.data(), source.data() + i, size);
        stream.Copy(result.data(), buffer.data(), size);
        EXPECT_EQ(std::memcmp(result.data(), source.data() + i, size), 0);
      }
    });
  }
}

class BatchTest : public DeviceTest {
 protected:
  // Runs `copies` within `buffer_`, and compares all of it with the model.
  void CheckCopies(const std::vector<CopyDesc>& copies) {
    stream_.CopyBatch(copies);
    for (const CopyDesc& copy : copies) {
      ApplyCopy(copy, base_, model_, base_, model_);
    }
    EXPECT_TRUE(AreBytesEqual(Download(buffer_), model_));
  }

  Bytes model_ = MakeTestBytes(1 << 20, 11);
  const Buffer buffer_ = Upload(model_);
  std::byte* const base_ = buffer_.data();
};

TEST_F(BatchTest, MemsetBatchMayExceedOneLaunch) {
  constexpr size_t kEntryCount = 5501;
  std::vector<MemsetDesc> fills;
  fills.reserve(kEntryCount);
  for (size_t i = 0; i < kEntryCount; ++i) {
    fills.push_back({.dst = base_ + i * 1009 % kEntryCount * 6,
                     .element_size = 2,
                     .width = 2,
                     .value = i});
    ApplyFill(fills.back(), base_, model_);
  }
  stream_.MemsetBatch(fills);
  EXPECT_TRUE(AreBytesEqual(Download(buffer_), model_));
}

TEST_F(BatchTest, CopyBatchMixesLargeAndSmallEntries) {
  std::byte* const source = base_ + (1 << 19);
  std::vector<CopyDesc> copies = {
      {.dst = base_ + 1001, .src = source + 2, .width = 100003},
      {base_ + 110000, source, 70001, 2, 70100, 80000},
      {base_ + 260000, source + 5, 3, 9000, 7, 11}};
  for (size_t i = 0; i < 50; ++i) {
    copies.push_back({.dst = base_ + i * 20, .src = source + i, .width = 19});
  }
  CheckCopies(copies);
}

TEST_F(BatchTest, CopyBatchOrdersLargeEntriesInPinnedMemory) {
  constexpr size_t kSize = 300001;
  const Buffer pinned = device().AllocateHost(3 * kSize);
  const Buffer result = Upload(Bytes(3 * kSize));
  std::vector<CopyDesc> copies(6);
  for (size_t i = 0; i < 3; ++i) {
    std::byte* const slot = pinned.data() + (2 - i) * kSize;
    copies[i] = {slot, base_ + i * kSize, kSize};
    copies[3 + i] = {result.data() + i * kSize, slot, kSize};
  }
  stream_.CopyBatch(copies);
  model_.resize(3 * kSize);
  EXPECT_TRUE(AreBytesEqual(Download(result), model_));
}

TEST_F(BatchTest, CopyBatchOrdersDependentEntries) {
  constexpr size_t kChainCount = 8;
  std::vector<CopyDesc> copies;
  copies.reserve(40 * kChainCount);
  for (size_t i = 0; i < 40 * kChainCount; ++i) {
    copies.push_back({.dst = base_ + (i + kChainCount) * 100,
                      .src = base_ + i * 100,
                      .width = 100});
  }
  CheckCopies(copies);
}

TEST_F(BatchTest, CopyBatchReadsAndWritesPageableMemory) {
  constexpr size_t kSize = 300001;
  constexpr size_t kEntryCount = 16;
  const Bytes source = MakeTestBytes(kSize + kEntryCount, 12);
  const Buffer buffer = device().Allocate(kEntryCount * kSize);
  Bytes result(kEntryCount * kSize);
  Bytes expected;
  std::vector<CopyDesc> copies(2 * kEntryCount);
  for (size_t i = 0; i < kEntryCount; ++i) {
    std::byte* const slot = buffer.data() + i * kSize;
    copies[i] = {slot, &source[i], kSize};
    copies[kEntryCount + i] = {&result[i * kSize], slot, kSize};
    expected.insert(expected.end(), &source[i], &source[i + kSize]);
  }
  stream_.CopyBatch(copies);
  EXPECT_TRUE(AreBytesEqual(result, expected));
}

TEST_F(BatchTest, RejectedBatchNamesTheEntryAndHasNoEffect) {
  Bytes host(8, 7);
  const MemsetDesc fill = {.dst = base_, .width = 8};
  const CopyDesc copy = {.dst = base_, .src = base_ + 8, .width = 8};
  const CopyDesc download = {.dst = host.data(), .src = base_, .width = 8};
  for (const bool is_deferred : {false, true}) {
    const Semaphore unblock =
        is_deferred ? BlockStream(stream_) : CreateTimeline(0);
    EXPECT_ERROR(
        stream_.MemsetBatch({fill, {}, {.dst = base_ + 1, .width = 1 << 20}}),
        Code::kOutOfRange, "MemsetBatch: entry 2: row 0 ends at byte 1048577");
    EXPECT_ERROR(stream_.MemsetBatch({fill, {.element_size = 3}}),
                 Code::kInvalidArgument, "entry 1: element_size");
    EXPECT_ERROR(stream_.MemsetBatch({fill, {.dst = host.data(), .width = 1}}),
                 Code::kInvalidArgument, "entry 1: dst");
    EXPECT_ERROR(stream_.CopyBatch({copy, download, {base_, base_ + 1, 2}}),
                 Code::kInvalidArgument, "CopyBatch: entry 2: dst");
    EXPECT_ERROR(stream_.CopyBatch({copy, {base_, nullptr, 2}}),
                 Code::kInvalidArgument, "entry 1: src");
    unblock.Signal(1);
  }
  EXPECT_EQ(accel_stream_copy_batch(stream_.handle(), nullptr, 1),
            Code::kInvalidArgument);
  EXPECT_EQ(accel_stream_memset_batch(stream_.handle(), &fill, SIZE_MAX),
            Code::kInvalidArgument);
  EXPECT_EQ(accel_stream_memset_batch(stream_.handle(), nullptr, 0), Code::kOk);
  EXPECT_TRUE(AreBytesEqual(Download(buffer_), model_));
  EXPECT_EQ(host, Bytes(8, 7));
}

TEST_F(BatchTest, BatchIsDroppedByAFailedStream) {
  stream_.Wait({.semaphore = CreateTimeline(0),
                .value = 1,
                .timeout = std::chrono::milliseconds(1)});
  const std::vector<MemsetDesc> fills(8, {.dst = base_, .width = 8});
  stream_.MemsetBatch(fills);
  Bytes host(8, 7);
  EXPECT_ERROR(
      stream_.CopyBatch({{base_, base_ + 8, 8}, {host.data(), base_, 8}}),
      Code::kDeadlineExceeded);
  stream_.MemsetBatch(fills);
  stream_.CopyBatch({{base_, host.data(), 8}, {base_, base_ + 8, 8}});
  EXPECT_ERROR(stream_.Synchronize(), Code::kDeadlineExceeded);
  EXPECT_TRUE(AreBytesEqual(Download(buffer_), model_));
  EXPECT_EQ(host, Bytes(8, 7));
}

TEST_F(BatchTest, DeferredBatchKeepsItsMemoryAlive) {
  const Semaphore unblock = BlockStream(stream_);
  {
    const Buffer scratch = device().Allocate(64);
    stream_.MemsetBatch({{.dst = scratch.data(), .width = 64, .value = 5},
                         {.dst = scratch.data(), .width = 1, .value = 6}});
    stream_.CopyBatch(
        {{base_, scratch.data(), 2}, {base_ + 2, scratch.data(), 1}});
  }
  unblock.Signal(1);
  EXPECT_EQ(Download(base_, 3), (Bytes{6, 5, 6}));
}

}  // namespace
}  // namespace accel::conformance
