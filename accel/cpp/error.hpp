// Part of accel/accel.hpp: errors and handle ownership.

#ifndef ACCEL_CPP_ERROR_HPP_
#define ACCEL_CPP_ERROR_HPP_

#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "accel/accel.h"

namespace accel {

// A status code, such as Code::kInvalidArgument.
using Code = accel_code;

// The exception that a failed call throws. what() starts with the name of the
// function that failed.
class Error : public std::runtime_error {
 public:
  // Constructs an error with `code` whose what() is `message`.
  Error(Code code, const std::string& message)
      : std::runtime_error(message), code_(code) {}

  // Returns the status code.
  Code code() const noexcept { return code_; }

 private:
  Code code_;
};

namespace internal {

// Throws the calling thread's last error. Unless `caller` is null, it replaces
// the name of the C function at the start of the message.
[[noreturn, gnu::cold, gnu::noinline]] inline void ThrowLastError(
    Code code, const char* caller) {
  std::string message = accel_last_error();
  if (caller != nullptr && message.starts_with("accel_")) {
    message.replace(0, message.find_first_of(": "), caller);
  }
  throw Error(code, message);
}

// Throws if `code`, the result of a C function, is an error. `caller` is the
// name to report it under.
[[gnu::always_inline]] inline void Check(Code code,
                                         const char* caller = nullptr) {
  if (code != Code::kOk) [[unlikely]] {
    ThrowLastError(code, caller);
  }
}

// Calls the C function `function`, whose last parameter receives a T, and
// returns that value. Throws an error under the name `caller`.
template <typename T, typename Function, typename... Args>
[[gnu::always_inline]] inline T GetOutput(const char* caller, Function function,
                                          Args... args) {
  T result{};
  Check(function(args..., &result), caller);
  return result;
}

// Returns a copy of `text` that is valid until the calling thread's next call.
// A thread_local std::string would already be destroyed when a static object's
// destructor calls this.
inline const char* CopyToThreadLocal(const char* text) noexcept {
  thread_local char* latest = nullptr;
  thread_local const struct Cleanup {
    ~Cleanup() { std::free(std::exchange(latest, nullptr)); }
  } cleanup;
  std::free(std::exchange(latest, strdup(text)));
  return latest;
}

// Calls `body` inside a C callback, and converts an exception to a code. If
// `message` is not null, it receives the exception's text, which is valid until
// the calling thread's next exception.
template <typename Body>
Code Catch(Body body, const char** message = nullptr) noexcept {
  const auto set_error = [message](Code code, const char* text) {
    if (message != nullptr) *message = CopyToThreadLocal(text);
    return code;
  };
  try {
    body();
    return Code::kOk;
  } catch (const Error& error) {
    return set_error(error.code(), error.what());
  } catch (const std::exception& error) {
    return set_error(Code::kUnknown, error.what());
  } catch (...) {
    return set_error(Code::kUnknown, "an exception of an unknown type");
  }
}

template <auto kDestroy>
struct HandleDeleter {
  void operator()(auto handle) const noexcept { kDestroy(handle); }
};

// The base of the move-only classes: the sole owner of a C handle.
template <typename Handle, auto kDestroy>
class Unique {
 public:
  Unique() = default;

  // Takes ownership of the C handle `handle`.
  explicit Unique(Handle handle) : handle_(handle) {}

  // Returns the C handle without transferring ownership; null if empty.
  Handle handle() const noexcept { return handle_.get(); }

  // Returns false if the object is empty.
  explicit operator bool() const noexcept { return handle_ != nullptr; }

  // Sets the name that error messages and traces show for this object. An empty
  // `name` removes it. Throws kInvalidArgument if `name` exceeds 1,024 bytes.
  void SetName(std::string_view name) const {
    Check(accel_set_name(handle(), name.data(), name.size()), __func__);
  }

 private:
  std::unique_ptr<std::remove_pointer_t<Handle>, HandleDeleter<kDestroy>>
      handle_;
};

// The base of the copyable classes: a reference-counted owner of a C handle.
template <typename Handle, auto kDestroy>
class Shared {
 public:
  Shared() = default;

  // Takes ownership of the C handle `handle`.
  explicit Shared(Handle handle) : handle_(handle, HandleDeleter<kDestroy>()) {}

  // Returns the C handle without transferring ownership; null if empty.
  Handle handle() const noexcept { return handle_.get(); }

  // Returns false if the object is empty.
  explicit operator bool() const noexcept { return handle_ != nullptr; }

  // Sets the name that error messages and traces show for this object. An empty
  // `name` removes it. Throws kInvalidArgument if `name` exceeds 1,024 bytes.
  void SetName(std::string_view name) const {
    Check(accel_set_name(handle(), name.data(), name.size()), __func__);
  }

  // Compares by identity: an object is equal to its copies.
  friend auto operator<=>(const Shared&, const Shared&) = default;

 private:
  std::shared_ptr<std::remove_pointer_t<Handle>> handle_;
};

}  // namespace internal
}  // namespace accel

#endif  // ACCEL_CPP_ERROR_HPP_
