#include "accel/runtime/queue/host_task.h"

#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/poller.h"
#include "accel/support/status.h"

namespace accel::core {

namespace {

// Marks this thread as being inside a task. Scopes nest, since a task may make
// a native call on another stream.
struct TaskScope {
  explicit TaskScope(const Stream& owner) : stream(&owner) {}
  TaskScope(const TaskScope&) = delete;
  TaskScope& operator=(const TaskScope&) = delete;
  ~TaskScope() { innermost = outer; }

  static inline thread_local const TaskScope* innermost = nullptr;
  const Stream* const stream;
  const TaskScope* const outer = std::exchange(innermost, this);
};

}  // namespace

bool HostTask::IsRunningFor(const Stream& stream) {
  const TaskScope* task = TaskScope::innermost;
  while (task != nullptr && task->stream != &stream) task = task->outer;
  return task != nullptr;
}

void HostTask::RunInline(StreamLock& stream, std::unique_ptr<HostTask> task) {
  HostTask& self = *task;
  if (stream.track() != nullptr) stream.TraceBegin({self.Describe()});
  self.is_started_ = true;
  // The task is blocked until it has a result, so this only defers it.
  stream.Enqueue(std::move(task)).IgnoreError();
  stream.SetInNativeCall(true);
  absl::Status result;
  {
    const TaskScope scope(stream.get());
    result = stream.Unlocked(
        [&] { return CatchExceptions([&] { return self.Run(); }); });
  }
  self.Finish(stream, std::move(result));
}

absl::StatusOr<Command::Progress> HostTask::Advance(StreamLock& stream) {
  if (result_.has_value()) return ToProgress(*result_);
  if (is_started_) return Progress::kBlocked;
  if (stream.track() != nullptr) stream.TraceBegin({Describe()});
  SharedFence fence;
  if (start_ == Start::kAfterCompletion) {
    ACCEL_ASSIGN_OR_RETURN(fence, stream.native().Checkpoint());
  }
  auto start_if_ready = [this, fence = std::move(fence),
                         owner = stream.Share()] {
    if (fence != nullptr && !fence->HasEnded()) return false;
    thread_pool_.Post([this, fence, owner] { RunAndResume(*owner, fence); });
    return true;
  };
  if (!start_if_ready()) Poller::Get().Watch(std::move(start_if_ready));

  is_started_ = true;
  return Progress::kBlocked;
}

void HostTask::PostCancellation(StreamLock& stream,
                                absl::AnyInvocable<void()> callback) {
  thread_pool_.Post(
      [owner = stream.Share(), callback = std::move(callback)]() mutable {
        {
          const TaskScope scope(*owner);
          callback();
        }
        StreamLock(*owner).EndCancellation();
      });
  stream.BeginCancellation();
}

void HostTask::RunAndResume(Stream& stream, const SharedFence& fence) {
  absl::Status status =
      fence == nullptr ? absl::OkStatus() : fence->IsComplete().status();
  if (traits().is_native_call) StreamLock(stream).SetInNativeCall(true);
  if (status.ok()) {
    const TaskScope scope(stream);
    status = CatchExceptions([this] { return Run(); });
  }
  StreamLock locked(stream);
  Finish(locked, std::move(status));
}

void HostTask::Finish(StreamLock& stream, absl::Status result) {
  result_ = std::move(result);
  if (traits().is_native_call) stream.SetInNativeCall(false);
  if (stream.track() != nullptr && result_->ok()) stream.TraceEnd(*result_);
  stream.Resume();
}

}  // namespace accel::core
