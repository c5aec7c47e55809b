// The arguments of a launch.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "integrations/python/native/binding.h"
#include "integrations/python/native/commands.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/operands.h"
#include "integrations/python/native/staging.h"

namespace accel::python {
namespace {

using Kind = Parameter::Kind;

constexpr char kDeclareConst[] =
    ", and the kernel may write it; if it does not, declare the parameter "
    "const in the source or in get_kernel's signature";

Dim3 ToDim3(nb::handle value, const char* name) {
  if (PyLong_CheckExact(value.ptr()) || PyIndex_Check(value.ptr()) != 0) {
    return {static_cast<uint32_t>(ToUnsigned(value, name, UINT32_MAX))};
  }
  if (nb::isinstance<nb::list>(value)) return ToDim3(nb::tuple(value), name);
  const Py_ssize_t count =
      nb::isinstance<nb::tuple>(value) ? PyTuple_Size(value.ptr()) : 0;
  if (count < 1 || count > 3) {
    Raise(PyExc_TypeError, "%s must be an integer or a tuple of 1 to 3, not %s",
          name, nb::repr(value).c_str());
  }
  uint32_t sizes[] = {1, 1, 1};
  for (Py_ssize_t i = 0; i < count; ++i) {
    sizes[i] = ToUnsigned(PyTuple_GetItem(value.ptr(), i), name, UINT32_MAX);
  }
  return {sizes[0], sizes[1], sizes[2]};
}

bool IsEmpty(Dim3 size) { return size.x == 0 || size.y == 0 || size.z == 0; }

// The C interface rejects trailing zeros, which in Python are explicit.
Dim3 ToGrid(nb::handle value) {
  const Dim3 grid = ToDim3(value, "grid");
  return IsEmpty(grid) ? Dim3{0, 1, 1} : grid;
}

Dim3 ToPositiveDim3(nb::handle value, const char* name) {
  const Dim3 size = ToDim3(value, name);
  if (!IsEmpty(size)) return size;
  throw Error(Code::kInvalidArgument,
              absl::StrFormat("%s is (%d, %d, %d); expected at least 1 in "
                              "each dimension",
                              name, size.x, size.y, size.z));
}

bool ToBool(nb::handle value, const char* name) {
  if (!PyBool_Check(value.ptr())) {
    Raise(PyExc_TypeError, "%s must be True or False, not %s", name,
          nb::repr(value).c_str());
  }
  return value.ptr() == Py_True;
}

enum Keyword {
  kGrid,
  kBlock,
  kSharedMemory,
  kWindow,
  kReads,
  kWrites,
  kCluster,
  kCooperative,
  kDependent,
  kOther
};
constexpr const char* kKeywords[] = {"grid",    "block",       "shared_memory",
                                     "window",  "reads",       "writes",
                                     "cluster", "cooperative", "dependent"};
PyObject* interned_keywords[kOther];

Keyword FindKeyword(PyObject* name) {
  auto* found = std::ranges::find(interned_keywords, name);
  if (found == std::end(interned_keywords)) {
    found = std::ranges::find_if(interned_keywords, [&](PyObject* keyword) {
      return PyUnicode_Compare(keyword, name) == 0;
    });
  }
  return static_cast<Keyword>(found - interned_keywords);
}

}  // namespace

nb::handle FastArguments::PopFront(const char* name) {
  if (positional.empty()) {
    Raise(PyExc_TypeError, "the positional argument %s is missing", name);
  }
  return std::exchange(positional, positional.subspan(1)).front();
}

void Launch::InternKeywords() {
  std::ranges::transform(kKeywords, interned_keywords,
                         PyUnicode_InternFromString);
}

Launch::Launch(const KernelObject& kernel, FastArguments arguments,
               Operands& operands, Footprint* footprint)
    : kernel_(kernel),
      storage_(arguments.positional.size()),
      values_(storage_.size()),
      sizes_(storage_.size()) {
  if (kernel.has_parameter_count &&
      storage_.size() != kernel.parameters.size()) {
    Raise(PyExc_TypeError, "%s takes %d arguments, not %d",
          nb::str(kernel.name).c_str(), kernel.parameters.size(),
          storage_.size());
  }
  if (arguments.keywords != nullptr) {
    ReadKeywords(arguments, operands, footprint);
  }
  constexpr Parameter kUnknown;
  for (size_t i = 0; i < storage_.size(); ++i) {
    values_[i] = &storage_[i];
    ReadArgument(i, arguments.positional[i],
                 kernel.has_parameter_count ? kernel.parameters[i] : kUnknown,
                 operands);
  }
  if (staged_.empty()) return;
  CheckWriteBack(staged_, written_);
  for (size_t i = 0; i < storage_.size(); ++i) {
    const Dtype* const dtype =
        kernel.has_parameter_count ? kernel.parameters[i].dtype : nullptr;
    if (dtype == nullptr || dtype->code != kDLFloat) {
      CheckIsNotStride(staged_, i, arguments.positional[i]);
    }
  }
}

void Launch::ReadKeywords(FastArguments arguments, Operands& operands,
                          Footprint* footprint) {
  PyObject* const* values = std::to_address(arguments.positional.end());
  for (Py_ssize_t i = 0; i < Py_SIZE(arguments.keywords); ++i) {
    PyObject* const name = PyTuple_GetItem(arguments.keywords, i);
    const nb::handle value = values[i];
    const Keyword keyword = FindKeyword(name);
    if (keyword == kGrid) {
      config.grid = ToGrid(value);
    } else if (keyword == kBlock) {
      config.block = ToPositiveDim3(value, "block");
    } else if (keyword == kSharedMemory) {
      config.shared_memory = ToUnsigned(value, "shared_memory");
    } else if (keyword == kWindow) {
      window = operands.ReadWindow(value);
      has_window_ = !value.is_none();
    } else if (keyword == kCluster) {
      GetAttributes().cluster = ToPositiveDim3(value, "cluster");
    } else if (keyword == kCooperative) {
      GetAttributes().cooperative = ToBool(value, "cooperative");
    } else if (keyword == kDependent) {
      GetAttributes().dependent = ToBool(value, "dependent");
    } else if (keyword == kReads && footprint != nullptr) {
      operands.AddSpans(value, "reads", Footprint::kRead, footprint->reads);
    } else if (keyword == kWrites && footprint != nullptr) {
      operands.AddSpans(value, "writes", Footprint::kWritten,
                        footprint->writes);
    } else {
      Raise(PyExc_TypeError, "this launch takes no keyword %s",
            nb::repr(name).c_str());
    }
  }
}

accel_launch_attributes& Launch::GetAttributes() {
  return attributes_.has_value() ? *attributes_ : attributes_.emplace();
}

void Launch::ReadArgument(size_t index, nb::handle value,
                          const Parameter& parameter, Operands& operands) {
  const ArgumentName name("argument", index);
  const Usage usage = {.writes = !parameter.is_const,
                       .is_dereferenced = config.grid.x != 0,
                       .hint = kDeclareConst};
  if (PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr())) {
    SetNumber(index, value, parameter);
    return;
  }
  if (const Memory* memory = AsMemory(value)) {
    SetArray(index, memory->layout, /*is_host_array=*/false, parameter,
             operands);
    operands.AddOwnedMemory(*memory, name, usage);
  } else if (parameter.kind == Kind::kValue) {
    SetValue(index, value, parameter);
  } else if (value.is_none()) {
    CheckArray(index, Layout(), parameter);
    SetPointer(index, nullptr);
  } else if (nb::object bytes = parameter.kind == Kind::kPointer
                                    ? nb::object()
                                    : GetScalarBytes(value)) {
    SetBytes(index, std::move(bytes));
  } else if (PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr())) {
    SetNumber(index, value, parameter);
  } else if (const auto address = GetScalarAddress(value)) {
    SetPointer(index, *address);
  } else {
    const Operand array = operands.AddOperand(value, name, usage);
    SetArray(index, array.layout, array.is_host_array, parameter, operands);
  }
}

