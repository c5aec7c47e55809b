// Tests copies between two mappings or imports of the same physical memory.

#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <utility>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

class AliasTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (!device().info().aliased_mappings) {
      GTEST_SKIP() << "the device has no aliased mappings";
    }
    granule_ = device().info().granularity;
    memory_ = device().CreatePhysicalMemory(granule_);
    range_ = device().Reserve(2 * granule_);
    range_.Map(0, memory_);
    first_ = range_.data();
    second_ = first_ + granule_;
  }

  void MapAlias() const { range_.Map(granule_, memory_); }

  PhysicalMemory memory_;
  AddressRange range_;
  std::byte* first_ = nullptr;
  std::byte* second_ = nullptr;
  size_t granule_ = 0;
};

TEST_F(AliasTest, CopyRejectsOverlapThroughAnAlias) {
  MapAlias();
  const CopyDesc copy = {.dst = second_ + 7, .src = first_, .width = 8};
  // The second iteration finds both regions in the stream's cache.
  for (int i = 0; i < 2; ++i) {
    EXPECT_ERROR(stream_.Copy(copy), Code::kInvalidArgument, "two mappings");
  }
  EXPECT_ERROR(stream_.CopyBatch({copy}), Code::kInvalidArgument,
               "two mappings");
  EXPECT_ERROR(device().CreateCommandList().Copy(copy), Code::kInvalidArgument,
               "two mappings");
  // Only the end of the source lies in the second mapping.
  EXPECT_ERROR(stream_.Copy(first_, second_ - 4, 8), Code::kInvalidArgument,
               "two mappings");
}

TEST_F(AliasTest, CopyToTheSameBytesIsANoOp) {
  MapAlias();
  const Bytes original = MakeTestBytes(4096, 1);
  stream_.Copy(first_, original.data(), original.size());
  const CopyDesc copy = {.dst = second_ + 3, .src = first_ + 3, .width = 4000};
  stream_.Copy(copy);
  stream_.CopyBatch({copy, copy});
  const CommandList list = device().CreateCommandList();
  list.Copy(copy);
  stream_.Submit(list.Compile());
  EXPECT_TRUE(AreBytesEqual(Download(first_, original.size()), original));
}

TEST_F(AliasTest, CopyAcceptsInterleavedRows) {
  MapAlias();
  const Bytes bytes = {1, 2, 0, 0, 3, 4, 0, 0};
  stream_.Copy(first_, bytes.data(), bytes.size());
  stream_.Copy({.dst = second_ + 2,
                .src = first_,
                .width = 2,
                .height = 2,
                .dst_pitch = 4,
                .src_pitch = 4});
  EXPECT_EQ(Download(first_, 8), Bytes({1, 2, 1, 2, 3, 4, 3, 4}));
}

TEST_F(AliasTest, SubmitRejectsACopyThatOverlapsAfterRemapping) {
  range_.Commit(granule_, granule_);
  const CommandList list = device().CreateCommandList();
  list.Copy(second_ + 1, first_, 8);
  const Graph graph = list.Compile();
  range_.Unmap(granule_, granule_);
  MapAlias();
  EXPECT_ERROR(stream_.Submit(graph), Code::kInvalidArgument, "two mappings");
}

class ImportAliasTest : public DeviceTest {
 protected:
  static constexpr size_t kSize = size_t{64} << 10;
  static constexpr size_t kShift = 1000;

  void SetUp() override {
    if (!device().info().shares_memory) {
      GTEST_SKIP() << "the device does not share memory";
    }
    const PhysicalMemory memory = CreateShareableMemory();
    const int fd = memory.Export();
    original_ = ReserveAndMap(memory);
    try {
      imported_ =
          ReserveAndMap(device().ImportPhysicalMemory(fd, memory.size()));
    } catch (const Error& error) {
      close(fd);
      if (error.code() != Code::kAlreadyExists) throw;
      GTEST_SKIP() << "the device does not import its own memory";
    }
    close(fd);
    stream_.Copy(original_.data(), model_.data(), kSize);
  }

  static PhysicalMemory CreateShareableMemory() {
    const size_t granularity = device().info().granularity;
    return device().CreatePhysicalMemory(
        (kSize + granularity - 1) / granularity * granularity,
        {.shareable = true});
  }

  Bytes model_ = MakeTestBytes(kSize, 2);
  AddressRange original_;
  AddressRange imported_;
};

TEST_F(ImportAliasTest, OverlappingCopyMatchesMemmove) {
  for (const auto& [dst, src] : {std::pair<size_t, size_t>(kShift, 0),
                                 std::pair<size_t, size_t>(0, kShift)}) {
    const CopyDesc copy = {imported_.data() + dst, original_.data() + src,
                           kSize - kShift};
    stream_.Copy(copy);
    stream_.CopyBatch({copy, copy});
    const Semaphore unblock = BlockStream(stream_);
    stream_.Copy(copy);
    unblock.Signal(1);
    const CommandList list = device().CreateCommandList();
    list.Copy(copy);
    stream_.Submit(list.Compile());
    for (int i = 0; i < 5; ++i) {
      std::memmove(&model_[dst], &model_[src], copy.width);
    }
    EXPECT_TRUE(AreBytesEqual(Download(original_.data(), kSize), model_));
  }
}

TEST_F(ImportAliasTest, CopyToOtherExportedMemoryPreservesTheSource) {
  const PhysicalMemory memory = CreateShareableMemory();
  close(memory.Export());
  const AddressRange other = ReserveAndMap(memory);
  stream_.Copy(other.data() + kShift, imported_.data(), kSize - kShift);
  EXPECT_TRUE(AreBytesEqual(Download(imported_.data(), kSize), model_));
  model_.resize(kSize - kShift);
  EXPECT_TRUE(
      AreBytesEqual(Download(other.data() + kShift, model_.size()), model_));
}

}  // namespace
}  // namespace accel::conformance
