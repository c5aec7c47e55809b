#include "accel/runtime/sync/deadlock.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/sync/signallers.h"
#include "accel/runtime/sync/wait_command.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"
#include "accel/support/poller.h"

namespace accel::core {
namespace {

// A check is delayed by this minimum, or by a multiple of the previous check's
// duration, which bounds its share of the poller's time.
constexpr Clock::duration kMinCheckDelay = std::chrono::milliseconds(1);
constexpr int kDelayPerCheckDuration = 10;

struct OrphanedWait {
  // Calls `visit(locked_stream, wait)` if the wait still blocks the stream.
  void Visit(auto visit) const {
    const std::shared_ptr<Stream> alive = stream.lock();
    if (alive == nullptr) return;
    StreamLock locked(*alive);
    if (WaitCommand* const command = wait.lock().get()) visit(locked, *command);
  }

  std::weak_ptr<Stream> stream;
  std::weak_ptr<WaitCommand> wait;
};

// Which streams are blocked on which semaphores, and which could signal those.
class WaitGraph {
 public:
  // Streams are locked one at a time, so the order of these steps matters. The
  // signallers are read first: one that is removed later has submitted a signal
  // that `source` or Resume() then sees.
  void Add(const OrphanedWait& orphan) {
    orphan.Visit([&](StreamLock& stream, const WaitCommand& wait) {
      const auto [entry, is_new] = semaphores_.try_emplace(wait.signallers());
      Semaphore& semaphore = entry->second;
      if (is_new) semaphore.signallers = wait.signallers()->ListStreams();
      const SyncPoint point = wait.GetAwaitedPoint().value();
      if (point.source != SyncPoint::Source::kProgram) {
        // Another waiter may acquire the keyed mutex that is being released.
        is_provisional_ |=
            point.is_exact && point.source == SyncPoint::Source::kDriver;
        return;
      }
      stream.Resume();
      if (orphan.wait.expired()) return;
      semaphore.waiters.push_back(stream.id());
      blocked_[stream.id()] = &orphan;
    });
  }

  // Returns the waits of the largest deadlocked set, oldest stream first.
  std::vector<const OrphanedWait*> FindDeadlocked() && {
    std::vector<Semaphore*> signallable;
    absl::flat_hash_map<uint64_t, std::vector<Semaphore*>> signalled_by;
    for (auto& [key, semaphore] : semaphores_) {
      for (const uint64_t stream : semaphore.signallers) {
        (blocked_.contains(stream) ? signalled_by[stream] : signallable)
            .push_back(&semaphore);
      }
    }
    while (!signallable.empty()) {
      Semaphore& semaphore = *signallable.back();
      signallable.pop_back();
      for (const uint64_t stream : std::exchange(semaphore.waiters, {})) {
        blocked_.erase(stream);
        signallable.append_range(signalled_by[stream]);
      }
    }
    return blocked_ | std::views::values | std::ranges::to<std::vector>();
  }

  // Returns whether the result can change without ScheduleDeadlockCheck().
  bool is_provisional() const { return is_provisional_; }

 private:
  struct Semaphore {
    std::vector<uint64_t> signallers;
    std::vector<uint64_t> waiters;
  };

  absl::flat_hash_map<const Signallers*, Semaphore> semaphores_;
  // Keyed by the ids of the streams.
  absl::btree_map<uint64_t, const OrphanedWait*> blocked_;
  bool is_provisional_ = false;
};

class DeadlockDetector {
 public:
  static DeadlockDetector& Get() {
    static auto* const detector = new DeadlockDetector;
    return *detector;
  }

  void Add(OrphanedWait orphan) {
    const MutexLock lock(mutex_);
    orphans_.push_back(std::move(orphan));
  }

  void ScheduleCheck() {
    const MutexLock lock(mutex_);
    if (orphans_.empty() || is_scheduled_) return;
    Poller::Get().Schedule(Clock::now() + delay_, [this] {
      const Clock::time_point start = Clock::now();
      const bool is_final = CatchExceptions([this]() -> absl::StatusOr<bool> {
                              return AbortDeadlocked();
                            }).value_or(false);
      SetDelay(kDelayPerCheckDuration * (Clock::now() - start));
      if (!is_final) ScheduleCheck();
    });
    is_scheduled_ = true;
  }

 private:
  void SetDelay(Clock::duration delay) {
    const MutexLock lock(mutex_);
    delay_ = std::max(delay, kMinCheckDelay);
  }

  std::vector<OrphanedWait> BeginCheck() {
    const MutexLock lock(mutex_);
    is_scheduled_ = false;
    std::erase_if(orphans_,
                  [](const auto& orphan) { return orphan.wait.expired(); });
    return orphans_;
  }

  // Returns false if the check has to be repeated.
  bool AbortDeadlocked() {
    // Each of these blocked its stream before any is examined, so no signal
    // behind one that still exists has been submitted in the meantime.
    const std::vector<OrphanedWait> orphans = BeginCheck();
    WaitGraph graph;
    for (const OrphanedWait& orphan : orphans) graph.Add(orphan);
    const bool is_final = !graph.is_provisional();
    for (const OrphanedWait* orphan : std::move(graph).FindDeadlocked()) {
      orphan->Visit([](StreamLock& stream, const WaitCommand& wait) {
        absl::Status cause = wait.MakeDeadlockError();
        if (cause.ok()) return;
        stream.Fail(std::move(cause));
        stream.Resume();
      });
    }
    return is_final;
  }

  Mutex mutex_;
  std::vector<OrphanedWait> orphans_ ABSL_GUARDED_BY(mutex_);
  bool is_scheduled_ ABSL_GUARDED_BY(mutex_) = false;
  Clock::duration delay_ ABSL_GUARDED_BY(mutex_) = kMinCheckDelay;
};

}  // namespace

std::shared_ptr<WaitCommand> WatchForDeadlock(StreamLock& stream,
                                              WaitCommand& wait) {
  std::shared_ptr<WaitCommand> watch(&wait, [](WaitCommand*) {});
  DeadlockDetector::Get().Add({stream.Share(), watch});
  ScheduleDeadlockCheck();
  return watch;
}

void ScheduleDeadlockCheck() { DeadlockDetector::Get().ScheduleCheck(); }

}  // namespace accel::core
