#include "backends/hip/target.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace accel::hip {
namespace {

struct GenericTarget {
  std::string_view name;
  std::string_view processors;
};

constexpr GenericTarget kGenericTargets[] = {
    {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
    {"gfx9-4-generic", "gfx942 gfx950"},
    {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"},
    {"gfx10-3-generic",
     "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
    {"gfx11-generic",
     "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"},
    {"gfx12-generic", "gfx1200 gfx1201"},
};

bool IncludesProcessor(std::string_view generic, std::string_view processor) {
  return std::ranges::any_of(kGenericTargets, [&](const GenericTarget& target) {
    return target.name == generic &&
           absl::c_linear_search(absl::StrSplit(target.processors, ' '),
                                 processor);
  });
}

}  // namespace

uint32_t RankTarget(std::string_view target, std::string_view device,
                    bool allow_generic) {
  constexpr uint32_t kGenericRank = 1;
  constexpr uint32_t kExactRank = 100;

  // The triple's environment is empty, "unknown" or, in old bundles, absent.
  if (!absl::ConsumePrefix(&target, "amdgcn-amd-amdhsa-")) return 0;
  absl::ConsumePrefix(&target, "unknown");
  absl::ConsumePrefix(&target, "-");

  const std::vector<std::string_view> target_parts =
      absl::StrSplit(target, ':');
  const std::vector<std::string_view> device_parts =
      absl::StrSplit(device, ':');
  const bool exact = target_parts.front() == device_parts.front();
  if (!exact && !(allow_generic && IncludesProcessor(target_parts.front(),
                                                     device_parts.front()))) {
    return 0;
  }
  // A feature that the target omits matches both on and off.
  const auto features = std::span(target_parts).subspan(1);
  for (const std::string_view feature : features) {
    if (!absl::c_linear_search(device_parts, feature)) return 0;
  }
  return (exact ? kExactRank : kGenericRank) + features.size();
}

}  // namespace accel::hip
