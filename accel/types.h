// The data types of accel's interface, declared once for C and C++.
//
// In C++ each enum is scoped (`accel::Access::kRead`), its C constants
// (`ACCEL_ACCESS_READ`) work too, and each field has a default.

#ifndef ACCEL_TYPES_H_
#define ACCEL_TYPES_H_

// NOLINTBEGIN(modernize-*): this header is also C.

#include "accel/c/code.h"          // IWYU pragma: export
#include "accel/c/module_types.h"  // IWYU pragma: export

// A timeout, in nanoseconds, that never expires. UINT64_MAX, which converts to
// -1, is equivalent. Any other negative timeout is equivalent to 0.
#define ACCEL_FOREVER INT64_MAX

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

// Device types, in ascending order of preference for the default device.
#define ACCEL_DEVICE_KINDS(X, T)                       \
  X(T, ACCEL_DEVICE_CPU, kCpu, 0)                      \
  X(T, ACCEL_DEVICE_INTEGRATED_GPU, kIntegratedGpu, 1) \
  X(T, ACCEL_DEVICE_DISCRETE_GPU, kDiscreteGpu, 2)
ACCEL_ENUM(accel_device_kind, ACCEL_DEVICE_KINDS);

// The dimensions of a grid or a thread block.
typedef struct accel_dim3 {
  uint32_t x ACCEL_DEFAULT(1);
  uint32_t y ACCEL_DEFAULT(1);
  uint32_t z ACCEL_DEFAULT(1);
} accel_dim3;

// A device's limits and capabilities. Sizes are in bytes. Fields are only ever
// appended.
typedef struct accel_device_properties {
  accel_device_kind kind ACCEL_DEFAULT({});
  uint8_t uuid[16] ACCEL_DEFAULT({});
  // The number of multiprocessors or cores.
  uint32_t compute_units ACCEL_DEFAULT(0);
  // The number of threads in a warp.
  uint32_t warp_size ACCEL_DEFAULT(0);
  // The size of device memory, and of the largest single allocation.
  size_t total_memory ACCEL_DEFAULT(0);
  size_t max_allocation_size ACCEL_DEFAULT(0);

  // The maximum blocks per grid and threads per block, in each dimension.
  accel_dim3 max_grid ACCEL_DEFAULT({});
  accel_dim3 max_block ACCEL_DEFAULT({});
  // The maximum total number of threads per block.
  uint32_t max_block_threads ACCEL_DEFAULT(0);
  // The maximum of grid size times block size, in each dimension.
  uint64_t max_grid_threads ACCEL_DEFAULT(0);
  // The maximum static plus dynamic shared memory per block.
  size_t max_shared_memory ACCEL_DEFAULT(0);
  // The highest stream priority. The lowest, and the default, is 0.
  int32_t max_stream_priority ACCEL_DEFAULT(0);

  // The required alignment of offsets and sizes in an address range.
  size_t granularity ACCEL_DEFAULT(0);
  // Address ranges, physical memory and growable buffers are supported.
  bool virtual_memory ACCEL_DEFAULT(false);
  // One physical allocation can be mapped at several addresses.
  bool aliased_mappings ACCEL_DEFAULT(false);
  // Other devices of the same driver can be granted access to a mapping.
  bool peer_mappings ACCEL_DEFAULT(false);
  // The host can be granted access to a mapping.
  bool host_mappings ACCEL_DEFAULT(false);
  // The hardware also enforces a mapping's access for kernels.
  bool enforces_access ACCEL_DEFAULT(false);

  size_t l2_cache_size ACCEL_DEFAULT(0);
  // The maximum size of an access policy window; 0 if windows have no effect.
  size_t max_window_size ACCEL_DEFAULT(0);
  // The maximum amount of cache that can be reserved for persisting accesses.
  size_t max_persisting_size ACCEL_DEFAULT(0);

  // The kinds of semaphore that accel_semaphore_import supports.
  bool imports_binary_semaphores ACCEL_DEFAULT(false);
  bool imports_timelines ACCEL_DEFAULT(false);
  bool imports_keyed_mutexes ACCEL_DEFAULT(false);

  // Physical memory can be exported to other processes and imported from them.
  bool shares_memory ACCEL_DEFAULT(false);
  // Host memory that accel did not allocate can be pinned.
  bool registers_host_memory ACCEL_DEFAULT(false);
  // A vendor's library can submit work to a stream's native handle. If false,
  // native calls run as host callbacks.
  bool native_streams ACCEL_DEFAULT(false);

  // The maximum number of blocks per cluster; 0 if there are no clusters.
  uint32_t max_cluster_blocks ACCEL_DEFAULT(0);
  // A launch can be cooperative.
  bool cooperative_launch ACCEL_DEFAULT(false);
  // A dependent launch can start before the previous launch has finished.
  bool overlaps_dependent_launches ACCEL_DEFAULT(false);
  // ACCEL_MEMORY_MANAGED can be allocated.
  bool managed_memory ACCEL_DEFAULT(false);
} accel_device_properties;

