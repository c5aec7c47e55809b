// Handling of host memory exhaustion.
//
// Much of accel cannot stop halfway: destructors, wakeups, background threads.
// So each library has an operator new of its own, which falls back on a reserve
// when malloc fails. Only a request of more than 1 MiB throws, and code that
// makes one must handle that.
//
// The reserve is for operations in progress. Code that would retain memory for
// the user, or allocate for each item of an input, calls CheckHostMemory().

#ifndef ACCEL_SUPPORT_HOST_MEMORY_H_
#define ACCEL_SUPPORT_HOST_MEMORY_H_

#include <atomic>

#include "absl/base/optimization.h"
#include "absl/status/status.h"

namespace accel {
namespace host_memory_internal {
inline std::atomic<bool> is_exhausted = false;
absl::Status CheckForRecovery();
}  // namespace host_memory_internal

// Fails from the first allocation in the reserve until malloc succeeds again.
inline absl::Status CheckHostMemory() {
  return ABSL_PREDICT_FALSE(
             host_memory_internal::is_exhausted.load(std::memory_order_relaxed))
             ? host_memory_internal::CheckForRecovery()
             : absl::OkStatus();
}

}  // namespace accel

#endif  // ACCEL_SUPPORT_HOST_MEMORY_H_
