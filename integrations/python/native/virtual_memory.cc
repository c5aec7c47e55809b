// Growable buffers, address ranges and physical memory.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/any_invocable.h"
#include "integrations/python/native/binding.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/mappings.h"
#include "integrations/python/native/objects.h"

namespace accel::python {
namespace {

struct ChangeOptions {
  // A verb for messages.
  const char* action = "";
  // The bytes that become inaccessible or read-only.
  Extent revoked = {};
  // Whether the runtime's call waits for the device.
  bool is_blocking = true;
};

// One change of an allocation's mappings. Changes run in the order in which
// they are created. Created and destroyed with the GIL.
class Change {
 public:
  // Records the completed change in the Allocation. Called with the GIL.
  using Update = absl::AnyInvocable<void()>;

  Change(Allocation& allocation, const ChangeOptions& options)
      : allocation_(allocation.AcquireLease()),
        revoked_(options.revoked),
        predecessors_(
            allocation.mappings->BeginChange(revoked_, options.action)),
        guard_(allocation.mappings->GetChangeGuard()) {}
  Change(const Change&) = delete;
  Change& operator=(const Change&) = delete;
  ~Change() {
    if (update_ != nullptr) update_();
    allocation_->mappings->EndChange(revoked_);
  }

  bool HasPredecessors() const {
    return predecessors_.wait_for(std::chrono::seconds(0)) !=
           std::future_status::ready;
  }
  // Waits for earlier changes and submissions, and calls `call(handle)`, which
  // returns an Update. The caller does not hold the GIL.
  void Run(const auto& call, const auto& handle) {
    // At exit they belong to threads that will never run again.
    if (!IsInterpreterExiting()) predecessors_.wait();
    update_ = call(handle);
  }

 private:
  const Lease<Allocation> allocation_;
  const Extent revoked_;
  const std::future<void> predecessors_;
  const Mappings::ChangeGuard guard_;
  Update update_;
};

// Calls `call(handle)` without the GIL, and then its result with the GIL. Both
// capture by value, since an interrupted change completes in the background.
template <typename Owned, typename Call>
void ChangeMappings(Allocation& self, const ChangeOptions& options,
                    const Call& call) {
  self.device->CheckNotForked();
  const Owned& owned = self.get<Owned>();
  auto change = std::make_unique<Change>(self, options);
  if (!(options.is_blocking || change->HasPredecessors()) ||
      !IsInterruptible()) {
    CallWithoutGil([&] { change->Run(call, owned); });
    return;
  }
  CallInterruptibly([&owned, call, change = change.release()] {
    const absl::Cleanup end = [&] { CallWithGil([&] { delete change; }); };
    change->Run(call, owned);
  });
}

// Returns the addresses from `offset` on, also those that are yet to be mapped.
Extent GetSuffix(const Allocation& allocation, size_t offset) {
  return {ToAddress(allocation.layout.data) + offset, UINTPTR_MAX};
}

template <typename Owned, typename Class>
void DefinePausing(Class& type) {
  type.def(
          "pause",
          [](Allocation& self, PauseMode mode) {
            ChangeMappings<Owned>(self, {"pause", GetSuffix(self, 0)},
                                  [&self, mode](const Owned& owned) {
                                    owned.Pause(mode);
                                    return [&self] { self.is_paused = true; };
                                  });
          },
          "mode"_a = PauseMode::kKeep)
      .def("resume", [](Allocation& self) {
        ChangeMappings<Owned>(self, {}, [&self](const Owned& owned) {
          owned.Resume();
          return [&self] { self.is_paused = false; };
        });
      });
}

void Resize(GrowableObject& self, nb::handle new_size) {
  const size_t size = ToUnsigned(new_size, "size", INT64_MAX);
  const auto resize = [&self, size](const GrowableBuffer& buffer) {
    buffer.Resize(size);
    return [&self, size] {
      self.has_shrunk |= size < self.layout.nbytes();
      self.layout.axes[0].size = size;
    };
  };
  const auto count_granules = [&](size_t byte_count) {
    const size_t granularity = self.device->device.info().granularity;
    return (byte_count + granularity - 1) / granularity;
  };
  const bool may_unmap =
      count_granules(size) < count_granules(self.layout.nbytes());
  ChangeMappings<GrowableBuffer>(
      self, {"shrink", GetSuffix(self, size), /*is_blocking=*/may_unmap},
      resize);
}

void BindGrowable(ModuleBinder& module) {
  ClassBinder<GrowableObject, Allocation> type(module, "GrowableBuffer",
                                               nb::is_final());
  DefinePausing<GrowableBuffer>(type);
  type.def("resize", Resize, "size"_a)
      .def_prop_ro("capacity",
                   [](const GrowableObject& self) {
                     return self.get<GrowableBuffer>().capacity();
                   })
      .def_prop_ro("committed", [](const GrowableObject& self) {
        const auto& buffer = self.get<GrowableBuffer>();
        return self.CallWithLease([&] { return buffer.committed(); });
      });
}

// Bytes of a range.
struct Subrange {
  static Subrange FromPython(nb::handle offset, nb::handle size) {
    return {ToUnsigned(offset, "offset"), ToUnsigned(size, "size")};
  }

