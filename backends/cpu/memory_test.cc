#include "backends/cpu/memory.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "accel/types.h"
#include "backends/common/foreign_memory.h"
#include "backends/cpu/extent_allocator.h"

namespace accel::cpu {
namespace {

constexpr accel_mem_access_desc kNone = {.flags = ACCEL_ACCESS_NONE};
constexpr accel_mem_access_desc kRead = {.flags = ACCEL_ACCESS_READ};
constexpr accel_mem_access_desc kWrite = {.flags = ACCEL_ACCESS_READ_WRITE};

// Returns the access to `address`. The kernel touches it, so that a fault is an
// error and not a signal.
accel_access ProbeAccess(void* address) {
  int pipe_fds[2];
  EXPECT_EQ(pipe2(pipe_fds, O_NONBLOCK), 0);
  accel_access access = ACCEL_ACCESS_NONE;
  if (write(pipe_fds[1], address, 1) == 1) {
    access = read(pipe_fds[0], address, 1) == 1 ? ACCEL_ACCESS_READ_WRITE
                                                : ACCEL_ACCESS_READ;
  }
  close(pipe_fds[0]);
  close(pipe_fds[1]);
  return access;
}

bool IsResident(void* page) {
  unsigned char state = 0;
  return mincore(page, 1, &state) == 0 && (state & 1) != 0;
}

TEST(HeapTest, RecoversFromExhaustion) {
  Heap heap("device memory", 2 * kGranularity);
  void* const data = heap.Allocate(kGranularity).value();
  const PhysicalBlock block = heap.CreatePhysical(kGranularity).value();
  EXPECT_EQ(
      heap.Allocate(256).status(),
      absl::ResourceExhaustedError("256 bytes of device memory were "
                                   "requested, and 0 of 131072 are free"));
  EXPECT_TRUE(
      absl::IsResourceExhausted(heap.CreatePhysical(kGranularity).status()));
  heap.Deallocate(data, kGranularity);
  heap.DestroyPhysical(block);
  EXPECT_EQ(heap.GetUsage().free, 2 * kGranularity);
}

TEST(HeapTest, RejectsSizesBeyondTheAddressSpace) {
  Heap heap("device memory", SIZE_MAX);
  for (const size_t size : {size_t{1} << 60, -kGranularity}) {
    EXPECT_TRUE(absl::IsResourceExhausted(heap.Allocate(size).status()));
    EXPECT_TRUE(absl::IsResourceExhausted(ReserveAddresses(size).status()));
  }
  EXPECT_EQ(heap.GetUsage().free, SIZE_MAX);
}

TEST(HeapTest, AllocationsAreAlignedAndNeverAdjacent) {
  Heap heap("device memory", SIZE_MAX);
  for (const size_t size : {256, 4096, 64 << 10, 2 << 20}) {
    std::set<std::byte*> starts;
    for (int i = 0; i < 16; ++i) {
      starts.insert(static_cast<std::byte*>(heap.Allocate(size).value()));
    }
    for (std::byte* const start : starts) {
      EXPECT_EQ(reinterpret_cast<uintptr_t>(start) % 256, 0U);
      EXPECT_FALSE(starts.contains(start + size));
      heap.Deallocate(start, size);
    }
  }
}

TEST(HeapTest, DeallocateReleasesPages) {
  Heap heap("device memory", SIZE_MAX);
  auto* const data = static_cast<int*>(heap.Allocate(1 << 20).value());
  *data = 1;
  EXPECT_TRUE(IsResident(data));
  heap.Deallocate(data, 1 << 20);
  EXPECT_FALSE(IsResident(data));
}

TEST(HeapTest, BlockCountCanExceedTheDescriptorLimit) {
  constexpr size_t kBlocks = 70'000;
  Heap heap("device memory", kBlocks * kGranularity);
  std::vector<PhysicalBlock> blocks(kBlocks);
  for (auto& block : blocks) block = heap.CreatePhysical(kGranularity).value();
  EXPECT_EQ(heap.GetUsage().free, 0U);
  for (const PhysicalBlock block : blocks) heap.DestroyPhysical(block);
}

TEST(ExtentAllocatorTest, NeverOverlapsAndMergesFreeExtents) {
  constexpr size_t kSize = 256;
  ExtentAllocator allocator;
  for (const int file : {0, 1}) allocator.Free({file, 0, kSize});
  std::vector<FileExtent> extents;
  std::set<std::pair<int, off_t>> used_bytes;
  std::mt19937 random(1);
  for (int step = 0; step < 2000 || !extents.empty(); ++step) {
    if (const std::optional<FileExtent> extent =
            step < 2000 ? allocator.Allocate(1 + random() % 16)
                        : std::nullopt) {
      ASSERT_LE(extent->offset + extent->size, kSize);
      for (size_t i = 0; i < extent->size; ++i) {
        ASSERT_TRUE(
            used_bytes.emplace(extent->file, extent->offset + i).second);
      }
      extents.push_back(*extent);
      continue;
    }
    std::swap(extents[random() % extents.size()], extents.back());
    const FileExtent extent = extents.back();
    extents.pop_back();
    for (size_t i = 0; i < extent.size; ++i) {
      used_bytes.erase({extent.file, extent.offset + i});
    }
    allocator.Free(extent);
  }
  EXPECT_FALSE(allocator.Allocate(kSize + 1).has_value());
  EXPECT_TRUE(allocator.Allocate(kSize).has_value());
  EXPECT_TRUE(allocator.Allocate(kSize).has_value());
  EXPECT_FALSE(allocator.Allocate(1).has_value());
}

TEST(HeapTest, FileSizeLimitBoundsOnlyOneBlock) {
  rlimit original = {};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &original), 0);
  const rlimit limit = {16 * kGranularity + 512, original.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  Heap heap("device memory", SIZE_MAX);
  std::set<int> files;
  for (int round = 0; round < 100; ++round) {
    std::vector<PhysicalBlock> blocks(6);
    for (auto& block : blocks) {
      block = heap.CreatePhysical(8 * kGranularity).value();
      files.insert(block.file);
    }
    for (const PhysicalBlock block : blocks) heap.DestroyPhysical(block);
  }
  const absl::Status too_large =
      heap.CreatePhysical(17 * kGranularity).status();
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &original), 0);
  EXPECT_EQ(files.size(), 3U);
  EXPECT_TRUE(absl::IsResourceExhausted(too_large));
}

