#ifndef ACCEL_SUPPORT_CATCH_EXCEPTIONS_H_
#define ACCEL_SUPPORT_CATCH_EXCEPTIONS_H_

#include <exception>
#include <new>

#include "absl/status/status.h"

namespace accel::core {

// Returns `body()`, or kResourceExhausted if it throws: the standard library
// throws only when the host is out of memory or of threads.
template <typename Body>
auto CatchExceptions(Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of host memory");
  } catch (const std::exception& exception) {
    return absl::ResourceExhaustedError(exception.what());
  }
}

// Calls `body` and ignores exceptions. For optional work, such as a diagnostic.
void BestEffort(auto body) noexcept {
  try {
    body();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_CATCH_EXCEPTIONS_H_
