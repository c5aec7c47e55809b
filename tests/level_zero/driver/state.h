// A fake Level Zero driver. It runs commands asynchronously on the CPU. Where
// Intel's driver would abort, corrupt memory or hang, it prints the violated
// rule and exits. This header declares its shared state.
//
//   FAKE_ZE_RELEASE            21.30, 22.43, 25.22, 26.05 or 26.31
//   FAKE_ZE_CACHE_RESERVATION  1 if the cache can be reserved
//   FAKE_ZE_DPAS               1 if the GPUs report matrix instructions
//   ZE_AFFINITY_MASK           which of the two GPUs are visible

#ifndef TESTS_LEVEL_ZERO_DRIVER_STATE_H_
#define TESTS_LEVEL_ZERO_DRIVER_STATE_H_

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "backends/level_zero/ze_functions.h"

namespace accel::level_zero::fake_driver {

// NOLINTBEGIN(readability-identifier-naming)
#define ACCEL_ZE_DECLARE(name, ...) ze_result_t name(__VA_ARGS__);
ACCEL_ZE_REQUIRED_FUNCTIONS(ACCEL_ZE_DECLARE)
ACCEL_ZE_OPTIONAL_FUNCTIONS(ACCEL_ZE_DECLARE)
#undef ACCEL_ZE_DECLARE
// NOLINTEND(readability-identifier-naming)

inline constexpr size_t kTotalMemory = size_t{12} << 30;
inline constexpr size_t kMaxPlainAllocation = (size_t{4} << 30) - 8192;
inline constexpr uint32_t kMaxGroupSize = 1024;
inline constexpr uint32_t kMaxSharedMemory = 64 << 10;
// Fewer than the threads that with_fake_driver.sh gives PoCL, so that each
// group of a cooperative launch gets its own.
inline constexpr uint32_t kMaxCooperativeGroups = 3;
inline constexpr uint64_t kTicksPerSecond = 19'200'000;
inline constexpr uint32_t kComputeGroup = 1;
inline constexpr uint32_t kCopyGroup = 0;

struct DriverProfile {
  // 2243 for 22.43.
  int release;
  uint32_t api;
  uint32_t driver_version;
};
const DriverProfile& GetDriverProfile();

// Returns the integer in the environment `variable`, or `fallback` if it is
// unset.
int GetEnvironmentInt(const char* variable, int fallback);

[[noreturn]] void ReportViolation(std::string_view rule);

inline void Require(bool condition, std::string_view rule) {
  if (!condition) ReportViolation(rule);
}

// Compares with the specification's number, not with our own declaration.
template <typename Struct>
void RequireType(const Struct& value, uint32_t stype) {
  Require(value.stype == stype, "a struct has the wrong stype");
}

struct Object {
  virtual ~Object() = default;
  // The number of incomplete commands that use this object.
  int use_count = 0;
};

struct Device : Object {
  uint32_t index = 0;
  size_t used_memory = 0;
  size_t reserved_cache = 0;
  bool paused = false;
  // Its engines drop their commands.
  bool is_lost = false;
};

struct State {
  // Held by every entry point, and by an engine between commands.
  std::mutex mutex;
  std::condition_variable_any changed;
  Device devices[2];
  std::map<const void*, std::unique_ptr<Object>> objects;
  int context_count = 0;
  size_t used_host_memory = 0;
  size_t max_host_memory = SIZE_MAX;
  int copy_engine_command_count = 0;
  // Excludes the barriers that the driver skipped.
  int barrier_count = 0;
  std::string last_build_flags;
};
State& GetState();

template <typename T, typename Handle>
T& Create(Handle* handle) {
  T* object = new T;
  GetState().objects[object].reset(object);
  *handle = reinterpret_cast<Handle>(object);
  return *object;
}

template <typename T>
T& Get(const void* handle) {
  const auto found = GetState().objects.find(handle);
  Require(found != GetState().objects.end(),
          "a handle is used after it is destroyed");
  return dynamic_cast<T&>(*found->second);
}

inline Device& GetDevice(ze_device_handle_t handle) {
  return *reinterpret_cast<Device*>(handle);
}

inline ze_result_t Destroy(const void* handle) {
  Require(Get<Object>(handle).use_count == 0,
          "an object is destroyed while unfinished work or a child uses it");
  GetState().objects.erase(handle);
  return ZE_RESULT_SUCCESS;
}

}  // namespace accel::level_zero::fake_driver

#endif  // TESTS_LEVEL_ZERO_DRIVER_STATE_H_
