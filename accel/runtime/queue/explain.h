// Explains why streams are blocked.

#ifndef ACCEL_RUNTIME_QUEUE_EXPLAIN_H_
#define ACCEL_RUNTIME_QUEUE_EXPLAIN_H_

#include <string>

#include "absl/status/status.h"

namespace accel::core {

// Returns, for each stream that is blocked or has failed, what blocks it, what
// could unblock it, and what is queued behind. Returns an empty string if there
// is none. The caller holds no stream's lock.
std::string ExplainWaits();

// Starts printing ExplainWaits() whenever a wait has lasted ACCEL_EXPLAIN_AFTER
// seconds. Does nothing if that variable is unset, and fails if it is
// malformed.
absl::Status WatchForLongWaits();

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_EXPLAIN_H_
