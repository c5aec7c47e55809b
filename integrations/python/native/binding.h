// Exceptions and value conversions that the whole extension uses.
// accel/_accel.pyi documents the module itself.

#ifndef INTEGRATIONS_PYTHON_NATIVE_BINDING_H_
#define INTEGRATIONS_PYTHON_NATIVE_BINDING_H_

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_format.h"
#include "accel/accel.hpp"
#include "integrations/python/native/binder.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

// Each adds one file's classes and functions to the module.
void BindDevices(ModuleBinder& module);
void BindGemm(ModuleBinder& module);
void BindGraphs(ModuleBinder& module);
void BindKernels(ModuleBinder& module);
void BindMemory(ModuleBinder& module);
void BindStreams(ModuleBinder& module);
void BindSync(ModuleBinder& module);
void BindVirtualMemory(ModuleBinder& module);

//===----------------------------------------------------------------------===//
// Exceptions
//===----------------------------------------------------------------------===//

[[noreturn]] void RaiseMessage(PyObject* type, const std::string& text);

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void Raise(
    PyObject* type, const absl::FormatSpec<Args...>& format,
    const Args&... args) {
  RaiseMessage(type, absl::StrFormat(format, args...));
}

// Sets Python's error indicator from the C++ exception that is being handled.
// `function_name` is the Python function that failed.
void SetPythonError(const char* function_name) noexcept;

// Calls `body` and discards an Error, which a later call reports anyway.
void CallIgnoringErrors(const auto& body) {
  try {
    body();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

// Names a value in a message, as in "dst" or "argument 2".
struct ArgumentName {
  // NOLINTNEXTLINE(google-explicit-constructor)
  ArgumentName(const char* label, int64_t number = -1)
      : label(label), number(number) {}
  std::string str() const;

  const char* label;
  int64_t number;
};

std::string GetTypeName(nb::handle value);

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

// Takes ownership of `result`, a new reference from Python's C API. Throws the
// pending Python error if it is null.
inline nb::object StealOrThrow(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// Returns `kText` as a str that is created only once.
template <const char* kText>
nb::handle GetInternedString() {
  static const nb::handle key =
      StealOrThrow(PyUnicode_InternFromString(kText)).release();
  return key;
}

// Converts any integer. Raises OverflowError unless min <= value <= max.
__int128_t ToInteger(nb::handle value, ArgumentName name, int64_t min,
                     uint64_t max);

inline uint64_t ToUnsigned(nb::handle value, ArgumentName name,
                           uint64_t max = UINT64_MAX) {
  return ToInteger(value, name, 0, max);
}
inline int64_t ToSigned(nb::handle value, ArgumentName name) {
  return ToInteger(value, name, INT64_MIN, INT64_MAX);
}
inline void* ToPointer(nb::handle value, ArgumentName name) {
  return reinterpret_cast<void*>(ToUnsigned(value, name));
}
inline uintptr_t ToAddress(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}
// Converts an integer, or an object with a fileno() method.
int ToFileDescriptor(nb::handle value);
// Converts seconds or a timedelta. None and values that overflow become
// kForever, and negative values become 0.
std::chrono::nanoseconds ToTimeout(nb::handle value);
// Returns the UTF-8 bytes of a str, which are valid while `value` lives.
std::string_view ToStringView(nb::handle value, ArgumentName name);
// Returns the items of any iterable.
nb::list ToList(nb::handle value, ArgumentName name);

inline nb::str ToPythonStr(std::string_view text) {
  return nb::steal<nb::str>(
      StealOrThrow(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"))
          .release());
}

// A field of one of the records in accel/_records.py.
struct Field {
  template <typename T>
  Field(const char* name, const T& value)
      : name(name), value(nb::cast(value)) {}
  Field(const char* name, const std::string& text)
      : name(name), value(ToPythonStr(text)) {}

  const char* name;
  nb::object value;
};

nb::object MakeRecord(const char* type, std::initializer_list<Field> fields);
// Raises TypeError unless `value` is an instance of the record named `type`.
void CheckRecord(nb::handle value, const char* type, ArgumentName name);

nb::object ToPython(const AccessPolicyWindow& window);
nb::object ToPython(const Location& location);
nb::object ToPython(const NativeHandles& handles);
Location ToLocation(nb::handle value);

void SetName(void* handle, nb::handle name);

// Defines set_name() on `type`. `get_handle(self)` returns an instance's C
// handle.
template <typename Class>
void DefineNaming(Class& type, auto get_handle) {
  type.def(
      "set_name",
      [=](const Class::Type& self, nb::handle name) {
        if constexpr (requires { self.CheckOpen(); }) self.CheckOpen();
        SetName(get_handle(self), name);
      },
      "name"_a);
}

//===----------------------------------------------------------------------===//
// Instances, without nanobind's look-up of their type
//===----------------------------------------------------------------------===//

// The base of classes whose instances never move, and know their Python object.
class Instance {
 public:
  explicit Instance(nb::handle self) : self_(self) {}
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  nb::handle self() const { return self_; }

 private:
  nb::handle self_;
};

template <typename T>
nb::handle GetPythonType() {
  static const nb::handle type = nb::type<T>();
  return type;
}

template <typename T, typename... Args>
nb::object MakeInstance(Args&&... args) {
  nb::object self = nb::inst_alloc(GetPythonType<T>());
  new (nb::inst_ptr<T>(self)) T(self, std::forward<Args>(args)...);
  nb::inst_mark_ready(self);
  return self;
}

// Returns null unless the type of `value` is exactly T.
template <typename T>
T* TryCast(nb::handle value) {
  return value.type().is(GetPythonType<T>()) && nb::inst_ready(value)
             ? nb::inst_ptr<T>(value)
             : nullptr;
}

template <typename T>
T& CastOrRaise(nb::handle value, ArgumentName name) {
  if (T* object = TryCast<T>(value)) return *object;
  Raise(PyExc_TypeError, "%s must be a %s, not %s", name.str(),
        nb::str(GetPythonType<T>().attr("__name__")).c_str(),
        GetTypeName(value));
}

// A reference to the Python object of an Instance.
template <typename T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T& object) : owner_(nb::borrow(object.self())), ptr_(&object) {}

  T* get() const { return owner_.is_valid() ? ptr_ : nullptr; }
  T& operator*() const { return *ptr_; }
  T* operator->() const { return ptr_; }

 private:
  nb::object owner_;
  T* ptr_ = nullptr;
};

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_BINDING_H_
