#include "tests/hip/hsa/signals.h"

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

#include "hsa/amd_hsa_signal.h"
#include "hsa/hsa_ext_amd.h"
#include "tests/fake_gpu/machine.h"
#include "tests/hip/hsa/handle.h"
#include "tests/hip/hsa/worker.h"

namespace accel::fake_gpu {
namespace {

struct Handler {
  hsa_signal_condition_t condition;
  hsa_signal_value_t operand;
  hsa_amd_signal_handler function;
  void* argument;
};

struct Signal {
  // First, because HIP reads it through the handle.
  amd_signal_t abi = {};
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Handler> handlers;
};

// Calls `update` on the signal, then wakes its waiters and runs the handlers
// whose condition is met.
void UpdateSignal(hsa_signal_t handle,
                  absl::FunctionRef<void(Signal&)> update) {
  static Worker* const handler_thread = new Worker;
  auto& signal = FromHandle<Signal>(handle);
  const std::lock_guard lock(signal.mutex);
  update(signal);
  signal.changed.notify_all();
  std::erase_if(signal.handlers, [&](const Handler& handler) {
    const hsa_signal_value_t value = signal.abi.value;
    if (!IsConditionMet(value, handler.condition, handler.operand)) {
      return false;
    }
    handler_thread->Post([=] {
      Require(!handler.function(value, handler.argument),
              "a signal handler runs once");
    });
    return true;
  });
}

void StoreSignal(hsa_signal_t handle, hsa_signal_value_t value) {
  UpdateSignal(handle, [&](Signal& signal) { signal.abi.value = value; });
}

void AddToSignal(hsa_signal_t handle, hsa_signal_value_t amount) {
  UpdateSignal(handle, [&](Signal& signal) {
    signal.abi.value = signal.abi.value + amount;
  });
}

template <typename Times>
hsa_status_t GetTimes(hsa_signal_t handle, Times* times) {
  auto& signal = FromHandle<Signal>(handle);
  const std::lock_guard lock(signal.mutex);
  *times = {signal.abi.start_ts, signal.abi.end_ts};
  return HSA_STATUS_SUCCESS;
}

}  // namespace

uint64_t GetTimestamp() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

bool IsConditionMet(hsa_signal_value_t value, uint32_t condition,
                    hsa_signal_value_t operand) {
  switch (condition) {
    case HSA_SIGNAL_CONDITION_EQ:
      return value == operand;
    case HSA_SIGNAL_CONDITION_NE:
      return value != operand;
    case HSA_SIGNAL_CONDITION_LT:
      return value < operand;
    default:
      return value >= operand;
  }
}

void WaitForSignal(hsa_signal_t handle,
                   absl::FunctionRef<bool(hsa_signal_value_t)> predicate) {
  if (handle.handle == 0) return;
  auto& signal = FromHandle<Signal>(handle);
  std::unique_lock lock(signal.mutex);
  signal.changed.wait(lock, [&] { return predicate(+signal.abi.value); });
}

void WaitForZero(hsa_signal_t handle) {
  WaitForSignal(handle, [](hsa_signal_value_t value) { return value == 0; });
}

void CompleteSignal(hsa_signal_t handle, uint64_t start) {
  if (handle.handle == 0) return;
  UpdateSignal(handle, [&](Signal& signal) {
    signal.abi.start_ts = start;
    signal.abi.end_ts = GetTimestamp();
    signal.abi.value = signal.abi.value - 1;
  });
}

extern "C" {

hsa_status_t hsa_signal_create(hsa_signal_value_t initial_value, uint32_t,
                               const hsa_agent_t*, hsa_signal_t* signal) {
  *signal = {ToHandle(new Signal)};
  StoreSignal(*signal, initial_value);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t initial_value, uint32_t,
                                   const hsa_agent_t*, uint64_t,
                                   hsa_signal_t* signal) {
  return hsa_signal_create(initial_value, 0, nullptr, signal);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  delete &FromHandle<Signal>(signal);
  return HSA_STATUS_SUCCESS;
}

hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal) {
  auto& state = FromHandle<Signal>(signal);
  const std::lock_guard lock(state.mutex);
  return state.abi.value;
}

void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  StoreSignal(signal, value);
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  StoreSignal(signal, value);
}

void hsa_signal_silent_store_relaxed(hsa_signal_t signal,
                                     hsa_signal_value_t value) {
  StoreSignal(signal, value);
}

void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  AddToSignal(signal, value);
}

void hsa_signal_subtract_relaxed(hsa_signal_t signal,
                                 hsa_signal_value_t value) {
  AddToSignal(signal, -value);
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal,
                                             hsa_signal_condition_t condition,
                                             hsa_signal_value_t compare_value,
                                             uint64_t timeout_hint,
                                             hsa_wait_state_t) {
  auto& state = FromHandle<Signal>(signal);
  const auto predicate = [&] {
    return IsConditionMet(state.abi.value, condition, compare_value);
  };
  std::unique_lock lock(state.mutex);
  if (timeout_hint == UINT64_MAX) {
    state.changed.wait(lock, predicate);
  } else {
    state.changed.wait_for(lock, std::chrono::nanoseconds(timeout_hint),
                           predicate);
  }
  return state.abi.value;
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal,
                                          hsa_signal_condition_t cond,
                                          hsa_signal_value_t value,
                                          hsa_amd_signal_handler handler,
                                          void* arg) {
  UpdateSignal(signal, [&](Signal& state) {
    state.handlers.push_back({cond, value, handler, arg});
  });
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(
    hsa_agent_t, hsa_signal_t signal, hsa_amd_profiling_dispatch_time_t* time) {
  return GetTimes(signal, time);
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(
    hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* time) {
  return GetTimes(signal, time);
}

hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t*, int) {
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_async_copy_enable(bool) {
  return HSA_STATUS_SUCCESS;
}

}  // extern "C"

}  // namespace accel::fake_gpu
