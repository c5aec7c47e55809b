#include "backends/level_zero/stream.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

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
namespace {

// A stream that only waits appends a signal this often, so that the events can
// be reused.
constexpr size_t kMaxAwaitedEvents = 32;

// Returns false if `get` reports a value other than `expected` for `list`.
// Drivers before Level Zero 1.9 cannot query a list.
template <typename T>
bool MayEqual(ze_command_list_handle_t list,
              ze_result_t (*get)(ze_command_list_handle_t, T*), T expected) {
  T actual = {};
  return get == nullptr || get(list, &actual) != ZE_RESULT_SUCCESS ||
         actual == expected;
}

// Returns the reason why `list` cannot be used as a stream, or null.
const char* FindIncompatibility(const Gpu& gpu, const Context& context,
                                ze_command_list_handle_t list) {
  if (list == nullptr) return "Level Zero has no default stream";
  if (!MayEqual(list, ze.zeCommandListIsImmediate, ze_bool_t{1})) {
    return "the list is not immediate";
  }
  if (!MayEqual(list, ze.zeCommandListGetDeviceHandle, gpu.handle) ||
      !MayEqual(list, ze.zeCommandListGetContextHandle, context.handle())) {
    return "it belongs to another device or context";
  }
  if (!MayEqual(list, ze.zeCommandListGetOrdinal, gpu.compute_group)) {
    return "the list is not for the compute engine";
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Stream>> Stream::Create(const Gpu& gpu,
                                                       Context& context,
                                                       DeviceMonitor& monitor,
                                                       int32_t priority) {
  std::unique_ptr<Stream> stream(new Stream(gpu, context, monitor, priority));
  const core::MutexLock lock(stream->mutex_);
  ACCEL_RETURN_IF_ERROR(stream->CreateList(Engine::kCompute));
  return stream;
}

absl::StatusOr<std::unique_ptr<Stream>> Stream::Borrow(
    const Gpu& gpu, Context& context, DeviceMonitor& monitor,
    ze_command_list_handle_t list) {
  if (const char* reason = FindIncompatibility(gpu, context, list)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "%p is not a stream of this device: %s", list, reason);
  }
  std::unique_ptr<Stream> stream(
      new Stream(gpu, context, monitor, /*priority=*/0));
  const core::MutexLock lock(stream->mutex_);
  stream->list(Engine::kCompute) = list;
  stream->is_borrowed_ = true;
  stream->is_exposed_ = true;
  return stream;
}

Stream::~Stream() {
  // If the retry fails too, the awaited events are not reused before the pool
  // is destroyed.
  if (!awaited_.empty()) {
    RetryOnce([this] {
      const core::MutexLock lock(mutex_);
      return AppendMarker(/*timed=*/false);
    }).IgnoreError();
  }
  const auto owned = std::span(lists_).subspan(is_borrowed_ ? 1 : 0);
  if (std::ranges::all_of(owned, std::logical_not())) return;
  // The caller's work has finished, but a trailing wait may not have.
  RetryOnce([this] { return Synchronize(); }).IgnoreError();
  for (ze_command_list_handle_t list : owned) {
    if (list != nullptr) ze.zeCommandListDestroy(list);
  }
}

absl::Status Stream::Expose() {
  if (is_exposed_) return absl::OkStatus();
  const core::MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(OrderForeignWork());
  is_exposed_ = true;
  return absl::OkStatus();
}

absl::Status Stream::PrepareSmallCopy(Engine engine) {
  if (!gpu_.driver.small_copies_block) return absl::OkStatus();
  const core::MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(SelectEngine(engine));
  bool& has_run_barrier = has_run_barrier_[static_cast<int>(engine_)];
  // Another library's copy of pageable memory resets this state in the driver.
  if (has_run_barrier && !is_exposed_) return absl::OkStatus();
  // An in-order list skips a barrier, unless it has to take a timestamp.
  ACCEL_RETURN_IF_ERROR(AppendMarker(/*timed=*/true));
  has_run_barrier = true;
  return absl::OkStatus();
}

absl::Status Stream::CallNative(absl::FunctionRef<void()> function) {
  const core::MutexLock lock(native_call_mutex_);
  ACCEL_RETURN_IF_ERROR(Expose());
  // An empty command, which switches back from Engine::kExternalWait.
  ACCEL_RETURN_IF_ERROR(
      Submit(Engine::kCompute, [](auto) { return absl::OkStatus(); }));
  function();
  return absl::OkStatus();
}

absl::StatusOr<Event*> Stream::Record(bool timed) {
  const core::MutexLock lock(mutex_);
  if (!timed) return AppendSignal(false);

  // Times are compared, so all come from one engine's counter.
  if (engine_ != Engine::kCompute) {
    ACCEL_RETURN_IF_ERROR(SwitchEngine(Engine::kCompute));
  }
  ACCEL_ASSIGN_OR_RETURN(Event * event, AppendSignal(true));
  event->stream = this;
  event->record_time = std::chrono::steady_clock::now();
  return event;
}

absl::Status Stream::Wait(Event& event) {
  const core::MutexLock lock(mutex_);
  if (awaited_.size() >= kMaxAwaitedEvents) {
    ACCEL_RETURN_IF_ERROR(AppendMarker(/*timed=*/false));
  }
  return AppendWait(engine_, event);
}

absl::Status Stream::Synchronize() {
  // Wait for an event: waiting for the list would hold the lock, and block
  // other threads' submissions.
  std::unique_lock native_call_lock(native_call_mutex_);
  ACCEL_ASSIGN_OR_RETURN(Event * event, Record(false));
  native_call_lock.unlock();
  absl::Status status = event->Synchronize();
  context_.events().Release(*event);

  if (status.ok() && gpu_.driver.in_order_lists &&
      ze.zeCommandListHostSynchronize != nullptr &&
      native_call_lock.try_lock()) {
    // Only this call makes the driver reclaim the resources of completed
    // commands.
    const core::MutexLock lock(mutex_);
    ze.zeCommandListHostSynchronize(list(Engine::kCompute), /*timeout=*/0);
  }
  return status;
}

absl::StatusOr<bool> Stream::IsIdle() {
  if (gpu_.driver.in_order_lists &&
      ze.zeCommandListHostSynchronize != nullptr) {
    const core::MutexLock lock(mutex_);
    ze_result_t result = ze.zeCommandListHostSynchronize(current_list(), 0);
    if (result == ZE_RESULT_SUCCESS && current_list() != handle()) {
      result = ze.zeCommandListHostSynchronize(handle(), 0);
    }
    if (result == ZE_RESULT_NOT_READY) {
      ACCEL_RETURN_IF_ERROR(monitor_.CheckDevice(nullptr));
    }
    return IsReady("zeCommandListHostSynchronize", result);
  }
  // An older driver has no such query, so wait briefly for a barrier.
  constexpr uint64_t kTimeoutNs = 1'000'000;
  ACCEL_ASSIGN_OR_RETURN(Event * event, Record(false));
  const ze_result_t result =
      ze.zeEventHostSynchronize(event->handle, kTimeoutNs);
  const absl::Status status = result == ZE_RESULT_NOT_READY
                                  ? monitor_.CheckDevice(event)
                                  : absl::OkStatus();
  context_.events().Release(*event);
  ACCEL_RETURN_IF_ERROR(status);
  return IsReady("zeEventHostSynchronize", result);
}

absl::Status Stream::CreateList(Engine engine) {
  ze_command_queue_desc_t desc = {.ordinal = gpu_.compute_group,
                                  .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
  if (engine == Engine::kCopy) desc.ordinal = gpu_.copy_group.value();
  if (engine == Engine::kExternalWait) {
    desc.priority = ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW;
  } else if (priority_ > 0) {
    desc.priority = ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH;
  }
  if (gpu_.driver.in_order_lists) desc.flags = ZE_COMMAND_QUEUE_FLAG_IN_ORDER;
  ze_command_list_handle_t created = nullptr;
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeCommandListCreateImmediate,
                                 context_.handle(), gpu_.handle, &desc,
                                 &created));
  list(engine) = created;
  return absl::OkStatus();
}

absl::Status Stream::SwitchEngine(Engine engine) {
  if (list(engine) == nullptr) ACCEL_RETURN_IF_ERROR(CreateList(engine));
  ACCEL_ASSIGN_OR_RETURN(Event * event, AppendSignal(false));
  absl::Status status = AppendWait(engine, *event);
  context_.events().Release(*event);
  if (status.ok()) engine_ = engine;
  return status;
}

absl::Status Stream::OrderNextCommand() {
  // Only the newest drivers tell whether a borrowed list is in order.
  const bool in_order = gpu_.driver.in_order_lists && !is_borrowed_;
  if (in_order || !(needs_barrier_ || is_exposed_)) return absl::OkStatus();
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeCommandListAppendBarrier, current_list(),
                                 nullptr, 0, nullptr));
  needs_barrier_ = false;
  return absl::OkStatus();
}