void Launch::SetValue(size_t index, nb::handle value,
                      const Parameter& parameter) {
  nb::object bytes =
      PyNumber_Check(value.ptr()) != 0 ? nb::object() : GetScalarBytes(value);
  if (!bytes) {
    SetNumber(index, value, parameter);
  } else if (nb::hasattr(value, "value")) {  // A scalar of ctypes.
    SetValue(index, value.attr("value"), parameter);
  } else {
    SetBytes(index, std::move(bytes));
  }
}

void Launch::SetNumber(size_t index, nb::handle value,
                       const Parameter& parameter) {
  const ArgumentName name("argument", index);
  ArgumentStorage& storage = storage_[index];
  const size_t size = sizes_[index] = parameter.size;
  if (parameter.kind == Kind::kPointer) {
    storage.pointer = ToPointer(value, name);
  } else if (parameter.dtype != nullptr) {
    EncodeNumber(value, *parameter.dtype, name, storage.bytes);
  } else if (parameter.kind == Kind::kStruct) {
    Raise(PyExc_TypeError,
          "argument %d is a %s, and %s takes a struct of %d bytes there; pass "
          "bytes or a ctypes structure",
          index, GetTypeName(value), nb::str(kernel_.name).c_str(), size);
  } else if (PyFloat_Check(value.ptr()) && (size == 4 || size == 8)) {
    EncodeNumber(value, FindDtype(kDLFloat, size), name, storage.bytes);
  } else if (PyLong_Check(value.ptr()) && !kernel_.needs_signature &&
             &FindDtype(kDLInt, size) != &kOpaque) {
    // It may be signed or not.
    const uint64_t max = UINT64_MAX >> (64 - 8 * size);
    const __int128_t number =
        ToInteger(value, name, ~static_cast<int64_t>(max / 2), max);
    std::memcpy(storage.bytes, &number, sizeof(number));
  } else {
    Raise(PyExc_TypeError,
          "argument %d is a %s, and the type of that parameter of %s is not "
          "known; give get_kernel a signature, or pass a NumPy scalar or bytes",
          index, GetTypeName(value), nb::str(kernel_.name).c_str());
  }
}

