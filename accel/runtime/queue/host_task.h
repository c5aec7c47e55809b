#ifndef ACCEL_RUNTIME_QUEUE_HOST_TASK_H_
#define ACCEL_RUNTIME_QUEUE_HOST_TASK_H_

#include <memory>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/thread_pool.h"

namespace accel::core {

// A command that runs on a thread pool, and defers later commands until it
// returns. Its error fails the stream.
class HostTask : public Command {
 public:
  // What the stream's earlier work must have done before the task starts.
  enum class Start { kAfterCompletion, kAfterSubmission };

  HostTask(ThreadPool& thread_pool, Traits traits,
           Start start = Start::kAfterCompletion)
      : Command(traits), thread_pool_(thread_pool), start_(start) {}

  // Runs `task`, a native call that starts after submission, on this thread.
  // Requires that `stream` submits directly.
  static void RunInline(StreamLock& stream, std::unique_ptr<HostTask> task);

  // Returns whether this thread is inside a task of `stream`.
  static bool IsRunningFor(const Stream& stream);

  absl::StatusOr<Progress> Advance(StreamLock& stream) final;

 protected:
  // For Drop(): calls `callback` on the thread pool, before the stream's
  // Synchronize() returns.
  void PostCancellation(StreamLock& stream,
                        absl::AnyInvocable<void()> callback);

 private:
  // Does the task's work. Called with no lock held.
  virtual absl::Status Run() = 0;

  // `stream` keeps this command alive until Finish().
  void RunAndResume(Stream& stream, const SharedFence& fence);
  void Finish(StreamLock& stream, absl::Status result);

  ThreadPool& thread_pool_;
  const Start start_;
  bool is_started_ = false;
  std::optional<absl::Status> result_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_QUEUE_HOST_TASK_H_