// A device's identity and properties. Valid until the process exits. No string
// is null.
typedef struct accel_device_info {
  // The size of this struct in the code that filled it in.
  size_t struct_size ACCEL_DEFAULT(sizeof(accel_device_info));
  // The backend's name, such as "cuda".
  const char* backend ACCEL_DEFAULT("");
  // The vendor's device ordinal.
  uint32_t index ACCEL_DEFAULT(0);
  // The product name.
  const char* name ACCEL_DEFAULT("");
  // The target architecture, such as "sm_90" or "gfx90a:sramecc+:xnack-".
  const char* architecture ACCEL_DEFAULT("");
  // The PCI address, such as "0000:3b:00.0"; empty if there is none.
  const char* pci_address ACCEL_DEFAULT("");
  accel_device_properties properties ACCEL_DEFAULT({});
} accel_device_info;

// The vendor API's handles. Those that a backend does not have are null.
typedef struct accel_native_handles {
  // The vendor's device ordinal, which is also a CUdevice or hipDevice_t.
  uint32_t index ACCEL_DEFAULT(0);
  // ze_driver_handle_t.
  void* driver ACCEL_DEFAULT(nullptr);
  // ze_device_handle_t.
  void* device ACCEL_DEFAULT(nullptr);
  // CUcontext or ze_context_handle_t.
  void* context ACCEL_DEFAULT(nullptr);
  // CUstream, hipStream_t or an immediate ze_command_list_handle_t.
  void* stream ACCEL_DEFAULT(nullptr);
} accel_native_handles;

// The state of a backend. Valid until the process exits. No string is null.
typedef struct accel_backend_info {
  // The backend's name, as in a device name.
  const char* name ACCEL_DEFAULT("");
  // The path of the plugin library.
  const char* plugin_path ACCEL_DEFAULT("");
  const char* driver_version ACCEL_DEFAULT("");
  uint32_t device_count ACCEL_DEFAULT(0);
  // If `device_count` is 0: the cause, and a suggested fix.
  const char* reason ACCEL_DEFAULT("");
  const char* remedy ACCEL_DEFAULT("");
} accel_backend_info;

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

// Pageable host memory ("ordinary"), page-locked host memory that devices can
// access, device memory, and managed memory, which the driver migrates between
// the host and the device.
#define ACCEL_MEMORY_KINDS(X, T)            \
  X(T, ACCEL_MEMORY_ORDINARY, kOrdinary, 0) \
  X(T, ACCEL_MEMORY_PINNED, kPinned, 1)     \
  X(T, ACCEL_MEMORY_DEVICE, kDevice, 2)     \
  X(T, ACCEL_MEMORY_MANAGED, kManaged, 3)
ACCEL_ENUM(accel_memory_kind, ACCEL_MEMORY_KINDS);

// What an accel_location refers to.
#define ACCEL_LOCATION_TYPES(X, T)        \
  X(T, ACCEL_LOCATION_NONE, kNone, 0)     \
  X(T, ACCEL_LOCATION_DEVICE, kDevice, 1) \
  X(T, ACCEL_LOCATION_HOST, kHost, 2)
ACCEL_ENUM(accel_location_type, ACCEL_LOCATION_TYPES);

// Identifies a device or the host. A device's location is only valid within one
// process.
typedef struct accel_location {
  accel_location_type type ACCEL_DEFAULT(ACCEL_LOCATION_NONE);
  // For a device: the index of its backend in accel_list_backends, and its
  // ordinal within that backend.
  uint32_t backend ACCEL_DEFAULT(0);
  uint32_t index ACCEL_DEFAULT(0);
} accel_location;

// Access permissions for mapped memory.
#define ACCEL_ACCESSES(X, T)        \
  X(T, ACCEL_ACCESS_NONE, kNone, 0) \
  X(T, ACCEL_ACCESS_READ, kRead, 1) \
  X(T, ACCEL_ACCESS_READ_WRITE, kReadWrite, 3)
