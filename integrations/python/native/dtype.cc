#include "integrations/python/native/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "absl/cleanup/cleanup.h"

namespace accel::python {
namespace {

constexpr Dtype kDtypes[] = {
    {"float32", kDLFloat, 4, "f", "<f4"},
    {"float64", kDLFloat, 8, "d", "<f8"},
    {"float16", kDLFloat, 2, "e", "<f2"},
    {"bfloat16", kDLBfloat, 2},
    {"int8", kDLInt, 1, "b", "|i1"},
    {"int16", kDLInt, 2, "h", "<i2"},
    {"int32", kDLInt, 4, "i", "<i4"},
    {"int64", kDLInt, 8, "l", "<i8"},
    {"uint8", kDLUInt, 1, "B", "|u1"},
    {"uint16", kDLUInt, 2, "H", "<u2"},
    {"uint32", kDLUInt, 4, "I", "<u4"},
    {"uint64", kDLUInt, 8, "L", "<u8"},
    {"bool", kDLBool, 1, "?", "|b1"},
    {"complex64", kDLComplex, 8, "Zf", "<c8"},
    {"complex128", kDLComplex, 16, "Zd", "<c16"},
    {"float8_e4m3fn", kDLFloat8_e4m3fn, 1},
    {"float8_e5m2", kDLFloat8_e5m2, 1},
};

template <typename Predicate>
const Dtype& Find(Predicate matches) {
  const Dtype* found = std::ranges::find_if(kDtypes, matches);
  return found == std::end(kDtypes) ? kOpaque : *found;
}

[[noreturn]] void RaiseWrongType(nb::handle number, const Dtype& dtype,
                                 ArgumentName name) {
  PyErr_Clear();
  Raise(PyExc_TypeError, "%s is a %s, which does not convert to %s", name.str(),
        GetTypeName(number), dtype.name);
}

double ToDouble(nb::handle number, const Dtype& dtype, ArgumentName name) {
  const double value = PyFloat_AsDouble(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    RaiseWrongType(number, dtype, name);
  }
  return value;
}

// Rounds to nearest even, and returns the bfloat16 in the upper 16 bits.
uint32_t RoundToBfloat(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value)) return 0x7FC00000;
  return (bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000;
}

void EncodeReal(double value, size_t size, const Dtype& dtype,
                ArgumentName name, void* out) {
  double rounded = value;
  if (size == 8) {
    std::memcpy(out, &value, 8);
  } else if (size == 4) {
    const auto single = static_cast<float>(value);
    std::memcpy(out, &single, 4);
    rounded = single;
  } else if (dtype.code == kDLBfloat) {
    const uint32_t bits = RoundToBfloat(static_cast<float>(value));
    const uint16_t upper = bits >> 16;
    std::memcpy(out, &upper, 2);
    rounded = std::bit_cast<float>(bits);
  } else {
    const auto half = static_cast<_Float16>(value);
    std::memcpy(out, &half, 2);
    rounded = half;
  }
  if (std::isinf(rounded) && !std::isinf(value)) {
    Raise(PyExc_OverflowError, "%s is %g, which is too large for %s",
          name.str(), value, dtype.name);
  }
}

void EncodeInteger(nb::handle number, const Dtype& dtype, ArgumentName name,
                   void* out) {
  const uint64_t max = UINT64_MAX >> (64 - 8 * dtype.size);
  const __int128_t value =
      dtype.code == kDLInt
          ? ToInteger(number, name, ~static_cast<int64_t>(max / 2), max / 2)
          : ToInteger(number, name, 0, max);
  std::memcpy(out, &value, dtype.size);
}

// Returns `read(view)` for a NumPy or ctypes scalar, and an empty result
// otherwise.
template <typename Read>
auto ReadScalar(nb::handle value, Read read) -> decltype(read(Py_buffer())) {
  // An array of no dimensions is still an array.
  if (PyObject_CheckBuffer(value.ptr()) == 0 ||
      nb::hasattr(value, "__dlpack__")) {
    return {};
  }
  Py_buffer view;
  if (PyObject_GetBuffer(value.ptr(), &view, PyBUF_FULL_RO) != 0) {
    throw nb::python_error();
  }
  const absl::Cleanup release = [&] { PyBuffer_Release(&view); };
  if (view.ndim != 0) return {};
  return read(view);
}

std::string_view StripNativeByteOrder(std::string_view format) {
  return format.substr(format.find_first_of("@=<") == 0 ? 1 : 0);
}

}  // namespace

