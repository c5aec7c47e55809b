#include "tests/fake_gpu/driver/call.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/fake_gpu/driver/handles.h"
#include "tests/fake_gpu/driver/probe.h"
#include "tests/fake_gpu/memory.h"
#include "tests/fault_injection/vendor_hook.h"

namespace accel::fake_gpu {
namespace {

// Null until the thread's first TakeCalls().
thread_local std::string* call_log = nullptr;

const char* TakeCalls() {
  static auto* const result = new std::string;
  if (call_log == nullptr) call_log = new std::string;
  *result = std::exchange(*call_log, {});
  return result->c_str();
}

size_t CountObjects() {
  return live_handle_count + Memory::Get().CountObjects();
}

accel_access GetAccess(const void* address, int device) {
  return Memory::Get().Find(address).value().access[device];
}

// Excludes the functions that destroy objects, whose errors cannot be handled,
// and those that only change thread-local state, on which destruction depends.
bool MayInjectFailure(std::string_view function) {
  constexpr std::array kExceptions = {
      "Destroy",         "Free",
      "Release",         "Unload",
      "Unregister",      "ExchangeStreamCaptureMode",
      "cuCtxGetCurrent", "cuCtxSetCurrent",
      "hipSetDevice",    "hipGetDevice"};
  return std::ranges::none_of(kExceptions, [&](const char* part) {
    return absl::StrContains(function, part);
  });
}

}  // namespace

Result BeginCall(const char* function) {
  if (call_log != nullptr) {
    absl::StrAppend(call_log, call_log->empty() ? "" : " ", function);
  }
  fault_injection::SetVendorObjectCounter(CountObjects);
  return MayInjectFailure(function) && fault_injection::ShouldFailVendorCall()
             ? kUnknownError
             : kSuccess;
}

DriverProbe::DriverProbe()
    : take_calls(TakeCalls),
      count_objects(CountObjects),
      get_access(GetAccess) {}

}  // namespace accel::fake_gpu
