#include "accel/runtime/transfer/staging_layout.h"

#include <cstddef>
#include <random>

#include "absl/status/status.h"
#include "accel/runtime/address/strided_region.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

TEST(StagingLayoutTest, ContiguousDeviceRowsBecomeOneRow) {
  StridedRegion device_side =
      StridedRegion::MakePacked(4096, {.row_bytes = 1001, .height = 7});
  StridedRegion staged = MakeStagingRegion(device_side, 0);
  Flatten(device_side, staged);
  EXPECT_EQ(staged.rows(), 1);
  EXPECT_EQ(staged.row_bytes, 7007);
}

TEST(StagingLayoutTest, RandomPiecesFitTheBlockAndHaveAlignedPitches) {
  constexpr size_t kBlockSize = 256;
  std::mt19937 random(1);
  const auto get_gap = [&]() -> size_t { return random() % 2 * random() % 9; };
  for (int round = 0; round < 2000; ++round) {
    StridedRegion region = {.base = 4096,
                            .row_bytes = 1 + random() % (300 >> random() % 8),
                            .height = 1 + random() % 40,
                            .depth = 1 + random() % 4};
    region.pitch = region.row_bytes + get_gap();
    region.slice_pitch = region.pitch * region.height + get_gap();
    size_t volume = 0;
    const auto check_piece = [&](const Subregion& chunk) {
      volume += chunk.volume();
      StridedRegion part = region.Slice(chunk);
      StridedRegion staged = MakeStagingRegion(part, 0);
      EXPECT_EQ(staged.span().size(), GetStagingSize(part));
      EXPECT_LE(staged.span().size(), kBlockSize);
      Flatten(part, staged);
      if (staged.height > 1 && part.pitch != part.row_bytes) {
        EXPECT_EQ(staged.pitch % kDmaPitchAlignment, 0);
      }
      return absl::OkStatus();
    };
    ASSERT_TRUE(ForEachStagedChunk(region, kBlockSize, check_piece).ok());
    ASSERT_EQ(volume, region.volume());
  }
}

}  // namespace
}  // namespace accel::core
