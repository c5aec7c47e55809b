#include "accel/runtime/module/pointer_arguments.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

using Offsets = std::vector<size_t>;

// Returns the offsets of the words that are visited in an argument of `size`
// bytes.
Offsets ListWordOffsets(size_t size) {
  std::array<uint8_t, 32> bytes;
  std::iota(bytes.begin(), bytes.end(), 0);
  const void* const value = bytes.data();
  Offsets offsets;
  const auto visit = [&](uintptr_t word, size_t) {
    offsets.push_back(word % 256);
    return absl::OkStatus();
  };
  EXPECT_TRUE(ForEachArgumentWord({1, &value, &size}, visit).ok());
  return offsets;
}

TEST(PointerArgumentsTest, ForEachArgumentWordStepsByAlignmentOfSize) {
  EXPECT_EQ(ListWordOffsets(4), Offsets{});
  EXPECT_EQ(ListWordOffsets(8), Offsets{0});
  EXPECT_EQ(ListWordOffsets(9), (Offsets{0, 1}));
  EXPECT_EQ(ListWordOffsets(12), (Offsets{0, 4}));
  EXPECT_EQ(ListWordOffsets(32), (Offsets{0, 8, 16, 24}));
}

TEST(PointerArgumentsTest, MayBeAddressAcceptsBothCanonicalHalves) {
  constexpr uintptr_t kMinAddress = 1 << 16;
  EXPECT_TRUE(MayBeAddress(kMinAddress, kMinAddress));
  EXPECT_TRUE(MayBeAddress(0xffff800000000000, kMinAddress));
  EXPECT_FALSE(MayBeAddress(kMinAddress - 1, kMinAddress));
  EXPECT_FALSE(MayBeAddress(UINTPTR_MAX, kMinAddress));
  EXPECT_FALSE(MayBeAddress(std::bit_cast<uintptr_t>(1.0), kMinAddress));
}

}  // namespace

}  // namespace accel::core
