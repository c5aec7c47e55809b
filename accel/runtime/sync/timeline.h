#ifndef ACCEL_RUNTIME_SYNC_TIMELINE_H_
#define ACCEL_RUNTIME_SYNC_TIMELINE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/runtime/sync/pending_signals.h"
#include "accel/runtime/sync/remote_counter.h"
#include "accel/runtime/sync/signallers.h"
#include "accel/runtime/sync/wait_queue.h"
#include "accel/runtime/trace/signal_log.h"
#include "accel/runtime/trace/trace_event.h"
#include "accel/support/mutex.h"

namespace accel::core {

// A monotonic counter on the host. A stream's signal is pending until its fence
// completes. Pending signals are polled on each query, and in the background
// only while a waiter depends on them.
//
// Callers may hold a stream's lock; no method takes one.
class Timeline : public StreamObserver,
                 public std::enable_shared_from_this<Timeline> {
 public:
  explicit Timeline(uint64_t value,
                    std::shared_ptr<RemoteCounter> remote = nullptr)
      : value_(value), signal_log_(value), remote_(std::move(remote)) {}

  virtual ~Timeline() = default;

  absl::StatusOr<uint64_t> Query(Wakeups& wakeups);

  // Raises the counter to `value`. Fails if that is lower, or after a failure.
  absl::Status Signal(uint64_t value, Wakeups& wakeups);
  // Declares a signal that `stream` will enqueue. Fails if `value` is below the
  // counter, or below the last declared signal if that was from `stream`.
  absl::Status DeclareSignal(uint64_t value, StreamLock& stream);

  // Raises the counter to `value` when `fence`, from `stream`, completes.
  void SubmitSignal(uint64_t value, SharedFence fence, StreamLock& stream);
  // Does both, after the earlier work of `stream`, which submits directly.
  absl::Status DeclareAndSubmitSignal(uint64_t value, StreamLock& stream);

  // Waits for values that are neither reached nor pending fail with `cause`.
  void Fail(const absl::Status& cause, Wakeups& wakeups);

  Signallers& signallers() { return signallers_; }
  // Records that the handle was destroyed, and wakes the waiters to see that.
  void RemoveHandle();

  // Returns the remote counter, from `make(value)` if there is none yet.
  absl::StatusOr<std::shared_ptr<RemoteCounter>> EnsureRemote(
      absl::FunctionRef<
          absl::StatusOr<std::shared_ptr<RemoteCounter>>(uint64_t)>
          make);

  // Blocks until `value` is reached, polling on this thread. Returns false
  // after `timeout_ns`.
  absl::StatusOr<bool> Wait(uint64_t value, int64_t timeout_ns);

  // Returns whether the value of `wait` is reached. If not, wakes `waiter` when
  // that may have changed, unless the wait is cancelled.
  absl::StatusOr<bool> TryWait(const WaitId& wait,
                               std::shared_ptr<Waiter> waiter,
                               Wakeups& wakeups);
  // Like TryWait(), but also succeeds by submitting a native wait if the driver
  // of `stream` has the signal. Adds no waiter if `wait` has no owner.
  absl::StatusOr<bool> TryWaitNatively(const WaitId& wait, StreamLock& stream);
  void Cancel(const WaitId& wait);

  void OnStreamSynchronized(Wakeups& wakeups) override;

  ObjectName& name() { return name_; }
  virtual std::string DescribeWait(uint64_t value);
  virtual std::string DescribeSignal(uint64_t value);
  // As WaitCommand::MakeDeadlockError(), for a wait for `value`.
  virtual absl::Status MakeDeadlockError(uint64_t value);
  SyncPoint GetSyncPoint(uint64_t value);
  // Returns the flow source, if any, of the signal that reaches `value`.
  trace::SharedFlowSource FindTracedSignal(uint64_t value);

 private:
  // Returns the counter without polling, so it may lag.
  uint64_t GetCachedValue();
  absl::Status DeclareSignalLocked(uint64_t value, StreamLock& stream)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SubmitSignalLocked(uint64_t value, SharedFence fence, StreamLock& stream)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns whether `value` is reached. Fails if it never will be.
  absl::StatusOr<bool> PollValue(uint64_t value, Wakeups& wakeups)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Poll(Wakeups& wakeups) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Like SetValue(), but raises the remote counter first.
  void PublishValue(uint64_t value, Wakeups& wakeups)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetValue(uint64_t value, Wakeups& wakeups)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetFailure(const absl::Status& cause, Wakeups& wakeups)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool NeedsPoller() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WatchIfNeeded() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Runs one step of the monitor thread. Returns false to end the thread.
  bool MonitorRemote(RemoteCounter& remote);

  ObjectName name_;
  Mutex mutex_;
  CondVar changed_;
  uint64_t value_ ABSL_GUARDED_BY(mutex_);
  trace::SignalLog signal_log_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  PendingSignals pending_ ABSL_GUARDED_BY(mutex_);
  uint64_t signal_count_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t last_declaring_stream_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t last_declared_value_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t max_declared_value_ ABSL_GUARDED_BY(mutex_) = 0;
  WaitQueue waiters_ ABSL_GUARDED_BY(mutex_);
  // Constant once it is not null.
  std::shared_ptr<RemoteCounter> remote_ ABSL_GUARDED_BY(mutex_);
  Signallers signallers_;
  bool is_polled_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_monitored_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_TIMELINE_H_
