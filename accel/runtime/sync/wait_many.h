#ifndef ACCEL_RUNTIME_SYNC_WAIT_MANY_H_
#define ACCEL_RUNTIME_SYNC_WAIT_MANY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "accel/runtime/sync/timeline.h"

namespace accel::core {

struct TimelinePoint {
  std::shared_ptr<Timeline> timeline;
  uint64_t value = 0;
};

// Blocks until `required_count` of `points` are reached, or any of them fails.
// Returns the index of the last one reached, or nullopt after `timeout_ns`.
absl::StatusOr<std::optional<size_t>> WaitForTimelines(
    std::span<const TimelinePoint> points, size_t required_count,
    int64_t timeout_ns);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_WAIT_MANY_H_