ACCEL_ENUM(accel_access, ACCEL_ACCESSES);

// Gives `location` the permissions `flags` for mapped memory.
typedef struct accel_mem_access_desc {
  accel_location location ACCEL_DEFAULT({});
  accel_access flags ACCEL_DEFAULT(ACCEL_ACCESS_NONE);
} accel_mem_access_desc;

// The allocation that contains a pointer. For pageable memory, only `kind` is
// set.
typedef struct accel_pointer_info {
  accel_memory_kind kind ACCEL_DEFAULT(ACCEL_MEMORY_ORDINARY);
  // The device that owns the allocation.
  accel_location location ACCEL_DEFAULT({});
  // The allocation's first address, and its length in bytes.
  void* base ACCEL_DEFAULT(nullptr);
  size_t size ACCEL_DEFAULT(0);
} accel_pointer_info;

// A device's memory usage, in bytes.
typedef struct accel_memory_usage {
  size_t total ACCEL_DEFAULT(0);
  size_t free ACCEL_DEFAULT(0);
  // False if the driver does not report free memory; `free` is then 0.
  bool free_is_known ACCEL_DEFAULT(false);
} accel_memory_usage;

// Placement constraints for accel_range_reserve.
typedef struct accel_reserve_options {
  // The required start address, or null for any.
  void* address ACCEL_DEFAULT(nullptr);
  // The alignment in bytes: a power of two, or 0 for the granularity.
  size_t alignment ACCEL_DEFAULT(0);
} accel_reserve_options;

// What happens to the contents of paused memory.
#define ACCEL_PAUSE_MODES(X, T)                                         \
  /* They are saved in pinned host memory, which resuming frees. */     \
  X(T, ACCEL_PAUSE_KEEP, kKeep, 0)                                      \
  /* They are saved, and the host memory is kept for the next pause. */ \
  X(T, ACCEL_PAUSE_KEEP_AND_REUSE, kKeepAndReuse, 1)                    \
  /* They are undefined after resuming. */                              \
  X(T, ACCEL_PAUSE_DISCARD, kDiscard, 2)
ACCEL_ENUM(accel_pause_mode, ACCEL_PAUSE_MODES);

// The statistics of a device's stream-ordered pool.
typedef struct accel_pool_stats {
  // Bytes in live buffers, each rounded up to 256 bytes.
  size_t used ACCEL_DEFAULT(0);
  // Bytes allocated from the driver, and their maximum since the last reset.
  size_t reserved ACCEL_DEFAULT(0);
  size_t peak_reserved ACCEL_DEFAULT(0);
  // The number of live buffers.
  size_t buffers ACCEL_DEFAULT(0);
} accel_pool_stats;

//===----------------------------------------------------------------------===//
// Commands
//===----------------------------------------------------------------------===//

// Describes a fill of `depth` slices of `height` rows of `width` elements.
// Padding between rows is never written.
//
// A C initializer sets omitted fields to 0, so the C functions treat an
// `element_size` of 0 as 1, and a `height` and `depth` that are both 0 as 1.
// They reject a `depth` of 0 with a nonzero `height`, unless there is a slice
// pitch. Any other dimension of 0 makes the fill empty.
typedef struct accel_memset_desc {
  // Device or pinned memory. `dst` and both pitches must be multiples of
  // `element_size`.
  void* dst ACCEL_DEFAULT(nullptr);
  // 1, 2, 4, 8 or 16 bytes.
  size_t element_size ACCEL_DEFAULT(1);
  size_t width ACCEL_DEFAULT(0);
  size_t height ACCEL_DEFAULT(1);
  // Bytes from the start of one row to the next; 0 means tightly packed.
  size_t pitch ACCEL_DEFAULT(0);
  // Bytes 0 to 7 and 8 to 15 of the element, little-endian.
  uint64_t value ACCEL_DEFAULT(0);
  uint64_t value_high ACCEL_DEFAULT(0);
  size_t depth ACCEL_DEFAULT(1);
  // Bytes from the start of one slice to the next; 0 means `height` rows.
  size_t slice_pitch ACCEL_DEFAULT(0);
} accel_memset_desc;
#define ACCEL_MEMSET_DESC_INIT {NULL, 1, 0, 1, 0, 0, 0, 1, 0}

