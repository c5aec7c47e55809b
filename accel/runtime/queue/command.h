#ifndef ACCEL_RUNTIME_QUEUE_COMMAND_H_
#define ACCEL_RUNTIME_QUEUE_COMMAND_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/interval.h"

namespace accel::core {

class StreamLock;

// A value of a timeline, or a key of a keyed mutex.
struct SyncPoint {
  // Where the signal of a wait comes from, unless a stream has deferred it.
  enum class Source { kProgram, kDriver, kExternal };

  // Identifies the semaphore. Never dereferenced.
  const void* object = nullptr;
  uint64_t value = 0;
  // A signal of a higher value does not end the wait.
  bool is_exact = false;
  Source source = Source::kProgram;
};

// A command that a stream may have to defer. It owns copies of its arguments.
// All methods are called with the stream locked.
class Command {
 public:
  enum class Progress { kSubmitted, kBlocked };

  struct Traits {
    // Host memory that the command occupies while it is deferred.
    size_t host_bytes = 0;
    // It may use any memory or module that was alive when it was enqueued.
    bool may_use_any_memory = false;
    // It may stay blocked until the program acts.
    bool is_wait = false;
    // It passes the native stream to the user's code.
    bool is_native_call = false;
  };

  Command() = default;
  explicit Command(Traits traits) : traits_(traits) {}
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  const Traits& traits() const { return traits_; }

  // Submits the command, once all earlier ones have reached the driver. A
  // command that returns kBlocked arranges for `stream` to be woken, and is
  // then called again, possibly spuriously.
  virtual absl::StatusOr<Progress> Advance(StreamLock& stream) = 0;

  // Called instead of Advance(), or after it has failed, if `stream` has failed
  // with `cause`.
  virtual void Drop(StreamLock& /*stream*/, const absl::Status& /*cause*/) {}

  virtual bool MayUse(Interval /*bytes*/) const {
    return traits_.may_use_any_memory;
  }

  // Returns text such as "a wait for value 3 of a timeline at 1".
  virtual std::string Describe() const = 0;

  // These link waits to signals for deadlock detection and ExplainWaits().
  virtual std::optional<SyncPoint> GetAwaitedPoint() const {
    return std::nullopt;
  }
  virtual std::optional<SyncPoint> GetSignalledPoint() const {
    return std::nullopt;
  }

 protected:
  // Returns kSubmitted, or `status` if that is an error.
  static absl::StatusOr<Progress> ToProgress(const absl::Status& status) {
    if (!status.ok()) return status;
    return Progress::kSubmitted;
  }

 private:
  Traits traits_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_COMMAND_H_
