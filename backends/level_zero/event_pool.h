// One-shot events, on top of Level Zero's reusable ones.

#ifndef BACKENDS_LEVEL_ZERO_EVENT_POOL_H_
#define BACKENDS_LEVEL_ZERO_EVENT_POOL_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "backends/level_zero/ze_types.h"

namespace accel::level_zero {

// The driver's wait checks for a fault after 500 ms.
inline constexpr uint64_t kFaultDetectionTimeoutNs = 600'000'000;

enum class EventKind : uint8_t {
  kPlain,
  kTimed,
  // Represents a value of an in-order list's counter, so recording one usually
  // needs no command.
  kCounterBased,
};

struct Event {
  // Never fails on a lost device; see DeviceMonitor.
  absl::StatusOr<bool> IsComplete() const;
  // Fails on a lost device. The driver's own wait would notice only a fault of
  // the engine that signals the event.
  absl::Status Synchronize() const;

  ze_event_handle_t handle = nullptr;
  // The device that signals it.
  ze_device_handle_t device = nullptr;
  EventKind kind = EventKind::kPlain;
  // For a timed event, the stream and the host time of the record.
  const void* stream = nullptr;
  std::chrono::steady_clock::time_point record_time = {};

  // Guarded by the pool's mutex.
  size_t reference_count = 0;
};

// Recycles events. A reset event appears pending, so a queued wait for it would
// block indefinitely, and a queued signal would complete its next use early. An
// event is therefore reused only when it is released and complete, and each
// wait for it is followed by a completed event. Thread-safe.
class EventPool {
 public:
  explicit EventPool(ze_context_handle_t context) : context_(context) {}
  EventPool(const EventPool&) = delete;
  EventPool& operator=(const EventPool&) = delete;
  // Requires that every event has been released. Waits for those on borrowed
  // lists.
  ~EventPool();

  // Calls `append(event handle)`, which appends a command on `device` that
  // signals the event. The caller releases the result.
  template <typename Append>
  absl::StatusOr<Event*> AppendSignal(EventKind kind, ze_device_handle_t device,
                                      Append append) {
    absl::StatusOr<Event*> event = Acquire(kind, device);
    if (!event.ok()) return event;
    if (absl::Status status = append((*event)->handle); !status.ok()) {
      const core::MutexLock lock(mutex_);
      GetFreeList(kind).push_back(*event);
      return status;
    }
    return event;
  }

  // Adds a reference to `event`, which has one already.
  void Retain(Event& event);
  void Release(Event& event);
  // Releases each of `awaited` once `event` has completed, whether or not
  // `event` is still referenced.
  void ReleaseAfter(Event& event, std::vector<Event*> awaited);

 private:
  // Holds a reference to `event` and to each of `awaited`.
  struct DeferredRelease {
    Event* event;
    // The events that commands before `event` wait for.
    std::vector<Event*> awaited;
  };

  absl::StatusOr<Event*> Acquire(EventKind kind, ze_device_handle_t device);
  absl::Status Grow(EventKind kind, ze_device_handle_t device, size_t count)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<Event*>& GetFreeList(EventKind kind)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return free_lists_[static_cast<int>(kind)];
  }
  void RecycleCompletedEvents() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DropReference(Event& event) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ze_context_handle_t context_;
  core::Mutex mutex_;
  std::vector<ze_event_pool_handle_t> pools_ ABSL_GUARDED_BY(mutex_);
  std::deque<Event> events_ ABSL_GUARDED_BY(mutex_);
  // Indexed by kind.
  std::vector<Event*> free_lists_[3] ABSL_GUARDED_BY(mutex_);
  // Unreferenced, but possibly still pending.
  std::vector<Event*> released_ ABSL_GUARDED_BY(mutex_);
  std::vector<DeferredRelease> deferred_releases_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_EVENT_POOL_H_
