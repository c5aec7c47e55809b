#ifndef BACKENDS_CPU_STREAM_H_
#define BACKENDS_CPU_STREAM_H_

#include <chrono>
#include <cstddef>
#include <memory>
#include <variant>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "accel/support/mutex.h"
#include "accel/support/thread_pool.h"
#include "backends/cpu/event.h"

namespace accel::cpu {

// Runs commands in order. It uses a thread only while a command can run, so an
// idle or waiting stream costs only memory. Thread-safe.
//
// A failure is permanent, as on a GPU: later work is dropped, later events
// carry the failure, and streams that wait for those events fail too.
class Stream {
 public:
  using Work = absl::AnyInvocable<absl::Status()>;

  // Submit() blocks while this many commands are queued.
  static constexpr size_t kMaxQueued = size_t{1} << 18;

  // `pool` must be started. Each Work is delayed by a pseudo-random duration of
  // up to `max_delay`.
  Stream(core::ThreadPool& pool, std::chrono::microseconds max_delay);
  // Waits for all commands.
  ~Stream();

  void Submit(Work work);
  std::shared_ptr<Event> Record();
  void Wait(std::shared_ptr<Event> event);
  absl::Status Synchronize();

 private:
  struct SignalCommand {
    std::shared_ptr<Event> event;
  };
  struct WaitCommand {
    std::shared_ptr<Event> event;
  };
  using Command = std::variant<Work, SignalCommand, WaitCommand>;

  void Enqueue(Command command);
  void Schedule();
  void Run();
  // Moves `queued_` to `batch_`. Returns false if nothing is queued, after
  // which the stream may be destroyed at any time.
  bool TakeBatch();
  // Returns false if the stream must wait, after which another thread may
  // already be running it.
  bool Execute(Command& command);
  void InjectDelay();

  core::ThreadPool& pool_;
  const std::chrono::microseconds max_delay_;

  core::Mutex mutex_;
  core::CondVar drained_;
  std::vector<Command> queued_ ABSL_GUARDED_BY(mutex_);
  // Whether Run() is scheduled, running or waiting for an event. It then owns
  // the members below; otherwise `mutex_` guards them.
  bool is_active_ ABSL_GUARDED_BY(mutex_) = false;

  std::vector<Command> batch_;
  size_t batch_index_ = 0;
  absl::Status failure_;
  unsigned delay_seed_;
};

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_STREAM_H_
