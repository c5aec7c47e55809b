// Reads the arrays of other libraries.

#ifndef INTEGRATIONS_PYTHON_NATIVE_FOREIGN_H_
#define INTEGRATIONS_PYTHON_NATIVE_FOREIGN_H_

#include <dlpack/dlpack.h>

#include <optional>
#include <string_view>

#include "integrations/python/native/binding.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/objects.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

template <typename Managed>
inline constexpr const char* kCapsuleName = "dltensor";
template <>
inline constexpr const char* kCapsuleName<DLManagedTensorVersioned> =
    "dltensor_versioned";

struct ForeignArray {
  Layout layout;
  bool is_on_host = false;
  bool is_read_only = false;
  // The current stream of the array's library, if the library reports it.
  std::optional<void*> producer = {};
  // Keeps the memory valid.
  nb::object owner;
  // Null unless the array is a PyTorch tensor.
  nb::object tensor = {};
};

// Raises ValueError for memory at `location` in a command for `device`.
[[noreturn]] void RaiseDeviceMismatch(ArgumentName name,
                                      std::string_view location,
                                      const DeviceObject& device,
                                      std::string_view detail = "");

struct ReadOptions {
  // If not null, a library that does not name its stream is asked to order its
  // work before this one.
  StreamObject* stream = nullptr;
  // Whether a copy of the array's current values may be returned instead.
  bool may_copy = false;
};

// Reads `value`, an array on the host or on `device`.
ForeignArray ReadForeignArray(nb::handle value, ArgumentName name,
                              const DeviceObject& device,
                              ReadOptions options = {});

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_FOREIGN_H_
