// A backend that accepts every call and does nothing. A copy of it named
// libaccel_<variant>.so behaves as accel_get_plugin() defines for that variant.

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include "accel/plugin.h"

namespace {

bool IsVariant(std::string_view variant) {
  Dl_info library = {};
  dladdr(reinterpret_cast<void*>(&IsVariant), &library);
  return std::string_view(library.dli_fname)
      .ends_with("libaccel_" + std::string(variant) + ".so");
}

// Returns a copy of `value` as another version of plugin.h would define it:
// truncated or extended to `size` bytes, and followed by a guard page.
template <typename T>
const T* CopyWithSize(T value, size_t size) {
  const size_t page_size = sysconf(_SC_PAGESIZE);
  char* const start =
      static_cast<char*>(mmap(nullptr, 2 * page_size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start + page_size, page_size, PROT_NONE);
  std::memset(start, 0xFF, page_size);
  value.struct_size = size;
  return static_cast<T*>(
      std::memcpy(start + page_size - size, &value, std::min(size, sizeof(T))));
}

constexpr size_t kMaxDevices = 4;

uint32_t device_count = 1;
accel_device_info device_info = {
    .name = "Nothing",
    .architecture = "none",
    .properties = {.total_memory = SIZE_MAX,
                   .max_allocation_size = SIZE_MAX / 2,
                   .max_grid = {1U << 30, 65535, 65535},
                   .max_block = {1024, 1024, 64},
                   .max_block_threads = 1024,
                   .max_grid_threads = UINT64_MAX}};
accel_device_traits device_traits = {.max_fill_element_1d = 16,
                                     .max_fill_element_2d = 16,
                                     .max_fill_element_3d = 16,
                                     .max_pitch = SIZE_MAX};
const accel_device_info* infos[kMaxDevices] = {&device_info};
const accel_device_traits* shared_traits = &device_traits;

// Every kernel is a saxpy.
constexpr size_t kParameterSizes[] = {8, 8, 4, 4};

constexpr auto kSucceed = [](auto...) { return ACCEL_OK; };
constexpr auto kIgnore = [](auto...) {};

accel_plugin MakeRequiredEntries() {
  accel_plugin table = {};
  table.abi_version = ACCEL_PLUGIN_ABI_VERSION;
  table.last_error = [] { return "null plugin error"; };
  table.start = [](accel_backend_info* info) {
    info->device_count = device_count;
    return ACCEL_OK;
  };
  table.describe_device = [](uint32_t index, auto* info, auto* traits) {
    *info = infos[index];
    *traits = shared_traits;
    return ACCEL_OK;
  };
  table.allocate = [](auto, auto, size_t size, void** data) {
    *data = std::aligned_alloc(256, size);
    return *data == nullptr ? ACCEL_RESOURCE_EXHAUSTED : ACCEL_OK;
  };
  table.deallocate = [](auto, auto, void* data, auto) { std::free(data); };
  table.query_event = [](auto, auto, bool* complete) {
    *complete = true;
    return ACCEL_OK;
  };
  table.rank_target = [](auto...) { return 1U; };
  table.get_kernel = [](auto, auto, auto, auto, accel_kernel_info* info) {
    *info = {.max_block_threads = 1024,
             .parameters_are_known = true,
             .parameter_count = std::size(kParameterSizes),
             .parameter_sizes = kParameterSizes};
    return ACCEL_OK;
  };
  table.open_device = kSucceed;
  table.close_device = kIgnore;
  table.query_memory_usage = kSucceed;
  table.query_pointer = kSucceed;
  table.create_stream = kSucceed;
  table.destroy_stream = kIgnore;
  table.synchronize_stream = kSucceed;
  table.record_event = kSucceed;
  table.release_event = kIgnore;
  table.synchronize_event = kSucceed;
  table.time_events = kSucceed;
  table.wait_event = kSucceed;
  table.fill = kSucceed;
  table.copy = kSucceed;
  table.load_module = kSucceed;
  table.unload_module = kIgnore;
  table.launch = kSucceed;
  return table;
}

void SetDevices(std::initializer_list<accel_device_kind> kinds) {
  device_count = 0;
  for (const accel_device_kind kind : kinds) {
    device_info.properties.kind = kind;
    infos[device_count++] = CopyWithSize(device_info, sizeof(device_info));
  }
}

}  // namespace

const accel_plugin* accel_get_plugin() {
  accel_plugin table = MakeRequiredEntries();
  size_t size = sizeof(table);

  if (IsVariant("older")) {
    size = offsetof(accel_plugin, reserve);
    infos[0] = CopyWithSize(
        device_info, offsetof(accel_device_info, properties.granularity));
    shared_traits = CopyWithSize(
        device_traits, offsetof(accel_device_traits, commands_span_mappings));
  }
  if (IsVariant("newer")) {
    constexpr size_t kExtraSize = 1024;
    size += kExtraSize;
    infos[0] = CopyWithSize(device_info, sizeof(device_info) + kExtraSize);
    shared_traits =
        CopyWithSize(device_traits, sizeof(device_traits) + kExtraSize);
  }
  if (IsVariant("unbatched")) {
    device_traits.min_copy_batch_bytes = 0;
    device_traits.native_batches = true;
  }

  constexpr auto kDiscrete = ACCEL_DEVICE_DISCRETE_GPU;
  constexpr auto kIntegrated = ACCEL_DEVICE_INTEGRATED_GPU;
  if (IsVariant("single")) SetDevices({kDiscrete});
  if (IsVariant("four")) {
    SetDevices({kDiscrete, kDiscrete, kDiscrete, kDiscrete});
  }
  if (IsVariant("unequal")) SetDevices({kIntegrated, kDiscrete, kDiscrete});
  if (IsVariant("busy")) {
    SetDevices({kDiscrete, kDiscrete});
    table.open_device = [](uint32_t index, auto) {
      return index == 1 ? ACCEL_UNAVAILABLE : ACCEL_OK;
    };
  }
  if (IsVariant("gfx942")) device_info.architecture = "gfx942";

  // Invalid plugins.
  if (IsVariant("future")) ++table.abi_version;
  if (IsVariant("short")) size = offsetof(accel_plugin, get_kernel);
  if (IsVariant("no_copy")) table.copy = nullptr;
  if (IsVariant("partial_graphs")) table.create_graph = kSucceed;
  if (IsVariant("false_capability")) {
    device_info.properties.registers_host_memory = true;
  }
  if (IsVariant("unsized")) device_traits.struct_size = 0;
  if (IsVariant("no_info")) table.describe_device = kSucceed;
  if (IsVariant("failing")) table.start = [](auto) { return ACCEL_INTERNAL; };
  return CopyWithSize(table, size);
}
