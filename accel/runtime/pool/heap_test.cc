#include "accel/runtime/pool/heap.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <random>
#include <utility>

#include "accel/runtime/address/interval.h"
#include "accel/runtime/pool/block.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

constexpr size_t kUnit = Heap::kAlignment;
constexpr Interval kAddresses = {uintptr_t{1} << 20,
                                 (uintptr_t{1} << 20) + 1024 * kUnit};

class HeapTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(heap_.ReserveRecords());
    heap_.Add(kAddresses);
  }

  Block* Allocate(size_t size) {
    EXPECT_TRUE(heap_.ReserveRecords());
    Block* const free = heap_.FindFit(size);
    return free == nullptr ? nullptr : heap_.TakeFrom(*free, size);
  }
  void Deallocate(Block& block) {
    heap_.RemoveFromIndex(block);
    heap_.Deallocate(block, /*free_time=*/0, /*submitted_time=*/0);
  }

  Heap heap_{nullptr};
};

TEST_F(HeapTest, RandomBlocksAreDisjointAndMergeWhenFreed) {
  std::mt19937 random(1);
  std::map<uintptr_t, Block*> live;
  for (int step = 0; step < 2000; ++step) {
    if (Block* block = Allocate((1 + random() % 64) * kUnit)) {
      ASSERT_TRUE(live.emplace(block->begin, block).second);
      ASSERT_EQ(heap_.FindLive(block->bytes().end - 1), block);
    } else {
      Deallocate(*live.extract(std::next(live.begin(), random() % live.size()))
                      .mapped());
    }
    uintptr_t end = kAddresses.begin;
    for (const auto& [begin, block] : live) {
      ASSERT_GE(begin, std::exchange(end, block->bytes().end));
    }
    ASSERT_LE(end, kAddresses.end);
  }
  for (const auto& [begin, block] : live) Deallocate(*block);
  EXPECT_NE(Allocate(kAddresses.size()), nullptr);
}

TEST_F(HeapTest, RemoveLeavesFreeBlocksOnBothSides) {
  const Interval hole = {kAddresses.begin + kUnit, kAddresses.end - 2 * kUnit};
  ASSERT_TRUE(heap_.ReserveRecords());
  heap_.Remove(*heap_.FindFit(kUnit), hole);
  EXPECT_EQ(heap_.size(), 3 * kUnit);
  EXPECT_EQ(heap_.GetAdjacentFreeSizes(hole), std::pair(kUnit, 2 * kUnit));
  EXPECT_EQ(heap_.FindFit(3 * kUnit), nullptr);
}

}  // namespace

}  // namespace accel::core
