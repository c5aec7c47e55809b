#include "accel/runtime/memory/foreign_buffer.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/btree_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/queue/callback.h"
#include "accel/runtime/queue/native_queue.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// The host memory that accel has pinned and not yet unpinned.
class Registrations {
 public:
  static Registrations& Get() {
    static auto* const registrations = new Registrations;
    return *registrations;
  }

  bool TryAdd(Interval bytes) {
    const MutexLock lock(mutex_);
    if (Overlaps(bytes)) return false;
    begins_[bytes.end] = bytes.begin;
    return true;
  }
  void Remove(Interval bytes) {
    const MutexLock lock(mutex_);
    begins_.erase(bytes.end);
  }

  absl::StatusOr<accel_pointer_info> Query(Device& device,
                                           const void* pointer) {
    const ReaderMutexLock lock(mutex_);
    absl::StatusOr<accel_pointer_info> result =
        device.Get<accel_pointer_info>(&accel_plugin::query_pointer, pointer);
    if (IsDeviceFault(result.status())) return result;
    accel_pointer_info info = result.value_or(accel_pointer_info());
    const uintptr_t base = ToAddress(info.base);
    if (info.kind == ACCEL_MEMORY_ORDINARY ||
        Overlaps({base, base + info.size})) {
      return accel_pointer_info();
    }
    info.location.backend = device.location().backend;
    return info;
  }

 private:
  bool Overlaps(Interval bytes) const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    const auto next = begins_.upper_bound(bytes.begin);
    return next != begins_.end() && next->second < bytes.end;
  }

  SharedMutex mutex_;
  // Keyed by their ends.
  absl::btree_map<uintptr_t, uintptr_t> begins_ ABSL_GUARDED_BY(mutex_);
};

class ForeignBuffer final : public MemoryObject {
 public:
  ForeignBuffer(std::shared_ptr<Device> device, accel_memory_kind kind,
                Interval bytes)
      : MemoryObject(std::move(device), kind, Type::kForeign,
                     ToPointer(bytes.begin), bytes.size(), bytes.size()) {}

  ~ForeignBuffer() {
    AddressSpace::Get().Erase(*this);
    if (is_pinned_) {
      device->Call(&accel_plugin::unregister_host, ToPointer(bytes.begin),
                   bytes.size());
      Registrations::Get().Remove(bytes);
    }
    // Not on this thread, which the user's code may wait for.
    if (owner_.release != nullptr) {
      GetCallbackThreadPool().Post(
          [owner = owner_] { owner.release(owner.user_data); });
    }
  }

  absl::Status Pin() {
    if (!Registrations::Get().TryAdd(bytes)) {
      Reclaimer::FlushAll();
      if (!Registrations::Get().TryAdd(bytes)) return MakeOverlapError();
    }
    const absl::Status status = device->Call(
        &accel_plugin::register_host, ToPointer(bytes.begin), bytes.size());
    is_pinned_ = status.ok();
    if (!is_pinned_) Registrations::Get().Remove(bytes);
    return status;
  }

  absl::Status Publish(const accel_foreign_memory& owner) {
    if (owner.release != nullptr) {
      ACCEL_RETURN_IF_ERROR(GetCallbackThreadPool().Start());
    }
    if (bytes.size() != 0 && !AddressSpace::Get().TryInsert(*this)) {
      return MakeOverlapError();
    }
    owner_ = owner;
    return absl::OkStatus();
  }

  absl::Status MakeOverlapError() const {
    return MakeError(ACCEL_ALREADY_EXISTS,
                     "some of the %d bytes at %p belong to another buffer",
                     bytes.size(), ToPointer(bytes.begin));
  }

 private:
  bool is_pinned_ = false;
  accel_foreign_memory owner_;
};

absl::StatusOr<Interval> GetBytes(const accel_foreign_memory& memory) {
  if (memory.size == 0) return Interval();
  if (memory.data == nullptr) return absl::InvalidArgumentError("data is null");
  StridedRegion region = {ToAddress(memory.data), memory.size};
  ACCEL_RETURN_IF_ERROR(region.Normalize());
  return region.span();
}

}  // namespace

absl::StatusOr<std::shared_ptr<MemoryObject>> RegisterHostMemory(
    const std::shared_ptr<Device>& device, const accel_foreign_memory& memory) {
  if (!device->properties().registers_host_memory) {
    return device->MakeUnsupportedError("registers_host_memory");
  }
  ACCEL_ASSIGN_OR_RETURN(const Interval bytes, GetBytes(memory));
  auto buffer =
      MakeReclaimed<ForeignBuffer>(*device, device, ACCEL_MEMORY_PINNED, bytes);
  if (bytes.size() != 0) {
    if (AddressSpace::Get().Overlaps(bytes)) return buffer->MakeOverlapError();
    ACCEL_RETURN_IF_ERROR(buffer->Pin());
  }
  ACCEL_RETURN_IF_ERROR(buffer->Publish(memory));
  return buffer;
}

absl::StatusOr<std::shared_ptr<MemoryObject>> BorrowMemory(
    const std::shared_ptr<Device>& device, const accel_foreign_memory& memory) {
  ACCEL_ASSIGN_OR_RETURN(const Interval bytes, GetBytes(memory));
  accel_pointer_info info = {.kind = ACCEL_MEMORY_DEVICE};
  if (bytes.size() != 0 && !AddressSpace::Get().Overlaps(bytes)) {
    ACCEL_ASSIGN_OR_RETURN(info, QueryForeignPointer(*device, memory.data));
    if (info.kind == ACCEL_MEMORY_ORDINARY ||
        (info.kind == ACCEL_MEMORY_DEVICE &&
         !IsSameLocation(info.location, device->location()))) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "%p is neither device nor pinned memory of %s",
                       memory.data, device->id());
    }
    // The memory may be several of the driver's mappings.
    for (uintptr_t end = ToAddress(info.base) + info.size; end < bytes.end;) {
      ACCEL_ASSIGN_OR_RETURN(const accel_pointer_info next,
                             QueryForeignPointer(*device, ToPointer(end)));
      if (next.kind != info.kind || ToAddress(next.base) + next.size <= end) {
        return MakeError(ACCEL_OUT_OF_RANGE,
                         "the driver knows only %d of the %d bytes at %p",
                         end - bytes.begin, bytes.size(), memory.data);
      }
      end = ToAddress(next.base) + next.size;
    }
  }
  auto buffer = MakeReclaimed<ForeignBuffer>(*device, device, info.kind, bytes);
  ACCEL_RETURN_IF_ERROR(buffer->Publish(memory));
  return buffer;
}

absl::StatusOr<accel_pointer_info> QueryForeignPointer(Device& device,
                                                       const void* pointer) {
  return Registrations::Get().Query(device, pointer);
}

}  // namespace accel::core
