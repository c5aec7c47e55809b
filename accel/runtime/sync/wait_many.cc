#include "accel/runtime/sync/wait_many.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/runtime/sync/host_waiter.h"
#include "accel/runtime/sync/wait_queue.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/host_memory.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// The indices of the points to check again, so that the cost of a wake-up does
// not depend on the number of points.
class ChangedIndices {
 public:
  explicit ChangedIndices(size_t count)
      : indices_(std::from_range, std::views::iota(size_t{0}, count)) {}

  void Add(size_t index) {
    const MutexLock lock(mutex_);
    indices_.push_back(index);
  }
  std::vector<size_t> Take() {
    const MutexLock lock(mutex_);
    return std::exchange(indices_, {});
  }

 private:
  Mutex mutex_;
  std::vector<size_t> indices_ ABSL_GUARDED_BY(mutex_);
};

class PointWaiter final : public Waiter {
 public:
  PointWaiter(std::shared_ptr<ChangedIndices> changed, size_t index,
              std::shared_ptr<Waiter> thread)
      : changed_(std::move(changed)),
        index_(index),
        thread_(std::move(thread)) {}

  void Wake(Wakeups& wakeups) override {
    changed_->Add(index_);
    thread_->Wake(wakeups);
  }

 private:
  const std::shared_ptr<ChangedIndices> changed_;
  const size_t index_;
  const std::shared_ptr<Waiter> thread_;
};

WaitId GetWaitId(const TimelinePoint& point) { return {point.value, &point}; }

}  // namespace

absl::StatusOr<std::optional<size_t>> WaitForTimelines(
    std::span<const TimelinePoint> points, size_t required_count,
    int64_t timeout_ns) {
  if (required_count == 0) return 0;
  const absl::Cleanup cancel = [&] {
    for (const TimelinePoint& point : points) {
      point.timeline->Cancel(GetWaitId(point));
    }
  };
  const auto changed = std::make_shared<ChangedIndices>(points.size());
  size_t last_index = 0;
  const auto attempt = [&](const std::shared_ptr<Waiter>& thread,
                           Wakeups& wakeups) -> absl::StatusOr<bool> {
    absl::Status failure;
    for (const size_t i : changed->Take()) {
      ACCEL_RETURN_IF_ERROR(CheckHostMemory());
      const absl::StatusOr<bool> reached = points[i].timeline->TryWait(
          GetWaitId(points[i]),
          std::make_shared<PointWaiter>(changed, i, thread), wakeups);
      failure.Update(reached.status());
      last_index = i;
      if (!reached.value_or(false)) continue;
      trace::AddSignalFlow(
          points[i].timeline->FindTracedSignal(points[i].value));
      if (--required_count == 0) return true;
    }
    ACCEL_RETURN_IF_ERROR(failure);
    return false;
  };
  ACCEL_ASSIGN_OR_RETURN(const bool done,
                         HostWaiter::WaitUntil(timeout_ns, attempt));
  return done ? std::optional(last_index) : std::nullopt;
}

}  // namespace accel::core