  Extent GetExtent(const Allocation& range) const {
    const uintptr_t begin = ToAddress(range.layout.data) + offset;
    return {begin, begin + size};
  }

  size_t offset;
  size_t size;
};

// Changes the access that `locations` have to `subrange` with `call(range)`,
// and records what the runtime has granted them.
template <typename Call>
void ChangeAccess(RangeObject& self, const ChangeOptions& options,
                  Subrange subrange, const std::vector<Location>& locations,
                  const Call& call) {
  ChangeMappings<AddressRange>(
      self, options,
      [&self, subrange, locations, call](const AddressRange& range) {
        call(range);
        std::vector<MemAccessDesc> granted;
        granted.reserve(locations.size());
        for (const Location location : locations) {
          granted.push_back(
              {location, range.GetAccess(subrange.offset, location)});
        }
        return [&self, subrange, granted] {
          for (const auto [location, access] : granted) {
            self.mappings->access.SetAccess(location, subrange.GetExtent(self),
                                            access);
          }
        };
      });
}

void Commit(RangeObject& self, nb::handle offset, nb::handle size) {
  const Subrange subrange = Subrange::FromPython(offset, size);
  ChangeAccess(self, {.is_blocking = false}, subrange, {self.device->location},
               [subrange](const AddressRange& range) {
                 range.Commit(subrange.offset, subrange.size);
               });
}

void Map(RangeObject& self, nb::handle offset,
         const PhysicalMemoryObject& memory) {
  const Subrange subrange = {ToUnsigned(offset, "offset"),
                             memory.memory.size()};
  const auto lease = memory.AcquireLease();
  // The runtime rejects the handle if it is destroyed after an interruption.
  ChangeAccess(self, {.is_blocking = false}, subrange,
               {self.device->location, memory.location},
               [subrange, physical_memory = memory.memory.handle()](
                   const AddressRange& range) {
                 internal::Check(accel_range_map(
                     range.handle(), subrange.offset, physical_memory));
               });
}

void Unmap(RangeObject& self, nb::handle offset, nb::handle size) {
  const Subrange subrange = Subrange::FromPython(offset, size);
  const Extent bytes = subrange.GetExtent(self);
  ChangeMappings<AddressRange>(
      self, {"unmap", bytes},
      [&self, subrange, bytes](const AddressRange& range) {
        range.Unmap(subrange.offset, subrange.size);
        return [&self, bytes] { self.mappings->access.RevokeAccess(bytes); };
      });
}

void SetAccess(RangeObject& self, nb::handle offset, nb::handle size,
               nb::handle descs) {
  const Subrange subrange = Subrange::FromPython(offset, size);
  ChangeOptions options = {"restrict access"};
  std::vector<MemAccessDesc> converted;
  std::vector<Location> locations;
  for (const nb::handle desc : ToList(descs, "descs")) {
    CheckRecord(desc, "MemAccessDesc", "each of descs");
    const auto flags = nb::cast<Access>(desc.attr("flags"));
    locations.push_back(ToLocation(desc.attr("location")));
    converted.push_back({locations.back(), flags});
    if (flags != Access::kReadWrite) options.revoked = subrange.GetExtent(self);
  }
  ChangeAccess(self, options, subrange, locations,
               [subrange, converted](const AddressRange& range) {
                 range.SetAccess(subrange.offset, subrange.size, converted);
               });
}

Access GetAccess(const RangeObject& self, nb::handle offset,
                 nb::handle location) {
  const size_t converted_offset = ToUnsigned(offset, "offset");
  const Location converted_location = ToLocation(location);
  const auto& range = self.get<AddressRange>();
  return self.CallWithLease(
      [&] { return range.GetAccess(converted_offset, converted_location); });
}

void BindRange(ModuleBinder& module) {
  ClassBinder<RangeObject, Allocation> type(module, "AddressRange",
                                            nb::is_final());
  DefinePausing<AddressRange>(type);
  type.def("commit", Commit, "offset"_a, "size"_a)
      .def("map", Map, "offset"_a, "memory"_a)
      .def("unmap", Unmap, "offset"_a, "size"_a)
      .def("set_access", SetAccess, "offset"_a, "size"_a, "descs"_a)
      .def("get_access", GetAccess, "offset"_a, "location"_a);
}

void BindPhysicalMemory(ModuleBinder& module) {
  ClassBinder<PhysicalMemoryObject> type(module, "PhysicalMemory",
                                         nb::is_final());
  DefineClosing(type);
  DefineNaming(type, [](const auto& self) { return self.memory.handle(); });
  type.def("__repr__",
           [](const PhysicalMemoryObject& self) {
             return ToPythonStr(absl::StrFormat(
                 "<accel.PhysicalMemory of %d bytes>", self.memory.size()));
           })
      .def_prop_ro(
          "nbytes",
          [](const PhysicalMemoryObject& self) { return self.memory.size(); })
      .def("export", [](const PhysicalMemoryObject& self) {
        return self.CallWithLease([&] { return self.memory.Export(); });
      });
}

}  // namespace

void BindVirtualMemory(ModuleBinder& module) {
  BindGrowable(module);
  BindPhysicalMemory(module);
  BindRange(module);
}

}  // namespace accel::python
