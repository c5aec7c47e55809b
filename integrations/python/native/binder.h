// Defines Python functions whose accel errors start with their own name. One
// such function may make several C++ calls, so their names would be misleading.

#ifndef INTEGRATIONS_PYTHON_NATIVE_BINDER_H_
#define INTEGRATIONS_PYTHON_NATIVE_BINDER_H_

#include <nanobind/nanobind.h>

#include <functional>
#include <type_traits>
#include <utility>

#include "accel/accel.hpp"

#pragma GCC visibility push(hidden)
namespace accel::python {

// Raises the accel.Error for `error`, with `function_name` as its prefix.
[[noreturn]] void RaiseAccelError(const Error& error,
                                  const char* function_name);

// A nanobind module or class whose functions call RaiseAccelError().
template <typename Scope>
class Binder : public Scope {
 public:
  using Scope::Scope;

  Binder& def(const char* name, auto function, const auto&... options) {
    Scope::def(name, Wrap(name, function), options...);
    return *this;
  }
  Binder& def_prop_ro(const char* name, auto getter) {
    Scope::def_prop_ro(name, Wrap(name, getter));
    return *this;
  }

 private:
  // nanobind reads the parameter types, so the wrapper repeats them exactly.
  static auto Wrap(const char* name, auto function) {
    return [&]<typename Result, typename... Args>(
               std::type_identity<std::function<Result(Args...)>>) {
      return [name, function](Args... args) -> Result {
        try {
          return function(std::forward<Args>(args)...);
        } catch (const Error& error) {
          RaiseAccelError(error, name);
        }
      };
    }(std::type_identity<decltype(std::function(function))>());
  }
};

using ModuleBinder = Binder<nanobind::module_>;
template <typename... Types>
using ClassBinder = Binder<nanobind::class_<Types...>>;

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_BINDER_H_
