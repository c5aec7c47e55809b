// HIP versions, and the behavior that depends on them.

#ifndef BACKENDS_HIP_VERSION_H_
#define BACKENDS_HIP_VERSION_H_

#include <compare>
#include <string>

#include "absl/strings/str_cat.h"

namespace accel::hip {

struct Version {
  // Decodes the result of hipRuntimeGetVersion.
  static constexpr Version Decode(int number) {
    return {number / 10'000'000, number / 100'000 % 100};
  }

  std::string name() const { return absl::StrCat(major, ".", minor); }

  auto operator<=>(const Version&) const = default;

  int major = 0;
  int minor = 0;
};

inline constexpr Version kMinVersion = {6, 1};

// 6.1 maps the entire reservation, whichever range is requested.
constexpr bool HasVirtualMemory(Version version) {
  return version >= Version{6, 2};
}

// Whether hipStreamWaitEvent checks that the event's stream still exists.
constexpr bool ChecksStreamOfAwaitedEvent(Version version) {
  return version >= Version{6, 2};
}

constexpr bool LoadsGenericTargets(Version version) {
  return version >= Version{6, 4};
}

// Whether hipMemSetAccess may reject a valid size. 7.0 to 7.2 compare it with
// partial sums over all the reservation's mappings, in an order that depends on
// the heap. 7.14 does not.
constexpr bool MayRejectValidAccessSize(Version version) {
  return version >= Version{7, 0} && version < Version{7, 14};
}

// Whether hipMemUnmap may leave an inaccessible host mapping, which prevents
// the driver from freeing the physical memory. 7.2 does; 7.0 and 7.14 do not.
constexpr bool MayLeaveHostMapping(Version version) {
  return version > Version{7, 0} && version < Version{7, 14};
}

// Whether changing one device's access to a mapping revokes the others', as
// ROCr 6.2 does.
constexpr bool RevokesOtherDevicesAccess(Version version) {
  return version == Version{6, 2};
}

// Whether each physical allocation holds a file descriptor.
constexpr bool HoldsFdPerAllocation(Version version) {
  return version >= Version{7, 14} && version <= Version{7, 15};
}

// Whether export and import are usable. Versions that hold a file descriptor
// keep using it after either call, and builds of one version differ in who
// closes it.
constexpr bool SharesMemory(Version version) {
  return !HoldsFdPerAllocation(version);
}

// Whether hipMemImportFromShareableHandle takes a pointer to the descriptor.
constexpr bool ImportsByAddress(Version version) {
  return version < Version{7, 1};
}

// Whether the layout of hipMemsetParams is known. HIP 7.0's release notes
// reorder its fields, but 7.14's header has the old order. The versions
// between, and the next major version, are unknown.
constexpr bool HasKnownMemsetParamsLayout(Version version) {
  return version.major == 6 || (version.major == 7 && version.minor >= 14);
}

// Returns a description of a defect that accel cannot work around, or null. The
// version number does not distinguish ROCm's patch releases.
constexpr const char* FindKnownDefect(Version version) {
  if (version == Version{6, 2}) return "leaks released physical memory";
  if (version == Version{6, 4}) {
    return "ROCm 6.4.0 and 6.4.1 leak released physical memory";
  }
  return nullptr;
}

}  // namespace accel::hip

#endif  // BACKENDS_HIP_VERSION_H_
