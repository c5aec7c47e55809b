#ifndef ACCEL_RUNTIME_SYNC_KEYED_MUTEX_H_
#define ACCEL_RUNTIME_SYNC_KEYED_MUTEX_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/runtime/sync/keyed_state.h"
#include "accel/runtime/sync/signallers.h"
#include "accel/runtime/sync/wait_queue.h"
#include "accel/runtime/trace/trace_event.h"
#include "accel/support/mutex.h"

namespace accel::core {

// This process's side of a keyed mutex. Streams enqueue acquires and releases
// long before they run, so a release is paired with an AcquireRequest when it
// is enqueued. A release without a matching acquire is thus rejected at once.
//
// Callers may hold a stream's lock; no method takes one.
class KeyedMutex final : public StreamObserver,
                         public std::enable_shared_from_this<KeyedMutex> {
 public:
  struct AcquireRequest {
    // 0 for the host.
    const uint64_t stream_id = 0;
    // Guarded by KeyedMutex::mutex_.
    bool is_paired = false;
    bool has_ended = false;
  };
  using SharedRequest = std::shared_ptr<AcquireRequest>;

  template <typename KeyOrPage>
  explicit KeyedMutex(KeyOrPage initial) : state_(std::move(initial)) {}

  // Registers an acquire, which must either succeed or be cancelled.
  SharedRequest BeginAcquire(uint64_t stream_id);
  void CancelAcquire(const SharedRequest& request, const WaitId& wait);
  // Acquires the mutex with the key in `wait`. Otherwise returns false, and
  // wakes `waiter` when a retry may succeed.
  absl::StatusOr<bool> TryAcquire(const SharedRequest& request,
                                  const WaitId& wait,
                                  std::shared_ptr<Waiter> waiter,
                                  Wakeups& wakeups);

  // Returns the acquire that a release from `stream_id` would end, or null. No
  // other release gets it until UnpairRelease().
  SharedRequest PairRelease(uint64_t stream_id);
  void UnpairRelease(const SharedRequest& request);
  // Releases the mutex with `key` when `fence` completes. Fails unless
  // `request` holds it. `source` is the flow source of the release, or null.
  absl::Status Release(const SharedRequest& request, uint64_t key,
                       SharedFence fence, trace::SharedFlowSource source,
                       Wakeups& wakeups);
  // Returns the flow source, if any, for the caller that just acquired `key`.
  trace::SharedFlowSource TakeTracedRelease(uint64_t key);

  absl::Status MakeNotAcquiredError();

  const Signallers& signallers() const { return signallers_; }
  // Records that the handle was destroyed, and wakes the waiters to see that.
  void RemoveHandle();
  // These count the releases that streams have queued. Other processes see the
  // count after PublishReleaseCount(), and after each removal.
  void AddQueuedRelease(uint64_t stream_id);
  void RemoveQueuedRelease(uint64_t stream_id);
  absl::Status PublishReleaseCount();

  absl::StatusOr<int> Export();
  ObjectName& name() { return name_; }
  std::string DescribeState();
  SyncPoint GetSyncPoint(uint64_t key);

  void OnStreamFailed(uint64_t stream_id, const absl::Status& cause,
                      Wakeups& wakeups) override;
  void OnStreamSynchronized(Wakeups& wakeups) override;

 private:
  struct PendingRelease {
    uint64_t key;
    SharedFence fence;
  };

  // Completes the pending release if its fence has completed.
  void Poll(Wakeups& wakeups) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Abandon(const absl::Status& cause, Wakeups& wakeups)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void MonitorIfNeeded() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Wakes the waiters for keys in [low, high] on the poller thread.
  void WakeLater(uint64_t low, uint64_t high)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns the stream's oldest unpaired request, or null. Erases older ones.
  SharedRequest FindUnpairedRequest(uint64_t stream_id)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  ObjectName name_;
  Mutex mutex_;
  KeyedState state_ ABSL_GUARDED_BY(mutex_);
  // By stream id, the acquires that may still need a release, oldest first.
  absl::flat_hash_map<uint64_t, std::deque<SharedRequest>> requests_
      ABSL_GUARDED_BY(mutex_);
  // Null once its release has been submitted.
  SharedRequest holder_ ABSL_GUARDED_BY(mutex_);
  std::optional<PendingRelease> release_ ABSL_GUARDED_BY(mutex_);
  std::pair<uint64_t, trace::SharedFlowSource> traced_release_
      ABSL_GUARDED_BY(mutex_);
  WaitQueue waiters_ ABSL_GUARDED_BY(mutex_);
  bool is_monitored_ ABSL_GUARDED_BY(mutex_) = false;
  Signallers signallers_;
  uint64_t queued_release_count_ ABSL_GUARDED_BY(mutex_) = 0;
  // Why it was abandoned, if that was in this process.
  std::string abandon_cause_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_KEYED_MUTEX_H_