// Describes a copy of `depth` slices of `height` rows of `width` bytes from
// `src` to `dst`. Pitches and omitted fields are as in accel_memset_desc. The
// two regions must not overlap unless they are identical, in which case the
// copy does nothing.
typedef struct accel_copy_desc {
  void* dst ACCEL_DEFAULT(nullptr);
  const void* src ACCEL_DEFAULT(nullptr);
  size_t width ACCEL_DEFAULT(0);
  size_t height ACCEL_DEFAULT(1);
  size_t dst_pitch ACCEL_DEFAULT(0);
  size_t src_pitch ACCEL_DEFAULT(0);
  size_t depth ACCEL_DEFAULT(1);
  size_t dst_slice_pitch ACCEL_DEFAULT(0);
  size_t src_slice_pitch ACCEL_DEFAULT(0);
} accel_copy_desc;
#define ACCEL_COPY_DESC_INIT {NULL, NULL, 0, 1, 0, 0, 1, 0, 0}

// Cache eviction priorities: streaming lines are evicted first, and persisting
// lines last.
#define ACCEL_ACCESS_PROPERTIES(X, T)                  \
  X(T, ACCEL_ACCESS_PROPERTY_NORMAL, kNormal, 0)       \
  X(T, ACCEL_ACCESS_PROPERTY_STREAMING, kStreaming, 1) \
  X(T, ACCEL_ACCESS_PROPERTY_PERSISTING, kPersisting, 2)
ACCEL_ENUM(accel_access_property, ACCEL_ACCESS_PROPERTIES);

// A cache hint for the `size` bytes at `base`: the fraction `hit_ratio` of the
// accesses get the property `hit`, and the rest get `miss`. If these three
// fields are all 0, as when a C initializer omits them, they take their
// defaults.
typedef struct accel_access_policy_window {
  const void* base ACCEL_DEFAULT(nullptr);
  size_t size ACCEL_DEFAULT(0);
  float hit_ratio ACCEL_DEFAULT(1);
  accel_access_property hit ACCEL_DEFAULT(ACCEL_ACCESS_PROPERTY_PERSISTING);
  accel_access_property miss ACCEL_DEFAULT(ACCEL_ACCESS_PROPERTY_STREAMING);
} accel_access_policy_window;
#define ACCEL_ACCESS_POLICY_WINDOW_INIT             \
  {NULL, 0, 1.0f, ACCEL_ACCESS_PROPERTY_PERSISTING, \
   ACCEL_ACCESS_PROPERTY_STREAMING}

// The dimensions of a kernel launch.
typedef struct accel_launch_config {
  // Blocks per grid, and threads per block. A grid with a dimension of 0 is
  // empty, and runs nothing. The C functions reject a grid whose only zeros are
  // trailing, since an incomplete initializer such as {4} produces that.
  accel_dim3 grid ACCEL_DEFAULT({});
  accel_dim3 block ACCEL_DEFAULT({});
  // Bytes of dynamic shared memory per block.
  size_t shared_memory ACCEL_DEFAULT(0);
} accel_launch_config;
#define ACCEL_LAUNCH_CONFIG_INIT {{1, 1, 1}, {1, 1, 1}, 0}

// A kernel's `count` arguments: `values[i]` points to argument i, which has
// `sizes[i]` bytes. They are copied before the launch call returns.
typedef struct accel_launch_args {
  size_t count ACCEL_DEFAULT(0);
  const void* const* values ACCEL_DEFAULT(nullptr);
  const size_t* sizes ACCEL_DEFAULT(nullptr);
} accel_launch_args;

// How the blocks of a launch are scheduled. Fields are only ever appended, and
// a field of 0 means its default. A caller that sets a field which the library
// does not know gets ACCEL_UNIMPLEMENTED.
typedef struct accel_launch_attributes {
  // sizeof(accel_launch_attributes), as the caller was built.
  size_t struct_size ACCEL_DEFAULT(sizeof(accel_launch_attributes));
  // Blocks per cluster. Each dimension must divide that of the grid, and the
  // product must not exceed the kernel's `max_cluster_blocks` unless it is 1.
  accel_dim3 cluster ACCEL_DEFAULT({});
  // All blocks run concurrently, so the kernel may call `grid.sync()`. The grid
  // must not exceed `max_cooperative_blocks` of accel_occupancy. Requires
  // `cooperative_launch`.
  bool cooperative ACCEL_DEFAULT(false);
  // A hint: the kernel may start before the previous launch has finished, and
  // waits for that launch in `cudaGridDependencySynchronize()`.
  bool dependent ACCEL_DEFAULT(false);
  // Must be 0. Without it, a later field would lie in uninitialized padding.
  uint8_t reserved[2] ACCEL_DEFAULT({});
} accel_launch_attributes;
#define ACCEL_LAUNCH_ATTRIBUTES_INIT \
  {sizeof(accel_launch_attributes), {1, 1, 1}, false, false, {0, 0}}

