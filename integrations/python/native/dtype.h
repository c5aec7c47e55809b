// Element types, and Python's numbers as elements.

#ifndef INTEGRATIONS_PYTHON_NATIVE_DTYPE_H_
#define INTEGRATIONS_PYTHON_NATIVE_DTYPE_H_

#include <dlpack/dlpack.h>

#include <cstddef>
#include <optional>
#include <string_view>

#include "integrations/python/native/binding.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

struct Dtype {
  const char* name;
  DLDataTypeCode code;
  size_t size;
  // The type codes of the buffer protocol and the array interfaces, or null.
  const char* format = nullptr;
  const char* typestr = nullptr;
};

// Untyped memory, which is compatible with every type.
inline constexpr Dtype kBytes = {"bytes", kDLUInt, 1, "B", "|u1"};
// Elements that accel can only copy, such as records.
inline constexpr Dtype kOpaque = {"opaque", kDLOpaqueHandle, 0};

// Converts a name such as "float32", or a dtype of NumPy or PyTorch.
const Dtype& ToDtype(nb::handle value);
// Each returns kOpaque for an unknown type.
const Dtype& FindDtype(DLDataTypeCode code, size_t size);
const Dtype& FindDtypeByName(std::string_view name);
const Dtype& FindDtypeByFormat(std::string_view format, size_t size);
const Dtype& FindDtypeByTypestr(std::string_view typestr);

// Writes `number` to `out` as `dtype`. Raises if it is not representable.
void EncodeNumber(nb::handle number, const Dtype& dtype, ArgumentName name,
                  void* out);
// Returns the bytes of a `bytes` or of a NumPy or ctypes scalar, or else null.
nb::object GetScalarBytes(nb::handle value);
// Returns the value of a NumPy or ctypes pointer or pointer-sized integer.
std::optional<void*> GetScalarAddress(nb::handle value);

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_DTYPE_H_
