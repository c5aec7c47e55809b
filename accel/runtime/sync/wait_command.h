#ifndef ACCEL_RUNTIME_SYNC_WAIT_COMMAND_H_
#define ACCEL_RUNTIME_SYNC_WAIT_COMMAND_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/sync/signallers.h"
#include "accel/runtime/sync/timeline.h"
#include "accel/runtime/trace/trace_event.h"
#include "accel/types.h"

namespace accel::core {

// Blocks a stream until a condition holds. The timeout starts when the
// stream's earlier work has finished.
class WaitCommand : public Command {
 public:
  explicit WaitCommand(int64_t timeout_ns)
      : Command({.is_wait = true}), timeout_ns_(timeout_ns) {}
  ~WaitCommand() override;

  absl::StatusOr<Progress> Advance(StreamLock& stream) final;

  // Null if only another API can signal the semaphore.
  virtual const Signallers* signallers() const { return nullptr; }
  // Returns the error for a wait that can never end; see deadlock.h. Returns OK
  // if aborting the other deadlocked streams will fail this one too.
  virtual absl::Status MakeDeadlockError() const { return absl::OkStatus(); }

 protected:
  bool has_timeout() const { return timeout_ns_ != ACCEL_FOREVER; }

 private:
  class Timeout;

  // Returns true if `stream` may continue, or else arranges for it to be woken.
  virtual absl::StatusOr<bool> TryComplete(StreamLock& stream) = 0;
  // Returns the flow source, if any, of the signal that completed the wait.
  virtual trace::SharedFlowSource FindTracedSignal() const { return nullptr; }

  const int64_t timeout_ns_;
  bool is_traced_ = false;
  std::shared_ptr<Timeout> timeout_;
  std::shared_ptr<WaitCommand> deadlock_watch_;
};

// Makes later commands of `stream` wait until `timeline` reaches `value`.
absl::Status EnqueueTimelineWait(StreamLock& stream,
                                 const std::shared_ptr<Timeline>& timeline,
                                 uint64_t value, int64_t timeout_ns);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_WAIT_COMMAND_H_