// The number of blocks of a launch that can run concurrently.
typedef struct accel_occupancy {
  // On one compute unit, and on the whole device.
  uint32_t blocks_per_compute_unit ACCEL_DEFAULT(0);
  uint32_t blocks_per_device ACCEL_DEFAULT(0);
  // In a cooperative launch; 0 without `cooperative_launch`.
  uint32_t max_cooperative_blocks ACCEL_DEFAULT(0);
} accel_occupancy;

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

// `size` bytes at `data`, within one allocation.
typedef struct accel_memory_span {
  const void* data ACCEL_DEFAULT(nullptr);
  size_t size ACCEL_DEFAULT(0);
} accel_memory_span;

// The memory that a recorded command reads and writes. A write implies a read.
// A command that declares no span is ordered against every other command. A
// launch's pointer argument that matches no span counts as a write of its whole
// allocation.
typedef struct accel_footprint {
  const accel_memory_span* reads ACCEL_DEFAULT(nullptr);
  size_t read_count ACCEL_DEFAULT(0);
  const accel_memory_span* writes ACCEL_DEFAULT(nullptr);
  size_t write_count ACCEL_DEFAULT(0);
} accel_footprint;

// The options of a launch in a command list.
typedef struct accel_launch_options {
  accel_footprint footprint ACCEL_DEFAULT({});
  // The launch's access policy window; a size of 0 means none.
  accel_access_policy_window window ACCEL_DEFAULT({});
} accel_launch_options;

// All parameters of a launch, for the functions that end in `_with_desc`.
typedef struct accel_launch_desc {
  // sizeof(accel_launch_desc), as the caller was built.
  size_t struct_size ACCEL_DEFAULT(sizeof(accel_launch_desc));
  accel_launch_config config ACCEL_DEFAULT({});
  accel_launch_args args ACCEL_DEFAULT({});
  // Optional. The kind of each argument, which is checked against its
  // parameter's. An argument that is a struct or of unknown kind counts as
  // bytes, which every parameter of that size accepts.
  const accel_value_kind* argument_kinds ACCEL_DEFAULT(nullptr);
  // Optional. A stream ignores the footprint.
  const accel_launch_options* options ACCEL_DEFAULT(nullptr);
  // Optional.
  const accel_launch_attributes* attributes ACCEL_DEFAULT(nullptr);
} accel_launch_desc;
#define ACCEL_LAUNCH_DESC_INIT \
  {sizeof(accel_launch_desc),  \
   ACCEL_LAUNCH_CONFIG_INIT,   \
   {0, NULL, NULL},            \
   NULL,                       \
   NULL,                       \
   NULL}

// The statistics of a compiled graph.
typedef struct accel_graph_info {
  // The number of recorded commands.
  size_t commands ACCEL_DEFAULT(0);
  // The number of nodes that they compiled to, and of dependencies between
  // those nodes.
  size_t nodes ACCEL_DEFAULT(0);
  size_t edges ACCEL_DEFAULT(0);
  // The number of subgraphs, which are separated by uncaptured native calls and
  // by copies that go through the host.
  size_t segments ACCEL_DEFAULT(0);
  // The number of native calls that were captured into the graph.
  size_t captured_calls ACCEL_DEFAULT(0);
  // The number of times that dependencies were computed: 1, unless updates
  // required recompiling.
  size_t plans ACCEL_DEFAULT(0);
} accel_graph_info;

//===----------------------------------------------------------------------===//
// Semaphores
//===----------------------------------------------------------------------===//

// Semaphore types. A binary semaphore can only be imported.
#define ACCEL_SEMAPHORE_KINDS(X, T)            \
  X(T, ACCEL_SEMAPHORE_TIMELINE, kTimeline, 0) \
  X(T, ACCEL_SEMAPHORE_BINARY, kBinary, 1)     \
  X(T, ACCEL_SEMAPHORE_KEYED_MUTEX, kKeyedMutex, 2)
ACCEL_ENUM(accel_semaphore_kind, ACCEL_SEMAPHORE_KINDS);

// NOLINTEND(modernize-*)

#endif  // ACCEL_TYPES_H_
