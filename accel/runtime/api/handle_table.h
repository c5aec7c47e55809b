#ifndef ACCEL_RUNTIME_API_HANDLE_TABLE_H_
#define ACCEL_RUNTIME_API_HANDLE_TABLE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/base/thread_annotations.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/address/slot_array.h"
#include "accel/runtime/queue/out_of_memory.h"
#include "accel/support/mutex.h"
#include "accel/support/process.h"
#include "accel/support/spin_lock.h"
#include "accel/support/status.h"

namespace accel::core {

struct NoExtra {};

// Maps the handles of one type to their objects; slot_array.h has the encoding.
// `Extra` is state that lives as long as the slot. Thread-safe, and usable as a
// constinit global.
template <typename Handle, typename T, typename Extra = NoExtra>
class HandleTable {
 public:
  struct Slot {
    // Returns the object if `handle` still refers to it. Takes no lock and no
    // reference: the caller must know why it cannot be reclaimed meanwhile.
    T* Peek(Handle handle) const {
      T* const found = object.load(std::memory_order_acquire);
      return id.load(std::memory_order_acquire) == ToAddress(handle) ? found
                                                                     : nullptr;
    }

    // The current handle, or 0 while the slot is free.
    std::atomic<uint64_t> id = 0;
    std::atomic<T*> object = nullptr;
    [[no_unique_address]] Extra extra;

    SpinLock owner_mutex;
    std::shared_ptr<T> owner ABSL_GUARDED_BY(owner_mutex);

    // These belong to the table's free list, or to the thread that took the
    // slot.
    uint64_t latest_id = 0;
    Slot* next = nullptr;
  };

  // `tag` is distinct for each table, and not 0.
  constexpr HandleTable(const char* noun, uint8_t tag)
      : noun_(noun), tag_(tag) {}

  const char* noun() const { return noun_; }

  // Stores the StatusOr<shared_ptr<T>> that `make(extra)` returns, and sets
  // `*handle`.
  absl::Status Emplace(Handle* handle, auto make) {
    if (handle == nullptr) {
      return MakeError(ACCEL_INVALID_ARGUMENT, "the %s's output is null",
                       noun_);
    }
    ACCEL_RETURN_IF_ERROR(CheckHostMemoryOrReclaim());
    ACCEL_RETURN_IF_ERROR(StartBackgroundThreads());
    Slot* const slot = TakeSlot();
    if (slot == nullptr) {
      return MakeError(ACCEL_RESOURCE_EXHAUSTED,
                       "%d %s handles exist, which is the limit", kMaxSlotCount,
                       noun_);
    }
    absl::Cleanup recycle = [&] { Recycle(*slot); };
    ACCEL_ASSIGN_OR_RETURN(std::shared_ptr<T> object, make(slot->extra));
    std::move(recycle).Cancel();
    const uint64_t id = slot->latest_id += GenerationSnapshot::kLifetimeStep;
    const MutexLock lock(slot->owner_mutex);
    slot->object = object.get();
    slot->owner = std::move(object);
    slot->id = id;
    *handle = static_cast<Handle>(ToPointer(id));
    return absl::OkStatus();
  }

  // Like Emplace(), for a `make()` without a parameter.
  absl::Status Insert(Handle* handle, auto make) {
    return Emplace(handle, [&](Extra&) -> absl::StatusOr<std::shared_ptr<T>> {
      return make();
    });
  }

  // Returns the slot that `handle` is or was in, or null.
  Slot* FindSlot(Handle handle) const {
    return ABSL_PREDICT_FALSE(handle == nullptr)
               ? nullptr
               : slots_.Find(ToAddress(handle));
  }

  absl::StatusOr<std::shared_ptr<T>> Find(Handle handle) const {
    if (Slot* const slot = FindSlot(handle)) {
      const MutexLock lock(slot->owner_mutex);
      if (slot->id == ToAddress(handle)) return slot->owner;
    }
    return MakeInvalidHandleError(handle);
  }

  // Invalidates `handle`, and returns its reference. If the object goes on
  // using the slot's `extra`, it calls Recycle() itself.
  absl::StatusOr<std::shared_ptr<T>> Remove(Handle handle) {
    Slot* const slot = FindSlot(handle);
    if (slot == nullptr) return MakeInvalidHandleError(handle);
    MutexLock lock(slot->owner_mutex);
    if (slot->id != ToAddress(handle)) return MakeInvalidHandleError(handle);
    slot->id = 0;
    std::shared_ptr<T> object = std::move(slot->owner);
    lock.unlock();
    if constexpr (!requires { Extra::kIsUsedByObject; }) Recycle(*slot);
    return object;
  }

  // Names `handle`, and returns its object.
  absl::StatusOr<std::shared_ptr<T>> SetName(Handle handle,
                                             std::string_view name) {
    Slot* const slot = FindSlot(handle);
    if (slot == nullptr) return MakeInvalidHandleError(handle);
    // Before the check, so that it cannot be of a later handle.
    const GenerationSnapshot generation(slot->id);
    absl::StatusOr<std::shared_ptr<T>> object = Find(handle);
    if (object.ok()) core::SetName(slot, name, generation);
    return object;
  }

  // Returns an empty string if `handle` has no name or is invalid.
  std::string GetName(Handle handle) const {
    const Slot* const slot = FindSlot(handle);
    if (slot == nullptr) return "";
    std::string name = FindName(slot);
    return slot->id == ToAddress(handle) ? name : "";
  }

  // Returns null unless `handle` has this table's type.
  Handle Cast(void* handle) const {
    return GetHandleTag(ToAddress(handle)) == tag_ ? static_cast<Handle>(handle)
                                                   : nullptr;
  }

  ABSL_ATTRIBUTE_COLD absl::Status MakeInvalidHandleError(Handle handle) const {
    if (handle == nullptr) {
      return MakeError(ACCEL_INVALID_ARGUMENT, "the %s is null", noun_);
    }
    return MakeError(
        ACCEL_INVALID_ARGUMENT, "%s handle %#x %s", noun_, ToAddress(handle),
        Cast(handle) != nullptr ? "has been destroyed" : "is not of that type");
  }

  // Makes `slot` available to a new handle.
  void Recycle(Slot& slot) {
    const MutexLock lock(mutex_);
    slot.next = std::exchange(free_list_, &slot);
  }

 private:
  Slot* TakeSlot() {
    const MutexLock lock(mutex_);
    if (free_list_ == nullptr) {
      free_list_ = slots_.AddChunk(
          tag_, nullptr, [](Slot& slot, uint64_t id) { slot.latest_id = id; });
    }
    return free_list_ == nullptr ? nullptr
                                 : std::exchange(free_list_, free_list_->next);
  }

  const char* const noun_;
  const uint8_t tag_;
  Mutex mutex_;
  Slot* free_list_ ABSL_GUARDED_BY(mutex_) = nullptr;
  SlotArray<Slot, /*kChunkSize=*/1024> slots_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_API_HANDLE_TABLE_H_
