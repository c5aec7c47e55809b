// An in-order stream, on immediate command lists.

#ifndef BACKENDS_LEVEL_ZERO_STREAM_H_
#define BACKENDS_LEVEL_ZERO_STREAM_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/retry.h"
#include "accel/support/status.h"
#include "backends/level_zero/context.h"
#include "backends/level_zero/device_monitor.h"
#include "backends/level_zero/event_pool.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {

enum class Engine : uint8_t {
  kCompute,
  kCopy,
  // For waits that may last indefinitely. Lists of one engine and priority
  // share a queue, so these get the low priority, which no work uses.
  kExternalWait,
};

// A destination for commands: a stream, or a graph's command list.
class CommandSink {
 public:
  using Append = absl::FunctionRef<absl::Status(ze_command_list_handle_t)>;

  virtual Context& context() const = 0;
  // Calls `append` with a list, to which it appends one command.
  virtual absl::Status Submit(Engine engine, Append append) = 0;
  // Makes the driver enqueue the next small host-device copy on `engine`,
  // instead of executing it on the calling thread.
  virtual absl::Status PrepareSmallCopy(Engine engine) = 0;

 protected:
  ~CommandSink() = default;
};

// Keeps one list for each engine that it uses, and orders them with an event
// when it switches engines.
class Stream final : public CommandSink {
 public:
  static absl::StatusOr<std::unique_ptr<Stream>> Create(const Gpu& gpu,
                                                        Context& context,
                                                        DeviceMonitor& monitor,
                                                        int32_t priority);
  // Wraps the immediate `list`, without taking ownership.
  static absl::StatusOr<std::unique_ptr<Stream>> Borrow(
      const Gpu& gpu, Context& context, DeviceMonitor& monitor,
      ze_command_list_handle_t list);
  // Waits for the lists that it owns.
  ~Stream();

  Context& context() const override { return context_; }
  // Returns the compute engine's list.
  ze_command_list_handle_t handle() const { return lists_[0]; }
  // Orders any command that other code appends to handle() from now on with the
  // stream's preceding and following commands.
  absl::Status Expose();

  absl::Status Submit(Engine engine, Append append) override {
    const core::MutexLock lock(mutex_);
    ACCEL_RETURN_IF_ERROR(SelectEngine(engine));
    ACCEL_RETURN_IF_ERROR(OrderNextCommand());
    needs_barrier_ = true;
    ACCEL_RETURN_IF_ERROR(append(current_list()));
    if (!is_exposed_) return absl::OkStatus();
    return RetryOnce([this] {
      mutex_.AssertHeld();
      return OrderForeignWork();
    });
  }

  absl::Status PrepareSmallCopy(Engine engine) override;

  // Calls `function`, which appends to handle() and may use this stream too.
  absl::Status CallNative(absl::FunctionRef<void()> function);

  absl::StatusOr<Event*> Record(bool timed);
  absl::Status Wait(Event& event);
  absl::Status Synchronize();
  absl::StatusOr<bool> IsIdle();

 private:
  Stream(const Gpu& gpu, Context& context, DeviceMonitor& monitor,
         int32_t priority)
      : gpu_(gpu), context_(context), monitor_(monitor), priority_(priority) {}

  ze_command_list_handle_t& list(Engine engine)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return lists_[static_cast<int>(engine)];
  }
  ze_command_list_handle_t current_list()
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return list(engine_);
  }

  absl::Status CreateList(Engine engine) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Makes the list for `engine` the current list.
  absl::Status SelectEngine(Engine engine)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    // Releasing a borrowed stream must not block, as destroying a copy list
    // would.
    if (is_borrowed_ && engine == Engine::kCopy) engine = Engine::kCompute;
    return engine == engine_ ? absl::OkStatus() : SwitchEngine(engine);
  }
  absl::Status SwitchEngine(Engine engine)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status OrderNextCommand() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status OrderForeignWork() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Event*> AppendSignal(bool timed)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Appends a signal whose event is released immediately.
  absl::Status AppendMarker(bool timed) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status AppendWait(Engine engine, Event& event)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Gpu& gpu_;
  Context& context_;
  DeviceMonitor& monitor_;
  const int32_t priority_;
  bool is_borrowed_ = false;
  std::atomic<bool> is_exposed_ = false;

  // A list is not thread-safe, and Synchronize() may run on another thread.
  core::Mutex mutex_;
  // Keeps Synchronize() from using the list during a native call. Acquired
  // before `mutex_`. Recursive, because the native call may use this stream.
  std::recursive_mutex native_call_mutex_;
  // Indexed by engine. Only the compute list, which is constant after creation,
  // may be read without `mutex_`.
  ze_command_list_handle_t lists_[3] = {};
  // The engine of the latest command.
  Engine engine_ ABSL_GUARDED_BY(mutex_) = Engine::kCompute;
  // Whether the next command could overtake the latest on an out-of-order list.
  bool needs_barrier_ ABSL_GUARDED_BY(mutex_) = false;
  // Whether each list has run a barrier; see Driver::small_copies_block.
  bool has_run_barrier_[3] ABSL_GUARDED_BY(mutex_) = {};
  // The events that were waited for since the latest signal, each retained.
  std::vector<Event*> awaited_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_STREAM_H_
