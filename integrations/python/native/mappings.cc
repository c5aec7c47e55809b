#include "integrations/python/native/mappings.h"

#include <algorithm>
#include <cstdint>
#include <future>
#include <memory>
#include <utility>

namespace accel::python {

void Mappings::BeginExport(Extent bytes) {
  CheckNotChanging(bytes, "the memory");
  exports_.push_back(bytes);
}

void Mappings::EndExport(Extent bytes) {
  exports_.erase(std::ranges::find(exports_, bytes));
}

void Mappings::ExportPermanently(Extent bytes) {
  permanent_export_ = permanent_export_.value_or(bytes).GetHull(bytes);
}

std::future<void> Mappings::BeginChange(Extent bytes, const char* action) {
  const auto check = [&](Extent exported, const char* hint) {
    if (!exported.Overlaps(bytes)) return;
    Raise(PyExc_BufferError,
          "cannot %s while another library's array has bytes %d to %d%s",
          action, exported.begin - reservation_.begin,
          exported.end - reservation_.begin, hint);
  };
  for (const Extent exported : exports_) check(exported, "");
  if (permanent_export_.has_value()) {
    check(*permanent_export_,
          "; numpy.ndarray(buffer=...) does not report the end of its use, so "
          "give it a view or a memoryview");
  }
  ChangeGuard next = std::make_shared<std::promise<void>>();
  changes_.push_back(bytes);
  return std::exchange(guard_, std::move(next))->get_future();
}

void Mappings::EndChange(Extent bytes) {
  changes_.erase(std::ranges::find(changes_, bytes));
}

void Mappings::CheckNotChanging(Extent bytes, ArgumentName name) const {
  for (const Extent changing : changes_) {
    if (!changing.Overlaps(bytes)) continue;
    Raise(PyExc_BufferError,
          "%s is unavailable: another thread is changing its mappings from "
          "byte %d",
          name.str(), changing.begin - reservation_.begin);
  }
}

bool Mappings::HasAccessibleByte(Location location, Access required) const {
  Extent remaining = reservation_;
  while (const auto found = access.FindAllowed(location, remaining, required)) {
    const auto change = std::ranges::find_if(changes_, [&](Extent changing) {
      return changing.Overlaps({*found, *found + 1});
    });
    if (change == changes_.end()) return true;
    remaining.begin = change->end;
  }
  return false;
}

}  // namespace accel::python
