#include "accel/runtime/access_policy/cache_claim.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "accel/runtime/address/interval.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

accel_access_policy_window MakeWindow(uintptr_t base, size_t size) {
  return {.base = ToPointer(base), .size = size};
}

// Claims can use 800 of the 1000 bytes.
struct CacheClaimTest : testing::Test {
  size_t driver_limit = SIZE_MAX;
  size_t reserved = 0;
  CacheBudget budget{1000, [this](size_t size) {
                       return reserved = std::min(size, driver_limit);
                     }};
  CacheClaim first{budget};
  CacheClaim second{budget};
};

TEST_F(CacheClaimTest, ReplaceShrinksWindowToRemainingBudget) {
  EXPECT_EQ(first.Replace(MakeWindow(0x1000, 600)).size, 600U);
  EXPECT_EQ(second.Replace(MakeWindow(0x2000, 600)).size, 200U);
  EXPECT_EQ(reserved, 800U);
  first.Release();
  EXPECT_EQ(reserved, 200U);
  second.Replace({});
  EXPECT_EQ(reserved, 0U);
}

TEST_F(CacheClaimTest, WindowsOnSameMemoryShareBudget) {
  first.Replace(MakeWindow(0x1000, 600));
  EXPECT_EQ(second.Replace(MakeWindow(0x1000, 600)).size, 600U);
  EXPECT_EQ(reserved, 600U);
}

TEST_F(CacheClaimTest, LargeWindowGetsHalfOfBudgetOrNothing) {
  EXPECT_EQ(first.Replace(MakeWindow(0x1000, 3200)).size, 400U);
  EXPECT_EQ(first.Replace(MakeWindow(0x1000, 3201)).size, 0U);
  EXPECT_EQ(reserved, 0U);
}

TEST_F(CacheClaimTest, WidenNeverShrinksClaim) {
  first.Widen(MakeWindow(0x1000, 600));
  EXPECT_EQ(first.Widen(MakeWindow(0x2000, 100)).size, 100U);
  EXPECT_EQ(reserved, 600U);
}

TEST_F(CacheClaimTest, PartialGrantIsRolledBack) {
  driver_limit = 300;
  first.Replace(MakeWindow(0x1000, 200));
  EXPECT_EQ(second.Replace(MakeWindow(0x2000, 200)).size, 0U);
  EXPECT_EQ(reserved, 200U);
}

}  // namespace

}  // namespace accel::core
