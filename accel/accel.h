// accel's C interface: all that libaccel.so exports. These rules apply to every
// function, and are not repeated below.
//
// Errors. A function returns ACCEL_OK, or an error code whose message is in
// accel_last_error(). A rejected call changes nothing; one that fails after
// submitting part of its work also fails the stream. Any function may return:
//  * ACCEL_INVALID_ARGUMENT for a handle that is null, destroyed or of another
//    type, an unknown enumerator, or a null pointer that is not optional.
//  * ACCEL_RESOURCE_EXHAUSTED if the host or the device is out of memory, even
//    after pending frees have finished and pools have been trimmed. The device
//    remains usable.
//  * ACCEL_INTERNAL or ACCEL_UNAVAILABLE for a driver error, a kernel fault or
//    a lost device.
//  * ACCEL_FAILED_PRECONDITION in a child process that was forked after its
//    parent opened a device, created a semaphore or started a trace.
// ACCEL_UNIMPLEMENTED means that the device lacks a capability that the
// function requires; capabilities are fields of accel_device_properties.
//
// Ownership. The caller owns each handle that a function returns, and passes it
// to the matching destroy function. Destroying never blocks, accepts null, and
// is safe while queued work uses the object: children keep their parents alive,
// and memory and modules are released after that work. Descriptors, arrays and
// strings are read only during the call. A file descriptor, whether passed in
// or returned, is the caller's to close; a returned one is close-on-exec.
//
// Thread safety. Any thread may call any function on any handle, concurrently.
// The calling thread's current CUDA context or HIP device is preserved.
//
// Deferred commands. While a stream's wait is unsatisfied or its host callback
// is running, its later commands are deferred: they are queued on the host, and
// submitted to the driver afterwards.

#ifndef ACCEL_ACCEL_H_
#define ACCEL_ACCEL_H_

// NOLINTBEGIN(modernize-*): this header is also C.

#include "accel/types.h"

