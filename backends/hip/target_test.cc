#include "backends/hip/target.h"

#include <cstdint>
#include <string>
#include <string_view>

#include "gtest/gtest.h"

namespace accel::hip {
namespace {

uint32_t GetRank(const std::string& id, std::string_view device) {
  return RankTarget("amdgcn-amd-amdhsa--" + id, device, /*allow_generic=*/true);
}

constexpr std::string_view kMi300 = "gfx942:sramecc+:xnack-";

TEST(RankTarget, RequiresMatchingProcessor) {
  EXPECT_GT(GetRank("gfx942", kMi300), 0);
  EXPECT_EQ(GetRank("gfx90a", kMi300), 0);
  EXPECT_EQ(GetRank("gfx94", kMi300), 0);
  EXPECT_EQ(GetRank("", kMi300), 0);
}

TEST(RankTarget, RequiresListedFeaturesAndPrefersMore) {
  EXPECT_EQ(GetRank("gfx942:xnack+", kMi300), 0);
  EXPECT_EQ(GetRank("gfx1100:xnack-", "gfx1100"), 0);
  EXPECT_GT(GetRank("gfx942:xnack-", kMi300), GetRank("gfx942", kMi300));
  EXPECT_GT(GetRank("gfx942:sramecc+:xnack-", kMi300),
            GetRank("gfx942:xnack-", kMi300));
}

TEST(RankTarget, RanksGenericTargetLast) {
  EXPECT_GT(GetRank("gfx11-generic", "gfx1151"), 0);
  EXPECT_EQ(GetRank("gfx9-generic", kMi300), 0);
  EXPECT_GT(GetRank("gfx942", kMi300),
            GetRank("gfx9-4-generic:xnack-", kMi300));
  EXPECT_EQ(RankTarget("amdgcn-amd-amdhsa--gfx11-generic", "gfx1151",
                       /*allow_generic=*/false),
            0);
}

TEST(RankTarget, AcceptsEachTripleFormat) {
  EXPECT_GT(RankTarget("amdgcn-amd-amdhsa-gfx942", kMi300, true), 0);
  EXPECT_GT(RankTarget("amdgcn-amd-amdhsa-unknown-gfx942", kMi300, true), 0);
  EXPECT_EQ(RankTarget("spirv64-amd-amdhsa--amdgcnspirv", kMi300, true), 0);
}

}  // namespace
}  // namespace accel::hip
