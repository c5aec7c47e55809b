#include "accel/runtime/transfer/buddy_allocator.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr size_t kSlabSize = BuddyAllocator::kSlabSize;
// A driver aligns pinned memory to 256 bytes, not to the size of a slab.
constexpr uintptr_t kSlab = 0x10000100;

TEST(BuddyAllocatorTest, FreedBlocksServeOtherSizes) {
  BuddyAllocator allocator;
  EXPECT_FALSE(allocator.CanAllocate(1));
  allocator.AddSlab(kSlab);
  EXPECT_EQ(allocator.Allocate(kSlabSize / 2), kSlab);
  EXPECT_EQ(allocator.Allocate(1), kSlab + kSlabSize / 2);
  EXPECT_FALSE(allocator.CanAllocate(kSlabSize / 4 + 1));

  allocator.Free(kSlab, kSlabSize / 2);
  EXPECT_THAT(allocator.RemoveFreeSlabs(), IsEmpty());
  allocator.Free(kSlab + kSlabSize / 2, 1);
  EXPECT_TRUE(allocator.HasExactFit(kSlabSize));
}

TEST(BuddyAllocatorTest, RandomBlocksAreDisjointAndMergeIntoAdjacentSlabs) {
  BuddyAllocator allocator;
  allocator.AddSlab(kSlab);
  allocator.AddSlab(kSlab + kSlabSize);
  std::mt19937 random(1);
  std::map<uintptr_t, size_t> sizes;
  for (int step = 0; step < 2000; ++step) {
    const size_t size = 1 + random() % (kSlabSize >> random() % 12);
    if (!allocator.CanAllocate(size)) {
      const auto block = std::next(sizes.begin(), random() % sizes.size());
      allocator.Free(block->first, block->second);
      sizes.erase(block);
      continue;
    }
    ASSERT_TRUE(sizes.emplace(allocator.Allocate(size), size).second);
    uintptr_t end = kSlab;
    for (const auto& [address, block_size] : sizes) {
      ASSERT_GE(address, end);
      end = address + block_size;
    }
    ASSERT_LE(end, kSlab + 2 * kSlabSize);
  }
  for (const auto& [address, size] : sizes) allocator.Free(address, size);
  EXPECT_THAT(allocator.RemoveFreeSlabs(),
              ElementsAre(kSlab, kSlab + kSlabSize));
  EXPECT_FALSE(allocator.CanAllocate(1));
}

}  // namespace
}  // namespace accel::core
