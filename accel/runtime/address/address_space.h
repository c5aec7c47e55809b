// The table of all memory that accel has allocated, reserved or been given.

#ifndef ACCEL_RUNTIME_ADDRESS_ADDRESS_SPACE_H_
#define ACCEL_RUNTIME_ADDRESS_ADDRESS_SPACE_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/btree_map.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/device_set.h"
#include "accel/support/mutex.h"
#include "accel/types.h"

namespace accel::core {

class PhysicalMemory;

inline bool IsSameLocation(accel_location a, accel_location b) {
  return a.type == b.type && (a.type != ACCEL_LOCATION_DEVICE ||
                              (a.backend == b.backend && a.index == b.index));
}

struct Mapping {
  accel_access GetAccess(accel_location location) const {
    for (const accel_mem_access_desc& desc : access) {
      if (IsSameLocation(desc.location, location)) return desc.flags;
    }
    return ACCEL_ACCESS_NONE;
  }

  void Grant(const accel_mem_access_desc& desc) {
    for (accel_mem_access_desc& known : access) {
      if (IsSameLocation(known.location, desc.location)) {
        known.flags = desc.flags;
        return;
      }
    }
    if (desc.flags != ACCEL_ACCESS_NONE) access.push_back(desc);
  }

  Interval bytes;
  std::shared_ptr<PhysicalMemory> memory;
  std::vector<accel_mem_access_desc> access;
};

// What a command is checked against: a memory object, or a pool buffer in one.
struct Allocation {
  Interval bytes;
  GenerationSnapshot generation;
  // Keeps the memory from being reused.
  std::shared_ptr<const void> keep_alive = nullptr;
  bool is_paused = false;
  // It is in a range that the user maps, so it may have other addresses too.
  bool may_be_aliased = false;
};

// Finds the buffers that a memory object has been divided into.
class Suballocator {
 public:
  virtual ~Suballocator() = default;

  // Returns the live buffer that contains `address` or ends there. `user`, if
  // not null, identifies the stream that is about to use it.
  virtual std::optional<Allocation> Find(uintptr_t address,
                                         const ExtentCache* user) = 0;
};

// A buffer or an address range. The handle and deferred commands share it.
class MemoryObject : public std::enable_shared_from_this<MemoryObject> {
 public:
  enum class Type {
    kBuffer,
    kRange,
    // Allocated by the user, so accel knows nothing of the adjacent addresses.
    kForeign,
  };

  MemoryObject(const MemoryObject&) = delete;
  MemoryObject& operator=(const MemoryObject&) = delete;

  Interval padded() const { return {bytes.begin, bytes.begin + padded_size}; }

  // Returns the mapping that contains `address`, or null.
  const Mapping* FindMapping(uintptr_t address) const {
    const auto next = mappings.upper_bound(address);
    return next != mappings.end() && next->second.bytes.begin <= address
               ? &next->second
               : nullptr;
  }

  const std::shared_ptr<Device> device;
  // As it was allocated, and as commands treat it: managed memory is device
  // memory to them.
  const accel_memory_kind allocation_kind;
  const accel_memory_kind kind;
  const Type type;
  // The requested addresses.
  const Interval bytes;
  // The size of the driver's allocation, which may be slightly larger.
  const size_t padded_size;
  // The devices that can have used it: its owner, those granted access, and
  // those whose commands have resolved it. Only these delay its release.
  mutable AtomicDeviceSet users;

  // These are guarded by the address space's lock. Mappings are keyed by their
  // ends. A freed object stays listed until it is reclaimed, so that a stale
  // pointer is not mistaken for another library's.
  bool is_freed = false;
  bool is_paused = false;
  // An address range that the user, not accel, maps and grants access to.
  bool is_granted_by_user = false;
  // The part of `bytes` that commands may use.
  Interval usable = bytes;
  std::shared_ptr<Suballocator> suballocator;
  GenerationCounter generation_counter;
  absl::btree_map<uintptr_t, Mapping> mappings;

 protected:
  MemoryObject(std::shared_ptr<Device> device, accel_memory_kind kind,
               Type type, void* base, size_t size, size_t padded_size)
      : device(std::move(device)),
        allocation_kind(kind),
        kind(kind == ACCEL_MEMORY_MANAGED ? ACCEL_MEMORY_DEVICE : kind),
        type(type),
        bytes{ToAddress(base), ToAddress(base) + size},
        padded_size(padded_size) {
    // Any kernel can reach pinned or managed memory through a pointer stored in
    // memory.
    users.Add(kind == ACCEL_MEMORY_DEVICE ? this->device->AsSet()
                                          : DeviceSet::All());
  }
  ~MemoryObject() = default;
};

// An interval that encloses some objects, for tests that take no lock. The
// caller serializes changes.
class AddressBounds {
 public:
  bool Contains(uintptr_t address) const {
    return address < end_.load(std::memory_order_relaxed) &&
           address >= begin_.load(std::memory_order_relaxed);
  }

  void Extend(Interval bytes) {
    if (bytes.begin < begin_) begin_ = bytes.begin;
    if (bytes.end > end_) end_ = bytes.end;
  }
  void Clear() {
    begin_ = UINTPTR_MAX;
    end_ = 0;
  }

