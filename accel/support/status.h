// Status utilities for the runtime and the plugins.

#ifndef ACCEL_SUPPORT_STATUS_H_
#define ACCEL_SUPPORT_STATUS_H_

#include <exception>
#include <new>
#include <string_view>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "accel/c/code.h"

#define ACCEL_RETURN_IF_ERROR(expression)                                   \
  do {                                                                      \
    if (absl::Status error = (expression); ABSL_PREDICT_FALSE(!error.ok())) \
      return error;                                                         \
  } while (false)

#define ACCEL_ASSIGN_OR_RETURN(target, expression) \
  ACCEL_ASSIGN_OR_RETURN_AS(ACCEL_JOIN(result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define ACCEL_ASSIGN_OR_RETURN_AS(result, target, expression)              \
  auto result = (expression);                                              \
  if (ABSL_PREDICT_FALSE(!result.ok())) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define ACCEL_JOIN(a, b) ACCEL_JOIN_EXPANDED(a, b)
#define ACCEL_JOIN_EXPANDED(a, b) a##b

namespace accel {

// Formats an error out of line, which keeps the checks on hot paths small.
template <typename... Args>
ABSL_ATTRIBUTE_COLD ABSL_ATTRIBUTE_NOINLINE absl::Status MakeError(
    accel_code code, const absl::FormatSpec<Args...>& format,
    Args... args) {  // NOLINT(performance-unnecessary-value-param)
  return {static_cast<absl::StatusCode>(code),
          absl::StrFormat(format, args...)};
}

// Returns `status` with "`context`: " before its message, unless it is OK.
absl::Status Annotate(const absl::Status& status, std::string_view context);

// Returns a deep copy of `status` for another thread. A shallow copy shares a
// reference count, whose updates in prebuilt Abseil ThreadSanitizer cannot see.
inline absl::Status CopyStatus(const absl::Status& status) {
  return status.ok() ? status : absl::Status(status.code(), status.message());
}

// Returns the message that Export() last stored on this thread.
const char* LastError();

// Stores "call: message" for LastError() and returns `code`.
ABSL_ATTRIBUTE_COLD accel_code StoreError(std::string_view call,
                                          absl::StatusCode code,
                                          absl::string_view message) noexcept;

// Runs `body` behind a C function: its status becomes a code and a stored
// message, and no exception escapes. `call` may be empty.
template <typename Body>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline accel_code Export(std::string_view call,
                                                      Body body) noexcept {
  try {
    const absl::Status status = body();
    if (ABSL_PREDICT_TRUE(status.ok())) return ACCEL_OK;
    return StoreError(call, status.code(), status.message());
  } catch (const std::bad_alloc&) {
    return StoreError(call, absl::StatusCode::kResourceExhausted,
                      "out of host memory");
  } catch (const std::exception& exception) {
    return StoreError(call, absl::StatusCode::kInternal, exception.what());
  }
}

}  // namespace accel

#endif  // ACCEL_SUPPORT_STATUS_H_
