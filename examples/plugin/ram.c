// A whole plugin with only the required entries: one device whose memory is the
// host's. It runs each command before the call returns.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
#define _POSIX_C_SOURCE 200809L

#include "ram.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "accel/cpu_abi.h"
#include "accel/plugin.h"

// NOLINTBEGIN(misc-unused-parameters): C needs a name for each.

static _Thread_local char last_error[256];

static const char* GetLastError(void) { return last_error; }

accel_code Fail(accel_code code, const char* message) {
  snprintf(last_error, sizeof(last_error), "%s", message);
  return code;
}

//===--- Devices ----------------------------------------------------------===//

static accel_code Start(accel_backend_info* info) {
  info->device_count = 1;
  return ACCEL_OK;
}

// C has no default values, so a struct that carries its size must set it
// explicitly.
static const accel_device_info kInfo = {
    .struct_size = sizeof(kInfo),
    .name = "Host memory",
    .architecture = "ram",
    .properties = {.kind = ACCEL_DEVICE_CPU,
                   .compute_units = 1,
                   .warp_size = ACCEL_CPU_WARP_SIZE,
                   .total_memory = 1 << 30,
                   .max_allocation_size = 1 << 30,
                   .max_grid = {INT32_MAX, 65535, 65535},
                   .max_block = {ACCEL_CPU_MAX_BLOCK_THREADS,
                                 ACCEL_CPU_MAX_BLOCK_THREADS, 64},
                   .max_block_threads = ACCEL_CPU_MAX_BLOCK_THREADS,
                   .max_grid_threads = UINT32_MAX,
                   .max_shared_memory = kMaxSharedMemory},
};

// Fill() takes one row of bytes. The runtime does other fills with its kernels.
static const accel_device_traits kTraits = {
    .struct_size = sizeof(kTraits),
    .max_fill_element_1d = 1,
    .fills_pinned_memory = true,
    .max_pitch = SIZE_MAX,
    .slow_misaligned_copy_bytes = SIZE_MAX,
};

static accel_code DescribeDevice(uint32_t index, const accel_device_info** info,
                                 const accel_device_traits** traits) {
  *info = &kInfo;
  *traits = &kTraits;
  return ACCEL_OK;
}

// The runtime never dereferences a handle. Devices and streams need no state
// here.
static accel_code OpenDevice(uint32_t index, accel_native_device* device) {
  *device = NULL;
  return ACCEL_OK;
}

static void CloseDevice(accel_native_device device) {}

//===--- Memory -----------------------------------------------------------===//

static atomic_size_t used;

static accel_code QueryMemoryUsage(accel_native_device device,
                                   accel_memory_usage* usage) {
  const size_t total = kInfo.properties.total_memory;
  *usage = (accel_memory_usage){total, total - used, .free_is_known = true};
  return ACCEL_OK;
}

static void Deallocate(accel_native_device device, accel_memory_kind kind,
                       void* data, size_t size) {
  if (kind == ACCEL_MEMORY_DEVICE) used -= size;
  free(data);
}

static accel_code Allocate(accel_native_device device, accel_memory_kind kind,
                           size_t size, void** data) {
  if (kind == ACCEL_MEMORY_DEVICE) {
    size_t before = used;
    do {
      if (size > kInfo.properties.total_memory - before) {
        return Fail(ACCEL_RESOURCE_EXHAUSTED,
                    "the device's 1 GiB is exhausted");
      }
    } while (!atomic_compare_exchange_weak(&used, &before, before + size));
  }
  *data = aligned_alloc(256, size);
  if (*data != NULL) return ACCEL_OK;
  Deallocate(device, kind, NULL, size);
  return Fail(ACCEL_RESOURCE_EXHAUSTED, "aligned_alloc failed");
}

