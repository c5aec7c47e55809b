// The driver's exports: dispatch tables for the loader, and a probe for tests.

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>

#include "tests/fault_injection/vendor_hook.h"
#include "tests/level_zero/driver/memory.h"
#include "tests/level_zero/driver/probe.h"
#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {
namespace {

struct CallLog {
  std::map<std::pair<std::thread::id, std::string_view>, int> calls;
  int creations_until_failure = 0;
  // See Probe::FailCall().
  std::string_view failing_function;
  int calls_until_failure = 0;
  ze_result_t failure = ZE_RESULT_SUCCESS;
  // The lists on which a call is in progress.
  std::set<const void*> busy_lists;
};

CallLog& GetCallLog() {
  static CallLog& call_log = *new CallLog;
  return call_log;
}

bool ShouldFailCreation(std::string_view name) {
  const bool is_creation = name.contains("Create") ||
                           name.starts_with("zeMemAlloc") ||
                           name.ends_with("Reserve") || name.ends_with("Map") ||
                           name.ends_with("Resident");
  int& countdown = GetCallLog().creations_until_failure;
  if (!is_creation || countdown == 0) return false;
  return --countdown == 0;
}

size_t CountObjects() {
  const std::lock_guard lock(GetState().mutex);
  return GetState().objects.size();
}

// Excludes the functions that destroy objects, whose errors cannot be handled.
bool ShouldInjectFailure(std::string_view name) {
  fault_injection::SetVendorObjectCounter(CountObjects);
  return !name.contains("Destroy") && !name.contains("Free") &&
         !name.contains("Release") && fault_injection::ShouldFailVendorCall();
}

// Yields with `list` marked as busy, to detect concurrent use by another
// thread.
void YieldWhileUsingList(const void* list) {
  Require(GetCallLog().busy_lists.insert(list).second,
          "two threads use one command list at once");
  GetState().mutex.unlock();
  std::this_thread::yield();
  GetState().mutex.lock();
  GetCallLog().busy_lists.erase(list);
}

// Wraps `kFunction` with locking, call counting and fault injection.
template <auto kFunction>
struct EntryPoint;

template <typename First, typename... Rest,
          ze_result_t (*kFunction)(First, Rest...)>
struct EntryPoint<kFunction> {
  static ze_result_t Call(First first, Rest... rest) {
    const std::lock_guard lock(GetState().mutex);
    ++GetCallLog().calls[{std::this_thread::get_id(), name}];
    ++GetCallLog().calls[{std::this_thread::get_id(), ""}];
    if (ShouldFailCreation(name)) {
      return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    if (name == GetCallLog().failing_function &&
        --GetCallLog().calls_until_failure == 0) {
      return GetCallLog().failure;
    }
    if (ShouldInjectFailure(name)) return ZE_RESULT_ERROR_UNKNOWN;
    if constexpr (std::is_same_v<First, ze_command_list_handle_t>) {
      const bool is_query = name.starts_with("zeCommandListGet") ||
                            name.starts_with("zeCommandListIs");
      if (!is_query) YieldWhileUsingList(first);
    }
    return kFunction(first, rest...);
  }

  static void* Register(std::string_view function) {
    name = function;
    return reinterpret_cast<void*>(&Call);
  }

  static inline std::string_view name;
};

class DriverProbe final : public Probe {
 public:
  int GetCallCount(const char* function) override {
    const std::lock_guard lock(GetState().mutex);
    const auto found =
        GetCallLog().calls.find({std::this_thread::get_id(), function});
    return found == GetCallLog().calls.end() ? 0 : found->second;
  }

  void FailCreation(int call_number) override {
    const std::lock_guard lock(GetState().mutex);
    GetCallLog().creations_until_failure = call_number;
  }

  bool CancelFailure() override {
    const std::lock_guard lock(GetState().mutex);
    return std::exchange(GetCallLog().creations_until_failure, 0) > 0;
  }

  void FailCall(const char* function, int call_number,
                ze_result_t result) override {
    const std::lock_guard lock(GetState().mutex);
    GetCallLog().failing_function = function;
    GetCallLog().calls_until_failure = call_number;
    GetCallLog().failure = result;
  }

  void LimitHostMemory(size_t size) override {
    State& state = GetState();
    const std::lock_guard lock(state.mutex);
    state.max_host_memory =
        size == SIZE_MAX ? size : state.used_host_memory + size;
  }

  void Pause(uint32_t gpu, bool paused) override {
    const std::lock_guard lock(GetState().mutex);
    GetState().devices[gpu].paused = paused;
    GetState().changed.notify_all();
  }

