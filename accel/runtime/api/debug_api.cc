// The C functions for naming objects and explaining waits.

#include <cstddef>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "accel/accel.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/api/entry.h"
#include "accel/runtime/graph/graph.h"
#include "accel/runtime/memory/growable_buffer.h"
#include "accel/runtime/module/module.h"
#include "accel/runtime/pool/arena.h"
#include "accel/runtime/pool/block.h"
#include "accel/runtime/queue/explain.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/sync/event.h"
#include "accel/runtime/sync/semaphore.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/status.h"
#include "accel/support/thread_local_string.h"

namespace accel::core {
namespace {

constexpr size_t kMaxNameBytes = 1024;

// The handle table stores the name for calls that take the handle. These copy
// it to the objects that are also described elsewhere, or after their
// destruction.
void PropagateName(Stream& stream, std::string_view name) {
  stream.SetName(name);
}
void PropagateName(Semaphore& semaphore, std::string_view name) {
  semaphore.name().Set(name);
}
void PropagateName(Event& event, std::string_view name) {
  event.name().Set(name);
}
void PropagateName(Graph& graph, std::string_view name) {
  graph.name().Set(name);
}
void PropagateName(const Kernel& kernel, std::string_view name) {
  if (!trace::IsOn()) return;
  SetName(kernel.native, name.empty() ? kernel.name : name);
}
void PropagateName(MemoryObject& memory_object, std::string_view name) {
  SetName(memory_object.bytes, memory_object.generation_counter.GetSnapshot(),
          name);
}
void PropagateName(GrowableBuffer& buffer, std::string_view name) {
  PropagateName(buffer.range(), name);
}

absl::Status NameHandle(void* handle, std::string_view name) {
  if (IsBlockHandle(ToAddress(handle))) {
    const std::optional<Allocation> buffer = Arena::FindById(ToAddress(handle));
    if (!buffer.has_value()) return MakeStaleBufferError(handle);
    SetName(buffer->bytes, buffer->generation, name);
    return absl::OkStatus();
  }
  std::optional<absl::Status> status;
  VisitTable(handle, [&](auto& table, auto typed) {
    const auto object = table.SetName(typed, name);
    status = object.status();
    if constexpr (requires { PropagateName(**object, name); }) {
      if (object.ok()) PropagateName(**object, name);
    }
  });
  if (status.has_value()) return *status;
  return MakeError(ACCEL_INVALID_ARGUMENT, "%p is not a handle", handle);
}

}  // namespace

extern "C" {

accel_code accel_set_name(void* handle, const char* name, size_t size) {
  return Enter("SetName", [&] {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(handle, "the handle"));
    if (size != 0) ACCEL_RETURN_IF_ERROR(CheckNotNull(name, "name"));
    if (size > kMaxNameBytes) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "the name has %d bytes, more than the limit of %d", size,
                       kMaxNameBytes);
    }
    return NameHandle(handle, {name, size});
  });
}

accel_code accel_explain_waits(const char** text) {
  return Enter("ExplainWaits", [&] {
    return Output(text, [] {
      static const ThreadLocalString latest;
      return latest.Set(ExplainWaits());
    });
  });
}

}  // extern "C"
}  // namespace accel::core