// The runtime knows what it allocated, and this device has no other memory.
static accel_code QueryPointer(accel_native_device device, const void* pointer,
                               accel_pointer_info* info) {
  *info = (accel_pointer_info){.kind = ACCEL_MEMORY_ORDINARY};
  return ACCEL_OK;
}

//===--- Streams and events -----------------------------------------------===//

static accel_code CreateStream(accel_native_device device, int32_t priority,
                               accel_native_stream* stream) {
  *stream = NULL;
  return ACCEL_OK;
}

static void DestroyStream(accel_native_device device,
                          accel_native_stream stream) {}

static accel_code SynchronizeStream(accel_native_device device,
                                    accel_native_stream stream) {
  return ACCEL_OK;
}

// A plugin defines the types that the handles point to.
struct accel_native_event_s {
  struct timespec time;
};

static accel_code RecordEvent(accel_native_device device,
                              accel_native_stream stream, bool timed,
                              accel_native_event* event) {
  *event = malloc(sizeof(**event));
  if (*event == NULL) return Fail(ACCEL_RESOURCE_EXHAUSTED, "malloc failed");
  clock_gettime(CLOCK_MONOTONIC, &(*event)->time);
  return ACCEL_OK;
}

static void ReleaseEvent(accel_native_device device, accel_native_event event) {
  free(event);
}

static accel_code QueryEvent(accel_native_device device,
                             accel_native_event event, bool* complete) {
  *complete = true;
  return ACCEL_OK;
}

static accel_code SynchronizeEvent(accel_native_device device,
                                   accel_native_event event) {
  return ACCEL_OK;
}

static accel_code TimeEvents(accel_native_device device,
                             accel_native_event start, accel_native_event end,
                             int64_t* nanoseconds) {
  *nanoseconds = (end->time.tv_sec - start->time.tv_sec) * 1000000000 +
                 (end->time.tv_nsec - start->time.tv_nsec);
  return ACCEL_OK;
}

static accel_code WaitEvent(accel_native_device device,
                            accel_native_stream stream,
                            accel_native_event event) {
  return ACCEL_OK;
}

//===--- Fills and copies -------------------------------------------------===//

static accel_code Fill(accel_native_device device, accel_native_stream stream,
                       const accel_memset_desc* desc) {
  memset(desc->dst, (int)desc->value, desc->width);
  return ACCEL_OK;
}

static accel_code Copy(accel_native_device device, accel_native_stream stream,
                       const accel_copy_desc* desc, accel_memory_kind dst_kind,
                       accel_memory_kind src_kind) {
  for (size_t y = 0; y < desc->height; ++y) {
    memcpy((char*)desc->dst + y * desc->dst_pitch,
           (const char*)desc->src + y * desc->src_pitch, desc->width);
  }
  return ACCEL_OK;
}

// NOLINTEND(misc-unused-parameters)

__attribute__((visibility("default"))) const accel_plugin* accel_get_plugin(
    void) {
  static const accel_plugin kTable = {
      .struct_size = sizeof(kTable),
      .abi_version = ACCEL_PLUGIN_ABI_VERSION,
      .last_error = GetLastError,
      .start = Start,
      .describe_device = DescribeDevice,
      .open_device = OpenDevice,
      .close_device = CloseDevice,
      .query_memory_usage = QueryMemoryUsage,
      .allocate = Allocate,
      .deallocate = Deallocate,
      .query_pointer = QueryPointer,
      .create_stream = CreateStream,
      .destroy_stream = DestroyStream,
      .synchronize_stream = SynchronizeStream,
      .record_event = RecordEvent,
      .release_event = ReleaseEvent,
      .query_event = QueryEvent,
      .synchronize_event = SynchronizeEvent,
      .time_events = TimeEvents,
      .wait_event = WaitEvent,
      .fill = Fill,
      .copy = Copy,
      .rank_target = RankTarget,
      .load_module = LoadModule,
      .unload_module = UnloadModule,
      .get_kernel = GetKernel,
      .launch = Launch,
  };
  return &kTable;
}
