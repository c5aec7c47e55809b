#include "tests/fault_injection/interceptor.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "accel/accel.h"
#include "tests/fault_injection/handles.h"
#include "tests/fault_injection/injector.h"

namespace accel::fault_injection {
namespace {

struct CreatedHandle {
  void* handle;
  accel_code (*destroy)(void* handle);
};

// Includes destroyed handles, which accel detects.
std::mutex handles_mutex;
std::vector<CreatedHandle> created_handles;

std::atomic<bool> has_persistent_fault = false;
std::atomic<bool> is_stopped = false;
std::atomic<int> calls_in_progress = 0;
thread_local bool is_supervisor = false;
thread_local const char* outer_call = nullptr;

template <Handle H>
accel_code DestroyAs(void* handle) {
  return Destroy(static_cast<H>(handle));
}

template <typename T>
void RecordOutputHandle(T argument) {
  if constexpr (std::is_pointer_v<T> && Handle<std::remove_pointer_t<T>>) {
    const std::lock_guard lock(handles_mutex);
    created_handles.push_back({*argument, DestroyAs<std::remove_pointer_t<T>>});
  }
}

std::vector<CreatedHandle> GetCreatedHandles() {
  const std::lock_guard lock(handles_mutex);
  return created_handles;
}

template <Handle H>
std::vector<H> GetHandlesOfType() {
  std::vector<H> handles;
  for (const auto [handle, destroy] : GetCreatedHandles()) {
    if (destroy == DestroyAs<H>) handles.push_back(static_cast<H>(handle));
  }
  return handles;
}

bool IsInjected(accel_code code) {
  constexpr std::array kInjectedMessages = {"injected",
                                            "(999)",
                                            "ERROR_UNKNOWN",
                                            "out of host memory",
                                            "Cannot allocate memory",
                                            "temporarily unavailable"};
  const std::string_view message = accel_last_error();
  return code != ACCEL_OK &&
         std::ranges::any_of(kInjectedMessages, [&](const char* text) {
           return message.contains(text);
         });
}

bool IsOnAccelThread() {
  std::array<char, 16> name = {};
  prctl(PR_GET_NAME, name.data());
  return std::string_view(name.data()).starts_with("accel-");
}

void BlockIfStopped() {
  if (!is_stopped || outer_call != nullptr || IsOnAccelThread()) return;
  while (true) pause();
}

accel_code Intercept(const char* function, auto real, auto... args) {
  if (is_supervisor) return real(args...);
  BlockIfStopped();
  // These two report a stream's failure only once.
  const bool clears_failure =
      function == std::string_view("accel_stream_synchronize") ||
      function == std::string_view("accel_device_synchronize");
  const char* const outer = std::exchange(outer_call, function);
  SetCurrentCall(function);
  ++calls_in_progress;
  accel_code code = ACCEL_OK;
  while (true) {
    ConsumeInjectedFault();
    code = real(args...);
    if (!is_stopped) StopAllocationFailures();
    if (code == ACCEL_OK || !ConsumeInjectedFault() || is_stopped) break;
    if (clears_failure && (!IsInjected(code) || CountUnreportedFaults() > 1)) {
      break;
    }
    MarkFaultReported();
  }
  if (code == ACCEL_OK) (RecordOutputHandle(args), ...);
  --calls_in_progress;
  SetCurrentCall(outer_call = outer);
  if (IsInjected(code)) has_persistent_fault = is_stopped = true;
  BlockIfStopped();
  return code;
}

template <typename Name, typename... Args>
accel_code Forward(Args... args) {
  static const auto real =
      reinterpret_cast<accel_code (*)(Args...)>(dlsym(RTLD_NEXT, Name::kText));
  return Intercept(Name::kText, real, args...);
}

}  // namespace

bool HasPersistentFault() { return has_persistent_fault; }

bool IsFaultPending() {
  is_supervisor = true;
  return std::ranges::any_of(GetHandlesOfType<accel_stream>(), [](auto stream) {
    bool idle = false;
    return IsInjected(accel_stream_query(stream, &idle));
  });
}

void StopTest() { is_supervisor = is_stopped = true; }

bool UnblockDeferredWork() {
  constexpr std::chrono::nanoseconds kFlushTimeout =
      std::chrono::milliseconds(200);
  for (const accel_semaphore semaphore : GetHandlesOfType<accel_semaphore>()) {
    accel_semaphore_signal(semaphore, UINT64_MAX);
    Destroy(semaphore);
  }
  for (const accel_stream stream : GetHandlesOfType<accel_stream>()) {
    bool submitted = true;
    accel_stream_flush(stream, kFlushTimeout.count(), &submitted);
    if (!submitted) return false;
  }
  if (calls_in_progress > 0) std::this_thread::sleep_for(kFlushTimeout);
  return calls_in_progress == 0;
}

void DestroyAllHandles() {
  for (const auto [handle, destroy] : GetCreatedHandles()) destroy(handle);
}

// Each definition interposes the library's.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ACCEL_FUNCTION(name)                                      \
  struct Name_##name {                                            \
    static constexpr const char* kText = #name;                   \
  };                                                              \
  extern "C" ABSL_ATTRIBUTE_NO_SANITIZE_ADDRESS decltype(&::name) \
  Resolve_##name() {                                              \
    return Forward<Name_##name>;                                  \
  }                                                               \
  extern "C" [[gnu::ifunc("Resolve_" #name)]] decltype(::name) name;
// NOLINTEND(bugprone-macro-parentheses)
#include "tests/fault_injection/functions.inc"

}  // namespace accel::fault_injection
