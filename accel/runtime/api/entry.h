// What the functions of the C interface share: the handle tables, and the steps
// on the way in and out.

#ifndef ACCEL_RUNTIME_API_ENTRY_H_
#define ACCEL_RUNTIME_API_ENTRY_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/runtime/api/handle_table.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/mutex.h"
#include "accel/support/process.h"
#include "accel/support/status.h"

namespace accel::core {

class AddressRange;
class Arena;
class CommandList;
class Device;
class Event;
class Graph;
class GrowableBuffer;
class Kernel;
class PhysicalMemory;
class MemoryObject;
class Semaphore;
class SharedModule;
class Stream;

// On a cache line of its own, since threads mostly have a stream each.
struct alignas(64) StreamMutex {
  // A destroyed stream keeps its slot until its work has finished. A new stream
  // that shared the mutex could otherwise block another device's reclaimer.
  static constexpr bool kIsUsedByObject = true;

  Mutex mutex;
  // The arena that a stream in this slot used last. It may be stale, so
  // Arena::TryAllocate() checks the stream.
  std::atomic<Arena*> arena = nullptr;
};

// Lets a launch compare devices before it reads the kernel, which only the
// locks of its own device's streams keep alive.
struct KernelDevice {
  std::atomic<const Device*> device = nullptr;
};

// clang-format off
inline constinit HandleTable<accel_device, Device> devices("device", 1);
inline constinit HandleTable<accel_stream, Stream, StreamMutex> streams("stream", 2);
inline constinit HandleTable<accel_event, Event> events("event", 3);
inline constinit HandleTable<accel_semaphore, Semaphore> semaphores("semaphore", 4);
inline constinit HandleTable<accel_buffer, MemoryObject> buffers("buffer", 5);
inline constinit HandleTable<accel_range, AddressRange> ranges("range", 6);
inline constinit HandleTable<accel_physical_memory, PhysicalMemory> blocks("physical memory", 7);
inline constinit HandleTable<accel_module, SharedModule> modules("module", 8);
inline constinit HandleTable<accel_kernel, const Kernel, KernelDevice> kernels("kernel", 9);
inline constinit HandleTable<accel_command_list, CommandList> command_lists("command list", 10);
inline constinit HandleTable<accel_graph, Graph> graphs("graph", 11);
inline constinit HandleTable<accel_growable, GrowableBuffer> growables("growable buffer", 20);
// clang-format on

// Calls `visit(table, typed_handle)` for the table of `handle`'s type, if any.
void VisitTable(void* handle, auto visit) {
  const auto try_each = [&](auto&... tables) {
    ((tables.Cast(handle) == nullptr ? void()
                                     : visit(tables, tables.Cast(handle))),
     ...);
  };
  try_each(devices, streams, events, semaphores, buffers, ranges, blocks,
           modules, kernels, command_lists, graphs, growables);
}

// The names of a call. A C function passes the title as a literal, and the
// implicit conversion captures that function's name. So a helper that forwards
// a call takes a CallName, never a string.
struct CallName {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr CallName(const char* title,
                     const char* function = __builtin_FUNCTION())
      : title(title), function(function) {}

  // The title of the call's trace slice, such as "Memset".
  const char* title;
  // The prefix of its error messages, such as "accel_stream_memset".
  const char* function;
};

// The handles whose names appear in a call's error message and trace slice.
struct Subjects {
  void* first = nullptr;
  void* second = nullptr;
};

// Begins a trace slice with `title` and the names of `subjects`.
ABSL_ATTRIBUTE_COLD void BeginTracedCall(const char* title, Subjects subjects);
// Begins the slice for destroying `handle`. Ignores errors, which must not
// prevent the destruction.
ABSL_ATTRIBUTE_COLD void BeginTracedDestroy(void* handle) noexcept;
// Ends the call's trace slice. If `code` is an error, prefixes the last error
// message with `function` and the names of `subjects`.
ABSL_ATTRIBUTE_COLD void LeaveCall(const char* function, Subjects subjects,
                                   accel_code code) noexcept;

// Runs `body`, and reports its status as that of the C function `function`.
template <typename Body>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline accel_code RunCall(const char* function,
                                                       Subjects subjects,
                                                       Body body) {
  const accel_code code = Export("", body);
  if (ABSL_PREDICT_FALSE(code != ACCEL_OK) || trace::IsOn()) {
    LeaveCall(function, subjects, code);
  }
  return code;
}

// Runs `body` as the C function `call`, inside its trace slice.
template <typename Body>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline accel_code Enter(CallName call,
                                                     Subjects subjects,
                                                     Body body) {
  const auto enter = [&]() ABSL_ATTRIBUTE_ALWAYS_INLINE -> absl::Status {
    ACCEL_RETURN_IF_ERROR(EnterCall());
    if (trace::IsOn()) BeginTracedCall(call.title, subjects);
    return body();
  };
  return RunCall(call.function, subjects, enter);
}

template <typename Body>
accel_code Enter(CallName call, Body body) {
  const ForkUnsafeScope scope;  // Without a handle, it may be the first call.
  return Enter(call, {}, body);
}

// The same for `body(object)`, where the object is a shared_ptr.
template <typename Table, typename Handle, typename Body>
accel_code EnterWith(CallName call, Table& table, Handle handle, Body body) {
  return Enter(call, {handle}, [&]() -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(auto object, table.Find(handle));
    return body(std::move(object));
  });
}

