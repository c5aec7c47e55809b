// The pool's C functions. Its buffers are in no handle table, and allocating
// and destroying them bypass the usual steps, which would double their cost.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "accel/accel.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/api/entry.h"
#include "accel/runtime/api/state.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/buffer.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/pool/arena.h"
#include "accel/runtime/pool/block.h"
#include "accel/runtime/pool/pool.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/trace/trace.h"
#include "accel/support/process.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

ABSL_ATTRIBUTE_NOINLINE accel_code DestroyBuffer(accel_buffer buffer) {
  constexpr const char* kFunction = "accel_buffer_destroy";
  if (IsBlockHandle(ToAddress(buffer)) &&
      GetProcessState() != ProcessState::kForkedChild) {
    return RunCall(kFunction, {}, [&] {
      if (trace::IsOn()) BeginTracedDestroy(buffer);
      return Arena::Free(ToAddress(buffer)) ? absl::OkStatus()
                                            : MakeStaleBufferError(buffer);
    });
  }
  const auto mark_freed = [](const auto& memory_object) {
    AddressSpace::Get().MarkFreed(*memory_object);
  };
  return Destroy(buffers, buffer, mark_freed, kFunction);
}

// No other thread has the block yet, so it can be read without a lock.
void OutputBlock(const Block& block, accel_buffer* buffer, void** data) {
  *buffer = static_cast<accel_buffer>(
      ToPointer(block.id.load(std::memory_order_relaxed)));
  *data = ToPointer(block.begin);
}

ABSL_ATTRIBUTE_NOINLINE accel_code AllocateFromPool(accel_stream stream,
                                                    size_t size,
                                                    accel_buffer* buffer,
                                                    void** data) {
  constexpr CallName kCall("Allocate", "accel_stream_allocate");
  return EnterWith(
      kCall, streams, stream, [&](const auto& self) -> absl::Status {
        Device& device = self->device();
        ACCEL_RETURN_IF_ERROR(CheckNotNull(buffer, "buffer"));
        ACCEL_RETURN_IF_ERROR(CheckNotNull(data, "data"));
        if (size == 0) {
          *data = nullptr;
          return buffers.Insert(buffer, [&] {
            return Buffer::Allocate(device.shared_from_this(),
                                    ACCEL_MEMORY_DEVICE, 0);
          });
        }
        ACCEL_ASSIGN_OR_RETURN(const Block* block,
                               GetState(device).pool.Allocate(
                                   *self, GetState(*self).arenas, size));
        // Enables the fast path, which would bypass tracing.
        if (!block->arena->serves_native_calls() && !trace::IsOn()) {
          streams.FindSlot(stream)->extra.arena = block->arena;
        }
        OutputBlock(*block, buffer, data);
        return absl::OkStatus();
      });
}

template <typename Body>
accel_code EnterPool(CallName call, accel_device device, Body body) {
  return EnterWith(call, devices, device, [&](const auto& self) {
    return body(GetState(*self).pool);
  });
}

}  // namespace

extern "C" {

accel_code accel_buffer_destroy(accel_buffer buffer) {
  const uint64_t id = ToAddress(buffer);
  if (IsBlockHandle(id) && !trace::IsOn() &&
      GetProcessState() != ProcessState::kForkedChild && Arena::Free(id)) {
    return ACCEL_OK;
  }
  return DestroyBuffer(buffer);
}

accel_code accel_stream_allocate(accel_stream stream, size_t size,
                                 accel_buffer* buffer, void** data) {
  const auto* slot = streams.FindSlot(stream);
  if (ABSL_PREDICT_TRUE(slot != nullptr && buffer != nullptr &&
                        data != nullptr && size - 1 < kMaxSize &&
                        GetProcessState() == ProcessState::kRunning)) {
    const Stream* self = slot->Peek(stream);
    Arena* arena = slot->extra.arena.load(std::memory_order_acquire);
    if (ABSL_PREDICT_TRUE(self != nullptr && arena != nullptr)) {
      if (const Block* block = arena->TryAllocate(self, size)) {
        OutputBlock(*block, buffer, data);
        return ACCEL_OK;
      }
    }
  }
  return AllocateFromPool(stream, size, buffer, data);
}

accel_code accel_stream_declare_use(accel_stream stream, accel_buffer buffer) {
  return EnterWith(
      "DeclareUse", streams, stream, [&](const auto& self) -> absl::Status {
        if (!IsBlockHandle(ToAddress(buffer))) {
          ACCEL_ASSIGN_OR_RETURN(const auto memory, buffers.Find(buffer));
          memory->users.Add(self->device().AsSet());
          return absl::OkStatus();
        }
        return Arena::DeclareUse(ToAddress(buffer), self->AsUser())
                   ? absl::OkStatus()
                   : MakeStaleBufferError(buffer);
      });
}

accel_code accel_pool_get_stats(accel_device device, accel_pool_stats* stats) {
  return EnterPool("GetPoolStats", device, [&](Pool& pool) {
    return Output(stats, [&] { return pool.GetStats(); });
  });
}

accel_code accel_pool_reset_peak(accel_device device) {
  return EnterPool("ResetPoolPeak", device, [](Pool& pool) {
    pool.ResetPeak();
    return absl::OkStatus();
  });
}

accel_code accel_pool_trim(accel_device device, size_t keep) {
  return EnterPool("TrimPool", device,
                   [&](Pool& pool) { return pool.TrimTo(keep); });
}

accel_code accel_pool_set_release_threshold(accel_device device, size_t keep) {
  return EnterPool("SetPoolReleaseThreshold", device, [&](Pool& pool) {
    pool.set_release_threshold(keep);
    return absl::OkStatus();
  });
}

}  // extern "C"

}  // namespace accel::core