 private:
  std::atomic<uintptr_t> begin_ = UINTPTR_MAX;
  std::atomic<uintptr_t> end_ = 0;
};

class AddressSpace {
 public:
  static AddressSpace& Get() {
    static auto* const space = new AddressSpace;
    return *space;
  }

  bool Overlaps(Interval bytes) {
    const ReaderMutexLock lock(mutex_);
    return FindFirstOverlap(bytes) != objects_.end();
  }

  // Adds `memory_object`, unless it overlaps another. Returns whether it did.
  bool TryInsert(MemoryObject& memory_object) {
    const MutexLock lock(mutex_);
    if (FindFirstOverlap(memory_object.padded()) != objects_.end()) {
      return false;
    }
    Add(memory_object);
    return true;
  }
  // Adds `memory_object`, whose addresses come from a driver. Evicts any
  // foreign object there, whose owner must have freed its memory too early.
  void Insert(MemoryObject& memory_object) {
    const MutexLock lock(mutex_);
    for (auto old = FindFirstOverlap(memory_object.padded());
         old != objects_.end();
         old = FindFirstOverlap(memory_object.padded())) {
      old->second->generation_counter.MarkFreed();
      objects_.erase(old);
    }
    Add(memory_object);
  }
  // Removes `memory_object`. Call it before the driver can reuse the addresses.
  void Erase(const MemoryObject& memory_object) {
    const MutexLock lock(mutex_);
    const auto found = objects_.find(memory_object.padded().end);
    if (found != objects_.end() && found->second == &memory_object) {
      objects_.erase(found);
    }
  }
  void MarkFreed(MemoryObject& memory_object) {
    // Its owner may use the addresses for something else at once.
    if (memory_object.type == MemoryObject::Type::kForeign) {
      Erase(memory_object);
    }
    const MutexLock lock(mutex_);
    memory_object.is_freed = true;
    memory_object.generation_counter.MarkFreed();
  }

  // Calls `change`, which modifies `memory_object`, and invalidates cached
  // checks.
  void Update(MemoryObject& memory_object, auto change) {
    const MutexLock lock(mutex_);
    change();
    memory_object.generation_counter.RecordChange();
  }

  void SetPaused(MemoryObject& memory_object, bool is_paused) {
    Update(memory_object, [&] {
      mutex_.AssertHeld();
      if (std::exchange(memory_object.is_paused, is_paused) == is_paused) {
        return;
      }
      paused_count_ += is_paused ? 1 : -1;
      paused_count_ == 0 ? paused_bounds_.Clear()
                         : paused_bounds_.Extend(memory_object.bytes);
    });
  }
  // Returns false only if `address` is in no paused object. Takes no lock; a
  // pause locks each stream after this has become true.
  static bool MayBePaused(uintptr_t address) {
    return paused_bounds_.Contains(address);
  }

  // Returns bounds of the objects that did not count `device` among their users
  // when they were created.
  static const AddressBounds& GetOtherDevicesBounds(const Device& device) {
    return other_devices_bounds_[device.record().ordinal];
  }

  // Returns `read(object)`, called under the lock with the object that contains
  // `address`, padding included, or with null.
  auto Read(uintptr_t address, auto read) {
    const ReaderMutexLock lock(mutex_);
    const auto next = objects_.upper_bound(address);
    const bool found =
        next != objects_.end() && next->second->bytes.begin <= address;
    return read(found ? next->second : nullptr);
  }

  // Returns the addresses around `address` that belong to no object, as an
  // extent with no access. It is empty if `address` is in an object.
  Extent FindGap(uintptr_t address) {
    const ReaderMutexLock lock(mutex_);
    const auto next = objects_.upper_bound(address);
    const uintptr_t end =
        next == objects_.end() ? UINTPTR_MAX : next->second->bytes.begin;
    if (end <= address) return {};
    return {
        .bytes = {next == objects_.begin() ? 0 : std::prev(next)->first, end},
        .generation = insertions_.GetSnapshot()};
  }

 private:
  // Keyed by their padded ends.
  using Objects = absl::btree_map<uintptr_t, MemoryObject*>;

  void Add(MemoryObject& memory_object) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    objects_[memory_object.padded().end] = &memory_object;
    insertions_.RecordChange();
    (DeviceSet::All() - memory_object.users.Load())
        .ForEach([&](size_t ordinal) {
          other_devices_bounds_[ordinal].Extend(memory_object.padded());
        });
  }

  Objects::iterator FindFirstOverlap(Interval bytes)
      ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    const auto next = objects_.upper_bound(bytes.begin);
    return next != objects_.end() && next->second->bytes.begin < bytes.end
               ? next
               : objects_.end();
  }

  static inline AddressBounds paused_bounds_;
  static inline std::array<AddressBounds, DeviceSet::kOrdinalCount>
      other_devices_bounds_;

  SharedMutex mutex_;
  int64_t paused_count_ ABSL_GUARDED_BY(mutex_) = 0;
  Objects objects_ ABSL_GUARDED_BY(mutex_);
  GenerationCounter insertions_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_ADDRESS_ADDRESS_SPACE_H_
