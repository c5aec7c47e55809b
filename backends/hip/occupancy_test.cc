#include "backends/hip/occupancy.h"

#include "gtest/gtest.h"

namespace accel::hip {
namespace {

TEST(CorrectResidentBlocks, CountsTrapHandlerRegistersOnGfx9) {
  EXPECT_EQ(CorrectResidentBlocks(32, "gfx942:xnack-", 80, 64), 32);
  EXPECT_EQ(CorrectResidentBlocks(32, "gfx942:xnack-", 92, 64), 28);
  EXPECT_EQ(CorrectResidentBlocks(16, "gfx90a", 92, 65), 14);
  EXPECT_EQ(CorrectResidentBlocks(7, "gfx90a", 106, 256), 6);
  EXPECT_EQ(CorrectResidentBlocks(3, "gfx90a", 106, 256), 3);
}

TEST(CorrectResidentBlocks, RoundsDownToEvenOnRdna) {
  EXPECT_EQ(CorrectResidentBlocks(64, "gfx1101", 106, 32), 64);
  EXPECT_EQ(CorrectResidentBlocks(21, "gfx1101", 106, 96), 20);
  EXPECT_EQ(CorrectResidentBlocks(1, "gfx1201", 106, 1024), 1);
}

}  // namespace
}  // namespace accel::hip
