#ifndef ACCEL_GEMM_ERRORS_H_
#define ACCEL_GEMM_ERRORS_H_

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "accel/accel.hpp"

namespace accel::gemm {

// Throws an Error, which the C entry points prefix with their name.
template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void ThrowError(
    Code code, const absl::FormatSpec<Args...>& format, const Args&... args) {
  throw Error(code, absl::StrFormat(format, args...));
}

// Returns the message of the last failed call of libaccel, without the name of
// the function.
inline std::string_view GetRuntimeError() {
  const std::string_view message = accel_last_error();
  const size_t separator = message.find(": ");
  return separator == message.npos ? message : message.substr(separator + 2);
}

// Throws if `code`, the result of a C function of libaccel, is an error.
inline void CheckRuntimeCall(Code code) {
  if (code != Code::kOk) ThrowError(code, "%s", GetRuntimeError());
}

// Throws unless `status` is OK.
inline void CheckStatus(const absl::Status& status) {
  if (status.ok()) return;
  ThrowError(static_cast<Code>(status.code()), "%s", status.message());
}

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_ERRORS_H_