// An external wait stays on its list: it could block the compute engine
// indefinitely.
absl::Status Stream::OrderForeignWork() {
  return engine_ == Engine::kCopy ? SwitchEngine(Engine::kCompute)
                                  : OrderNextCommand();
}

absl::StatusOr<Event*> Stream::AppendSignal(bool timed) {
  // Only an in-order list has a counter.
  const bool has_counter = gpu_.driver.counter_based_events && !is_borrowed_ &&
                           engine_ != Engine::kExternalWait;
  const EventKind kind = timed         ? EventKind::kTimed
                         : has_counter ? EventKind::kCounterBased
                                       : EventKind::kPlain;
  const auto append = [&](ze_event_handle_t signal) {
    mutex_.AssertHeld();
    return ACCEL_ZE(zeCommandListAppendBarrier, current_list(), signal, 0,
                    nullptr);
  };
  ACCEL_ASSIGN_OR_RETURN(
      Event * event, context_.events().AppendSignal(kind, gpu_.handle, append));
  context_.events().ReleaseAfter(*event, std::exchange(awaited_, {}));
  needs_barrier_ = false;
  return event;
}

absl::Status Stream::AppendMarker(bool timed) {
  ACCEL_ASSIGN_OR_RETURN(Event * event, AppendSignal(timed));
  context_.events().Release(*event);
  return absl::OkStatus();
}

absl::Status Stream::AppendWait(Engine engine, Event& event) {
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeCommandListAppendWaitOnEvents, list(engine),
                                 1, &event.handle));
  context_.events().Retain(event);
  awaited_.push_back(&event);
  return absl::OkStatus();
}

}  // namespace accel::level_zero
