// Turns Python's arguments into the commands that streams and graphs share.

#ifndef INTEGRATIONS_PYTHON_NATIVE_COMMANDS_H_
#define INTEGRATIONS_PYTHON_NATIVE_COMMANDS_H_

#include <cstddef>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "integrations/python/native/binding.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/operands.h"
#include "integrations/python/native/staging.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

// Returns `value` as an address, which is not validated, or nullopt if it is
// neither an integer nor a pointer.
inline std::optional<void*> AsAddress(nb::handle value, ArgumentName name) {
  if (PyLong_CheckExact(value.ptr())) return ToPointer(value, name);
  if (AsMemory(value) != nullptr) return std::nullopt;
  return GetScalarAddress(value);
}

//===----------------------------------------------------------------------===//
// Fills and copies
//===----------------------------------------------------------------------===//

// The pitched fills that cover one layout.
using Fills = absl::InlinedVector<MemsetDesc, 1>;

// A copy between two arrays of one shape and element size.
struct ArrayCopy {
  Operand dst;
  Operand src;
};

Fills PlanFill(const Layout& dst, nb::handle value);
// Converts the arguments of copy(). `dst` is a CopyDesc if `src` is None.
std::variant<CopyDesc, ArrayCopy> ReadCopy(Operands& operands, nb::handle dst,
                                           nb::handle src, nb::handle size);
MemsetDesc ReadMemsetDesc(Operands& operands, nb::handle desc);

void DefineTransfers(ClassBinder<StreamObject>& type);

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

// The arguments of a METH_FASTCALL method.
struct FastArguments {
  // Removes and returns the first positional argument, which errors call
  // `name`.
  nb::handle PopFront(const char* name);

  std::span<PyObject* const> positional;
  // Null, or a tuple. Their values follow the positional ones.
  PyObject* keywords;
};

// Defines a METH_FASTCALL method. The tuple that nanobind creates for *args is
// too slow for a launch.
template <nb::object (*kFunction)(nb::handle, FastArguments)>
PyMethodDef MakeFastMethod(const char* name, const char* signature) {
  static const char* const function_name = name;
  const auto call = +[](PyObject* self, PyObject* const* arguments,
                        Py_ssize_t count, PyObject* keywords) -> PyObject* {
    try {
      return kFunction(self, {{arguments, arguments + count}, keywords})
          .release()
          .ptr();
    } catch (...) {
      SetPythonError(function_name);
      return nullptr;
    }
  };
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call)),
          METH_FASTCALL | METH_KEYWORDS, signature};
}

struct Parameter {
  enum class Kind { kUndeclared, kValue, kPointer, kStruct };

  Kind kind = Kind::kUndeclared;
  // In bytes, or 0 if the image does not record it.
  size_t size = 0;
  // Of the value, of what the pointer points to, or of the struct's only
  // member. A pointer without one accepts any array.
  const Dtype* dtype = nullptr;
  bool is_const = false;
};

struct KernelObject : Instance {
  KernelObject(nb::handle self, Kernel loaded, nb::handle name, bool is_source);

  const Kernel kernel;
  const nb::object name;
  bool has_parameter_count;
  // The kernel is from source, whose types the user expects to be known, and
  // the compiler has not reported them.
  bool needs_signature;
  std::vector<Parameter> parameters;
};

// The memory that a recorded launch or native call declares that it accesses.
struct Footprint {
  static constexpr Usage kRead = {.is_dereferenced = true};
  static constexpr Usage kWritten = {.writes = true, .is_dereferenced = true};

  accel_footprint get() const {
    return {reads.data(), reads.size(), writes.data(), writes.size()};
  }

  std::vector<MemorySpan> reads;
  std::vector<MemorySpan> writes;
};

class Launch {
 public:
  // Call once, before the first launch.
  static void InternKeywords();

  // Only a recorded launch has a `footprint`.
  Launch(const KernelObject& kernel, FastArguments arguments,
         Operands& operands, Footprint* footprint);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  // Returns a descriptor that points into this object and to `options`, which
  // may be null.
  accel_launch_desc MakeDesc(const accel_launch_options* options) const {
    return {.config = config,
            .args = {values_.size(), values_.data(), sizes_.data()},
            .options = options,
            .attributes = attributes_.has_value() ? &*attributes_ : nullptr};
  }
  bool has_window() const { return has_window_; }
  std::span<StagedArgument> staged_arguments() { return staged_; }

  accel_launch_config config;
  AccessPolicyWindow window;

 private:
  union ArgumentStorage {
    void* pointer;
    alignas(16) std::byte bytes[16];
  };

  void ReadKeywords(FastArguments arguments, Operands& operands,
                    Footprint* footprint);
  // Returns `attributes_`, which it creates on first use.
  accel_launch_attributes& GetAttributes();
  void ReadArgument(size_t index, nb::handle value, const Parameter& parameter,
                    Operands& operands);
  // Accepts a number, a scalar of ctypes, or bytes.
  void SetValue(size_t index, nb::handle value, const Parameter& parameter);
  void SetNumber(size_t index, nb::handle value, const Parameter& parameter);
  void SetBytes(size_t index, nb::object bytes);
  void CheckArray(size_t index, const Layout& layout,
                  const Parameter& parameter) const;
  void SetArray(size_t index, const Layout& layout, bool is_host_array,
                const Parameter& parameter, const Operands& operands);
  void SetPointer(size_t index, void* pointer);

  const KernelObject& kernel_;
  absl::FixedArray<ArgumentStorage, 16> storage_;
  absl::FixedArray<const void*, 16> values_;
  absl::FixedArray<size_t, 16> sizes_;
  std::vector<nb::object> keep_alive_;
  std::vector<StagedArgument> staged_;
  // The contiguous arrays that the kernel may write.
  absl::InlinedVector<Extent, 8> written_;
  bool has_window_ = false;
  std::optional<accel_launch_attributes> attributes_;
};

nb::object LaunchOnStream(nb::handle self, FastArguments arguments);

// Implements Kernel.get_occupancy().
nb::object GetOccupancy(const KernelObject& kernel, nb::handle block,
                        nb::handle shared_memory, nb::handle cluster);

// Returns the device of `list`. Raises TypeError unless it is a CommandList.
DeviceObject& GetListDevice(nb::handle list);
// Calls `record` without the GIL, and keeps `operands` alive with the command
// whose index it returns. Returns that index.
size_t AddCommand(nb::handle list, Operands& operands,
                  absl::FunctionRef<size_t(const CommandList&)> record);

void SubmitGraph(StreamObject& owner, nb::handle graph);

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_COMMANDS_H_
