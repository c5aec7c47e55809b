#include "backends/level_zero/timestamps.h"

#include <cstdint>

#include "gtest/gtest.h"

namespace accel::level_zero {
namespace {

// A tick is 80 ns, and the wrap period about 344 seconds.
constexpr DeviceClock kClock = {.ticks_per_second = 12'500'000, .bits = 32};
constexpr int64_t kPeriodNs = int64_t{80} << 32;

TEST(GetElapsedNanosecondsTest, HandlesWraparound) {
  EXPECT_EQ(GetElapsedNanoseconds(kClock, 10, 110, 0, true), 8000);
  EXPECT_EQ(GetElapsedNanoseconds(kClock, 0xFFFFFFF6, 90, 0, true), 8000);
}

TEST(GetElapsedNanosecondsTest, IsNegativeIfEndPrecedesStart) {
  EXPECT_EQ(GetElapsedNanoseconds(kClock, 90, 0xFFFFFFF6, 0, false), -8000);
  EXPECT_EQ(GetElapsedNanoseconds({1'000'000'000, 64}, 9, 2, 0, false), -7);
}

TEST(GetElapsedNanosecondsTest, DerivesWrapCountFromEstimate) {
  EXPECT_EQ(GetElapsedNanoseconds(kClock, 10, 110, 3 * kPeriodNs - 5000, true),
            3 * kPeriodNs + 8000);
}

TEST(GetElapsedNanosecondsTest, IsNotNegativeForOrderedEvents) {
  EXPECT_EQ(GetElapsedNanoseconds(kClock, 0, 0xC0000000, 0, true),
            kPeriodNs / 4 * 3);
}

}  // namespace
}  // namespace accel::level_zero
