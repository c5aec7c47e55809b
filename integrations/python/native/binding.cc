#include "integrations/python/native/binding.h"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_format.h"
#include "accel/version.h"
#include "integrations/python/native/interpreter.h"

namespace accel::python {
namespace {

constexpr char kCastErrorMessage[] = "a value has the wrong type";

nb::object GetRecordType(const char* name) {
  static const nb::handle records =
      nb::module_::import_("accel._records").release();
  return records.attr(name);
}

// "kReadWrite" becomes "READ_WRITE".
std::string ToMemberName(std::string_view enumerator) {
  std::string name;
  for (const char letter : enumerator.substr(1)) {
    if (std::isupper(letter) != 0 && !name.empty()) name += '_';
    name += static_cast<char>(std::toupper(letter));
  }
  return name;
}

template <typename Enum>
void BindEnum(ModuleBinder& module, const char* name,
              std::initializer_list<std::pair<const char*, Enum>> members) {
  nb::enum_<Enum> type(module, name, nb::is_arithmetic());
  for (const auto& [enumerator, value] : members) {
    type.value(ToMemberName(enumerator).c_str(), value);
  }
}

void BindEnums(ModuleBinder& module) {
#define ACCEL_MEMBER(type, c_name, name, value) {#name, type::name},
#define ACCEL_BIND_ENUM(type, VALUES) \
  BindEnum<type>(module, #type, {VALUES(ACCEL_MEMBER, type)})
  ACCEL_BIND_ENUM(Access, ACCEL_ACCESSES);
  ACCEL_BIND_ENUM(AccessProperty, ACCEL_ACCESS_PROPERTIES);
  ACCEL_BIND_ENUM(Code, ACCEL_CODES);
  ACCEL_BIND_ENUM(DeviceKind, ACCEL_DEVICE_KINDS);
  ACCEL_BIND_ENUM(LocationType, ACCEL_LOCATION_TYPES);
  ACCEL_BIND_ENUM(MemoryKind, ACCEL_MEMORY_KINDS);
  ACCEL_BIND_ENUM(ModuleFormat, ACCEL_MODULE_FORMATS);
  ACCEL_BIND_ENUM(PauseMode, ACCEL_PAUSE_MODES);
  ACCEL_BIND_ENUM(SemaphoreKind, ACCEL_SEMAPHORE_KINDS);
  ACCEL_BIND_ENUM(ValueKind, ACCEL_VALUE_KINDS);
#undef ACCEL_BIND_ENUM
#undef ACCEL_MEMBER
}

std::string_view ToUtf8(nb::handle value, ArgumentName name) {
  if (!nb::isinstance<nb::str>(value)) {
    Raise(PyExc_TypeError, "%s must be a str, not %s", name.str(),
          GetTypeName(value));
  }
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (data == nullptr) throw nb::python_error();
  return {data, static_cast<size_t>(size)};
}

// Converts a number or a timedelta. A magnitude that overflows is infinite.
double ToSeconds(nb::handle timeout) {
  if (PyNumber_Check(timeout.ptr()) == 0) {
    if (!nb::hasattr(timeout, "total_seconds")) {
      Raise(PyExc_TypeError,
            "timeout must be a number of seconds, a timedelta or None, not %s",
            GetTypeName(timeout));
    }
    return ToSeconds(timeout.attr("total_seconds")());
  }
  const double seconds = PyFloat_AsDouble(timeout.ptr());
  if (PyErr_Occurred() == nullptr) return seconds;
  if (PyErr_ExceptionMatches(PyExc_OverflowError) == 0) {
    throw nb::python_error();
  }
  PyErr_Clear();
  return timeout < nb::int_(0) ? -HUGE_VAL : HUGE_VAL;
}

}  // namespace

void RaiseAccelError(const Error& error, const char* function_name) {
  // libaccel's messages start with "Function: " or "Function (objects): ".
  // Those of the extension have no prefix.
  const std::string_view text = error.what();
  const std::string_view suffix =
      text.substr(std::min(text.find_first_of(": "), text.size()));
  const std::string message =
      suffix.starts_with(':') || suffix.starts_with(" (")
          ? absl::StrFormat("%s%s", function_name, suffix)
          : absl::StrFormat("%s: %s", function_name, text);
  const nb::object exception =
      nb::module_::import_("accel._errors")
          .attr("make_error")(error.code(), ToPythonStr(message));
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

void RaiseMessage(PyObject* type, const std::string& text) {
  PyErr_SetObject(type, ToPythonStr(text).ptr());
  throw nb::python_error();
}

void SetPythonError(const char* function_name) noexcept {
  try {
    try {
      throw;
    } catch (const Error& error) {
      RaiseAccelError(error, function_name);
    }
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const nb::cast_error&) {
    PyErr_SetString(PyExc_TypeError, kCastErrorMessage);
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

std::string ArgumentName::str() const {
  return number < 0 ? label : absl::StrFormat("%s %d", label, number);
}

std::string GetTypeName(nb::handle value) {
  return nb::inst_name(value).c_str();
}

__int128_t ToInteger(nb::handle value, ArgumentName name, int64_t min,
                     uint64_t max) {
  if (!PyLong_CheckExact(value.ptr())) {
    if (PyIndex_Check(value.ptr()) == 0) {
      Raise(PyExc_TypeError, "%s must be an integer, not %s", name.str(),
            GetTypeName(value));
    }
    return ToInteger(StealOrThrow(PyNumber_Index(value.ptr())), name, min, max);
  }
  int overflow = 0;
  __int128_t result = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow > 0) {
    result = PyLong_AsUnsignedLongLong(value.ptr());
    overflow = PyErr_Occurred() != nullptr;
    PyErr_Clear();
  }
  if (overflow != 0 || result < min || result > max) {
    Raise(PyExc_OverflowError, "%s is %s, outside %d to %d", name.str(),
          nb::repr(value).c_str(), min, max);
  }
  return result;
}

int ToFileDescriptor(nb::handle value) {
  const int fd = PyObject_AsFileDescriptor(value.ptr());
  if (fd < 0) throw nb::python_error();
  return fd;
}

std::chrono::nanoseconds ToTimeout(nb::handle value) {
  if (value.is_none()) return kForever;
  const double seconds = ToSeconds(value);
  if (std::isnan(seconds)) {
    RaiseMessage(PyExc_ValueError, "timeout is nan; expected a number or None");
  }
  const double nanoseconds = std::ceil(std::max(seconds, 0.0) * 1e9);
  if (nanoseconds >= 0x1p63) return kForever;
  return std::chrono::nanoseconds(static_cast<int64_t>(nanoseconds));
}

std::string_view ToStringView(nb::handle value, ArgumentName name) {
  const std::string_view text = ToUtf8(value, name);
  if (text.contains('\0')) {
    Raise(PyExc_ValueError, "%s has a null character", name.str());
  }
  return text;
}

nb::list ToList(nb::handle value, ArgumentName name) {
  if (!nb::hasattr(value, "__iter__")) {
    Raise(PyExc_TypeError, "%s must be iterable, not %s", name.str(),
          GetTypeName(value));
  }
  return nb::list(value);
}

nb::object MakeRecord(const char* type, std::initializer_list<Field> fields) {
  nb::dict keywords;
  for (const Field& field : fields) keywords[field.name] = field.value;
  return GetRecordType(type)(**keywords);
}

void CheckRecord(nb::handle value, const char* type, ArgumentName name) {
  if (!nb::isinstance(value, GetRecordType(type))) {
    Raise(PyExc_TypeError, "%s must be an accel.%s, not %s", name.str(), type,
          GetTypeName(value));
  }
}

nb::object ToPython(const AccessPolicyWindow& window) {
  return MakeRecord("AccessPolicyWindow", {{"base", ToAddress(window.base)},
                                           {"size", window.size},
                                           {"hit_ratio", window.hit_ratio},
                                           {"hit", window.hit},
                                           {"miss", window.miss}});
}

nb::object ToPython(const Location& location) {
  return MakeRecord("Location", {{"type", location.type},
                                 {"backend", location.backend},
                                 {"index", location.index}});
}

nb::object ToPython(const NativeHandles& handles) {
  return MakeRecord("NativeHandles", {{"index", handles.index},
                                      {"driver", ToAddress(handles.driver)},
                                      {"device", ToAddress(handles.device)},
                                      {"context", ToAddress(handles.context)},
                                      {"stream", ToAddress(handles.stream)}});
}

Location ToLocation(nb::handle value) {
  CheckRecord(value, "Location", "location");
  return {nb::cast<LocationType>(value.attr("type")),
          nb::cast<uint32_t>(value.attr("backend")),
          nb::cast<uint32_t>(value.attr("index"))};
}

// Needs no lease: accel rejects a handle that is destroyed concurrently.
void SetName(void* handle, nb::handle name) {
  const std::string_view text = ToUtf8(name, "name");
  internal::Check(CallReleasingGilIfNeeded(
      [&] { return accel_set_name(handle, text.data(), text.size()); }));
}

}  // namespace accel::python

// NOLINTNEXTLINE(*): the macro's own code.
NB_MODULE(_accel, handle) {
  using namespace accel::python;  // NOLINT(google-build-using-namespace)
  // A process may exit with live objects.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& error, void*) {
    try {
      std::rethrow_exception(error);
    } catch (const nb::cast_error&) {
      PyErr_SetString(PyExc_TypeError, kCastErrorMessage);
    }
  });
  auto module = nb::borrow<ModuleBinder>(handle.ptr());
  module.attr("__version__") = ACCEL_VERSION;
  InstallInterpreterHooks();
  BindEnums(module);
  BindMemory(module);
  BindVirtualMemory(module);
  BindSync(module);
  BindKernels(module);
  BindGraphs(module);
  BindGemm(module);
  BindStreams(module);
  BindDevices(module);
}
