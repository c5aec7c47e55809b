#include "accel/runtime/device/plugin_table.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "accel/plugin.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Fields that the plugin does not know keep their defaults.
template <typename T>
absl::StatusOr<T> CopyKnownFields(const T* reported, const char* type) {
  if (reported == nullptr) {
    return MakeError(ACCEL_INVALID_ARGUMENT, "its %s is null", type);
  }
  if (reported->struct_size <= sizeof(size_t)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "its struct_size is %d, not sizeof(%s)",
                     reported->struct_size, type);
  }
  T result = {};
  std::memcpy(static_cast<void*>(&result), reported,
              std::min(sizeof(T), reported->struct_size));
  result.struct_size = sizeof(T);
  return result;
}

struct Entry {
  const char* name;
  bool is_set;
};

#define ENTRY(name) \
  Entry { #name, table.name != nullptr }

// Entries that must be set if `applies`.
struct Requirement {
  const char* cause;
  bool applies;
  std::initializer_list<Entry> entries;
};

absl::Status CheckRequirements(
    std::initializer_list<Requirement> requirements) {
  for (const Requirement& requirement : requirements) {
    std::vector<std::string_view> missing;
    for (const Entry& entry : requirement.entries) {
      if (requirement.applies && !entry.is_set) {
        missing.emplace_back(entry.name);
      }
    }
    if (!missing.empty()) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "its table lacks %s, which %s needs",
                       absl::StrJoin(missing, ", "), requirement.cause);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckEntries(const accel_plugin& table) {
  return CheckRequirements({
      {"every plugin",
       true,
       {ENTRY(last_error),
        ENTRY(start),
        ENTRY(describe_device),
        ENTRY(open_device),
        ENTRY(close_device),
        ENTRY(query_memory_usage),
        ENTRY(allocate),
        ENTRY(deallocate),
        ENTRY(query_pointer),
        ENTRY(create_stream),
        ENTRY(destroy_stream),
        ENTRY(synchronize_stream),
        ENTRY(record_event),
        ENTRY(release_event),
        ENTRY(query_event),
        ENTRY(synchronize_event),
        ENTRY(time_events),
        ENTRY(wait_event),
        ENTRY(fill),
        ENTRY(copy),
        ENTRY(rank_target),
        ENTRY(load_module),
        ENTRY(unload_module),
        ENTRY(get_kernel),
        ENTRY(launch)}},
      {"borrow_stream", table.borrow_stream != nullptr, {ENTRY(return_stream)}},
      {"create_graph",
       table.create_graph != nullptr,
       {ENTRY(destroy_graph), ENTRY(launch_graph)}},
      {"capture_native",
       table.capture_native != nullptr,
       {ENTRY(create_graph), ENTRY(destroy_capture)}},
  });
}

absl::Status CheckCapabilities(const accel_plugin& table,
                               const accel_device_properties& device) {
  if (device.virtual_memory && device.granularity == 0) {
    return absl::InvalidArgumentError(
        "it reports virtual_memory with a granularity of 0");
  }
  const bool has_node_attributes =
      device.max_cluster_blocks != 0 || device.overlaps_dependent_launches;
  return CheckRequirements({
      {"virtual_memory",
       device.virtual_memory,
       {ENTRY(reserve), ENTRY(unreserve), ENTRY(create_physical),
        ENTRY(destroy_physical), ENTRY(map), ENTRY(unmap), ENTRY(set_access)}},
      {"max_window_size",
       device.max_window_size != 0,
       {ENTRY(reserve_cache), ENTRY(set_window)}},
      {"importing semaphores",
       device.imports_binary_semaphores || device.imports_timelines ||
           device.imports_keyed_mutexes,
       {ENTRY(import_semaphore), ENTRY(destroy_semaphore),
        ENTRY(wait_semaphore), ENTRY(signal_semaphore)}},
      {"shares_memory",
       device.shares_memory,
       {ENTRY(export_physical), ENTRY(import_physical)}},
      {"registers_host_memory",
       device.registers_host_memory,
       {ENTRY(register_host), ENTRY(unregister_host)}},
      {"native_streams",
       device.native_streams,
       {ENTRY(get_native_handles), ENTRY(call_native)}},
      {"cooperative_launch",
       device.cooperative_launch,
       {ENTRY(launch_with_attributes), ENTRY(get_occupancy)}},
      {"a cluster or dependent launch",
       has_node_attributes,
       {ENTRY(launch_with_attributes)}},
      {"a cluster or dependent launch in a graph",
       has_node_attributes && table.create_graph != nullptr,
       {ENTRY(create_graph_with_attributes)}},
  });
}

#undef ENTRY

}  // namespace

absl::StatusOr<accel_plugin> ReadTable(const accel_plugin& reported) {
  if (reported.abi_version != ACCEL_PLUGIN_ABI_VERSION) {
    return MakeError(ACCEL_FAILED_PRECONDITION,
                     "it has plugin ABI version %d, and this accel has %d",
                     reported.abi_version, ACCEL_PLUGIN_ABI_VERSION);
  }
  ACCEL_ASSIGN_OR_RETURN(accel_plugin table,
                         CopyKnownFields(&reported, "accel_plugin"));
  ACCEL_RETURN_IF_ERROR(CheckEntries(table));
  return table;
}

absl::StatusOr<accel_device_info> ReadDeviceInfo(
    const accel_plugin& table, const accel_device_info* reported) {
  ACCEL_ASSIGN_OR_RETURN(accel_device_info info,
                         CopyKnownFields(reported, "accel_device_info"));
  ACCEL_RETURN_IF_ERROR(CheckCapabilities(table, info.properties));
  return info;
}

absl::StatusOr<accel_device_traits> ReadDeviceTraits(
    const accel_plugin& table, const accel_device_traits* reported) {
  ACCEL_ASSIGN_OR_RETURN(accel_device_traits traits,
                         CopyKnownFields(reported, "accel_device_traits"));
  // C leaves this 0, which would send every copy to copy_batch.
  if (table.copy_batch == nullptr) traits.min_copy_batch_bytes = SIZE_MAX;
  if (table.copy_batch == nullptr || table.fill_batch == nullptr) {
    traits.native_batches = false;
  }
  return traits;
}

}  // namespace accel::core
