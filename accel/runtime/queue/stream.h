// The ordering engine. A stream is in one of three states:
//
//   direct     commands go straight to the driver, on the caller's thread
//   deferring  one is blocked, and later ones queue behind it on the host
//   failed     commands are dropped until Synchronize() reports the cause
//
// A blocked command never reaches the driver, so all submitted work finishes.

#ifndef ACCEL_RUNTIME_QUEUE_STREAM_H_
#define ACCEL_RUNTIME_QUEUE_STREAM_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/base/thread_annotations.h"
#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/deferred_queue.h"
#include "accel/runtime/queue/native_queue.h"
#include "accel/runtime/queue/stream_clock.h"
#include "accel/runtime/queue/wakeups.h"
#include "accel/runtime/trace/event_info.h"
#include "accel/runtime/trace/trace.h"
#include "accel/runtime/trace/trace_event.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {

// How long TryCheckpoint() waits for a native call by default, and how soon to
// try again if it fails.
inline constexpr Clock::duration kNativeCallTimeout =
    std::chrono::milliseconds(10);
inline constexpr Clock::duration kFenceRetryDelay =
    std::chrono::milliseconds(1);

// Receives a stream's events, with the stream locked.
class StreamObserver {
 public:
  virtual void OnStreamFailed(uint64_t /*stream_id*/,
                              const absl::Status& /*cause*/,
                              Wakeups& /*wakeups*/) {}
  virtual void OnStreamSynchronized(Wakeups& wakeups) = 0;

 protected:
  ~StreamObserver() = default;
};

// A DeferredQueue in front of a NativeQueue, under one mutex. A StreamLock
// gives access to them. A subclass adds the state of the higher layers.
class Stream : public Waiter, public std::enable_shared_from_this<Stream> {
 public:
  // Returns a T, constructed from `native` and `args`. Its device's reclaimer
  // keeps it alive until it is closed and its work has finished.
  template <typename T = Stream, typename... Args>
  static absl::StatusOr<std::shared_ptr<T>> Create(
      absl::StatusOr<NativeQueue> native, Args&&... args) {
    ACCEL_RETURN_IF_ERROR(native.status());
    auto stream =
        std::make_shared<T>(*std::move(native), std::forward<Args>(args)...);
    ACCEL_RETURN_IF_ERROR(stream->Register());
    return stream;
  }

  // `mutex`, if not null, guards the stream and is never destroyed, so that a
  // caller can lock it first and then check that the stream still exists.
  explicit Stream(NativeQueue native, Mutex* mutex = nullptr);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  // Calls `body` while the submitted work of `streams` has finished and none of
  // them can submit more. Nothing else holds several streams' locks.
  static void RunWhileIdle(std::span<const std::shared_ptr<Stream>> streams,
                           absl::FunctionRef<void()> body);

  Device& device() const { return device_; }
  // Never 0, and never reused, unlike the stream's address.
  uint64_t id() const { return id_; }
  // Identifies the stream as a user of memory. Only device() may be called on
  // the result, which needs no lock.
  const ExtentCache& AsUser() const ABSL_NO_THREAD_SAFETY_ANALYSIS {
    return state_.extents;
  }
  bool is_closed() const { return is_closed_; }

  void SetName(std::string_view name);
  // Returns text such as `stream 3 "upload" of cuda:0`.
  std::string Describe() const;

  // Calls `body` with the stream locked. Returns false instead if the lock is
  // not available within `timeout`, as when its holder is blocked in a driver.
  bool TryWithLock(Clock::duration timeout,
                   absl::FunctionRef<void(StreamLock&)> body);

  // Ends the user's ownership. Its work still runs.
  void Close();

  // Submits deferred commands up to the first that is blocked.
  void Wake(Wakeups& wakeups) override;

 private:
  friend class StreamLock;

  struct State {
    NativeQueue native;
    DeferredQueue deferred = {};
    ExtentCache extents{native.device()};
    // Null until an allocator sets it.
    StreamClock* clock = nullptr;
    // The time on `clock` that the latest Synchronize() covered.
    uint64_t synchronized_time = 0;
    // Calls that have released the lock, and the memory that they use.
    size_t active_call_count = 0;
    std::vector<std::pair<const StreamLock*, Interval>> active_uses = {};
    // Dropped callbacks that have yet to be told so.
    size_t cancellation_count = 0;
    absl::flat_hash_map<const StreamObserver*, std::weak_ptr<StreamObserver>>
        observers = {};
  };

  absl::Status Register();

  static inline std::atomic<uint64_t> next_id_ = 1;

  const uint64_t id_ = next_id_++;
  Device& device_;
  const bool is_borrowed_;
  std::atomic<bool> is_closed_ = false;
  ObjectName name_;
  // Null unless tracing is on.
  std::unique_ptr<trace::Track> track_;

  Mutex own_mutex_;
  Mutex& mutex_;
  State state_ ABSL_GUARDED_BY(mutex_);
  CondVar progressed_;
};

// Exclusive access to a stream. An object that a call finds alive under this
// lock is not reclaimed before the commands that the call submits have
// finished.
class StreamLock {
 public:
  explicit StreamLock(Stream& stream) : stream_(stream) {
    stream.mutex_.lock();
  }
  // Takes over the stream's mutex, which the caller has locked.
  StreamLock(Stream& stream, std::adopt_lock_t) : stream_(stream) {}
  StreamLock(const StreamLock&) = delete;
  StreamLock& operator=(const StreamLock&) = delete;
  ~StreamLock() {
    if (ABSL_PREDICT_FALSE(is_active_call_)) UnregisterActiveCall();
    stream_.mutex_.unlock();
  }