#ifdef __cplusplus
extern "C" {
#endif

// Opaque handles.
typedef struct accel_device_s* accel_device;
typedef struct accel_stream_s* accel_stream;
typedef struct accel_event_s* accel_event;
typedef struct accel_semaphore_s* accel_semaphore;
typedef struct accel_buffer_s* accel_buffer;
typedef struct accel_range_s* accel_range;
typedef struct accel_growable_s* accel_growable;
typedef struct accel_physical_memory_s* accel_physical_memory;
typedef struct accel_module_s* accel_module;
typedef struct accel_kernel_s* accel_kernel;
typedef struct accel_command_list_s* accel_command_list;
typedef struct accel_graph_s* accel_graph;

//===----------------------------------------------------------------------===//
// Diagnostics
//===----------------------------------------------------------------------===//

// Returns the message of the calling thread's last failed call, or "" if there
// is none. The message starts with the name of the function that failed, and is
// valid until the thread's next failed call.
const char* accel_last_error(void);

// Sets the name that error messages and traces show for `handle`, which may be
// of any type, to a copy of the `size` bytes at `name`. A `size` of 0 removes
// the name. Returns ACCEL_INVALID_ARGUMENT if `size` exceeds 1,024.
accel_code accel_set_name(void* handle, const char* name, size_t size);

// Sets `*text` to a human-readable report on each blocked or failed stream:
// what it waits for, where the signal is, and which commands are deferred. The
// text is empty if there is no such stream, and is valid until the calling
// thread's next call of this function.
accel_code accel_explain_waits(const char** text);

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

// Starts every backend, and sets `*backends` to an array of `*count` entries,
// which includes the backends that have no device. The array is valid until the
// process exits.
accel_code accel_list_backends(const accel_backend_info* const** backends,
                               size_t* count);

// Starts every backend, and sets `*infos` to an array that describes each of
// the `*count` devices. The array is valid until the process exits.
accel_code accel_list_devices(const accel_device_info* const** infos,
                              size_t* count);

// Opens the device called `name`, and returns it in `*device`. `name` is
// "backend" or "backend:index", which starts only that backend; or "local-rank"
// or "backend:local-rank", which assigns a device to each rank on a machine. A
// null or empty `name` selects $ACCEL_DEVICE or, if that is unset, the first
// device of the most preferred accel_device_kind that opens.
//
// Returns ACCEL_INVALID_ARGUMENT if `name` is malformed, and ACCEL_NOT_FOUND if
// there is no such backend or device.
accel_code accel_device_open(const char* name, accel_device* device);

// Opens the device called `name` in `context`, and returns it in `*device`.
// `context` is a CUcontext or ze_context_handle_t that the caller owns, and
// must outlive the device and all objects created from it. The same GPU in two
// contexts counts as two devices with different drivers.
//
// Returns the errors of accel_device_open, and ACCEL_UNIMPLEMENTED if the
// backend has no contexts.
accel_code accel_device_borrow(const char* name, void* context,
                               accel_device* device);

// Destroys the handle `device`. The device closes once no other handle or
// object refers to it.
accel_code accel_device_destroy(accel_device device);

// Sets `*info` to the name, limits and capabilities of `device`. The struct is
// valid until the process exits.
accel_code accel_device_get_info(accel_device device,
                                 const accel_device_info** info);

// Sets `*location` to the value that identifies `device` in an
// accel_mem_access_desc or accel_pointer_info.
accel_code accel_device_get_location(accel_device device,
                                     accel_location* location);

// Sets `*usage` to the total and free memory of `device`, as its driver reports
// them.
accel_code accel_device_get_memory_usage(accel_device device,
                                         accel_memory_usage* usage);

// Sets `*handles` to the vendor's handles for `device`. Ownership is not
// transferred, and `handles->stream` is null.
accel_code accel_device_get_native(accel_device device,
                                   accel_native_handles* handles);

// Blocks until every stream of `device` has finished its earlier commands, then
// completes pending frees. Does not wait for another device's work.
//
// Returns the error of a failed stream, which remains failed until
// accel_stream_synchronize. The error of a destroyed stream is returned once.
accel_code accel_device_synchronize(accel_device device);

//===----------------------------------------------------------------------===//
// Buffers
//
// Freeing or unmapping memory waits for the streams of the devices that can
// have used it, and for no others. Those devices are its owner, the devices
// that were granted access, those whose commands or launch arguments named it,
// and those on whose stream accel_stream_declare_use was called. For pinned and
// managed memory, and for a range that the host has access to, they are all
// devices.
//===----------------------------------------------------------------------===//

// Allocates `size` bytes of uninitialized memory on `device`, and returns its
// handle in `*buffer` and its address, aligned to 256 bytes, in `*data`. If
// `size` is 0, `*data` is null.
//
// ACCEL_MEMORY_MANAGED requires `managed_memory`. Commands treat it as device
// memory, and the host may access it while no unfinished command uses it.
//
// Returns ACCEL_INVALID_ARGUMENT if `kind` is ACCEL_MEMORY_ORDINARY.
accel_code accel_buffer_allocate(accel_device device, accel_memory_kind kind,
                                 size_t size, accel_buffer* buffer,
                                 void** data);

// Destroys `buffer`. Its addresses become invalid for new commands immediately.
// Its memory is freed in the background, or returned to the pool, after the
// earlier work that can have used it.
accel_code accel_buffer_destroy(accel_buffer buffer);

// Memory that the caller owns. It must remain valid until its buffer is
// destroyed and the work that can use it has finished.
typedef struct accel_foreign_memory {
  // The address and the length in bytes.
  void* data ACCEL_DEFAULT(nullptr);
  size_t size ACCEL_DEFAULT(0);
  // Optional. Called with `user_data` on a background thread once the memory is
  // no longer used. Not called if creating the buffer fails.
  void (*release)(void* user_data) ACCEL_DEFAULT(nullptr);
  void* user_data ACCEL_DEFAULT(nullptr);
} accel_foreign_memory;

// Pins the pageable host memory that `memory` describes for `device`, until the
// handle returned in `*buffer` is destroyed. Requires `registers_host_memory`.
//
// Returns ACCEL_ALREADY_EXISTS if the memory overlaps another buffer.
accel_code accel_buffer_register_host(accel_device device,
                                      const accel_foreign_memory* memory,
                                      accel_buffer* buffer);

// Wraps `memory`, which another library allocated on `device`, in a handle that
// is returned in `*buffer`. Commands also accept such memory without a buffer;
// with one they skip a driver query, and are checked against `memory->size`.
//
// Returns ACCEL_INVALID_ARGUMENT if it is neither device nor pinned memory of
// `device`, ACCEL_OUT_OF_RANGE if it extends past the driver's allocation, and
// ACCEL_ALREADY_EXISTS if it overlaps another buffer.
accel_code accel_buffer_borrow(accel_device device,
                               const accel_foreign_memory* memory,
                               accel_buffer* buffer);

// Sets `*info` to the kind, owner and extent of the allocation that contains
// `pointer`, which another library may have made on an open device. An unknown
// `pointer` is not an error: it is reported as ACCEL_MEMORY_ORDINARY.
accel_code accel_query_pointer(const void* pointer, accel_pointer_info* info);

//===----------------------------------------------------------------------===//
// Virtual memory
//
// These functions require `virtual_memory`. The offsets and sizes of ranges and
// physical memory must be multiples of the device's `granularity`, and sizes
// must not be 0; otherwise the result is ACCEL_INVALID_ARGUMENT. Bytes beyond
// the end of a range are ACCEL_OUT_OF_RANGE, and modifying a paused range is
// ACCEL_FAILED_PRECONDITION. A hole is an unmapped part of a range.
//===----------------------------------------------------------------------===//

// Creates a buffer of size 0 on `device` that can grow to `capacity` bytes
// without moving. Returns its handle in `*growable` and its address in `*data`.
// Its capacity and size need not be multiples of the granularity.
accel_code accel_growable_create(accel_device device, size_t capacity,
                                 accel_growable* growable, void** data);

// Destroys `growable`, and frees its memory as accel_buffer_destroy does.
accel_code accel_growable_destroy(accel_growable growable);

// Resizes `growable` to `size` bytes, preserving the contents up to the smaller
// of the two sizes. Growing does not wait for the device. Shrinking may unmap
// memory, and then blocks and fails as accel_range_unmap does.
//
// Returns ACCEL_OUT_OF_RANGE if `size` exceeds the capacity, and
// ACCEL_FAILED_PRECONDITION if `growable` is paused.
accel_code accel_growable_resize(accel_growable growable, size_t size);

// Sets `*size` to the size of `growable` in bytes, and `*committed` to the
// physical memory that backs it: at most 1/16 and one granule more than
// `*size`, or 0 while it is paused.
accel_code accel_growable_get_size(accel_growable growable, size_t* size,
                                   size_t* committed);

// Releases the physical memory of `growable` to the driver; `mode` determines
// whether its contents are saved. Blocks and fails as accel_range_pause does.
accel_code accel_growable_pause(accel_growable growable, accel_pause_mode mode);

// Restores the physical memory of a paused `growable` at the same address, as
// accel_range_resume does.
accel_code accel_growable_resume(accel_growable growable);

// Allocates `size` bytes of physical memory, which has no address until it is
// mapped, on `device`, and returns it in `*memory`. If `shareable`, which
// requires `shares_memory`, it is zero-filled and can be exported; otherwise it
// is uninitialized.
accel_code accel_physical_memory_create(accel_device device, size_t size,
                                        bool shareable,
                                        accel_physical_memory* memory);

// Destroys the handle `memory`. The memory is freed once it is not mapped.
accel_code accel_physical_memory_destroy(accel_physical_memory memory);

// Sets `*fd` to a new file descriptor for `memory`, which any process can
// import. Requires `shares_memory`.
//
// Returns ACCEL_FAILED_PRECONDITION unless `memory` was created as shareable.
accel_code accel_physical_memory_export(accel_physical_memory memory, int* fd);

// Imports the physical memory that was exported as `fd` on `device`, and
// returns it in `*memory`. `size` must be the size that it was created with. No
// mapping of it can be granted more than `access`. Requires `shares_memory`.
//
// Returns ACCEL_INVALID_ARGUMENT if `fd` is not open or `access` is
// ACCEL_ACCESS_NONE.
accel_code accel_physical_memory_import(accel_device device, int fd,
                                        size_t size, accel_access access,
                                        accel_physical_memory* memory);

// Reserves `size` bytes of unmapped addresses for `device`, and returns the
// handle in `*range` and the first address in `*data`. `options` may be null.
//
// Returns ACCEL_INVALID_ARGUMENT if `options->alignment` is not a power of two
// or `options->address` is misaligned, and ACCEL_ALREADY_EXISTS if that address
// is not available.
accel_code accel_range_reserve(accel_device device, size_t size,
                               const accel_reserve_options* options,
                               accel_range* range, void** data);

// Destroys `range`. Its addresses become invalid for new commands immediately,
// and are unmapped in the background after the work that can have used them.
accel_code accel_range_destroy(accel_range range);

// Allocates `size` bytes of physical memory and maps them at `offset` in
// `range`, as one mapping that is read-write for the range's device.
//
// Returns ACCEL_ALREADY_EXISTS if any of these bytes is already mapped.
accel_code accel_range_commit(accel_range range, size_t offset, size_t size);

// Maps all of `memory` at `offset` in `range`. The mapping keeps `memory`
// alive, and is read-write for the devices of both, unless `memory` was
// imported read-only. Requires `peer_mappings` if the devices differ, and
// `aliased_mappings` if `memory` is already mapped.
//
// Returns ACCEL_ALREADY_EXISTS if any of these bytes is already mapped, and
// ACCEL_FAILED_PRECONDITION if `memory` is mapped in a paused range.
accel_code accel_range_map(accel_range range, size_t offset,
                           accel_physical_memory memory);

// Unmaps the `size` bytes at `offset` in `range`, which must be whole, adjacent
// mappings. Blocks until the submitted work that can have used them finishes.
//
// Returns ACCEL_INVALID_ARGUMENT for part of a mapping, and ACCEL_OUT_OF_RANGE
// for a hole. Returns ACCEL_FAILED_PRECONDITION if a deferred command may use
// the bytes, or if a capture or a native call prevents waiting for a stream.
accel_code accel_range_unmap(accel_range range, size_t offset, size_t size);

// Applies the `count` entries of `descs` to the `size` bytes at `offset` in
// `range`, which must be whole, adjacent mappings. Other locations keep their
// access. A change blocks until the devices that can have used `range` have
// finished their submitted work. Granting access to the host requires
// `host_mappings`, and to another device of the same driver, `peer_mappings`.
//
// Returns the errors of accel_range_unmap, except that deferred commands only
// prevent reducing access. Returns ACCEL_PERMISSION_DENIED for write access to
// memory that was imported read-only.
accel_code accel_range_set_access(accel_range range, size_t offset, size_t size,
                                  const accel_mem_access_desc* descs,
                                  size_t count);

// Sets `*access` to the access that `location` has to the byte at `offset` in
// `range`: ACCEL_ACCESS_NONE in a hole or a paused range. `offset` need not be
// aligned.
//
// Returns ACCEL_INVALID_ARGUMENT if `location` is neither a device nor the
// host.
accel_code accel_range_get_access(accel_range range, size_t offset,
                                  accel_location location,
                                  accel_access* access);

// Releases the physical memory of `range` to the driver and keeps its
// addresses; `mode` determines whether the contents are saved. Commands that
// use the range are rejected until it is resumed. Does nothing if it is paused.
//
// Blocks and fails as accel_range_unmap does. Also returns
// ACCEL_FAILED_PRECONDITION if `range` maps memory that is shareable, imported,
// or mapped in another range.
accel_code accel_range_pause(accel_range range, accel_pause_mode mode);

// Restores the mappings, access and saved contents of `range`. Does nothing if
// it is not paused. After ACCEL_RESOURCE_EXHAUSTED the range is still paused,
// and the call can be retried.
accel_code accel_range_resume(accel_range range);

//===----------------------------------------------------------------------===//
// The stream-ordered pool
//===----------------------------------------------------------------------===//

// Allocates `size` bytes of device memory from the pool of the device of
// `stream`, and returns its handle in `*buffer` and its address, aligned to 256
// bytes, in `*data`. If `size` is 0, `*data` is null.
//
// Only work that is ordered after the stream's earlier commands may use the
// memory. Once the buffer is destroyed, `stream` can reuse the memory
// immediately, and other streams can when the work of `stream` has finished.
accel_code accel_stream_allocate(accel_stream stream, size_t size,
                                 accel_buffer* buffer, void** data);

// Declares that work on `stream` uses `buffer`, so that its memory is not
// reused or freed before that work finishes. Only needed for native work and
// for kernels that load the pointer from memory: fills, copies and pointer
// arguments are tracked automatically.
accel_code accel_stream_declare_use(accel_stream stream, accel_buffer buffer);

// Sets `*stats` to the current usage of the pool of `device`.
accel_code accel_pool_get_stats(accel_device device, accel_pool_stats* stats);

// Resets `peak_reserved` to `reserved` in the statistics of the pool of
// `device`.
accel_code accel_pool_reset_peak(accel_device device);

// Releases pool memory of `device` to the driver until at most `keep` bytes are
// reserved. Memory that a buffer or unfinished work uses is not released.
accel_code accel_pool_trim(accel_device device, size_t keep);

// Makes each later synchronization of `device` or of one of its streams trim
// the pool to `keep` bytes. By default there is no threshold, and the pool
// keeps its memory until an allocation runs out of memory.
accel_code accel_pool_set_release_threshold(accel_device device, size_t keep);

//===----------------------------------------------------------------------===//
// Events
//
// An event refers to its latest recording (see accel_stream_record), and is
// complete if it has none. If a failed stream drops the recording, querying or
// waiting for the event returns that stream's error.
//===----------------------------------------------------------------------===//

// Creates an event for the streams of `device`, and returns it in `*event`.
// accel_event_elapsed requires `timed`, which makes recording slower.
accel_code accel_event_create(accel_device device, bool timed,
                              accel_event* event);

// Destroys `event`. Enqueued waits for it are not affected.
accel_code accel_event_destroy(accel_event event);

// Sets `*complete` to whether `event` is complete, without blocking.
accel_code accel_event_query(accel_event event, bool* complete);

// Sets `*handle` to the CUevent, hipEvent_t or ze_event_handle_t of the latest
// recording of `event`; it may be null if `event` is complete. If the recording
// is deferred, blocks until it completes. The handle is valid until `event` is
// recorded again or destroyed. Requires `native_streams`.
accel_code accel_event_get_native(accel_event event, void** handle);

// Blocks until `event` is complete.
accel_code accel_event_synchronize(accel_event event);

// Blocks until `event` is complete or `timeout_ns` has elapsed. A timeout is
// not an error: it sets `*complete` to false.
accel_code accel_event_wait(accel_event event, int64_t timeout_ns,
                            bool* complete);

// Blocks until `start` and `end` are complete, and sets `*nanoseconds` to the
// device time from `start` to `end`.
//
// Returns ACCEL_INVALID_ARGUMENT if either is not timed or their devices
// differ, and ACCEL_FAILED_PRECONDITION if either was never recorded.
accel_code accel_event_elapsed(accel_event start, accel_event end,
                               int64_t* nanoseconds);

//===----------------------------------------------------------------------===//
// Semaphores
//
// A timeline fails permanently if one of its signals is dropped, and a keyed
// mutex does if its holder fails or exits. Waits that are not yet satisfied
// then return ACCEL_ABORTED, as do reading and signalling a failed timeline.
//===----------------------------------------------------------------------===//

// Creates a timeline, and returns it in `*semaphore`. A timeline is a 64-bit
// counter that starts at `value`, never decreases, and belongs to no device.
accel_code accel_timeline_create(uint64_t value, accel_semaphore* semaphore);

// Creates a keyed mutex that is initially released with `key`, and returns it
// in `*semaphore`. A keyed mutex can only be acquired with the key that it was
// last released with. Waiting acquires it, and signalling releases it.
accel_code accel_keyed_mutex_create(uint64_t key, accel_semaphore* semaphore);

// Destroys `semaphore`. Enqueued signals still take effect. An enqueued wait
// without a timeout fails with ACCEL_ABORTED once no signal can satisfy it.
accel_code accel_semaphore_destroy(accel_semaphore semaphore);

// Sets `*value` to the current value of the timeline `semaphore`.
//
// Returns ACCEL_INVALID_ARGUMENT for a keyed mutex.
accel_code accel_semaphore_get_value(accel_semaphore semaphore,
                                     uint64_t* value);

// Signals `semaphore` from the host: sets a timeline to `value`, or releases a
// keyed mutex with `value` as the key.
//
// Returns ACCEL_INVALID_ARGUMENT if `value` is less than the timeline's value.
// Returns ACCEL_FAILED_PRECONDITION if the keyed mutex is not acquired, or if
// the timeline wraps a file descriptor or callbacks without `signal`.
accel_code accel_semaphore_signal(accel_semaphore semaphore, uint64_t value);

// Blocks until the timeline `semaphore` reaches `value`, or the keyed mutex is
// acquired with `value` as the key, or `timeout_ns` has elapsed. A timeout is
// not an error: it sets `*reached` to false.
accel_code accel_semaphore_wait(accel_semaphore semaphore, uint64_t value,
                                int64_t timeout_ns, bool* reached);

// A point that is reached once `timeline` is at least `value`.
typedef struct accel_timeline_point {
  accel_semaphore timeline ACCEL_DEFAULT(nullptr);
  uint64_t value ACCEL_DEFAULT(0);
} accel_timeline_point;

// Blocks until all `count` entries of `points` are reached or `timeout_ns` has
// elapsed. A timeout is not an error: it sets `*reached` to false.
//
// Returns ACCEL_INVALID_ARGUMENT for a keyed mutex or an imported semaphore,
// and a timeline's error as soon as that timeline fails.
accel_code accel_timelines_wait_all(const accel_timeline_point* points,
                                    size_t count, int64_t timeout_ns,
                                    bool* reached);

// Blocks until one of the `count` entries of `points` is reached, and sets
// `*index` to its index. Sets `*index` to `count` if `timeout_ns` elapses
// first.
//
// Returns the errors of accel_timelines_wait_all, and ACCEL_INVALID_ARGUMENT if
// `count` is 0.
accel_code accel_timelines_wait_any(const accel_timeline_point* points,
                                    size_t count, int64_t timeout_ns,
                                    size_t* index);

// Sets `*fd` to a new file descriptor for `semaphore`, which any process can
// pass to accel_semaphore_open.
//
// Returns ACCEL_FAILED_PRECONDITION if `semaphore` wraps callbacks or a file
// descriptor.
accel_code accel_semaphore_export(accel_semaphore semaphore, int* fd);

// Opens the timeline or keyed mutex that was exported as `fd`, and returns it
// in `*semaphore`.
//
// Returns ACCEL_INVALID_ARGUMENT unless `fd` is from accel_semaphore_export.
accel_code accel_semaphore_open(int fd, accel_semaphore* semaphore);

// Imports `fd`, another API's semaphore of type `kind`, through the driver of
// `device`, and returns it in `*semaphore`. Requires the `imports_` capability
// for `kind`. Only streams of `device` can use the result: reading, signalling,
// waiting for or exporting it on the host returns ACCEL_UNIMPLEMENTED.
//
// Returns ACCEL_INVALID_ARGUMENT if `fd` is not open.
accel_code accel_semaphore_import(accel_device device,
                                  accel_semaphore_kind kind, int fd,
                                  accel_semaphore* semaphore);

// Callbacks that access another API's counter. They may be called concurrently
// from any thread, and must not call accel. An error from one of them fails the
// timeline.
typedef struct accel_timeline_callbacks {
  // Passed to every callback.
  void* user_data ACCEL_DEFAULT(nullptr);
  // Sets `*value` to the counter's current value.
  accel_code (*query)(void* user_data, uint64_t* value) ACCEL_DEFAULT(nullptr);
  // Blocks until the counter reaches `value` or `timeout_ns` has elapsed, and
  // returns ACCEL_OK in both cases.
  accel_code (*wait)(void* user_data, uint64_t value, int64_t timeout_ns)
      ACCEL_DEFAULT(nullptr);
  // Sets the counter to `value`. Optional if accel only waits.
  accel_code (*signal)(void* user_data, uint64_t value) ACCEL_DEFAULT(nullptr);
  // Optional. Called last, asynchronously, after the handle is destroyed.
  void (*release)(void* user_data) ACCEL_DEFAULT(nullptr);
} accel_timeline_callbacks;

// Creates a timeline that is implemented by `callbacks`, and returns it in
// `*semaphore`.
//
// Returns ACCEL_INVALID_ARGUMENT if `query` or `wait` is null.
accel_code accel_timeline_wrap(const accel_timeline_callbacks* callbacks,
                               accel_semaphore* semaphore);

// Creates a timeline that advances from 0 to 1 once accel observes that `fd` is
// readable, and returns it in `*semaphore`. No data is read. The timeline fails
// if `fd` reports a hang-up or an error first.
//
// Returns ACCEL_INVALID_ARGUMENT if `fd` is not open.
accel_code accel_timeline_from_fd(int fd, accel_semaphore* semaphore);

// The parameters of accel_stream_wait.
typedef struct accel_wait_desc {
  accel_semaphore semaphore ACCEL_DEFAULT(nullptr);
  // For a timeline: the value to wait for.
  uint64_t value ACCEL_DEFAULT(0);
  // For a keyed mutex: the key to acquire it with.
  uint64_t key ACCEL_DEFAULT(0);
  // Measured from when the stream's earlier work finishes. In C, start from
  // ACCEL_WAIT_DESC_INIT: an initializer that omits this field sets it to 0.
  int64_t timeout_ns ACCEL_DEFAULT(ACCEL_FOREVER);
} accel_wait_desc;
#define ACCEL_WAIT_DESC_INIT {NULL, 0, 0, ACCEL_FOREVER}

//===----------------------------------------------------------------------===//
// Modules
//===----------------------------------------------------------------------===//

// Loads a copy of the image in `desc` on `device`, compiling it if it is source
// code, and returns the result in `*module`.
//
// Returns ACCEL_INVALID_ARGUMENT if the image is malformed or does not compile,
// or a constant is duplicated or given for a native image; ACCEL_NOT_FOUND if a
// bundle has no code for `device`; ACCEL_FAILED_PRECONDITION if the compiler is
// not installed; and ACCEL_UNIMPLEMENTED if no compiler targets `device`.
accel_code accel_module_load(accel_device device, const accel_module_desc* desc,
                             accel_module* module);

// Destroys the handle `module`. The module is unloaded once no kernel handle,
// command list, graph or queued work uses it.
accel_code accel_module_destroy(accel_module module);

// Sets `*log` to the compiler's diagnostics for `module`, and the bundle
// entries that the driver rejected. It is valid until `module` is destroyed.
accel_code accel_module_get_build_log(accel_module module, const char** log);

// Sets `*names` to an array of the `*count` kernel symbols of `module`. It is
// valid until `module` is destroyed.
accel_code accel_module_list_kernels(accel_module module,
                                     const char* const** names, size_t* count);

// Looks up `name` in `module`, and returns a handle that keeps the module
// loaded in `*kernel`. `name` is a symbol, or a C++ name such as
// "math::scale<float, 16>". A parameter list may follow it, which selects an
// overload and declares the types that the image does not record.
//
// Returns ACCEL_NOT_FOUND, with the nearest names, if there is no such kernel;
// and ACCEL_INVALID_ARGUMENT if `name` matches several kernels, or its
// parameter list contradicts the kernel's.
accel_code accel_module_get_kernel(accel_module module, const char* name,
                                   accel_kernel* kernel);

// Looks up the `__device__` or `__constant__` variable `name` in `module`, and
// sets `*data` to its address and `*size` to its length in bytes. `name` is a
// symbol or a C++ name. The variable is device memory, which commands can use
// until `module` and its kernels' handles are destroyed.
//
// Returns ACCEL_NOT_FOUND, with the nearest names, if there is no such
// variable, and ACCEL_UNIMPLEMENTED if the backend cannot look up variables.
accel_code accel_module_get_global(accel_module module, const char* name,
                                   void** data, size_t* size);

// Destroys the handle `kernel`. Enqueued and recorded launches are not
// affected.
accel_code accel_kernel_destroy(accel_kernel kernel);

// Sets `*info` to the launch limits, resource usage and parameters of `kernel`.
// The struct is valid while the kernel's module is loaded.
accel_code accel_kernel_get_info(accel_kernel kernel,
                                 const accel_kernel_info** info);

// Sets `*occupancy` to the number of blocks that can run concurrently in a
// launch of `kernel` with `config` and `attributes`, which may be null.
// `config->grid` is ignored.
//
// Returns ACCEL_INVALID_ARGUMENT if the block, shared memory or cluster exceeds
// a limit of the device or the kernel.
accel_code accel_kernel_get_occupancy(accel_kernel kernel,
                                      const accel_launch_config* config,
                                      const accel_launch_attributes* attributes,
                                      accel_occupancy* occupancy);

// Sets `*block_threads` to the block size at which the most threads of `kernel`
// run concurrently, if a block needs `shared_memory` bytes of dynamic shared
// memory plus `shared_memory_per_thread` bytes for each thread. Among equal
// sizes, it prefers the nearest to `suggested_block_threads`.
//
// Returns ACCEL_INVALID_ARGUMENT if even one thread needs more than the
// kernel's `max_dynamic_shared_memory`.
accel_code accel_kernel_suggest_block_threads(accel_kernel kernel,
                                              size_t shared_memory,
                                              size_t shared_memory_per_thread,
                                              uint32_t* block_threads);

// Sets `*handle` to the CUfunction, hipFunction_t, ze_kernel_handle_t or
// accel_cpu_kernel of `kernel`. Ownership is not transferred, and the handle is
// valid while the kernel's module is loaded. A ze_kernel_handle_t must not be
// used concurrently with a call that uses `kernel`.
//
// Returns ACCEL_UNIMPLEMENTED if the backend has no such handle.
accel_code accel_kernel_get_native(accel_kernel kernel, void** handle);

//===----------------------------------------------------------------------===//
// Streams
//
// A stream runs its commands asynchronously and in order. It fails if a wait
// times out, the awaited semaphore or event fails, or a deferred command or a
// callback returns an error. A failed stream accepts and drops commands until
// accel_stream_synchronize reports the error.
//
// A function that blocks on a stream returns ACCEL_FAILED_PRECONDITION if it is
// called from a callback or native call of that stream.
//===----------------------------------------------------------------------===//

// Creates a stream on `device`, and returns it in `*stream`. `priority` is
// clamped to the range from 0, the lowest, to `max_stream_priority`.
accel_code accel_stream_create(accel_device device, int32_t priority,
                               accel_stream* stream);

// Wraps `handle`, a native stream of `device`, and returns the wrapper in
// `*stream`. A null `handle` is the vendor's default stream. The caller owns
// `handle`, which must remain valid until `*stream` is destroyed and its
// deferred commands have been submitted. Requires `native_streams`.
accel_code accel_stream_borrow(accel_device device, void* handle,
                               accel_stream* stream);

// Blocks until the earlier commands of `stream` have been submitted to the
// driver, and sets `*handles` to its native handles. Ownership is not
// transferred. Work that is submitted directly to the native stream overtakes
// commands that are deferred later; accel_stream_enqueue_native avoids that.
//
// Returns the stream's error if it has failed.
accel_code accel_stream_get_native(accel_stream stream,
                                   accel_native_handles* handles);

// Blocks until `stream` has no deferred commands or `timeout_ns` has elapsed. A
// timeout is not an error: it sets `*submitted` to false.
//
// Returns the stream's error if it has failed.
accel_code accel_stream_flush(accel_stream stream, int64_t timeout_ns,
                              bool* submitted);

// Orders the later commands of `stream` after the current work of `handle`, a
// native stream of the same device that is used only during the call. Blocks
// until `stream` has submitted its earlier commands. Requires `native_streams`.
//
// Returns the stream's error if it has failed.
accel_code accel_stream_follow_native(accel_stream stream, void* handle);

// Orders the later work of the native stream `handle` after the earlier
// commands of `stream`. Blocks and fails as accel_stream_follow_native does.
accel_code accel_stream_precede_native(accel_stream stream, void* handle);

// Sets `*is_capturing` to whether the vendor's API is capturing the native
// stream of `stream` into a graph.
accel_code accel_stream_is_capturing(accel_stream stream, bool* is_capturing);

// Destroys `stream`. Its enqueued commands still run; if they fail,
// accel_device_synchronize returns the error.
accel_code accel_stream_destroy(accel_stream stream);

// Blocks until the earlier commands of `stream` have finished.
//
// If the stream has failed, returns its error and clears it, so that later
// commands run. Returns ACCEL_FAILED_PRECONDITION during a capture.
accel_code accel_stream_synchronize(accel_stream stream);

// Sets `*idle` to whether all commands of `stream` have finished, without
// blocking.
//
// If the stream has failed, returns its error and does not clear it.
accel_code accel_stream_query(accel_stream stream, bool* idle);

//===----------------------------------------------------------------------===//
// Stream commands
//
// These functions return ACCEL_RESOURCE_EXHAUSTED if the stream would exceed
// 1,048,576 deferred commands or 256 MiB of their data, and
// ACCEL_FAILED_PRECONDITION if called from a native call of the same stream.
//===----------------------------------------------------------------------===//

// Enqueues the fill that `desc` describes on `stream`. An empty fill succeeds.
//
// Returns:
//  * ACCEL_INVALID_ARGUMENT if `dst` is null, misaligned, freed or pageable,
//    `element_size` is unsupported, the value does not fit in an element, or a
//    pitch is misaligned or too small.
//  * ACCEL_OUT_OF_RANGE if the region leaves its allocation or includes a hole.
//  * ACCEL_PERMISSION_DENIED if a mapping's access does not permit the fill.
//  * ACCEL_FAILED_PRECONDITION if the memory is paused.
accel_code accel_stream_memset(accel_stream stream,
                               const accel_memset_desc* desc);

// Enqueues the copy that `desc` describes on `stream`. Either side may be any
// kind of memory, on any device. Pageable memory is not accessed after the call
// returns: a pageable source is staged, and a pageable destination blocks until
// the copy has finished, and returns the stream's error if it has failed.
//
// Returns the errors of accel_stream_memset for an invalid pointer, pitch or
// region; ACCEL_INVALID_ARGUMENT if the two sides partially overlap; and
// ACCEL_FAILED_PRECONDITION if the copy must go through the host during a
// capture.
accel_code accel_stream_copy(accel_stream stream, const accel_copy_desc* desc);

// Enqueues the `count` fills in `descs` on `stream`, with the same result as
// running them in order.
//
// Returns the errors of accel_stream_memset. If one entry is rejected, none
// runs, and the message gives its index. A `count` above 2^28 is
// ACCEL_INVALID_ARGUMENT.
accel_code accel_stream_memset_batch(accel_stream stream,
                                     const accel_memset_desc* descs,
                                     size_t count);

// Enqueues the `count` copies in `descs` on `stream`, with the same result as
// running them in order.
//
// Blocks and fails as accel_stream_copy does. If one entry is rejected, none
// runs, and the message gives its index. A `count` above 2^28 is
// ACCEL_INVALID_ARGUMENT.
accel_code accel_stream_copy_batch(accel_stream stream,
                                   const accel_copy_desc* descs, size_t count);

// Enqueues a launch of `kernel` on `stream`, with the dimensions in `config`
// and a copy of the arguments in `args`.
//
// Returns ACCEL_INVALID_ARGUMENT if `kernel` was loaded on another device,
// `config` exceeds a limit of the device or the kernel, `args` does not match
// the kernel's parameters in count or size, or the kernel requires a
// cooperative launch. Returns ACCEL_FAILED_PRECONDITION if a pointer argument
// points into paused memory.
accel_code accel_stream_launch(accel_stream stream, accel_kernel kernel,
                               const accel_launch_config* config,
                               const accel_launch_args* args);

// Enqueues a launch as accel_stream_launch does, with `window` instead of the
// access policy window of `stream`. Its cache reservation lasts until the
// stream is synchronized or its window is replaced. `applied` is optional, and
// receives the effective window, whose size is 0 if there is none.
//
// Returns the errors of accel_stream_launch and accel_stream_set_access_policy.
accel_code accel_stream_launch_with_window(
    accel_stream stream, accel_kernel kernel, const accel_launch_config* config,
    const accel_launch_args* args, const accel_access_policy_window* window,
    accel_access_policy_window* applied);

// Enqueues the launch of `kernel` that `desc` describes on `stream`, as
// accel_stream_launch_with_window does if `desc->options` is not null, and
// otherwise as accel_stream_launch does. `applied` is optional, and is set only
// in the first case.
//
// Returns the errors of those functions, and ACCEL_INVALID_ARGUMENT if a
// `struct_size` is too small, a parameter does not accept the kind of its
// argument, or the launch exceeds a limit of `desc->attributes`.
accel_code accel_stream_launch_with_desc(accel_stream stream,
                                         accel_kernel kernel,
                                         const accel_launch_desc* desc,
                                         accel_access_policy_window* applied);

// Sets `window`, a cache hint that never changes a result, for later launches
// on `stream`. A size of 0 clears it. `applied` is optional, and receives the
// effective window, whose size is 0 if there is none.
//
// Returns ACCEL_INVALID_ARGUMENT if `hit_ratio` is outside [0, 1] or `miss` is
// persisting, and ACCEL_OUT_OF_RANGE if the window leaves its allocation.
accel_code accel_stream_set_access_policy(
    accel_stream stream, const accel_access_policy_window* window,
    accel_access_policy_window* applied);

// Makes the later commands of `stream` wait until `desc->semaphore` reaches
// `desc->value` or is acquired with `desc->key`. The wait may be enqueued
// before its signal. A timeout fails the stream with ACCEL_DEADLINE_EXCEEDED.
//
// Returns ACCEL_INVALID_ARGUMENT if `key` is nonzero for a timeline, `value` is
// nonzero for a keyed mutex, or the semaphore was imported on another device.
accel_code accel_stream_wait(accel_stream stream, const accel_wait_desc* desc);

// Signals `semaphore` with `value`, as accel_semaphore_signal does, once the
// earlier commands of `stream` have finished.
//
// Returns the errors of accel_semaphore_signal, and ACCEL_INVALID_ARGUMENT if
// `value` is less than that of the stream's previous signal of the timeline or
// `semaphore` was imported on another device.
accel_code accel_stream_signal(accel_stream stream, accel_semaphore semaphore,
                               uint64_t value);

// Records `event`, so that it completes when the earlier commands of `stream`
// have finished. This replaces its previous recording.
//
// Returns ACCEL_INVALID_ARGUMENT if `event` belongs to another device.
accel_code accel_stream_record(accel_stream stream, accel_event event);

// Makes the later commands of `stream` wait for the current recording of
// `event`, which may belong to any device. Does nothing if there is none.
accel_code accel_stream_wait_event(accel_stream stream, accel_event event);

// A host callback. `status` is ACCEL_OK if the stream's earlier work has
// finished, or the stream's error if the callback was dropped. Returning an
// error fails the stream, with the text that the callback stores in `*message`.
typedef accel_code (*accel_callback)(void* user_data, accel_code status,
                                     const char** message);

// Enqueues a call of `function` with `user_data` on `stream`. If this succeeds,
// `function` is called exactly once, on a background thread. Later commands and
// synchronization wait for it to return. It may block and may call accel, but
// must not wait for `stream`.
accel_code accel_stream_callback(accel_stream stream, accel_callback function,
                                 void* user_data);

// A function that submits work to `handles->stream`. The other parameters and
// the result are those of accel_callback. `handles` is null unless `status` is
// ACCEL_OK.
typedef accel_code (*accel_native_function)(void* user_data, accel_code status,
                                            const accel_native_handles* handles,
                                            const char** message);

// Enqueues a native call: `function` is called exactly once, with `user_data`
// and with the device current, when the earlier commands of `stream` have been
// submitted. That is during this call unless commands are deferred. The work
// that it submits runs before later commands, and an error fails the stream.
// Without `native_streams`, `function` runs as a host callback.
accel_code accel_stream_enqueue_native(accel_stream stream,
                                       accel_native_function function,
                                       void* user_data);

//===----------------------------------------------------------------------===//
// Command lists and graphs
//
// A command list validates and records commands, and compiles them into a graph
// that can be submitted repeatedly. Lists and graphs keep their kernels alive,
// but not the memory that their commands use. The output parameter `command` is
// optional, and receives the index of the recorded command, starting from 0.
//===----------------------------------------------------------------------===//

// Creates an empty command list for `device`, and returns it in `*list`.
accel_code accel_command_list_create(accel_device device,
                                     accel_command_list* list);

// Destroys `list`. Graphs that were compiled from it are not affected.
accel_code accel_command_list_destroy(accel_command_list list);

// Appends the fill that `desc` describes to `list`, and returns its index in
// `*command`. Validates `desc` as accel_stream_memset does.
accel_code accel_command_list_memset(accel_command_list list,
                                     const accel_memset_desc* desc,
                                     size_t* command);

// Appends the copy that `desc` describes to `list`, and returns its index in
// `*command`. Validates `desc` as accel_stream_copy does. Pageable memory is
// read or written when a submission runs, and must remain valid until then.
accel_code accel_command_list_copy(accel_command_list list,
                                   const accel_copy_desc* desc,
                                   size_t* command);

// Appends a launch of `kernel` to `list`, and returns its index in `*command`.
// Validates `config` and `args` as accel_stream_launch does, and copies them.
// `options` may be null.
//
// Returns the errors of accel_stream_memset for an invalid span in `options`,
// and those of accel_stream_set_access_policy for an invalid window.
accel_code accel_command_list_launch(accel_command_list list,
                                     accel_kernel kernel,
                                     const accel_launch_config* config,
                                     const accel_launch_args* args,
                                     const accel_launch_options* options,
                                     size_t* command);

// Appends the launch of `kernel` that `desc` describes to `list`, as
// accel_command_list_launch does. Also validates `desc` as
// accel_stream_launch_with_desc does.
accel_code accel_command_list_launch_with_desc(accel_command_list list,
                                               accel_kernel kernel,
                                               const accel_launch_desc* desc,
                                               size_t* command);

// A native call in a command list. Native calls always run in recording order
// relative to each other.
typedef struct accel_native_call {
  // Submits the work. `status` is always ACCEL_OK: a dropped call is skipped.
  accel_native_function function ACCEL_DEFAULT(nullptr);
  // Optional. Called on any thread once no list, graph or submission refers to
  // the call. Not called if recording the call fails.
  void (*release)(void* user_data) ACCEL_DEFAULT(nullptr);
  // Passed to `function` and `release`.
  void* user_data ACCEL_DEFAULT(nullptr);
  // The memory that the submitted work reads and writes.
  accel_footprint footprint ACCEL_DEFAULT({});
  // If true and the backend supports it, compiling calls `function` once and
  // captures its work into the graph. Otherwise, or if the capture fails, each
  // submission calls `function`.
  bool capture ACCEL_DEFAULT(true);
} accel_native_call;

// Appends `call` to `list`, and returns its index in `*command`.
//
// Returns ACCEL_INVALID_ARGUMENT if `call->function` is null, and the errors of
// accel_stream_memset for an invalid span in `call->footprint`.
accel_code accel_command_list_enqueue_native(accel_command_list list,
                                             const accel_native_call* call,
                                             size_t* command);

// Compiles the commands of `list`, and returns the result in `*graph`. The
// graph may run independent commands concurrently, with the same result as
// running them in order. Later changes to `list` do not affect it.
//
// Returns the errors of accel_stream_submit for memory that is no longer valid.
accel_code accel_command_list_compile(accel_command_list list,
                                      accel_graph* graph);

// Destroys `graph`. Its earlier submissions still run.
accel_code accel_graph_destroy(accel_graph graph);

// Enqueues one run of `graph` on `stream`, as a stream command.
//
// Returns ACCEL_INVALID_ARGUMENT if their devices differ, and
// ACCEL_FAILED_PRECONDITION if memory that a command uses has been freed. For
// memory that is paused, unmapped or inaccessible, returns the errors of
// accel_stream_memset.
accel_code accel_stream_submit(accel_stream stream, accel_graph graph);

// Replaces the fill at index `command` of `graph` with `desc`. Earlier
// submissions are not affected.
//
// Returns ACCEL_OUT_OF_RANGE if `command` does not exist,
// ACCEL_INVALID_ARGUMENT if it is not a fill, and the errors of
// accel_command_list_memset.
accel_code accel_graph_update_memset(accel_graph graph, size_t command,
                                     const accel_memset_desc* desc);

// Replaces the copy at index `command` of `graph` with `desc`. Earlier
// submissions are not affected.
//
// Returns ACCEL_OUT_OF_RANGE if `command` does not exist,
// ACCEL_INVALID_ARGUMENT if it is not a copy, and the errors of
// accel_command_list_copy.
accel_code accel_graph_update_copy(accel_graph graph, size_t command,
                                   const accel_copy_desc* desc);

// Replaces `config`, `args` and `options`, which may be null, of the launch at
// index `command` of `graph`, and resets its attributes. Its kernel and earlier
// submissions are not affected.
//
// Returns ACCEL_OUT_OF_RANGE if `command` does not exist,
// ACCEL_INVALID_ARGUMENT if it is not a launch, and the errors of
// accel_command_list_launch.
accel_code accel_graph_update_launch(accel_graph graph, size_t command,
                                     const accel_launch_config* config,
                                     const accel_launch_args* args,
                                     const accel_launch_options* options);

// Replaces the launch at index `command` of `graph` with `desc`, as
// accel_graph_update_launch does. Also validates `desc` as
// accel_stream_launch_with_desc does.
accel_code accel_graph_update_launch_with_desc(accel_graph graph,
                                               size_t command,
                                               const accel_launch_desc* desc);

// Sets `*info` to the statistics of `graph` as its next submission would run.
//
// Returns the errors of accel_stream_submit for memory that is no longer valid.
accel_code accel_graph_get_info(accel_graph graph, accel_graph_info* info);

// Sets `*applied` to the effective access policy window of the launch at index
// `command` of `graph`. Its size is 0 if there is none.
//
// Returns ACCEL_OUT_OF_RANGE if `command` does not exist, and
// ACCEL_INVALID_ARGUMENT if it is not a launch.
accel_code accel_graph_get_window(accel_graph graph, size_t command,
                                  accel_access_policy_window* applied);

// Sets `*text` to the nodes and edges that the next submission of `graph` would
// run, in Graphviz's DOT language. The text is valid until the calling thread's
// next call of this function.
//
// Returns the errors of accel_stream_submit for memory that is no longer valid.
accel_code accel_graph_to_dot(accel_graph graph, const char** text);

#ifdef __cplusplus
}  // extern "C"
#endif

// NOLINTEND(modernize-*)

#endif  // ACCEL_ACCEL_H_
