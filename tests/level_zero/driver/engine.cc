#include "tests/level_zero/driver/engine.h"

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {
namespace {

// The delay before an idle engine starts new work.
constexpr std::chrono::microseconds kLatency(200);

// A wait looks for a fault only once it has lasted this long.
constexpr uint64_t kFaultCheckPeriodNs = 500'000'000;

struct EventPool : Object {
  uint32_t flags = 0;
  uint32_t count = 0;
};

struct QueuedCommand {
  Command command;
  std::vector<Event*> waits;
  Event* signal;
};

// A 32-bit counter that wraps a millisecond after it is first read.
uint64_t ReadTimestamp() {
  using Tick = std::chrono::duration<int64_t, std::ratio<1, kTicksPerSecond>>;
  static const auto start = std::chrono::steady_clock::now();
  const auto elapsed = std::chrono::steady_clock::now() - start;
  return static_cast<uint32_t>(
      std::chrono::floor<Tick>(elapsed - std::chrono::milliseconds(1)).count());
}

class Engine {
 public:
  static Engine& GetForList(const CommandList& list) {
    static Engine* engines[2][2][2] = {};
    Engine*& engine =
        engines[list.device->index][list.group][list.low_priority];
    if (engine == nullptr) engine = new Engine(*list.device);
    return *engine;
  }

  void Push(QueuedCommand entry) {
    queue_.push_back(std::move(entry));
    not_empty_.notify_one();
  }

 private:
  explicit Engine(const Device& device) : device_(device) {
    std::thread(&Engine::Run, this).detach();
  }

  [[noreturn]] void Run() {
    std::unique_lock lock(GetState().mutex);
    while (true) {
      not_empty_.wait(lock, [&] { return !queue_.empty(); });
      lock.unlock();
      std::this_thread::sleep_for(kLatency);
      lock.lock();
      for (; !queue_.empty(); queue_.pop_front()) Execute(queue_.front(), lock);
    }
  }

  void Execute(const QueuedCommand& entry, std::unique_lock<std::mutex>& lock) {
    GetState().changed.wait(lock, [&] { return !device_.paused; });
    for (const Event* event : entry.waits) {
      GetState().changed.wait(lock, [&] { return event->signalled; });
    }
    if (entry.command.run) {
      lock.unlock();
      entry.command.run();
      lock.lock();
    }
    for (Object* object : entry.command.used_objects) --object->use_count;
    if (entry.signal != nullptr) {
      entry.signal->is_signal_pending = false;
      entry.signal->signalled = true;
      if (entry.signal->timed) entry.signal->timestamp = ReadTimestamp();
      GetState().changed.notify_all();
    }
  }

  const Device& device_;
  std::deque<QueuedCommand> queue_;
  std::condition_variable not_empty_;
};

Event& GetAwaitableEvent(ze_event_handle_t handle) {
  Event& event = Get<Event>(handle);
  Require(event.signalled || event.is_signal_pending,
          "deadlock: a wait for an event that nothing is going to signal");
  Require(event.host_scope, "an event without host scope flushes no writes");
  return event;
}

// Whether an in-order list needs no command for a barrier. The driver converts
// an event of a pool to a counter-based one when it is first signalled.
bool SkipsBarrier(const CommandList& list, ze_event_handle_t signal,
                  uint32_t wait_count) {
  if (!list.in_order || wait_count > 0) return false;
  if (signal == nullptr) return true;
  const Event& event = Get<Event>(signal);
  return !event.timed && (event.pool == nullptr || event.device != nullptr);
}

}  // namespace

ze_result_t Append(ze_command_list_handle_t handle, Command command,
                   ze_event_handle_t signal,
                   std::span<const ze_event_handle_t> waits) {
  CommandList& list = Get<CommandList>(handle);
  if (list.recording.has_value()) {
    Require(signal == nullptr && waits.empty(),
            "the fake driver's regular lists take no events");
    return list.recording->Add(std::move(command));
  }
  // Only a barrier without wait events is guaranteed to wait for earlier
  // commands.
  const bool is_work = command.run != nullptr;
  Require(list.in_order || !list.needs_barrier || (!is_work && waits.empty()),
          "without a barrier, a command overtakes the one before it");
  list.needs_barrier = is_work;
  if (is_work && list.group == kCopyGroup) {
    ++GetState().copy_engine_command_count;
  }

  QueuedCommand entry = {std::move(command), {}, nullptr};
  entry.command.used_objects.push_back(&list);
  for (ze_event_handle_t wait : waits) {
    Event& event = GetAwaitableEvent(wait);
    Require(event.pool != nullptr || event.device == list.device,
            "a counter-based event is waited for by another device");
    entry.command.used_objects.push_back(entry.waits.emplace_back(&event));
  }
  if (signal != nullptr) {
    entry.signal = &Get<Event>(signal);
    if (entry.signal->pool == nullptr) {
      if (!list.in_order) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
      entry.signal->signalled = false;
    }
    entry.signal->device = list.device;
    entry.signal->group = list.group;
    Require(!entry.signal->signalled && !entry.signal->is_signal_pending,
            "an event is signalled twice without a reset");
    entry.signal->is_signal_pending = true;
    entry.command.used_objects.push_back(entry.signal);
  }
  if (list.device->is_lost) return ZE_RESULT_SUCCESS;
  for (Object* object : entry.command.used_objects) ++object->use_count;
  Engine::GetForList(list).Push(std::move(entry));
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t context,
                                         ze_device_handle_t device,
                                         const ze_command_queue_desc_t* desc,
                                         ze_command_list_handle_t* created) {
  RequireType(*desc, 0xe);
  if (desc->ordinal > 1 || desc->index > 0) {
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  }
  Require(desc->mode == 2, "a list that is not asynchronous blocks its caller");
  CommandList& list = Create<CommandList>(created);
  list.context = context;
  list.device = &GetDevice(device);
  list.group = desc->ordinal;
  list.low_priority = desc->priority == 1;
  // Older drivers accept the flag and ignore it.
  list.in_order = (desc->flags & 2) != 0 && GetDriverProfile().release >= 2330;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListDestroy(ze_command_list_handle_t list) {
  return Destroy(list);
}

ze_result_t zeCommandListIsImmediate(ze_command_list_handle_t list,
                                     ze_bool_t* is_immediate) {
  *is_immediate = Get<CommandList>(list).recording.has_value() ? 0 : 1;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListGetContextHandle(ze_command_list_handle_t list,
                                          ze_context_handle_t* context) {
  *context = Get<CommandList>(list).context;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListGetDeviceHandle(ze_command_list_handle_t list,
                                         ze_device_handle_t* device) {
  *device = reinterpret_cast<ze_device_handle_t>(Get<CommandList>(list).device);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListGetOrdinal(ze_command_list_handle_t list,
                                    uint32_t* ordinal) {
  *ordinal = Get<CommandList>(list).group;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListHostSynchronize(ze_command_list_handle_t list,
                                         uint64_t timeout) {
  Require(timeout == 0, "a list cannot be appended to while it is waited for");
  const CommandList& object = Get<CommandList>(list);
  return object.use_count == 0 && !object.device->is_lost ? ZE_RESULT_SUCCESS
                                                          : ZE_RESULT_NOT_READY;
}

ze_result_t zeCommandListAppendBarrier(ze_command_list_handle_t list,
                                       ze_event_handle_t signal, uint32_t count,
                                       ze_event_handle_t* waits) {
  CommandList& object = Get<CommandList>(list);
  if (!object.recording.has_value() && !SkipsBarrier(object, signal, count)) {
    object.has_dependencies = true;
    ++GetState().barrier_count;
  }
  return Append(list, {}, signal, {waits, count});
}

// It orders later commands after the events, but not after earlier commands.
ze_result_t zeCommandListAppendWaitOnEvents(ze_command_list_handle_t handle,
                                            uint32_t count,
                                            ze_event_handle_t* waits) {
  CommandList& list = Get<CommandList>(handle);
  list.has_dependencies = true;
  const bool needed_barrier = std::exchange(list.needs_barrier, false);
  const ze_result_t result = Append(handle, {}, nullptr, {waits, count});
  list.needs_barrier = needed_barrier;
  return result;
}

ze_result_t zeEventPoolCreate(ze_context_handle_t,
                              const ze_event_pool_desc_t* desc, uint32_t,
                              ze_device_handle_t*,
                              ze_event_pool_handle_t* created) {
  RequireType(*desc, 0x10);
  EventPool& pool = Create<EventPool>(created);
  pool.flags = desc->flags;
  pool.count = desc->count;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventPoolDestroy(ze_event_pool_handle_t pool) {
  return Destroy(pool);
}

ze_result_t zeEventCreate(ze_event_pool_handle_t handle,
                          const ze_event_desc_t* desc,
                          ze_event_handle_t* created) {
  RequireType(*desc, 0x11);
  EventPool& pool = Get<EventPool>(handle);
  if (desc->index >= pool.count) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  ++pool.use_count;
  Event& event = Create<Event>(created);
  event.pool = &pool;
  event.timed = (pool.flags & 4) != 0;
  event.host_scope = (pool.flags & 1) != 0 && (desc->signal & 4) != 0;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventCounterBasedCreate(ze_context_handle_t, ze_device_handle_t,
                                      const ze_event_counter_based_desc_t* desc,
                                      ze_event_handle_t* created) {
  RequireType(*desc, 0x2003a);
  Event& event = Create<Event>(created);
  event.host_scope = (desc->flags & 4) != 0 && (desc->signal & 4) != 0;
  event.signalled = true;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventDestroy(ze_event_handle_t event) {
  if (Object* pool = Get<Event>(event).pool) --pool->use_count;
  return Destroy(event);
}

ze_result_t zeEventHostReset(ze_event_handle_t handle) {
  Event& event = Get<Event>(handle);
  if (event.pool == nullptr) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
  Require(event.use_count == 0,
          "an event is reset before a command has signalled or waited for it");
  event.signalled = false;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventHostSynchronize(ze_event_handle_t handle, uint64_t timeout) {
  Event& event = GetAwaitableEvent(handle);
  const auto has_ended = [&] {
    return event.signalled || event.device->is_lost;
  };
  ++event.use_count;
  if (timeout == UINT64_MAX) {
    GetState().changed.wait(GetState().mutex, has_ended);
  } else {
    GetState().changed.wait_for(GetState().mutex,
                                std::chrono::nanoseconds(timeout), has_ended);
  }
  --event.use_count;
  if (event.signalled) return ZE_RESULT_SUCCESS;
  // Kernels fault on the compute engine, and a wait checks only its own.
  if (event.device->is_lost && event.group == kComputeGroup &&
      timeout >= kFaultCheckPeriodNs) {
    return ZE_RESULT_ERROR_DEVICE_LOST;
  }
  Require(timeout != UINT64_MAX,
          "a wait without a timeout misses the fault of another engine");
  return ZE_RESULT_NOT_READY;
}

ze_result_t zeEventQueryStatus(ze_event_handle_t event) {
  return Get<Event>(event).signalled ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

ze_result_t zeEventQueryKernelTimestamp(ze_event_handle_t handle,
                                        ze_kernel_timestamp_result_t* result) {
  const Event& event = Get<Event>(handle);
  Require(event.timed, "an event of a pool without timestamps has none");
  *result = {.global = {event.timestamp, event.timestamp}};
  return zeEventQueryStatus(handle);
}

}  // namespace accel::level_zero::fake_driver
