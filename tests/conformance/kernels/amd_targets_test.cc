// Checks the AMD entries of a default bundle, which needs no device.

#include <algorithm>
#include <string_view>
#include <vector>

#include "accel/image/bundle.h"
#include "backends/hip/code_object.h"
#include "backends/hip/target.h"
#include "gtest/gtest.h"
#include "tests/conformance/kernels/modules_bundle.h"

namespace accel::kernel_tests {
namespace {

// Returns true if the plugin would accept an image of the default bundle on the
// GPU `architecture`.
bool HasImageFor(std::string_view architecture, bool allow_generic) {
  const auto is_compatible = [&](std::string_view target) {
    return hip::RankTarget(target, architecture, allow_generic) > 0;
  };
  const std::vector<BundleEntry> entries =
      ReadBundle(GetModulesBundle()).value();
  return std::ranges::any_of(entries, [&](const BundleEntry& entry) {
    return is_compatible(entry.target) &&
           is_compatible(hip::ParseCodeObject(entry.image).value().target);
  });
}

TEST(DefaultBundleTest, CoversCommonGpusWithoutGenericTargets) {
  for (const char* architecture :
       {"gfx90a:sramecc+:xnack-", "gfx942:sramecc+:xnack+", "gfx950", "gfx1030",
        "gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201"}) {
    EXPECT_TRUE(HasImageFor(architecture, /*allow_generic=*/false))
        << architecture;
  }
}

TEST(DefaultBundleTest, CoversOtherRdna2AndRdna3GpusWithGenericTargets) {
  for (const char* architecture :
       {"gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036",
        "gfx1102", "gfx1103", "gfx1150", "gfx1152", "gfx1153"}) {
    EXPECT_TRUE(HasImageFor(architecture, /*allow_generic=*/true))
        << architecture;
  }
}

}  // namespace
}  // namespace accel::kernel_tests