  void LoseDevice(uint32_t gpu) override {
    const std::lock_guard lock(GetState().mutex);
    GetState().devices[gpu].is_lost = true;
  }

  int GetBarrierCount() override {
    const std::lock_guard lock(GetState().mutex);
    return GetState().barrier_count;
  }

  int GetCopyEngineCommandCount() override {
    const std::lock_guard lock(GetState().mutex);
    return GetState().copy_engine_command_count;
  }

  size_t GetReservedCacheSize() override {
    const std::lock_guard lock(GetState().mutex);
    return GetState().devices[0].reserved_cache;
  }

  bool IsInReservedCache(const void* address) override {
    return GetAllocation(address).in_reserved_cache;
  }

  ze_memory_access_attribute_t GetAccess(const void* address) override {
    return GetAllocation(address).access;
  }

  const char* GetLastBuildFlags() override {
    return GetState().last_build_flags.c_str();
  }

 private:
  static Allocation GetAllocation(const void* address) {
    const std::lock_guard lock(GetState().mutex);
    const Allocation* allocation = FindAllocation(address);
    Require(allocation != nullptr, "a test queries unknown memory");
    return *allocation;
  }
};

DriverProbe probe;

}  // namespace

extern "C" Probe* const accel_fake_driver_probe = &probe;

// A table is an array of function pointers, in the order of the loader's
// ze_ddi.h.
#define ACCEL_ZE_TABLE(name)                                          \
  extern "C" ze_result_t zeGet##name##ProcAddrTable(ze_api_version_t, \
                                                    void** table)
