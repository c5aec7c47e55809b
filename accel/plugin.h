// The function table that a backend plugin implements.
//
// A plugin is a library named libaccel_<backend>.so that exports
// accel_get_plugin(). It only translates calls to a vendor's API. The runtime
// validates every call first, and guarantees the following:
//
//  * Addresses are inside live allocations, aligned and accessible. No request
//    is empty. Launches are within the limits that the plugin reported.
//  * An object is destroyed only after the work that uses it has finished, and
//    before its device is closed. Such calls may block. Events are the
//    exception; see release_event.
//  * Commands for one stream come from one thread at a time, though not always
//    the same one. Any other calls may be concurrent.
//  * No stream is made to wait for work that has not been submitted, except
//    through wait_semaphore.
//
// A plugin must preserve the calling thread's current vendor device, must not
// let exceptions escape, and must not initialize a driver before start().

#ifndef ACCEL_PLUGIN_H_
#define ACCEL_PLUGIN_H_

// NOLINTBEGIN(modernize-*): this header is also C.

#include "accel/types.h"

#ifdef __cplusplus
extern "C" {
#endif

// Incremented only for a change that appending to a struct cannot express.
#define ACCEL_PLUGIN_ABI_VERSION 1

// Opaque handles that the plugin defines. The runtime only passes them back.
typedef struct accel_native_device_s* accel_native_device;
typedef struct accel_native_stream_s* accel_native_stream;
typedef struct accel_native_event_s* accel_native_event;
typedef struct accel_native_memory_s* accel_native_memory;
typedef struct accel_native_module_s* accel_native_module;
typedef struct accel_native_kernel_s* accel_native_kernel;
typedef struct accel_native_semaphore_s* accel_native_semaphore;
typedef struct accel_native_graph_s* accel_native_graph;
typedef struct accel_native_capture_s* accel_native_capture;

// The limits and cost hints with which the runtime plans a device's commands.
typedef struct accel_device_traits {
  size_t struct_size ACCEL_DEFAULT(sizeof(accel_device_traits));
  // Identifies the driver instance. A plugin's devices with the same value
  // share pinned memory and events.
  uint32_t driver ACCEL_DEFAULT(0);

  // The maximum element size that fill() supports in 1, 2 and 3 dimensions, or
  // 0 if it supports none. The runtime uses its own kernel for other fills.
  size_t max_fill_element_1d ACCEL_DEFAULT(0);
  size_t max_fill_element_2d ACCEL_DEFAULT(0);
  size_t max_fill_element_3d ACCEL_DEFAULT(0);
  // fill() is correct and asynchronous on pinned host memory.
  bool fills_pinned_memory ACCEL_DEFAULT(false);
  // Cost hints. fill() is slower than a kernel on more than `narrow_fill_rows`
  // rows that are narrower than `narrow_fill_bytes`.
  size_t narrow_fill_bytes ACCEL_DEFAULT(0);
  size_t narrow_fill_rows ACCEL_DEFAULT(0);

  // The maximum pitch and height of a 2D fill() or copy().
  size_t max_pitch ACCEL_DEFAULT(0);
  // One fill() or copy() may span several mappings of an address range.
  bool commands_span_mappings ACCEL_DEFAULT(false);

  // set_window() affects only subsequent launches, so a single launch or graph
  // node can have its own window.
  bool launch_windows ACCEL_DEFAULT(false);
  // Graph nodes support the same fills as fill().
  bool graph_fills ACCEL_DEFAULT(false);
  // Cost hints. In a graph, a kernel is faster than a fill or copy node of up
  // to this size.
  size_t small_graph_fill_bytes ACCEL_DEFAULT(0);
  size_t small_graph_copy_bytes ACCEL_DEFAULT(0);

  // Cost hint. Batch entries of up to this size are merged into one command.
  size_t max_batched_bytes ACCEL_DEFAULT(16 << 20);
  // Cost hints. Within device memory, copy() is slower than a kernel for 2D
  // copies; and for 1D copies of at least this size whose addresses differ
  // modulo 4.
  bool slow_pitched_copies ACCEL_DEFAULT(false);
  size_t slow_misaligned_copy_bytes ACCEL_DEFAULT(SIZE_MAX);
  // The maximum size of a 1D copy() from pageable memory to the device. Such a
  // copy has read its source when it returns, and does not wait for the stream.
  size_t max_ordinary_upload ACCEL_DEFAULT(0);
  // copy_batch() supports 1D copies to or from pinned memory. It is faster than
  // a kernel for a few entries, and for entries of at least this size.
  size_t min_copy_batch_bytes ACCEL_DEFAULT(SIZE_MAX);
  // fill_batch() and copy_batch() support any 1D or 2D entry, and are faster
  // than kernels.
  bool native_batches ACCEL_DEFAULT(false);
  // Any host thread can access device memory at full speed.
  bool host_uses_memory ACCEL_DEFAULT(false);
  // Tail padding that `struct_size` includes in plugins whose struct ends here.
  uint8_t reserved[6] ACCEL_DEFAULT({});

  // Mappings are limited in number or unreliable, so the pool uses allocate()
  // even if the device supports virtual memory.
  bool prefers_allocations ACCEL_DEFAULT(false);
  // set_access() can grant a peer access to a mapping that is in use.
  bool grants_access_in_use ACCEL_DEFAULT(false);
  // Cost hints. To or from pinned memory, a 2D copy() is slower than a kernel:
  // always, or only if a pitch is not a multiple of 4 bytes.
  bool slow_pitched_host_copies ACCEL_DEFAULT(false);
  bool slow_misaligned_host_pitches ACCEL_DEFAULT(false);
  // Tail padding, like `reserved`.
  uint8_t reserved2[4] ACCEL_DEFAULT({});

  // copy() may wait for the stream if an operand is managed memory, so the
  // runtime uses its own kernel.
  bool blocks_on_managed_copies ACCEL_DEFAULT(false);
} accel_device_traits;

// Graph node types.
#define ACCEL_NODE_KINDS(X, T)        \
  X(T, ACCEL_NODE_LAUNCH, kLaunch, 0) \
  X(T, ACCEL_NODE_FILL, kFill, 1)     \
  X(T, ACCEL_NODE_COPY, kCopy, 2)     \
  X(T, ACCEL_NODE_CAPTURE, kCapture, 3)
ACCEL_ENUM(accel_node_kind, ACCEL_NODE_KINDS);

// One node of a graph. `kind` selects the fields that apply.
typedef struct accel_graph_node {
  accel_node_kind kind ACCEL_DEFAULT(ACCEL_NODE_LAUNCH);

  // ACCEL_NODE_LAUNCH: the parameters of launch().
  accel_native_kernel kernel ACCEL_DEFAULT(nullptr);
  accel_launch_config config ACCEL_DEFAULT({});
  accel_launch_args args ACCEL_DEFAULT({});
  // The launch's access policy window; a size of 0 means none.
  accel_access_policy_window window ACCEL_DEFAULT({});

  // ACCEL_NODE_FILL: the parameter of fill().
  accel_memset_desc fill ACCEL_DEFAULT({});

  // ACCEL_NODE_COPY: the parameters of copy().
  accel_copy_desc copy ACCEL_DEFAULT({});
  accel_memory_kind dst_kind ACCEL_DEFAULT(ACCEL_MEMORY_DEVICE);
  accel_memory_kind src_kind ACCEL_DEFAULT(ACCEL_MEMORY_DEVICE);

  // ACCEL_NODE_CAPTURE: a result of capture_native().
  accel_native_capture capture ACCEL_DEFAULT(nullptr);
} accel_graph_node;

// A dependency: the node at index `to` starts after the node at the lower index
// `from` has finished.
typedef struct accel_graph_edge {
  uint32_t from ACCEL_DEFAULT(0);
  uint32_t to ACCEL_DEFAULT(0);
} accel_graph_edge;

// The nodes and edges that create_graph() compiles.
typedef struct accel_graph_desc {
  const accel_graph_node* const* nodes ACCEL_DEFAULT(nullptr);
  size_t node_count ACCEL_DEFAULT(0);
  // Unique, and sorted by `to`.
  const accel_graph_edge* edges ACCEL_DEFAULT(nullptr);
  size_t edge_count ACCEL_DEFAULT(0);
} accel_graph_desc;

// The parameters of wait_semaphore() and signal_semaphore().
typedef struct accel_native_semaphore_op {
  accel_native_semaphore semaphore ACCEL_DEFAULT(nullptr);
  accel_semaphore_kind kind ACCEL_DEFAULT(ACCEL_SEMAPHORE_TIMELINE);
  // For a timeline: the value to wait for or signal.
  uint64_t value ACCEL_DEFAULT(0);
  // For a keyed mutex: the key to acquire or release it with.
  uint64_t key ACCEL_DEFAULT(0);
  int64_t timeout_ns ACCEL_DEFAULT(ACCEL_FOREVER);
} accel_native_semaphore_op;

// The plugin's function table. Entries are only ever appended. The entries of a
// capability that no device reports may be null.
typedef struct accel_plugin {
  // sizeof(accel_plugin) and ACCEL_PLUGIN_ABI_VERSION, as the plugin was built.
  size_t struct_size;
  uint32_t abi_version;

  // Returns the message of the calling thread's last failed call, including the
  // vendor's name for the error.
  const char* (*last_error)(void);

  //===--- Devices --------------------------------------------------------===//

  // Initializes the driver; called once. Sets `driver_version` and
  // `device_count` in `info`, or `reason` and `remedy` if there is no device.
  accel_code (*start)(accel_backend_info* info);
  // Sets `*info` and `*traits` for device `index`. Both must remain valid until
  // the process exits. The runtime sets `backend` and `index` in its own copy.
  accel_code (*describe_device)(uint32_t index, const accel_device_info** info,
                                const accel_device_traits** traits);
  // Opens device `index`, and returns it in `*device`. May be called again
  // before an earlier instance of the device is closed.
  accel_code (*open_device)(uint32_t index, accel_native_device* device);
  // Closes `device`, which is from open_device() or borrow_context().
  void (*close_device)(accel_native_device device);

  //===--- Memory ---------------------------------------------------------===//

  // Sets `*usage` to the total and free memory of `device`.
  accel_code (*query_memory_usage)(accel_native_device device,
                                   accel_memory_usage* usage);
  // Allocates `size` bytes, a multiple of 256, of device, pinned or managed
  // memory according to `kind`, and sets `*data` to an address that is aligned
  // to 256 bytes. Returns ACCEL_RESOURCE_EXHAUSTED if out of memory. In every
  // entry but this and deallocate(), managed memory counts as device memory.
  accel_code (*allocate)(accel_native_device device, accel_memory_kind kind,
                         size_t size, void** data);
  // Frees `data`, which allocate() returned for the same `kind` and `size`.
  void (*deallocate)(accel_native_device device, accel_memory_kind kind,
                     void* data, size_t size);
  // Sets `*info` to the driver's allocation that contains `pointer`. An unknown
  // pointer is ACCEL_MEMORY_ORDINARY, not an error. The runtime sets
  // `location.backend`.
  accel_code (*query_pointer)(accel_native_device device, const void* pointer,
                              accel_pointer_info* info);

  //===--- Streams and events ---------------------------------------------===//

  // Creates an in-order stream with `priority` that does not synchronize with
  // the vendor's default stream, and returns it in `*stream`.
  accel_code (*create_stream)(accel_native_device device, int32_t priority,
                              accel_native_stream* stream);
  // Destroys `stream`, which is from create_stream().
  void (*destroy_stream)(accel_native_device device,
                         accel_native_stream stream);
  // Blocks until the earlier commands of `stream` have finished. Another thread
  // may submit commands to it concurrently.
  accel_code (*synchronize_stream)(accel_native_device device,
                                   accel_native_stream stream);

  // Creates and records a single-use event, and returns it in `*event`. It
  // completes when the earlier commands of `stream` have finished and their
  // writes are visible to the host. If `timed`, it takes a timestamp.
  accel_code (*record_event)(accel_native_device device,
                             accel_native_stream stream, bool timed,
                             accel_native_event* event);
  // Releases `event` without blocking. It may still be pending, and streams may
  // be waiting for it.
  void (*release_event)(accel_native_device device, accel_native_event event);
  // Sets `*complete` to whether `event` has completed, without blocking.
  accel_code (*query_event)(accel_native_device device,
                            accel_native_event event, bool* complete);
  // Blocks until `event` has completed.
  accel_code (*synchronize_event)(accel_native_device device,
                                  accel_native_event event);
  // Sets `*nanoseconds` to the time from `start` to `end`. Both are timed,
  // complete and belong to `device`.
  accel_code (*time_events)(accel_native_device device,
                            accel_native_event start, accel_native_event end,
                            int64_t* nanoseconds);
  // Makes the later commands of `stream` wait for `event`, which belongs to any
  // device with the same `driver`.
  accel_code (*wait_event)(accel_native_device device,
                           accel_native_stream stream,
                           accel_native_event event);

  //===--- Fills and copies -----------------------------------------------===//

  // Enqueues the fill `desc` on `stream`. Its shape is one that the traits
  // allow, and its pitches are not 0.
  accel_code (*fill)(accel_native_device device, accel_native_stream stream,
                     const accel_memset_desc* desc);
  // Enqueues the 1D or 2D copy `desc`, whose pitches are not 0, on `stream`.
  // `dst_kind` and `src_kind` are device or pinned memory that `device` can
  // access, except as `max_ordinary_upload` allows.
  accel_code (*copy)(accel_native_device device, accel_native_stream stream,
                     const accel_copy_desc* desc, accel_memory_kind dst_kind,
                     accel_memory_kind src_kind);

  //===--- Modules --------------------------------------------------------===//

  // Returns how well `device` runs a bundle entry for `target`, such as
  // "amdgcn-amd-amdhsa--gfx942". The highest rank is preferred, and 0 means
  // incompatible.
  uint32_t (*rank_target)(accel_native_device device, const char* target);
  // Loads `desc`, and returns it in `*module`. The format is
  // ACCEL_MODULE_NATIVE or ACCEL_MODULE_SPIRV, and `build_flags` is not null.
  // The image is user input, so the plugin validates whatever its driver does
  // not. It is aligned to 256 bytes, followed by 4096 zero bytes, and valid
  // until the module is unloaded.
  accel_code (*load_module)(accel_native_device device,
                            const accel_module_desc* desc,
                            accel_native_module* module);
  // Unloads `module` and destroys its kernels.
  void (*unload_module)(accel_native_device device, accel_native_module module);
  // Looks up the symbol `name` in `module`, sets `*kernel` and `*info`, and
  // completes any lazy loading. Returns ACCEL_NOT_FOUND if there is no such
  // kernel. Called once per existing name, by one thread at a time per module.
  accel_code (*get_kernel)(accel_native_device device,
                           accel_native_module module, const char* name,
                           accel_native_kernel* kernel,
                           accel_kernel_info* info);
  // Enqueues a launch of `kernel` with `config` and `args` on `stream`. Several
  // threads may launch the same kernel concurrently.
  accel_code (*launch)(accel_native_device device, accel_native_stream stream,
                       accel_native_kernel kernel,
                       const accel_launch_config* config,
                       const accel_launch_args* args);

  //===--- Capability: virtual memory -------------------------------------===//

  // Reserves `size` bytes of addresses, and sets `*base` to the first. `hint`,
  // if not null, is the preferred base; the runtime checks the result. In this
  // section, sizes and addresses are multiples of the granularity.
  accel_code (*reserve)(accel_native_device device, size_t size, void* hint,
                        void** base);
  // Releases the reservation of `size` bytes at `base`.
  void (*unreserve)(accel_native_device device, void* base, size_t size);
  // Allocates `size` bytes of physical memory, which can be exported if
  // `shareable`, and returns it in `*memory`.
  accel_code (*create_physical)(accel_native_device device, size_t size,
                                bool shareable, accel_native_memory* memory);
  // Frees `memory`, which is no longer mapped.
  void (*destroy_physical)(accel_native_device device,
                           accel_native_memory memory);
  // Maps all `size` bytes of `memory` at `address`, which is reserved and
  // unmapped. A call of set_access() follows.
  accel_code (*map)(accel_native_device device, void* address, size_t size,
                    accel_native_memory memory);
  // Unmaps the `size` bytes at `address`, which are exactly one idle mapping.
  accel_code (*unmap)(accel_native_device device, void* address, size_t size);
  // Applies the `count` entries of `descs` to the `size` bytes at `address`,
  // which are exactly one mapping. It is new or idle, except as
  // `grants_access_in_use` allows. `descs` has an entry for every location that
  // was ever granted access to it.
  accel_code (*set_access)(accel_native_device device, void* address,
                           size_t size, const accel_mem_access_desc* descs,
                           size_t count);

  //===--- Capability: access policy windows ------------------------------===//

  // Reserves up to `size` bytes of cache for persisting accesses, and sets
  // `*granted` to the reserved amount. A `size` of 0 restores the original
  // setting and resets persisting lines.
  accel_code (*reserve_cache)(accel_native_device device, size_t size,
                              size_t* granted);
  // Enqueues a command that sets `window` for later launches on `stream`. A
  // size of 0 clears the window.
  accel_code (*set_window)(accel_native_device device,
                           accel_native_stream stream,
                           const accel_access_policy_window* window);

  //===--- Capability: semaphore import -----------------------------------===//

  // Imports `fd` as a semaphore of type `kind`, and returns it in `*semaphore`.
  // Takes ownership of `fd`, even on failure.
  accel_code (*import_semaphore)(accel_native_device device,
                                 accel_semaphore_kind kind, int fd,
                                 accel_native_semaphore* semaphore);
  // Destroys the imported `semaphore`.
  void (*destroy_semaphore)(accel_native_device device,
                            accel_native_semaphore semaphore);
  // Enqueues the wait `op` on `stream`.
  accel_code (*wait_semaphore)(accel_native_device device,
                               accel_native_stream stream,
                               const accel_native_semaphore_op* op);
  // Enqueues the signal `op` on `stream`.
  accel_code (*signal_semaphore)(accel_native_device device,
                                 accel_native_stream stream,
                                 const accel_native_semaphore_op* op);

  //===--- Capability: sharing memory -------------------------------------===//

  // Sets `*fd` to a close-on-exec file descriptor for the shareable `memory`.
  // The caller owns the descriptor.
  accel_code (*export_physical)(accel_native_device device,
                                accel_native_memory memory, int* fd);
  // Imports `fd`, and returns it in `*memory`. `fd` is open but may refer to
  // any file, and the caller keeps ownership. If the memory does not have
  // exactly `size` bytes, this function or map() must fail.
  accel_code (*import_physical)(accel_native_device device, int fd, size_t size,
                                accel_native_memory* memory);

  //===--- Capability: registering host memory ----------------------------===//

  // Pins the `size` writable bytes at `data`, so that `device` can access them
  // at the same address. Registrations do not overlap, but may share a page.
  accel_code (*register_host)(accel_native_device device, void* data,
                              size_t size);
  // Unpins the `size` bytes at `data` that register_host() pinned.
  void (*unregister_host)(accel_native_device device, void* data, size_t size);

  //===--- Optional: each of these may be null ----------------------------===//

  // Makes the driver release any memory that it still retains for the
  // reservation of `size` bytes at `base`, whose physical memory has all been
  // unmapped and destroyed.
  accel_code (*purge_reservation)(accel_native_device device, void* base,
                                  size_t size);
  // Enables copy() on `device` to access allocations of `peer`, which has the
  // same `driver`, and sets `*is_linked` to whether that is possible. May be
  // called repeatedly.
  accel_code (*enable_peer)(accel_native_device device,
                            accel_native_device peer, bool* is_linked);

  // Opens device `index` in the user's `context`, which outlives the device,
  // and returns it in `*device`.
  accel_code (*borrow_context)(uint32_t index, void* context,
                               accel_native_device* device);
  // Sets `*handles` to the vendor's handles for `device` and `stream`, which
  // may be null. The runtime sets `index`.
  accel_code (*get_native_handles)(accel_native_device device,
                                   accel_native_stream stream,
                                   accel_native_handles* handles);
  // Sets `*handle` to the CUevent, hipEvent_t or ze_event_handle_t of `event`.
  accel_code (*get_native_event)(accel_native_device device,
                                 accel_native_event event, void** handle);
  // Wraps the vendor's stream `handle` without taking ownership, and returns
  // the wrapper in `*stream`. Null is the vendor's default stream, if it has
  // one.
  accel_code (*borrow_stream)(accel_native_device device, void* handle,
                              accel_native_stream* stream);
  // Destroys `stream`, which is from borrow_stream(), but not the vendor's
  // stream that it wraps.
  void (*return_stream)(accel_native_device device, accel_native_stream stream);
  // Sets `*is_idle` to whether all work on `stream` has finished, including
  // work submitted directly to its native handle. Not needed if an event that
  // is recorded on an idle stream completes immediately.
  accel_code (*query_stream)(accel_native_device device,
                             accel_native_stream stream, bool* is_idle);
  // Sets `*is_capturing` to whether `stream` is being captured into a graph.
  accel_code (*is_capturing)(accel_native_device device,
                             accel_native_stream stream, bool* is_capturing);
  // Calls `function(user_data)` with `device` current. The work that it submits
  // to the native handle of `stream` is ordered like any other command.
  accel_code (*call_native)(accel_native_device device,
                            accel_native_stream stream,
                            void (*function)(void* user_data), void* user_data);

  //===--- Optional: graphs -----------------------------------------------===//

  // Compiles `desc`, and returns it in `*graph`. If this entry is null or
  // returns ACCEL_UNIMPLEMENTED, the runtime submits the nodes individually.
  // Calls for one graph come from one thread at a time.
  accel_code (*create_graph)(accel_native_device device,
                             const accel_graph_desc* desc,
                             accel_native_graph* graph);
  // Destroys `graph`. Its kernels and memory may already have been destroyed.
  void (*destroy_graph)(accel_native_device device, accel_native_graph graph);
  // Enqueues `graph` on `stream`. Earlier launches of it may still be running
  // on any stream. After ACCEL_UNIMPLEMENTED, the runtime submits the nodes of
  // this launch individually.
  accel_code (*launch_graph)(accel_native_device device,
                             accel_native_stream stream,
                             accel_native_graph graph);
  // Replaces node `index` of `graph` with `node`, which has the same kind and
  // window. Earlier launches are not affected. After any error, the runtime
  // creates a new graph instead.
  accel_code (*update_graph)(accel_native_device device,
                             accel_native_graph graph, size_t index,
                             const accel_graph_node* node);
  // Calls `function(user_data)` as call_native() does, but captures its work
  // into `*capture`, for use as a node, instead of running it. `stream` is an
  // idle stream that the runtime owns.
  accel_code (*capture_native)(accel_native_device device,
                               accel_native_stream stream,
                               void (*function)(void* user_data),
                               void* user_data, accel_native_capture* capture);
  // Destroys `capture`. Graphs that were created from it may outlive it.
  void (*destroy_capture)(accel_native_device device,
                          accel_native_capture capture);

  //===--- Optional: batches ----------------------------------------------===//

  // Enqueues the `count` fills in `descs` on `stream`, which is not being
  // captured. The entries are ones that the traits allow; they may run in any
  // order, and may span mappings.
  accel_code (*fill_batch)(accel_native_device device,
                           accel_native_stream stream,
                           const accel_memset_desc* descs, size_t count);
  // Enqueues the `count` copies in `descs` on `stream`, under the same
  // conditions as fill_batch().
  accel_code (*copy_batch)(accel_native_device device,
                           accel_native_stream stream,
                           const accel_copy_desc* descs, size_t count);

  //===--- Optional: module variables -------------------------------------===//

  // Looks up the variable whose symbol is `name` in `module`, and sets `*data`
  // and `*size` to writable device memory that fill(), copy() and kernels can
  // use until the module is unloaded. Returns ACCEL_NOT_FOUND if there is no
  // such variable. Called by one thread at a time per module.
  accel_code (*get_global)(accel_native_device device,
                           accel_native_module module, const char* name,
                           void** data, size_t* size);

  //===--- Optional: checked kernels --------------------------------------===//

  // Gives `device` a function that returns the buffer or address range that
  // contains `pointer`, or null data if the runtime knows none. A kernel's
  // thread may call it at any time. Called before each load_module().
  void (*set_buffer_finder)(accel_native_device device,
                            accel_memory_span (*find)(const void* pointer));

  //===--- Capabilities: cooperative, cluster and dependent launches ------===//

  // Enqueues a launch as launch() does. `attributes` sets at least one field,
  // and only those that the device supports. No dimension of its cluster is 0,
  // and it is not both cooperative and dependent.
  accel_code (*launch_with_attributes)(
      accel_native_device device, accel_native_stream stream,
      accel_native_kernel kernel, const accel_launch_config* config,
      const accel_launch_args* args, const accel_launch_attributes* attributes);
  // Compiles `desc` as create_graph() does. `attributes` has an element for
  // each node: null, or as for launch_with_attributes() but not cooperative.
  // update_graph() does not change them.
  accel_code (*create_graph_with_attributes)(
      accel_native_device device, const accel_graph_desc* desc,
      const accel_launch_attributes* const* attributes,
      accel_native_graph* graph);

  //===--- Optional: kernel queries ---------------------------------------===//

  // Sets `*occupancy` for a launch of `kernel` with `config`, whose grid is one
  // cluster, and `attributes`, which is not null. `cooperative_launch` requires
  // this entry. Without it, the runtime assumes one block per compute unit.
  accel_code (*get_occupancy)(accel_native_device device,
                              accel_native_kernel kernel,
                              const accel_launch_config* config,
                              const accel_launch_attributes* attributes,
                              accel_occupancy* occupancy);
  // Sets `*handle` to the vendor's handle for `kernel`.
  accel_code (*get_native_kernel)(accel_native_device device,
                                  accel_native_kernel kernel, void** handle);
} accel_plugin;

// Returns the plugin's function table, which must remain valid until the
// process exits.
const accel_plugin* accel_get_plugin(void);

#ifdef __cplusplus
}  // extern "C"
#endif

// NOLINTEND(modernize-*)

#endif  // ACCEL_PLUGIN_H_
