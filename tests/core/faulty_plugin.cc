#include "tests/core/faulty_plugin.h"

#include <dlfcn.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <tuple>
#include <type_traits>

#include "accel/plugin.h"
#include "tests/fault_injection/vendor_hook.h"

namespace accel {
namespace {

using Plugin = accel_plugin;

Plugin inner;
std::atomic<int> object_count = 0;
std::atomic<int> mapping_count = 0;
std::atomic<Health> health = Health::kWorking;
thread_local Faults faults;
thread_local bool is_error_injected = false;

// What a lost device does before it fails a call.
enum class OnLoss {
  kNothing,
  // The cpu plugin's work keeps running, so these two let it complete first.
  kWait,
  kPoll,
};

// A lost device fails to unmap; its mappings are freed with their reservations.
int CountObjects() {
  return object_count + (health == Health::kLost ? 0 : mapping_count.load());
}

accel_code GetNextFault() {
  const int remaining = faults.countdown;
  if (remaining >= 0) --faults.countdown;
  if (remaining == 0) return faults.code;
  return fault_injection::ShouldFailVendorCall() ? ACCEL_INTERNAL : ACCEL_OK;
}

template <OnLoss kOnLoss>
accel_code CallOrFail(auto entry, std::atomic<int>& count, int delta,
                      auto... args) {
  health.wait(Health::kQueueFull);
  is_error_injected = true;
  if (health != Health::kLost) {
    const accel_code fault = GetNextFault();
    if (fault != ACCEL_OK && health != Health::kLost) return fault;
  }
  if (kOnLoss == OnLoss::kNothing && health == Health::kLost) {
    return ACCEL_INTERNAL;
  }
  if (kOnLoss == OnLoss::kWait) health.wait(Health::kStalled);

  const accel_code code = entry(args...);
  if (code == ACCEL_OK) count += delta;
  if constexpr (kOnLoss == OnLoss::kPoll) {
    bool& is_complete = *std::get<bool*>(std::tuple(args...));
    is_complete = is_complete && health != Health::kStalled;
    if (code == ACCEL_OK && !is_complete) return code;
  }
  is_error_injected = kOnLoss != OnLoss::kNothing && health == Health::kLost;
  return is_error_injected ? ACCEL_INTERNAL : code;
}

// Makes `table` forward `kEntry`, which changes the number of live objects by
// `kObjectDelta`.
template <auto kEntry, int kObjectDelta = 0, OnLoss kOnLoss = OnLoss::kNothing>
void Wrap(Plugin& table) {
  if (inner.*kEntry == nullptr) return;
  table.*kEntry = [](auto... args) -> decltype((inner.*kEntry)(args...)) {
    if constexpr (std::is_void_v<decltype((inner.*kEntry)(args...))>) {
      (inner.*kEntry)(args...);
      object_count += kObjectDelta;
    } else {
      return CallOrFail<kOnLoss>(inner.*kEntry, object_count, kObjectDelta,
                                 args...);
    }
  };
}

template <auto kCreate, auto kDestroy>
void WrapPair(Plugin& table) {
  Wrap<kCreate, 1>(table);
  Wrap<kDestroy, -1>(table);
}

template <auto... kEntries>
void WrapEach(Plugin& table) {
  (Wrap<kEntries>(table), ...);
}

// Wraps every entry that can fail once the backend has started.
void WrapAll(Plugin& table) {
  static_assert(
      offsetof(Plugin, get_native_kernel) + sizeof(void*) == sizeof(Plugin),
      "wrap the new entries");
  WrapPair<&Plugin::open_device, &Plugin::close_device>(table);
  WrapPair<&Plugin::allocate, &Plugin::deallocate>(table);
  WrapPair<&Plugin::create_stream, &Plugin::destroy_stream>(table);
  WrapPair<&Plugin::borrow_stream, &Plugin::return_stream>(table);
  WrapPair<&Plugin::record_event, &Plugin::release_event>(table);
  WrapPair<&Plugin::load_module, &Plugin::unload_module>(table);
  WrapPair<&Plugin::reserve, &Plugin::unreserve>(table);
  WrapPair<&Plugin::create_physical, &Plugin::destroy_physical>(table);
  WrapPair<&Plugin::register_host, &Plugin::unregister_host>(table);
  WrapPair<&Plugin::import_semaphore, &Plugin::destroy_semaphore>(table);
  WrapPair<&Plugin::create_graph, &Plugin::destroy_graph>(table);
  WrapPair<&Plugin::capture_native, &Plugin::destroy_capture>(table);
  Wrap<&Plugin::borrow_context, 1>(table);
  Wrap<&Plugin::import_physical, 1>(table);
  Wrap<&Plugin::create_graph_with_attributes, 1>(table);
  table.map = [](auto... args) {
    return CallOrFail<OnLoss::kNothing>(inner.map, mapping_count, 1, args...);
  };
  table.unmap = [](auto... args) {
    return CallOrFail<OnLoss::kNothing>(inner.unmap, mapping_count, -1,
                                        args...);
  };
  Wrap<&Plugin::synchronize_stream, 0, OnLoss::kWait>(table);
  Wrap<&Plugin::synchronize_event, 0, OnLoss::kWait>(table);
  Wrap<&Plugin::query_event, 0, OnLoss::kPoll>(table);
  WrapEach<&Plugin::query_memory_usage, &Plugin::query_pointer,
           &Plugin::time_events, &Plugin::wait_event, &Plugin::fill,
           &Plugin::copy, &Plugin::get_kernel, &Plugin::launch,
           &Plugin::set_access, &Plugin::reserve_cache, &Plugin::set_window,
           &Plugin::wait_semaphore, &Plugin::signal_semaphore,
           &Plugin::export_physical, &Plugin::purge_reservation,
           &Plugin::enable_peer, &Plugin::get_native_handles,
           &Plugin::get_native_event, &Plugin::query_stream,
           &Plugin::is_capturing, &Plugin::call_native, &Plugin::launch_graph,
           &Plugin::update_graph, &Plugin::fill_batch, &Plugin::copy_batch,
           &Plugin::get_global, &Plugin::launch_with_attributes,
           &Plugin::get_occupancy, &Plugin::get_native_kernel>(table);
}

accel_code DescribeDevice(uint32_t index, const accel_device_info** info,
                          const accel_device_traits** traits) {
  static accel_device_info limited_info;
  const accel_code code = inner.describe_device(index, info, traits);
  if (index != 1) return code;
  limited_info = **info;
  accel_device_properties& properties = limited_info.properties;
  properties.virtual_memory = properties.aliased_mappings =
      properties.peer_mappings = properties.host_mappings =
          properties.shares_memory = properties.cooperative_launch =
              properties.managed_memory = false;
  properties.native_streams = true;
  *info = &limited_info;
  return code;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const FaultyControls accel_faulty_controls = {
    .faults = []() -> Faults& { return faults; },
    .set_health =
        [](Health next) {
          health = next;
          health.notify_all();
        },
    .count_objects = CountObjects,
};

extern "C" const accel_plugin* accel_get_plugin() {
  void* library = dlopen(std::getenv("FAULTY_PLUGIN_WRAPS"), RTLD_NOW);
  inner = *reinterpret_cast<const Plugin* (*)()>(
      dlsym(library, "accel_get_plugin"))();
  inner.purge_reservation = nullptr;
  inner.call_native = [](auto, auto, auto* function, auto* user_data) {
    function(user_data);
    return ACCEL_OK;
  };
  static Plugin table = inner;
  table.describe_device = DescribeDevice;
  table.last_error = [] {
    return is_error_injected ? "an injected fault" : inner.last_error();
  };
  WrapAll(table);
  fault_injection::SetVendorObjectCounter(
      []() -> size_t { return CountObjects(); });
  return &table;
}

}  // namespace accel