class MappingTest : public testing::Test {
 protected:
  ~MappingTest() override { ReleaseAddresses(base_, 3 * kGranularity); }

  char* MapWritable(size_t granule, PhysicalBlock block) {
    char* const address = base_ + granule * kGranularity;
    EXPECT_TRUE(MapBlock(address, block).ok());
    EXPECT_TRUE(Protect(address, block.size, {&kWrite, 1}).ok());
    return address;
  }

  Heap heap_{"device memory", 2 * kGranularity};
  PhysicalBlock block_ = heap_.CreatePhysical(kGranularity).value();
  char* base_ = static_cast<char*>(ReserveAddresses(3 * kGranularity).value());
};

TEST_F(MappingTest, AliasesShareMemoryAndBlocksDoNot) {
  EXPECT_EQ(reinterpret_cast<uintptr_t>(base_) % kGranularity, 0U);
  volatile char* const first = MapWritable(0, block_);
  const volatile char* const alias = MapWritable(1, block_);
  const volatile char* const other =
      MapWritable(2, heap_.CreatePhysical(kGranularity).value());
  first[7] = 42;
  EXPECT_EQ(alias[7], 42);
  EXPECT_EQ(other[7], 0);
}

TEST_F(MappingTest, ContentsOutliveAMapping) {
  *MapWritable(0, block_) = 42;
  ASSERT_TRUE(UnmapAddresses(base_, kGranularity).ok());
  EXPECT_EQ(ProbeAccess(base_), ACCEL_ACCESS_NONE);
  EXPECT_EQ(*MapWritable(1, block_), 42);
}

TEST_F(MappingTest, ProtectionIsTheUnionOfTheDescriptors) {
  MapWritable(0, block_);
  const auto access = [&](const std::vector<accel_mem_access_desc>& descs) {
    EXPECT_TRUE(Protect(base_, kGranularity, descs).ok());
    return ProbeAccess(base_);
  };
  EXPECT_EQ(access({kNone, kNone}), ACCEL_ACCESS_NONE);
  EXPECT_EQ(access({kRead, kNone}), ACCEL_ACCESS_READ);
  EXPECT_EQ(access({kWrite, kRead}), ACCEL_ACCESS_READ_WRITE);
}