void Launch::SetBytes(size_t index, nb::object bytes) {
  values_[index] = PyBytes_AsString(bytes.ptr());
  sizes_[index] = PyBytes_Size(bytes.ptr());
  keep_alive_.push_back(std::move(bytes));
}

void Launch::CheckArray(size_t index, const Layout& layout,
                        const Parameter& parameter) const {
  if (parameter.kind == Kind::kValue || parameter.kind == Kind::kStruct ||
      (parameter.size != sizeof(void*) && parameter.size != 0)) {
    Raise(PyExc_TypeError, "argument %d is memory, and %s takes %s there",
          index, nb::str(kernel_.name).c_str(),
          parameter.dtype != nullptr
              ? parameter.dtype->name
              : absl::StrFormat("%d bytes", parameter.size));
  }
  if (parameter.dtype != nullptr && layout.dtype != parameter.dtype &&
      layout.dtype != &kBytes) {
    Raise(PyExc_TypeError,
          "argument %d is an array of %s, and %s takes %s there", index,
          layout.dtype->name, nb::str(kernel_.name).c_str(),
          parameter.dtype->name);
  }
}

void Launch::SetArray(size_t index, const Layout& layout, bool is_host_array,
                      const Parameter& parameter, const Operands& operands) {
  CheckArray(index, layout, parameter);
  SetPointer(index, layout.data);
  const bool is_written = !parameter.is_const;
  const bool is_contiguous = layout.IsContiguous();
  if (is_contiguous) [[likely]] {
    if (const Dtype* dtype = parameter.dtype;
        dtype != nullptr && (ToAddress(layout.data) & (dtype->size - 1)) != 0) {
      Raise(PyExc_ValueError, "argument %d is at %#x, not aligned for %s",
            index, ToAddress(layout.data), dtype->name);
    }
    if (is_written) {
      written_.push_back(Extent::FromSpan(layout.data, layout.nbytes()));
    }
  }
  if (operands.is_recording()) {
    layout.CheckContiguous(ArgumentName("argument", index),
                           "a launch in a graph");
  } else if (!is_contiguous || (is_host_array && !operands.device().is_cpu())) {
    staged_.push_back(
        {index, {layout, is_host_array}, is_written, &storage_[index].pointer});
  }
}

void Launch::SetPointer(size_t index, void* pointer) {
  storage_[index].pointer = pointer;
  sizes_[index] = sizeof(void*);
}

nb::object LaunchOnStream(nb::handle self, FastArguments arguments) {
  auto& stream = CastOrRaise<StreamObject>(self, "self");
  const auto& kernel =
      CastOrRaise<KernelObject>(arguments.PopFront("kernel"), "kernel");
  Operands operands(stream);
  Launch launch(kernel, arguments, operands, nullptr);
  AccessPolicyWindow applied;
  const auto submit = [&] {
    const accel_stream handle = stream.get().handle();
    const accel_launch_options options = {.window = launch.window};
    const accel_launch_desc desc =
        launch.MakeDesc(launch.has_window() ? &options : nullptr);
    internal::Check(CallReleasingGilIfNeeded([&] {
      return accel_stream_launch_with_desc(handle, kernel.kernel.handle(),
                                           &desc, &applied);
    }));
  };
  if (launch.staged_arguments().empty()) [[likely]] {
    operands.Run(submit);
  } else {
    operands.RunInOrder([&] {
      LaunchStaged(stream, launch.staged_arguments(),
                   [&] { operands.Submit(submit); });
    });
  }
  return launch.has_window() ? ToPython(applied) : nb::none();
}

nb::object GetOccupancy(const KernelObject& kernel, nb::handle block,
                        nb::handle shared_memory, nb::handle cluster) {
  const LaunchConfig config = {
      .block = ToPositiveDim3(block, "block"),
      .shared_memory = ToUnsigned(shared_memory, "shared_memory"),
      .cluster = ToPositiveDim3(cluster, "cluster")};
  const Occupancy occupancy =
      CallWithoutGil([&] { return kernel.kernel.GetOccupancy(config); });
  return MakeRecord(
      "Occupancy",
      {{"blocks_per_compute_unit", occupancy.blocks_per_compute_unit},
       {"blocks_per_device", occupancy.blocks_per_device},
       {"max_cooperative_blocks", occupancy.max_cooperative_blocks}});
}

}  // namespace accel::python