#define ACCEL_ZE_SLOT(index, function) \
  table[index] = EntryPoint<function>::Register(#function)

ACCEL_ZE_TABLE(Global) {
  ACCEL_ZE_SLOT(0, zeInit);
  if (GetDriverProfile().release >= 2500) ACCEL_ZE_SLOT(1, zeInitDrivers);
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(Driver) {
  ACCEL_ZE_SLOT(0, zeDriverGet);
  ACCEL_ZE_SLOT(1, zeDriverGetApiVersion);
  ACCEL_ZE_SLOT(2, zeDriverGetProperties);
  ACCEL_ZE_SLOT(4, zeDriverGetExtensionProperties);
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(Device) {
  ACCEL_ZE_SLOT(0, zeDeviceGet);
  ACCEL_ZE_SLOT(2, zeDeviceGetProperties);
  ACCEL_ZE_SLOT(3, zeDeviceGetComputeProperties);
  ACCEL_ZE_SLOT(4, zeDeviceGetModuleProperties);
  ACCEL_ZE_SLOT(5, zeDeviceGetCommandQueueGroupProperties);
  ACCEL_ZE_SLOT(6, zeDeviceGetMemoryProperties);
  ACCEL_ZE_SLOT(7, zeDeviceGetMemoryAccessProperties);
  ACCEL_ZE_SLOT(8, zeDeviceGetCacheProperties);
  ACCEL_ZE_SLOT(12, zeDeviceCanAccessPeer);
  ACCEL_ZE_SLOT(13, zeDeviceGetStatus);
  ACCEL_ZE_SLOT(15, zeDeviceReserveCacheExt);
  ACCEL_ZE_SLOT(16, zeDeviceSetCacheAdviceExt);
  ACCEL_ZE_SLOT(17, zeDevicePciGetPropertiesExt);
  if (GetDriverProfile().release >= 2500) {
    ACCEL_ZE_SLOT(19, zeDeviceImportExternalSemaphoreExt);
    ACCEL_ZE_SLOT(20, zeDeviceReleaseExternalSemaphoreExt);
  }
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(Context) {
  ACCEL_ZE_SLOT(0, zeContextCreate);
  ACCEL_ZE_SLOT(1, zeContextDestroy);
  ACCEL_ZE_SLOT(4, zeContextMakeMemoryResident);
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(CommandList) {
  ACCEL_ZE_SLOT(0, zeCommandListCreate);
  ACCEL_ZE_SLOT(1, zeCommandListCreateImmediate);
  ACCEL_ZE_SLOT(2, zeCommandListDestroy);
  ACCEL_ZE_SLOT(3, zeCommandListClose);
  ACCEL_ZE_SLOT(6, zeCommandListAppendBarrier);
  ACCEL_ZE_SLOT(8, zeCommandListAppendMemoryCopy);
  ACCEL_ZE_SLOT(9, zeCommandListAppendMemoryFill);
  ACCEL_ZE_SLOT(10, zeCommandListAppendMemoryCopyRegion);
  ACCEL_ZE_SLOT(19, zeCommandListAppendWaitOnEvents);
  ACCEL_ZE_SLOT(22, zeCommandListAppendLaunchKernel);
  ACCEL_ZE_SLOT(23, zeCommandListAppendLaunchCooperativeKernel);
  if (GetDriverProfile().release >= 2330) {
    ACCEL_ZE_SLOT(28, zeCommandListHostSynchronize);
  }
  if (GetDriverProfile().release >= 2500) {
    ACCEL_ZE_SLOT(29, zeCommandListGetDeviceHandle);
    ACCEL_ZE_SLOT(30, zeCommandListGetContextHandle);
    ACCEL_ZE_SLOT(31, zeCommandListGetOrdinal);
    ACCEL_ZE_SLOT(33, zeCommandListIsImmediate);
    ACCEL_ZE_SLOT(34, zeCommandListAppendSignalExternalSemaphoreExt);
    ACCEL_ZE_SLOT(35, zeCommandListAppendWaitExternalSemaphoreExt);
  }
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(Mem) {
  ACCEL_ZE_SLOT(0, zeMemAllocShared);
  ACCEL_ZE_SLOT(1, zeMemAllocDevice);
  ACCEL_ZE_SLOT(2, zeMemAllocHost);
  ACCEL_ZE_SLOT(3, zeMemFree);
  ACCEL_ZE_SLOT(4, zeMemGetAllocProperties);
  ACCEL_ZE_SLOT(5, zeMemGetAddressRange);
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(EventPool) {
  ACCEL_ZE_SLOT(0, zeEventPoolCreate);
  ACCEL_ZE_SLOT(1, zeEventPoolDestroy);
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(Event) {
  ACCEL_ZE_SLOT(0, zeEventCreate);
  ACCEL_ZE_SLOT(1, zeEventDestroy);
  ACCEL_ZE_SLOT(3, zeEventHostSynchronize);
  ACCEL_ZE_SLOT(4, zeEventQueryStatus);
  ACCEL_ZE_SLOT(5, zeEventHostReset);
  ACCEL_ZE_SLOT(6, zeEventQueryKernelTimestamp);
  if (GetDriverProfile().release >= 2605) {
    ACCEL_ZE_SLOT(11, zeEventCounterBasedCreate);
  }
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(Module) {
  ACCEL_ZE_SLOT(0, zeModuleCreate);
  ACCEL_ZE_SLOT(1, zeModuleDestroy);
  ACCEL_ZE_SLOT(4, zeModuleGetGlobalPointer);
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(ModuleBuildLog) {
  ACCEL_ZE_SLOT(0, zeModuleBuildLogDestroy);
  ACCEL_ZE_SLOT(1, zeModuleBuildLogGetString);
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(CommandListExp) {
  if (GetDriverProfile().release >= 2500) {
    ACCEL_ZE_SLOT(1, zeCommandListImmediateAppendCommandListsExp);
  }
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(Kernel) {
  ACCEL_ZE_SLOT(0, zeKernelCreate);
  ACCEL_ZE_SLOT(1, zeKernelDestroy);
  ACCEL_ZE_SLOT(3, zeKernelSetGroupSize);
  ACCEL_ZE_SLOT(5, zeKernelSuggestMaxCooperativeGroupCount);
  ACCEL_ZE_SLOT(6, zeKernelSetArgumentValue);
  ACCEL_ZE_SLOT(7, zeKernelSetIndirectAccess);
  ACCEL_ZE_SLOT(10, zeKernelGetProperties);
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(PhysicalMem) {
  ACCEL_ZE_SLOT(0, zePhysicalMemCreate);
  ACCEL_ZE_SLOT(1, zePhysicalMemDestroy);
  if (GetDriverProfile().release >= 2618) {
    ACCEL_ZE_SLOT(2, zePhysicalMemGetProperties);
  }
  return ZE_RESULT_SUCCESS;
}

ACCEL_ZE_TABLE(VirtualMem) {
  ACCEL_ZE_SLOT(0, zeVirtualMemReserve);
  ACCEL_ZE_SLOT(1, zeVirtualMemFree);
  ACCEL_ZE_SLOT(2, zeVirtualMemQueryPageSize);
  ACCEL_ZE_SLOT(3, zeVirtualMemMap);
  ACCEL_ZE_SLOT(4, zeVirtualMemUnmap);
  return ZE_RESULT_SUCCESS;
}

}  // namespace accel::level_zero::fake_driver