TEST_F(MappingTest, DestroyPhysicalReleasesPages) {
  *MapWritable(0, block_) = 42;
  EXPECT_TRUE(IsResident(base_));
  heap_.DestroyPhysical(block_);
  EXPECT_FALSE(IsResident(base_));
}

TEST_F(MappingTest, ImportedBlockOutlivesItsOriginal) {
  const PhysicalBlock original = heap_.CreateShareable(kGranularity).value();
  EXPECT_NE(ftruncate(original.file, 0), 0);
  *MapWritable(0, original) = 42;
  const PhysicalBlock copy = ImportBlock(original.file, kGranularity).value();
  ASSERT_TRUE(UnmapAddresses(base_, kGranularity).ok());
  heap_.DestroyPhysical(original);
  EXPECT_EQ(*MapWritable(1, copy), 42);
  heap_.DestroyPhysical(copy);
  EXPECT_EQ(heap_.GetUsage().free, kGranularity);
}

TEST_F(MappingTest, ImportAcceptsOnlyAWholeSealedFile) {
  const PhysicalBlock sealed = heap_.CreateShareable(kGranularity).value();
  const int device = open("/dev/zero", O_RDWR);
  for (const auto& [fd, size] : {std::pair{sealed.file, 2 * kGranularity},
                                 std::pair{block_.file, kGranularity},
                                 std::pair{device, kGranularity}}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ImportBlock(fd, size).status()));
    EXPECT_NE(fcntl(fd, F_GETFD), -1);
  }
  close(device);
  heap_.DestroyPhysical(sealed);
}

TEST_F(MappingTest, ReserveUsesHintOnlyIfItIsFree) {
  *MapWritable(0, block_) = 42;
  void* const other_base = ReserveAddresses(kGranularity, base_).value();
  EXPECT_NE(other_base, base_);
  EXPECT_EQ(*base_, 42);
  ReleaseAddresses(other_base, kGranularity);
  EXPECT_EQ(ReserveAddresses(kGranularity, other_base).value(), other_base);
  ReleaseAddresses(other_base, kGranularity);
}

TEST_F(MappingTest, OnlyWritableMemoryCanBeRegistered) {
  MapWritable(0, block_);
  char* const second = MapWritable(1, block_);
  EXPECT_TRUE(backend::CheckWritable(base_ + 1, 2 * kGranularity - 1).ok());
  EXPECT_FALSE(backend::CheckWritable(base_ + 1, 2 * kGranularity).ok());
  ASSERT_TRUE(Protect(second, kGranularity, {&kRead, 1}).ok());
  EXPECT_FALSE(backend::CheckWritable(second - 1, 2).ok());
  EXPECT_FALSE(backend::CheckWritable(nullptr, 1).ok());
}

// Forks with `alias_count` mappings of a block that starts with 1 MiB of ones.
// The parent then stores 2 in the first byte. Returns what the child reads
// there afterwards, and expects that the child's own store stays private.
int ReadInForkedChild(size_t alias_count) {
  constexpr size_t kBlockSize = 4 << 20;
  Heap heap("device memory", kBlockSize);
  const PhysicalBlock block = heap.CreatePhysical(kBlockSize).value();
  const size_t size = alias_count * kBlockSize;
  auto* const data = static_cast<char*>(ReserveAddresses(size).value());
  for (size_t offset = 0; offset < size; offset += kBlockSize) {
    EXPECT_TRUE(MapBlock(data + offset, block).ok());
  }
  EXPECT_TRUE(Protect(data, size, {&kWrite, 1}).ok());
  std::memset(data, 1, 1 << 20);

  int parent_has_written[2];
  EXPECT_EQ(pipe(parent_has_written), 0);
  const pid_t child = fork();
  if (child == 0) {
    char byte = 0;
    if (read(parent_has_written[0], &byte, 1) != 1) _exit(0);
    _exit(std::exchange(*data, 3));
  }
  *data = 2;
  EXPECT_EQ(write(parent_has_written[1], "", 1), 1);
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(*data, 2);
  for (const int fd : parent_has_written) close(fd);
  ReleaseAddresses(data, size);
  return WEXITSTATUS(status);
}

TEST(ForkTest, CopiesAtMost64MiBOfData) {
  EXPECT_EQ(ReadInForkedChild(/*alias_count=*/64), 1);
  EXPECT_EQ(ReadInForkedChild(/*alias_count=*/65), 2);
}

}  // namespace
}  // namespace accel::cpu
