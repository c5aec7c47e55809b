#include "integrations/python/native/access_map.h"

#include <cstdint>
#include <iterator>
#include <optional>

namespace accel::python {

Access AccessMap::GetAccess(const Boundaries& boundaries, uintptr_t address) {
  const auto next = boundaries.upper_bound(address);
  return next == boundaries.begin() ? Access::kNone : std::prev(next)->second;
}

void AccessMap::SetAccess(Location location, Extent bytes, Access access) {
  Boundaries& boundaries = boundaries_[location];
  const Access following = GetAccess(boundaries, bytes.end);
  boundaries.erase(boundaries.lower_bound(bytes.begin),
                   boundaries.upper_bound(bytes.end));
  if (GetAccess(boundaries, bytes.begin) != access) {
    boundaries[bytes.begin] = access;
  }
  if (following != access) boundaries[bytes.end] = following;
}

void AccessMap::RevokeAccess(Extent bytes) {
  for (const auto& [location, boundaries] : boundaries_) {
    SetAccess(location, bytes, Access::kNone);
  }
}

std::optional<uintptr_t> AccessMap::Find(Location location, Extent bytes,
                                         Access required,
                                         bool is_allowed) const {
  if (bytes.begin >= bytes.end) return std::nullopt;
  const auto found = boundaries_.find(location);
  if (found == boundaries_.end()) {
    return is_allowed ? std::nullopt : std::optional(bytes.begin);
  }
  const Boundaries& boundaries = found->second;
  const auto matches = [&](Access access) {
    return (access >= required) == is_allowed;
  };
  if (matches(GetAccess(boundaries, bytes.begin))) return bytes.begin;
  for (auto next = boundaries.upper_bound(bytes.begin);
       next != boundaries.end() && next->first < bytes.end; ++next) {
    if (matches(next->second)) return next->first;
  }
  return std::nullopt;
}

}  // namespace accel::python
