#include "accel/runtime/queue/callback.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/queue/host_task.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/status.h"
#include "accel/support/thread_pool.h"

namespace accel::core {
namespace {

// Calls the user's function exactly once: to run, or with the code of the
// failure that cancelled it.
class UserTask : public HostTask {
 public:
  void Drop(StreamLock& stream, const absl::Status& cause) final {
    if (function_ == nullptr) return;
    PostCancellation(stream,
                     [function = std::move(function_),
                      code = static_cast<accel_code>(cause.code())]() mutable {
                       const char* ignored = nullptr;
                       function(code, &ignored);
                     });
  }

 protected:
  using Function = absl::AnyInvocable<accel_code(accel_code, const char**)>;

  UserTask(Function function, Traits traits, Start start)
      : HostTask(GetCallbackThreadPool(), traits, start),
        function_(std::move(function)) {}

  absl::Status CallFunction() {
    const char* message = "";
    const accel_code code =
        std::exchange(function_, nullptr)(ACCEL_OK, &message);
    if (code == ACCEL_OK) return absl::OkStatus();
    return MakeError(code, "%s failed: %s", Describe(),
                     message == nullptr ? "" : message);
  }

 private:
  // Null once it has been called.
  Function function_;
};

class Callback final : public UserTask {
 public:
  // Like a wait, the user's code may block until the program acts.
  explicit Callback(Function function)
      : UserTask(std::move(function),
                 {.may_use_any_memory = true, .is_wait = true},
                 Start::kAfterCompletion) {}

  // The callback may itself be the caller that is unmapping the bytes.
  bool MayUse(Interval) const override { return false; }
  std::string Describe() const override { return "a host callback"; }

 private:
  absl::Status Run() override { return CallFunction(); }
};

class NativeCall final : public UserTask {
 public:
  NativeCall(StreamLock& stream, Function function)
      : UserTask(std::move(function),
                 {.may_use_any_memory = true, .is_native_call = true},
                 stream.device().properties().native_streams
                     ? Start::kAfterSubmission
                     : Start::kAfterCompletion),
        device_(stream.device()),
        stream_(stream.native().handle()) {}

  std::string Describe() const override { return "a native call"; }

 private:
  absl::Status Run() override {
    if (!device_.properties().native_streams) return CallFunction();
    const auto call = [](void* user_data) {
      auto& self = *static_cast<NativeCall*>(user_data);
      self.status_ = self.CallFunction();
    };
    ACCEL_RETURN_IF_ERROR(
        device_.Call(&accel_plugin::call_native, stream_, +call, this));
    return status_;
  }

  Device& device_;
  const accel_native_stream stream_;
  absl::Status status_;
};

absl::Status MakeNullFunctionError() {
  return absl::InvalidArgumentError("function is null");
}

}  // namespace

ThreadPool& GetCallbackThreadPool() {
  // A callback may block on any other stream's, so each can get a thread.
  static auto* const thread_pool =
      new ThreadPool("accel-callback", /*max_threads=*/SIZE_MAX);
  return *thread_pool;
}

absl::Status EnqueueCallback(StreamLock& stream, accel_callback function,
                             void* user_data) {
  if (function == nullptr) return MakeNullFunctionError();
  ACCEL_RETURN_IF_ERROR(GetCallbackThreadPool().Start());
  return stream.Enqueue(
      std::make_unique<Callback>(std::bind_front(function, user_data)));
}

absl::StatusOr<std::unique_ptr<HostTask>> MakeNativeCall(
    StreamLock& stream, NativeFunction function) {
  ACCEL_RETURN_IF_ERROR(GetCallbackThreadPool().Start());
  ACCEL_ASSIGN_OR_RETURN(
      const accel_native_handles handles,
      stream.device().GetNativeHandles(stream.native().handle()));
  return std::make_unique<NativeCall>(
      stream, [handles, function = std::move(function)](
                  accel_code status, const char** message) mutable {
        return function(status, status == ACCEL_OK ? &handles : nullptr,
                        message);
      });
}

absl::Status EnqueueNative(StreamLock& stream, accel_native_function function,
                           void* user_data) {
  if (function == nullptr) return MakeNullFunctionError();

  ACCEL_ASSIGN_OR_RETURN(
      auto task, MakeNativeCall(stream, std::bind_front(function, user_data)));
  if (!stream.submits_directly() ||
      !stream.device().properties().native_streams) {
    return stream.Enqueue(std::move(task));
  }
  HostTask::RunInline(stream, std::move(task));
  return absl::OkStatus();
}

}  // namespace accel::core
