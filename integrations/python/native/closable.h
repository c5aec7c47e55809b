// close(), for objects that another thread may be using without the GIL.

#ifndef INTEGRATIONS_PYTHON_NATIVE_CLOSABLE_H_
#define INTEGRATIONS_PYTHON_NATIVE_CLOSABLE_H_

#include "integrations/python/native/binding.h"
#include "integrations/python/native/interpreter.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

// Keeps the handle of a Closable valid. Created and destroyed with the GIL.
template <typename T>
class Lease {
 public:
  explicit Lease(const T& object) : object_(const_cast<T&>(object)) {
    ++object_->leases_;
  }
  Lease(Lease&&) noexcept = default;
  ~Lease() {
    if (object_.get() == nullptr) return;
    --object_->leases_;
    if (object_->is_released()) object_->Release();
  }

  T* operator->() const { return object_.get(); }

 private:
  Ref<T> object_;
};

// The base of a T that has a kDisplayName for messages, and a Release() that
// destroys its handle and may be repeated. That runs once T is closed and has
// no lease.
template <typename T>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): for aggregates.
class Closable {
 public:
  bool is_closed() const { return is_closed_; }
  bool is_released() const {
    return is_closed_ && leases_ == 0 && !is_release_deferred_;
  }

  void CheckOpen() const {
    if (is_closed_) {
      Raise(PyExc_ValueError, "the %s is closed", T::kDisplayName);
    }
  }
  [[nodiscard]] Lease<T> AcquireLease() const {
    CheckOpen();
    return Lease<T>(static_cast<const T&>(*this));
  }
  // Calls `body` with a lease and without the GIL, and returns its result.
  auto CallWithLease(const auto& body) const {
    const auto lease = AcquireLease();
    return CallWithoutGil(body);
  }
  // Keeps the handle until T is destroyed, even if T is closed before.
  void DeferRelease() { is_release_deferred_ = true; }
  void Close() {
    is_closed_ = true;
    if (is_released()) static_cast<T&>(*this).Release();
  }

 private:
  friend class Lease<T>;

  int leases_ = 0;
  bool is_closed_ = false;
  bool is_release_deferred_ = false;
};

// Defines close(), `closed` and the context manager protocol on `type`.
template <typename Class>
void DefineClosing(Class& type) {
  using T = typename Class::Type;
  type.def("close", [](T& self) { self.Close(); })
      .def_prop_ro("closed", [](const T& self) { return self.is_closed(); })
      .def("__enter__", [](const nb::object& self) { return self; })
      .def("__exit__", [](T& self, const nb::args&) { self.Close(); });
}

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_CLOSABLE_H_