  Stream& get() const { return stream_; }
  std::shared_ptr<Stream> Share() const { return stream_.shared_from_this(); }
  uint64_t id() const { return stream_.id_; }
  Device& device() const { return native().device(); }
  NativeQueue& native() const { return state().native; }
  DeferredQueue& deferred() const { return state().deferred; }
  ExtentCache& extents() const { return state().extents; }
  // Waiters to wake once the lock is released.
  Wakeups& wakeups() { return wakeups_; }

  // Sends the stream's events to `observer` for as long as that lives.
  void Observe(const std::shared_ptr<StreamObserver>& observer);

  //===--- Submitting -----------------------------------------------------===//

  // If true, a call may skip Enqueue() and use Submit() at once.
  bool submits_directly() const { return deferred().submits_directly(); }

  // Like NativeQueue::Submit(), and adds the command to the trace.
  absl::Status Submit(auto entry, auto... args) {
    if constexpr (requires { trace::GetEventInfo(args...); }) {
      if (ABSL_PREDICT_FALSE(track() != nullptr)) {
        return SubmitTraced(entry, args...);
      }
    }
    return native().Submit(entry, args...);
  }

  // Submits, defers or drops `command`, according to the stream's state.
  absl::Status Enqueue(std::unique_ptr<Command> command);
  // Enqueues all of `commands`, consecutively, or none. An error in any of them
  // fails the stream.
  absl::Status EnqueueAll(std::span<std::unique_ptr<Command>> commands);
  // Fails if a command that occupies `host_bytes` could not be deferred.
  absl::Status CheckQueueCapacity(size_t host_bytes) const;
  // Submits deferred commands up to the first that is blocked.
  void Resume();
  // Drops commands from now on, until Synchronize() reports `cause`.
  void Fail(absl::Status cause);

  //===--- Waiting: these release the lock meanwhile ----------------------===//

  // Waits until the commands enqueued so far have reached the driver, after
  // which the caller may Submit(). Fails if the stream has failed.
  absl::Status WaitUntilSubmitted();
  // Waits until no command is deferred. Returns false after `timeout_ns`.
  absl::StatusOr<bool> Flush(int64_t timeout_ns);
  // Waits for a change in the deferred commands, or spuriously. Returns false
  // if `deadline` has passed.
  bool WaitForProgress(Clock::time_point deadline = Clock::time_point::max());

  // Waits for the commands enqueued so far, and returns any failure. Only the
  // stream's owner clears the failure.
  enum class Caller { kOwner, kDevice };
  absl::Status Synchronize(Caller caller = Caller::kOwner);

  // Returns a fence for all submitted work, without waiting for deferred
  // commands. Returns nullopt during a capture, or if a native call is still
  // running after `timeout`: it may be waiting for the caller.
  std::optional<SharedFence> TryCheckpoint(
      Clock::duration timeout = kNativeCallTimeout);

  // Returns `function()`, which runs without the lock.
  auto Unlocked(const auto& function) {
    const absl::Cleanup relock = [this] { Relock(); };
    Unlock();
    return function();
  }

  // Makes `bytes` count as used by a deferred command while this object lives.
  void UseUntilReturn(Interval bytes);
  // Looks for a deferred command or an active call that may use `bytes`.
  DeferredQueue::Use FindDeferredUse(Interval bytes) const;
  // Returns whether a closed stream could still submit commands.
  bool MaySubmitMore() const {
    return !deferred().empty() || state().active_call_count != 0;
  }
  // Returns whether deferred work cannot finish while this thread waits for it.
  bool IsBlockedOnProgram() const {
    return deferred().has_wait() || IsInOwnNativeCall();
  }

  //===--- Host tasks -----------------------------------------------------===//

  void SetInNativeCall(bool in_native_call);
  // Returns whether this thread is inside a native call of the stream.
  bool IsInOwnNativeCall() const;
  // Synchronize() waits for each cancellation callback between these calls.
  void BeginCancellation() { ++state().cancellation_count; }
  void EndCancellation();

  //===--- The logical clock ----------------------------------------------===//

  const StreamClock* clock() const { return state().clock; }
  // `clock` outlives the stream.
  void SetClock(StreamClock& clock);
  // The commands enqueued before these times have reached the driver, and have
  // finished, respectively.
  uint64_t GetSubmittedTime() const;
  uint64_t synchronized_time() const { return state().synchronized_time; }

  //===--- Tracing --------------------------------------------------------===//

  // Null unless tracing is on, which the other methods require.
  trace::Track* track() const { return stream_.track_.get(); }
  // These enclose submitted work in a slice with the device's times. `cause` is
  // the signal that ends it. A failure of the stream also ends it.
  void TraceBegin(trace::TraceEventInfo info);
  void TraceEnd(const absl::Status& outcome,
                trace::SharedFlowSource cause = nullptr);
  // Adds a slice for a signal, and returns the source for its flow events.
  trace::SharedFlowSource TraceSignal(std::string title);

 private:
  friend class Stream;

  // The analysis cannot see that the existence of this object proves the lock.
  Stream::State& state() const ABSL_NO_THREAD_SAFETY_ANALYSIS {
    return stream_.state_;
  }

  ABSL_ATTRIBUTE_COLD ABSL_ATTRIBUTE_NOINLINE absl::Status SubmitTraced(
      auto entry, auto... args) {
    TraceBegin(trace::GetEventInfo(args...));
    absl::Status status = native().Submit(entry, args...);
    TraceEnd(status);
    return status;
  }
  trace::Track::Timestamp RecordTraceTimestamp();
  void TraceFailure();

  void Defer(std::unique_ptr<Command> command);
  void Unlock();
  void Relock();
  // Keeps a closed stream alive while the lock is released.
  void RegisterActiveCall();
  void UnregisterActiveCall();

  Stream& stream_;
  Wakeups wakeups_;
  bool is_active_call_ = false;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_STREAM_H_
