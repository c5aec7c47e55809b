#include "accel/support/process.h"

#include <pthread.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/cleanup/cleanup.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"
#include "accel/support/poller.h"
#include "accel/support/standard_descriptors.h"
#include "accel/support/thread_pool.h"

namespace accel::core {
namespace {

using process_internal::state;

constexpr std::chrono::seconds kCleanupTimeout(10);
constexpr std::chrono::seconds kStepTimeout(1);

struct StepTracker {
  // Also serializes the transitions to and from kExiting.
  Mutex mutex;
  CondVar changed;
  int active_count ABSL_GUARDED_BY(mutex) = 0;
};

StepTracker& GetStepTracker() {
  static auto* const tracker = new StepTracker;
  return *tracker;
}

std::atomic<int> blocked_caller_count = 0;

std::atomic<bool> is_fork_unsafe = false;
std::atomic<int> fork_unsafe_scope_count = 0;

// Registered at load time, so that no fork can precede it.
[[maybe_unused]] const int kForkHandlerStatus =
    pthread_atfork(nullptr, nullptr, [] {
      if (is_fork_unsafe || fork_unsafe_scope_count > 0) {
        state = ProcessState::kForkedChild;
      }
    });

void ParkBackgroundThreads() {
  ProcessState expected = ProcessState::kRunning;
  if (!state.compare_exchange_strong(expected, ProcessState::kShuttingDown)) {
    return;
  }
  WaitUntilCleanupThreadsIdle(Clock::now() + kCleanupTimeout);

  StepTracker& steps = GetStepTracker();
  const MutexLock lock(steps.mutex);
  state = ProcessState::kExiting;
  if (blocked_caller_count > 0) {
    state = ProcessState::kRunning;
    return;
  }
  const Clock::time_point deadline = Clock::now() + kStepTimeout;
  while (steps.active_count > 0 &&
         steps.changed.WaitUntil(steps.mutex, deadline)) {
  }
}

}  // namespace

absl::Status process_internal::EnterCallSlow() {
  if (state == ProcessState::kForkedChild) {
    return absl::FailedPreconditionError(
        "this process was forked after accel had started, and drivers do not "
        "survive a fork; fork before the first call, or exec");
  }
  StepTracker& steps = GetStepTracker();
  const MutexLock lock(steps.mutex);
  if (state == ProcessState::kExiting) state = ProcessState::kRunning;
  steps.changed.NotifyAll();
  return absl::OkStatus();
}

void MarkForkUnsafe() { is_fork_unsafe = true; }

ForkUnsafeScope::ForkUnsafeScope() { ++fork_unsafe_scope_count; }

ForkUnsafeScope::~ForkUnsafeScope() { --fork_unsafe_scope_count; }

void RegisterExitHandler() { std::atexit(ParkBackgroundThreads); }

void StartThread(const char* name, absl::AnyInvocable<void()> body) {
  MarkForkUnsafe();
  ReserveStandardDescriptors();
  sigset_t blocked_signals;
  sigfillset(&blocked_signals);
  for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) {
    sigdelset(&blocked_signals, fault);
  }
  sigset_t previous_mask;
  pthread_sigmask(SIG_SETMASK, &blocked_signals, &previous_mask);
  const absl::Cleanup restore_mask = [&] {
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
  };
  try {
    std::thread([name, body = std::move(body)]() mutable {
      pthread_setname_np(pthread_self(), name);
      std::fesetenv(FE_DFL_ENV);
      body();
    }).detach();
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot start a thread");
  }
}

absl::Status StartBackgroundThreads() {
  static std::atomic<bool> are_started = false;
  if (are_started) return absl::OkStatus();
  absl::Status status = CatchExceptions([] {
    Poller::Get();
    return GetCleanupThread(0).Start();
  });
  if (status.ok()) are_started = true;
  return status;
}

void RepeatOnThread(absl::AnyInvocable<bool()> step) {
  const auto shared_step = std::make_shared<decltype(step)>(std::move(step));
  try {
    StartThread("accel-follow", [shared_step] {
      while (*shared_step != nullptr) {
        const BackgroundStep background_step;
        if (!(*shared_step)()) *shared_step = nullptr;
      }
    });
  } catch (const std::system_error&) {
    // This delays the poller, but otherwise a waiter would never be woken.
    Poller::Get().Watch([shared_step] { return !(*shared_step)(); });
  }
}

BlockedCaller::BlockedCaller() {
  ++blocked_caller_count;
  if (state == ProcessState::kExiting) EnterCall().IgnoreError();
}

BlockedCaller::~BlockedCaller() { --blocked_caller_count; }

BackgroundStep::BackgroundStep() {
  StepTracker& steps = GetStepTracker();
  const MutexLock lock(steps.mutex);
  while (state == ProcessState::kExiting) steps.changed.Wait(steps.mutex);
  ++steps.active_count;
}

BackgroundStep::~BackgroundStep() {
  StepTracker& steps = GetStepTracker();
  const MutexLock lock(steps.mutex);
  if (--steps.active_count == 0) steps.changed.NotifyAll();
}

}  // namespace accel::core
