// Allocations, and views of them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "integrations/python/native/binding.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/objects.h"

namespace accel::python {
void Allocation::CheckUsableUpTo(uintptr_t end, ArgumentName name) const {
  if (is_closed()) Raise(PyExc_ValueError, "%s is closed", name.str());
  CheckMappedUpTo(end, name);
}

void Allocation::CheckMappedUpTo(uintptr_t end, ArgumentName name) const {
  if (is_paused) Raise(PyExc_ValueError, "%s is paused", name.str());
  if (end > layout.extent().end) {
    Raise(PyExc_ValueError,
          "%s ends at byte %d of a buffer that has shrunk to %d", name.str(),
          end - ToAddress(layout.data), layout.nbytes());
  }
}

void Allocation::Release() {
  last_user_ = {};
  std::exchange(other_users_, {}).clear();
  Destroy(handle_);
  tensor_storage = nullptr;
}

void Allocation::DeclareUse(const Stream& stream) const {
  if (!is_pooled_) return;
  CallReleasingGilIfNeeded(
      [&] { stream.DeclareUse(std::get<Buffer>(handle_)); });
}

void Allocation::SetLastUser(StreamObject& stream) {
  // Removes idle streams so that they can be destroyed. HasFinished() may
  // release the GIL, so this iterates over a copy.
  std::vector<Ref<StreamObject>> finished;
  if (std::ranges::count(other_users_, &stream, &Ref<StreamObject>::get) == 0) {
    finished = GetUserStreams();
    std::erase_if(finished, [](const Ref<StreamObject>& user) {
      return !user->HasFinished();
    });
  }
  if (last_user_.get() != nullptr) other_users_.push_back(last_user_);
  last_user_ = InternalStreamRef(stream);
  finished.push_back(last_user_);
  std::erase_if(other_users_, [&](const Ref<StreamObject>& user) {
    return std::ranges::count(finished, user.get(), &Ref<StreamObject>::get);
  });
}

std::vector<Ref<StreamObject>> Allocation::GetUserStreams() const {
  std::vector<Ref<StreamObject>> users(other_users_.begin(),
                                       other_users_.end());
  if (last_user_.get() != nullptr) users.push_back(last_user_);
  return users;
}

void Allocation::BeginExport(Extent bytes) {
  if (!is_on_host()) {
    // The other library may release it with work still queued, most likely
    // on the default stream. Once that is a stream of accel's, frees wait.
    Stream& shared = device->default_stream;
    if (!shared) shared = device->device.BorrowStream(nullptr);
    DeclareUse(shared);
  }
  CheckNotReallocated("the memory");
  // Checked last, since the calls above may release the GIL.
  CheckUsableUpTo(bytes.end, "the memory");
  if (mappings != nullptr) mappings->BeginExport(bytes);
}

void Allocation::EndExport(Extent bytes) {
  if (mappings != nullptr) mappings->EndExport(bytes);
}

namespace {

nb::str GetRepr(const Memory& memory) {
  const Allocation& allocation = memory.allocation;
  const Layout& layout = memory.layout;
  std::string contents = absl::StrFormat("%d bytes", layout.nbytes());
  if (layout.dtype != &kBytes) {
    contents = absl::StrFormat("%s %s", layout.dtype->name,
                               nb::repr(layout.shape()).c_str());
  }
  if (!layout.IsContiguous()) {
    contents +=
        absl::StrFormat(", strides %s", nb::repr(layout.strides()).c_str());
  }
  return ToPythonStr(
      absl::StrFormat("<accel.%s of %s at %#x, %s %s%s>",
                      nb::str(memory.self().type().attr("__name__")).c_str(),
                      contents, ToAddress(layout.data),
                      allocation.kind == MemoryKind::kPinned    ? "pinned by"
                      : allocation.kind == MemoryKind::kManaged ? "managed by"
                                                                : "on",
                      allocation.device->device.info().id(),
                      allocation.is_closed() ? ", closed"
                      : allocation.is_paused ? ", paused"
                                             : ""));
}

void BindViews(ModuleBinder& module) {
  BindExportable(module)
      .def("__repr__", GetRepr)
      .def_prop_ro(
          "address",
          [](const Memory& self) { return ToAddress(self.layout.data); })
      .def_prop_ro("nbytes",
                   [](const Memory& self) { return self.layout.nbytes(); })
      .def_prop_ro("dtype",
                   [](const Memory& self) { return self.layout.dtype->name; })
      .def_prop_ro("shape",
                   [](const Memory& self) { return self.layout.shape(); })
      .def_prop_ro("strides",
                   [](const Memory& self) { return self.layout.strides(); })
      .def_prop_ro("kind",
                   [](const Memory& self) { return self.allocation.kind; })
      .def_prop_ro(
          "device",
          [](const Memory& self) { return self.allocation.device->self(); })
      .def_prop_ro("T",
                   [](Memory& self) {
                     self.CheckUsable("the memory");
                     Layout transposed = self.layout;
                     std::ranges::reverse(transposed.axes);
                     return MakeInstance<ViewObject>(self.allocation,
                                                     std::move(transposed));
                   })
      .def(
          "view",
          [](Memory& self, nb::handle dtype, nb::handle shape,
             nb::handle strides, nb::handle offset) {
            self.CheckUsable("the memory");
            return MakeInstance<ViewObject>(
                self.allocation,
                ReinterpretLayout(self.layout, dtype, shape, strides, offset));
          },
          "dtype"_a, "shape"_a = nb::none(), nb::kw_only(),
          "strides"_a = nb::none(), "offset"_a = 0)
      .def(
          "__getitem__",
          [](Memory& self, nb::handle key) {
            self.CheckUsable("the memory");
            return MakeInstance<ViewObject>(self.allocation,
                                            IndexLayout(self.layout, key));
          },
          nb::arg().none());
  ClassBinder<ViewObject, Memory>(module, "View", nb::is_final())
      .def_prop_ro("allocation",
                   [](const ViewObject& self) { return self.owner->self(); });
}

nb::object GetPointerInfo(nb::handle address) {
  const void* pointer = ToPointer(address, "address");
  const PointerInfo info =
      CallWithoutGil([&] { return QueryPointer(pointer); });
  return MakeRecord("PointerInfo", {{"kind", info.kind},
                                    {"location", ToPython(info.location)},
                                    {"base", ToAddress(info.base)},
                                    {"size", info.size}});
}

}  // namespace

void BindMemory(ModuleBinder& module) {
  BindViews(module);
  ClassBinder<Allocation, Memory> allocation(module, "Allocation");
  DefineClosing(allocation);
  DefineNaming(allocation, [](const auto& self) { return self.c_handle(); });
  const ClassBinder<BufferObject, Allocation> buffer(module, "Buffer",
                                                     nb::is_final());
  module.def("query_pointer", GetPointerInfo, "address"_a);
}

}  // namespace accel::python