const Dtype& ToDtype(nb::handle value) {
  const nb::str text(nb::getattr(value, "__name__", value));
  std::string_view name = text.c_str();
  if (name.starts_with("torch.")) name.remove_prefix(6);
  const Dtype& dtype = FindDtypeByName(name);
  if (&dtype != &kOpaque) return dtype;
  std::string known;
  for (const Dtype& each : kDtypes) {
    known += absl::StrFormat(", %s", each.name);
  }
  Raise(PyExc_TypeError, "dtype %s is none of %s", text.c_str(),
        known.substr(2));
}

const Dtype& FindDtype(DLDataTypeCode code, size_t size) {
  return Find([&](const Dtype& d) { return d.code == code && d.size == size; });
}

const Dtype& FindDtypeByName(std::string_view name) {
  return Find([&](const Dtype& d) { return d.name == name; });
}

const Dtype& FindDtypeByFormat(std::string_view format, size_t size) {
  format = StripNativeByteOrder(format);
  if (format == "l" || format == "q" || format == "n") {
    return FindDtype(kDLInt, size);
  }
  if (format == "L" || format == "Q" || format == "N") {
    return FindDtype(kDLUInt, size);
  }
  return Find([&](const Dtype& d) { return d.format && d.format == format; });
}

const Dtype& FindDtypeByTypestr(std::string_view typestr) {
  return Find(
      [&](const Dtype& d) { return d.typestr && d.typestr == typestr; });
}

void EncodeNumber(nb::handle number, const Dtype& dtype, ArgumentName name,
                  void* out) {
  switch (dtype.code) {
    case kDLInt:
    case kDLUInt:
      EncodeInteger(number, dtype, name, out);
      return;
    case kDLFloat:
    case kDLBfloat:
      EncodeReal(ToDouble(number, dtype, name), dtype.size, dtype, name, out);
      return;
    case kDLBool: {
      const double value = ToDouble(number, dtype, name);
      if (value != 0 && value != 1) {
        Raise(PyExc_OverflowError, "%s is %g, and a bool is 0 or 1", name.str(),
              value);
      }
      *static_cast<bool*>(out) = value == 1;
      return;
    }
    case kDLComplex: {
      if (PyNumber_Check(number.ptr()) == 0) break;
      const nb::object value = nb::builtins()["complex"](number);
      const size_t half = dtype.size / 2;
      EncodeReal(PyComplex_RealAsDouble(value.ptr()), half, dtype, name, out);
      EncodeReal(PyComplex_ImagAsDouble(value.ptr()), half, dtype, name,
                 static_cast<std::byte*>(out) + half);
      return;
    }
    default:
      Raise(PyExc_TypeError, "%s is for %s elements, so give it as bytes",
            name.str(), dtype.name);
  }
  RaiseWrongType(number, dtype, name);
}

nb::object GetScalarBytes(nb::handle value) {
  if (nb::isinstance<nb::bytes>(value)) return nb::borrow(value);
  return ReadScalar(value, [](const Py_buffer& view) -> nb::object {
    return nb::bytes(view.buf, view.len);
  });
}

std::optional<void*> GetScalarAddress(nb::handle value) {
  return ReadScalar(value, [](const Py_buffer& view) -> std::optional<void*> {
    if (view.len != sizeof(void*) || view.format == nullptr) {
      return std::nullopt;
    }
    const std::string_view format = StripNativeByteOrder(view.format);
    // Integers, and the pointers of ctypes. "Z" with more is a complex number.
    if (format.find_first_of("lLqQnNPz&X") != 0 && format != "Z") {
      return std::nullopt;
    }
    void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), view.buf, sizeof(address));
    return address;
  });
}

}  // namespace accel::python
