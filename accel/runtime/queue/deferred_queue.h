#ifndef ACCEL_RUNTIME_QUEUE_DEFERRED_QUEUE_H_
#define ACCEL_RUNTIME_QUEUE_DEFERRED_QUEUE_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>

#include "absl/status/status.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/queue/command.h"
#include "accel/support/clock.h"

namespace accel::core {

// The limits of one stream.
inline constexpr size_t kMaxDeferredCommands = size_t{1} << 20;
inline constexpr size_t kMaxDeferredBytes = size_t{256} << 20;

// Orders the creation and retirement of objects; see reclaimer.h.
using Epoch = uint64_t;

// The commands of a stream that have not reached the driver, and the failure
// that makes the stream drop commands. Not thread-safe.
class DeferredQueue {
 public:
  struct Entry {
    std::unique_ptr<Command> command;
    // StreamClock::now when the command was enqueued.
    uint64_t enqueue_time;
  };

  bool empty() const { return entries_.empty(); }
  const std::deque<Entry>& entries() const { return entries_; }
  Command& front() const { return *entries_.front().command; }
  // Whether the queue is empty and has not failed.
  bool submits_directly() const { return submits_directly_; }
  bool has_wait() const { return wait_count_ > 0; }
  bool has_native_call() const { return native_call_count_ > 0; }
  // When the first command became the first. Valid only if it is a wait.
  Clock::time_point blocked_since() const { return blocked_since_; }

  // Fails if one more command, which occupies `host_bytes`, exceeds a limit.
  absl::Status CheckCapacity(size_t host_bytes) const;

  // Appends `entry`, which is enqueued in `epoch`. Does not check the limits.
  void Push(Entry entry, Epoch epoch);
  // Destroys the first command.
  void Pop();

  // Whether some command may use any memory.
  bool may_use_any_memory() const { return !epochs_.empty(); }
  // Returns whether such a command was enqueued during an object's lifetime.
  bool MayUseObject(Epoch creation_epoch, Epoch retirement_epoch) const;

  struct Use {
    bool is_found = false;
    // The first wait ahead of the use, or null.
    const Command* wait = nullptr;
  };
  // Looks for a command that may use `bytes`. If `is_used_later`, they also
  // count as used behind the last command.
  Use FindUse(Interval bytes, bool is_used_later) const;

  const absl::Status& failure() const { return failure_; }
  bool has_failed() const { return !failure_.ok(); }
  // Sets the failure, as unreported. An OK `failure` clears it.
  void SetFailure(absl::Status failure);
  // Returns true if the queue has failed, and the caller must drop its command.
  // The failure then counts as unreported again.
  bool DropIfFailed() {
    if (has_failed()) is_failure_reported_ = false;
    return has_failed();
  }
  // Returns the failure if it is unreported, and marks it as reported.
  absl::Status TakeUnreportedFailure();

 private:
  void OnFrontChanged();

  bool submits_directly_ = true;
  bool is_failure_reported_ = false;
  absl::Status failure_;
  std::deque<Entry> entries_;
  // One for each command that may use any memory, in ascending order.
  std::deque<Epoch> epochs_;
  size_t host_bytes_ = 0;
  size_t wait_count_ = 0;
  size_t native_call_count_ = 0;
  Clock::time_point blocked_since_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_DEFERRED_QUEUE_H_
