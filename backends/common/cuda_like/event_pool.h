// Reuses a device's native events.

#ifndef BACKENDS_COMMON_CUDA_LIKE_EVENT_POOL_H_
#define BACKENDS_COMMON_CUDA_LIKE_EVENT_POOL_H_

#include <array>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/support/mutex.h"
#include "accel/support/spin_lock.h"
#include "accel/support/status.h"
#include "backends/common/cuda_like/context.h"

namespace accel::cuda_like {

// A pending event may be reused: a stream wait captures the event's state at
// the time of submission.
template <typename Api>
class EventPool {
 public:
  struct Event {
    Api::Event native = nullptr;
    bool timed = false;
    // The stream of the latest record, which may have been destroyed.
    accel_native_stream stream = nullptr;
    // Whether this event holds a reference to `stream`.
    bool retains_stream = false;
    Event* next_free = nullptr;
  };

  EventPool(const Api& api, const Context<Api>& context)
      : api_(api), context_(context) {}

  // Requires that every event has been released.
  ~EventPool() {
    for (Event* head : free_lists_) {
      while (head != nullptr) {
        context_.Release(api_.destroy_event, head->native);
        delete std::exchange(head, head->next_free);
      }
    }
  }

  absl::StatusOr<Event*> Acquire(bool timed) {
    {
      const core::MutexLock lock(mutex_);
      Event*& head = free_lists_[timed];
      if (head != nullptr) return std::exchange(head, head->next_free);
    }
    auto event = std::make_unique<Event>(Event{.timed = timed});
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.create_event, &event->native,
                                        timed ? 0U : Api::kEventUntimed));
    return event.release();
  }

  void Release(Event* event) {
    const core::MutexLock lock(mutex_);
    event->next_free = std::exchange(free_lists_[event->timed], event);
  }

 private:
  const Api& api_;
  const Context<Api>& context_;
  core::SpinLock mutex_;
  // Indexed by `timed`.
  std::array<Event*, 2> free_lists_ ABSL_GUARDED_BY(mutex_) = {};
};

}  // namespace accel::cuda_like

#endif  // BACKENDS_COMMON_CUDA_LIKE_EVENT_POOL_H_
