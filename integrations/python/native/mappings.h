// The state of memory whose mappings can change: a growable buffer or an
// address range. The runtime cannot tell which bytes a kernel or another
// library's array uses, so this keeps changes from racing with either. The GIL
// guards it.

#ifndef INTEGRATIONS_PYTHON_NATIVE_MAPPINGS_H_
#define INTEGRATIONS_PYTHON_NATIVE_MAPPINGS_H_

#include <future>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "integrations/python/native/access_map.h"
#include "integrations/python/native/binding.h"
#include "integrations/python/native/layout.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

class Mappings {
 public:
  // Delays every change that begins later, until it is destroyed.
  using ChangeGuard = std::shared_ptr<std::promise<void>>;

  // `reservation` is all of the memory's addresses. Messages give offsets in
  // it.
  explicit Mappings(Extent reservation) : reservation_(reservation) {}

  // Records that another library can access `bytes`. Raises BufferError if a
  // change in progress revokes any of them.
  void BeginExport(Extent bytes);
  void EndExport(Extent bytes);
  // Records an export that lasts as long as the memory.
  void ExportPermanently(Extent bytes);

  // Begins the change `action`, which revokes access to `bytes`. Raises
  // BufferError if any of them is exported. The result is ready once every
  // earlier ChangeGuard has been destroyed.
  std::future<void> BeginChange(Extent bytes, const char* action);
  void EndChange(Extent bytes);
  ChangeGuard GetChangeGuard() const { return guard_; }

  // Raises BufferError if a change in progress revokes any of `bytes`.
  void CheckNotChanging(Extent bytes, ArgumentName name) const;
  // Whether `location` has the `required` access to a byte that no change in
  // progress revokes.
  bool HasAccessibleByte(Location location, Access required) const;

  // Empty for a growable buffer.
  AccessMap access;

 private:
  const Extent reservation_;
  std::vector<Extent> exports_;
  std::optional<Extent> permanent_export_;
  std::vector<Extent> changes_;
  // Destroying the promise makes its future ready.
  ChangeGuard guard_ = std::make_shared<std::promise<void>>();
};

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_MAPPINGS_H_
