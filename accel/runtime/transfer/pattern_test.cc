#include "accel/runtime/transfer/pattern.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>

#include "gtest/gtest.h"

namespace accel::core {
namespace {

// Returns the first 16 bytes that a fill with `pattern` writes.
std::array<uint8_t, 16> ExpandPattern(const Pattern& pattern) {
  std::array<uint8_t, 16> bytes;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const size_t index = i % pattern.size;
    bytes[i] = (index < 8 ? pattern.low : pattern.high) >> index % 8 * 8;
  }
  return bytes;
}

TEST(PatternTest, ShortenUndoesWidenAndBothPreserveBytes) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 500; ++i) {
    const size_t size = size_t{1} << i % 5;
    // Only its first byte is odd, so it has no shorter period.
    const uint64_t word = (random() & 0xfefefefefefefefe) | 1;
    const Pattern pattern = {size,
                             size < 8 ? word % (uint64_t{1} << size * 8) : word,
                             size == 16 ? word - 1 : 0};
    const Pattern widest = pattern.Widen();
    ASSERT_EQ(widest.size, 16U);
    ASSERT_EQ(ExpandPattern(widest), ExpandPattern(pattern));
    ASSERT_EQ(widest.Shorten().size, size);
    ASSERT_EQ(ExpandPattern(widest.Shorten()), ExpandPattern(pattern));
  }
}

}  // namespace

}  // namespace accel::core
