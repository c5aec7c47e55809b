// How accel and its threads behave when the process forks or exits.

#ifndef ACCEL_SUPPORT_PROCESS_H_
#define ACCEL_SUPPORT_PROCESS_H_

#include <atomic>
#include <chrono>

#include "absl/base/optimization.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "accel/support/clock.h"

namespace accel::core {

enum class ProcessState {
  kRunning,
  // Exit has begun, and waits, up to a timeout, for pending frees.
  kShuttingDown,
  // Background threads are parked, since drivers are being torn down.
  kExiting,
  kForkedChild,
};

namespace process_internal {
inline std::atomic<ProcessState> state = ProcessState::kRunning;
absl::Status EnterCallSlow();
}  // namespace process_internal

inline ProcessState GetProcessState() {
  return process_internal::state.load(std::memory_order_relaxed);
}

// Begins an API call other than a destruction. Fails in a forked child. During
// exit it resumes the background threads, on which the call may depend.
inline absl::Status EnterCall() {
  if (ABSL_PREDICT_TRUE(GetProcessState() == ProcessState::kRunning)) {
    return absl::OkStatus();
  }
  return process_internal::EnterCallSlow();
}

// Makes EnterCall() fail in every child that is forked afterwards.
void MarkForkUnsafe();

// Rejects the calls of a child that is forked while an instance exists, since
// the child would inherit locks and partly initialized statics from a thread
// that it does not have. For calls that can precede MarkForkUnsafe().
class ForkUnsafeScope {
 public:
  ForkUnsafeScope();
  ForkUnsafeScope(const ForkUnsafeScope&) = delete;
  ForkUnsafeScope& operator=(const ForkUnsafeScope&) = delete;
  ~ForkUnsafeScope();
};

// Registers the exit handler that parks the background threads. Call it after a
// driver may have registered its own handlers, so that it runs before those.
void RegisterExitHandler();

// Runs `body` on a detached thread called `name`, with asynchronous signals
// blocked and the default floating-point environment. Throws std::system_error
// if the thread cannot be created.
void StartThread(const char* name, absl::AnyInvocable<void()> body);

// Starts the poller and cleanup thread 0, so that destruction cannot fail.
absl::Status StartBackgroundThreads();

// Calls `step` on a new thread, as a BackgroundStep, until it returns false.
void RepeatOnThread(absl::AnyInvocable<bool()> step);

// Marks a scope in which the caller waits for background threads, which then
// keep running during exit: a static destructor may be joining that caller.
class BlockedCaller {
 public:
  BlockedCaller();
  BlockedCaller(const BlockedCaller&) = delete;
  BlockedCaller& operator=(const BlockedCaller&) = delete;
  ~BlockedCaller();
};

// Marks a scope in which a background thread may call a driver. Exit waits for
// the steps in progress, and blocks new ones.
class BackgroundStep {
 public:
  BackgroundStep();
  BackgroundStep(const BackgroundStep&) = delete;
  BackgroundStep& operator=(const BackgroundStep&) = delete;
  ~BackgroundStep();
};

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_PROCESS_H_
