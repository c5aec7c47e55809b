#include "accel/runtime/address/strided_region.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

// In the order in which a copy pairs them up.
std::vector<uintptr_t> ListAddresses(const StridedRegion& region) {
  std::vector<uintptr_t> addresses;
  for (size_t z = 0; z < region.depth; ++z) {
    for (size_t y = 0; y < region.height; ++y) {
      for (size_t x = 0; x < region.row_bytes; ++x) {
        addresses.push_back(region.GetRowAddress(y, z) + x);
      }
    }
  }
  return addresses;
}

class StridedRegionTest : public testing::Test {
 protected:
  Subregion MakeRandomSize() {
    return {0,
            0,
            0,
            1 + GetRandomBelow(4),
            1 + GetRandomBelow(4),
            1 + GetRandomBelow(3)};
  }

  StridedRegion MakeRandomRegion(const Subregion& size) {
    const size_t pitch = size.row_bytes + GetRandomBelow(2) * GetRandomBelow(6);
    const size_t slice = pitch * (size.height - 1) + size.row_bytes;
    StridedRegion region = {1 + GetRandomBelow(40),
                            size.row_bytes,
                            size.height,
                            pitch,
                            size.depth,
                            GetRandomBelow(2) * (slice + GetRandomBelow(9))};
    EXPECT_TRUE(region.Normalize().ok());
    return region;
  }

  size_t GetRandomBelow(size_t limit) { return random_() % limit; }

  std::mt19937 random_{1};
};

TEST_F(StridedRegionTest, HaveCommonBytesIsExact) {
  for (int i = 0; i < 5000; ++i) {
    const StridedRegion a = MakeRandomRegion(MakeRandomSize());
    const StridedRegion b = MakeRandomRegion(MakeRandomSize());
    const std::vector<uintptr_t> in_a = ListAddresses(a);
    ASSERT_EQ(HaveCommonBytes(a, b),
              std::ranges::find_first_of(in_a, ListAddresses(b)) != in_a.end())
        << i;
  }
}

TEST_F(StridedRegionTest, FlattenKeepsEveryPairOfBytes) {
  for (int i = 0; i < 2000; ++i) {
    const Subregion size = MakeRandomSize();
    const StridedRegion a = MakeRandomRegion(size);
    const StridedRegion b = MakeRandomRegion(size);
    StridedRegion flat_a = a;
    StridedRegion flat_b = b;
    Flatten(flat_a, flat_b);
    ASSERT_EQ(ListAddresses(flat_a), ListAddresses(a));
    ASSERT_EQ(ListAddresses(flat_b), ListAddresses(b));
    ASSERT_TRUE(flat_a.height > 1 || flat_a.depth == 1);
    const bool gapless =
        a.span().size() == a.volume() && b.span().size() == b.volume();
    ASSERT_EQ(flat_a.rows() == 1, gapless);
  }
}

TEST_F(StridedRegionTest, ForEachSubregionCoversTheRegionInOrder) {
  for (int i = 0; i < 1000; ++i) {
    const StridedRegion region = MakeRandomRegion(MakeRandomSize());
    const size_t limit = 1 + GetRandomBelow(30);
    std::vector<uintptr_t> covered;
    const auto visit = [&](const Subregion& subregion) {
      EXPECT_LE(subregion.volume(), limit);
      for (const uintptr_t at : ListAddresses(region.Slice(subregion))) {
        covered.push_back(at);
      }
      return absl::OkStatus();
    };
    ASSERT_TRUE(ForEachSubregion(region.whole(), limit, visit).ok());
    ASSERT_EQ(covered, ListAddresses(region));
  }
}

}  // namespace
}  // namespace accel::core
