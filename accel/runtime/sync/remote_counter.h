#ifndef ACCEL_RUNTIME_SYNC_REMOTE_COUNTER_H_
#define ACCEL_RUNTIME_SYNC_REMOTE_COUNTER_H_

#include <chrono>
#include <cstdint>
#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/runtime/sync/shared_page.h"
#include "accel/support/clock.h"

namespace accel::core {

// The longest that a thread blocks on something outside the process before it
// checks that it is still needed, and that the peer is still alive.
inline constexpr Clock::duration kRemoteWaitTimeout =
    std::chrono::milliseconds(100);

// A counter outside the runtime that a timeline mirrors. Thread-safe.
class RemoteCounter {
 public:
  struct Sample {
    uint64_t value = 0;
    absl::Status failure = absl::OkStatus();
  };

  virtual ~RemoteCounter() = default;

  // These never block.
  virtual Sample Read() = 0;
  virtual absl::Status Raise(uint64_t value) = 0;
  virtual void Fail() {}
  // Declares that a local stream will raise the counter to `value`, which is
  // higher than in earlier calls. Calls come from one thread at a time.
  virtual absl::Status DeclareSignal(uint64_t /*value*/) {
    return absl::OkStatus();
  }

  // Blocks for at most `timeout`, while the counter is at most `value`.
  virtual void WaitUntilAbove(uint64_t value, Clock::duration timeout) = 0;

  // Calls `callback` at most once, when a one-shot counter changes, which saves
  // a monitor thread. Returns false if that is unsupported.
  virtual bool NotifyWhenFinal(absl::AnyInvocable<void()> /*callback*/) {
    return false;
  }
  virtual absl::Status CheckSignallable() const { return absl::OkStatus(); }
  // Null unless other processes can open it.
  virtual const SharedPage* page() const { return nullptr; }
};

// Returns a counter in `page`, which other processes share.
std::shared_ptr<RemoteCounter> MakeSharedCounter(
    std::unique_ptr<SharedPage> page);

// Wraps `callbacks`. Takes ownership of their `user_data` only on success.
absl::StatusOr<std::shared_ptr<RemoteCounter>> MakeCallbackCounter(
    const accel_timeline_callbacks& callbacks);

// Returns a counter that goes from 0 to 1 once `fd` is readable. Duplicates it.
absl::StatusOr<std::shared_ptr<RemoteCounter>> MakeFdCounter(int fd);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_REMOTE_COUNTER_H_
