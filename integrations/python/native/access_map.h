// Which bytes of an address range each device can access. The runtime reports
// one offset at a time, which is too slow for checking a launch's arguments.

#ifndef INTEGRATIONS_PYTHON_NATIVE_ACCESS_MAP_H_
#define INTEGRATIONS_PYTHON_NATIVE_ACCESS_MAP_H_

#include <cstdint>
#include <map>
#include <optional>

#include "accel/accel.hpp"
#include "integrations/python/native/layout.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

class AccessMap {
 public:
  // Sets the access that `location` has to `bytes`.
  void SetAccess(Location location, Extent bytes, Access access);
  // Revokes every location's access to `bytes`.
  void RevokeAccess(Extent bytes);

  // Each returns the first address in `bytes` to which `location` has, or
  // lacks, the `required` access, or nullopt if there is none.
  std::optional<uintptr_t> FindAllowed(Location location, Extent bytes,
                                       Access required) const {
    return Find(location, bytes, required, /*is_allowed=*/true);
  }
  std::optional<uintptr_t> FindDenied(Location location, Extent bytes,
                                      Access required) const {
    return Find(location, bytes, required, /*is_allowed=*/false);
  }

 private:
  // Maps each address where the access changes to the access from there on.
  using Boundaries = std::map<uintptr_t, Access>;

  static Access GetAccess(const Boundaries& boundaries, uintptr_t address);
  std::optional<uintptr_t> Find(Location location, Extent bytes,
                                Access required, bool is_allowed) const;

  std::map<Location, Boundaries> boundaries_;
};

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_ACCESS_MAP_H_