// Removes `handle` from `table`, and passes its reference to `release`.
// `function` is the C function that errors are reported under.
template <typename Table, typename Handle, typename Release>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline accel_code Destroy(
    Table& table, Handle handle, Release release,
    const char* function = __builtin_FUNCTION()) {
  // In a forked child, locks may be held by threads that no longer exist.
  if (handle == nullptr || GetProcessState() == ProcessState::kForkedChild) {
    return ACCEL_OK;
  }
  return RunCall(function, {}, [&]() -> absl::Status {
    if (trace::IsOn()) BeginTracedDestroy(handle);
    ACCEL_ASSIGN_OR_RETURN(auto object, table.Remove(handle));
    release(std::move(object));
    return absl::OkStatus();
  });
}

template <typename Table, typename Handle>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline accel_code Destroy(
    Table& table, Handle handle, const char* function = __builtin_FUNCTION()) {
  return Destroy(table, handle, [](const auto&) {}, function);
}

inline absl::Status CheckNotNull(const void* pointer, const char* name) {
  if (ABSL_PREDICT_TRUE(pointer != nullptr)) return absl::OkStatus();
  return MakeError(ACCEL_INVALID_ARGUMENT, "%s is null", name);
}

// Checks that `desc` is not null, and has every field of its first version.
inline absl::Status CheckLaunchDesc(const accel_launch_desc* desc) {
  ACCEL_RETURN_IF_ERROR(CheckNotNull(desc, "desc"));
  if (ABSL_PREDICT_TRUE(desc->struct_size >=
                        offsetof(accel_launch_desc, attributes))) {
    return absl::OkStatus();
  }
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "struct_size is %d; expected sizeof(accel_launch_desc), %d",
                   desc->struct_size, sizeof(*desc));
}

// Returns the attributes of a valid `desc`, or null if it predates them.
inline const accel_launch_attributes* GetAttributes(
    const accel_launch_desc& desc) {
  return desc.struct_size >= sizeof(desc) ? desc.attributes : nullptr;
}

// Reads a timeout as accel/types.h describes. The result is not negative.
inline int64_t NormalizeTimeout(int64_t timeout_ns) {
  return timeout_ns == static_cast<int64_t>(UINT64_MAX)
             ? ACCEL_FOREVER
             : std::max<int64_t>(timeout_ns, 0);
}

// Returns the error for a destroyed pool buffer, whose handle is in no table.
inline absl::Status MakeStaleBufferError(void* buffer) {
  return MakeError(ACCEL_INVALID_ARGUMENT,
                   "buffer handle %p has been destroyed", buffer);
}

// Stores what `get()` returns, a value or a StatusOr. A null `out` is rejected
// before `get` can have an effect.
template <typename T, typename Get>
absl::Status Output(T* out, Get get) {
  ACCEL_RETURN_IF_ERROR(CheckNotNull(out, "the output parameter"));
  ACCEL_ASSIGN_OR_RETURN(*out, absl::StatusOr<T>(get()));
  return absl::OkStatus();
}

// Like Output(), but discards the value if `out` is null.
template <typename T, typename Get>
absl::Status OptionalOutput(T* out, Get get) {
  T discarded;
  return Output(out == nullptr ? &discarded : out, get);
}

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_API_ENTRY_H_
