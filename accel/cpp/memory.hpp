// Part of accel/accel.hpp: buffers and address ranges.

#ifndef ACCEL_CPP_MEMORY_HPP_
#define ACCEL_CPP_MEMORY_HPP_

#include <cstddef>

#include "accel/accel.h"
#include "accel/cpp/descriptors.hpp"
#include "accel/cpp/error.hpp"

namespace accel {
namespace internal {

// Owns a handle, and stores the address and size of its memory.
template <typename Handle, auto kDestroy>
class UniqueMemory : public Unique<Handle, kDestroy> {
 public:
  UniqueMemory() = default;

  // Takes ownership of the C handle `handle`, whose memory is the `size` bytes
  // at `data`.
  UniqueMemory(Handle handle, void* data, size_t size)
      : Unique<Handle, kDestroy>(handle),
        data_(static_cast<std::byte*>(data)),
        size_(size) {}

  // Returns the first address, or null if the object is empty.
  std::byte* data() const noexcept { return *this ? data_ : nullptr; }

  // Returns the requested size in bytes, or 0 if the object is empty.
  size_t size() const noexcept { return *this ? size_ : 0; }

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace internal

// Device or pinned memory. The destructor frees it in the background, after the
// earlier work of the devices that can have used it.
class Buffer
    : public internal::UniqueMemory<accel_buffer, accel_buffer_destroy> {
 public:
  using UniqueMemory::UniqueMemory;
};

// Device memory that can be resized without changing its address. It is freed
// as a Buffer is.
class GrowableBuffer
    : public internal::Unique<accel_growable, accel_growable_destroy> {
 public:
  GrowableBuffer() = default;

  // Takes ownership of the C handle `handle`, which was created at `data` with
  // `capacity`.
  GrowableBuffer(accel_growable handle, void* data, size_t capacity)
      : Unique(handle),
        data_(static_cast<std::byte*>(data)),
        capacity_(capacity) {}

  // Returns the first address, or null if the object is empty.
  std::byte* data() const noexcept { return *this ? data_ : nullptr; }

  // Returns the maximum size in bytes, or 0 if the object is empty.
  size_t capacity() const noexcept { return *this ? capacity_ : 0; }

  // Returns the current size in bytes, or 0 if the object is empty.
  size_t size() const { return GetSizes(__func__).size; }

  // Returns the bytes of physical memory that back the buffer: at most 1/16 and
  // one granule more than size(), or 0 while it is paused.
  size_t committed() const { return GetSizes(__func__).committed; }

  // Resizes the buffer to `size` bytes, preserving the contents up to the
  // smaller size. Shrinking may block and throw as AddressRange::Unmap() does.
  //
  // Throws kOutOfRange if `size` exceeds capacity(), and kFailedPrecondition if
  // the buffer is paused.
  void Resize(size_t size) const {
    internal::Check(accel_growable_resize(handle(), size), __func__);
  }

  // Releases the physical memory to the driver; `mode` determines whether the
  // contents are saved. Blocks and throws as AddressRange::Pause() does.
  void Pause(PauseMode mode = PauseMode::kKeep) const {
    internal::Check(accel_growable_pause(handle(), mode), __func__);
  }

  // Restores the physical memory at the same address, as AddressRange::Resume()
  // does.
  void Resume() const {
    internal::Check(accel_growable_resume(handle()), __func__);
  }

 private:
  struct Sizes {
    size_t size = 0;
    size_t committed = 0;
  };

  Sizes GetSizes(const char* caller) const {
    Sizes sizes;
    if (*this) {
      internal::Check(
          accel_growable_get_size(handle(), &sizes.size, &sizes.committed),
          caller);
    }
    return sizes;
  }

  std::byte* data_ = nullptr;
  size_t capacity_ = 0;
};

// Device memory that has no address until an AddressRange maps it. A mapping
// keeps the memory alive after this object is destroyed.
class PhysicalMemory : public internal::Unique<accel_physical_memory,
                                               accel_physical_memory_destroy> {
 public:
  PhysicalMemory() = default;

  // Takes ownership of the C handle `handle`, whose memory has `size` bytes.
  PhysicalMemory(accel_physical_memory handle, size_t size)
      : Unique(handle), size_(size) {}

  // Returns the size in bytes, or 0 if the object is empty.
  size_t size() const noexcept { return *this ? size_ : 0; }

  // Returns a new file descriptor for Device::ImportPhysicalMemory() in any
  // process. Requires `shares_memory`. Throws kFailedPrecondition unless the
  // memory was created as shareable.
  int Export() const {
    return internal::GetOutput<int>(__func__, accel_physical_memory_export,
                                    handle());
  }

 private:
  size_t size_ = 0;
};

// A range of reserved addresses, and the mappings in it.
//
// The methods that take an `offset` and modify the range throw kInvalidArgument
// if an offset or size is not a multiple of the granularity or the size is 0,
// kOutOfRange for bytes beyond the range, and kFailedPrecondition while it is
// paused.
class AddressRange
    : public internal::UniqueMemory<accel_range, accel_range_destroy> {
 public:
  using UniqueMemory::UniqueMemory;

  // Allocates `size` bytes of physical memory and maps them at `offset`,
  // read-write for the range's device. Throws kAlreadyExists if any of these
  // bytes is already mapped.
  void Commit(size_t offset, size_t size) const {
    internal::Check(accel_range_commit(handle(), offset, size), __func__);
  }

  // Maps all of `memory` at `offset`. Requires `peer_mappings` if it belongs to
  // another device, and `aliased_mappings` if it is already mapped.
  //
  // Throws kAlreadyExists if any of these bytes is already mapped, and
  // kFailedPrecondition if `memory` is mapped in a paused range.
  void Map(size_t offset, const PhysicalMemory& memory) const {
    internal::Check(accel_range_map(handle(), offset, memory.handle()),
                    __func__);
  }

  // Unmaps the `size` bytes at `offset`, which must be whole, adjacent
  // mappings. Blocks until the devices that can have used them finish their
  // submitted work.
  //
  // Throws kInvalidArgument for part of a mapping, kOutOfRange for unmapped
  // bytes, and kFailedPrecondition if a deferred command may use the bytes, or
  // a capture or native call prevents waiting for a stream.
  void Unmap(size_t offset, size_t size) const {
    internal::Check(accel_range_unmap(handle(), offset, size), __func__);
  }

  // Applies `descs` to the `size` bytes at `offset`, which must be whole,
  // adjacent mappings. A change blocks until the devices that can have used the
  // range have finished their submitted work. Access for the host requires
  // `host_mappings`, and for another device, `peer_mappings`.
  //
  // Throws as Unmap() does, except that deferred commands only prevent reducing
  // access, and kPermissionDenied for write access to a read-only import.
  void SetAccess(size_t offset, size_t size, Span<MemAccessDesc> descs) const {
    internal::Check(accel_range_set_access(handle(), offset, size, descs.data(),
                                           descs.size()),
                    __func__);
  }

  // Returns the access that `location` has to the byte at `offset`: kNone if it
  // is unmapped or paused. Throws kOutOfRange if `offset` is beyond the range,
  // and kInvalidArgument if `location` is neither a device nor the host.
  Access GetAccess(size_t offset, Location location) const {
    return internal::GetOutput<Access>(__func__, accel_range_get_access,
                                       handle(), offset, location);
  }

  // Releases the physical memory to the driver and keeps the addresses; `mode`
  // determines whether the contents are saved. Does nothing if already paused.
  //
  // Blocks and throws as Unmap() does. Also throws kFailedPrecondition if the
  // range maps memory that is shareable, imported, or mapped in another range.
  void Pause(PauseMode mode = PauseMode::kKeep) const {
    internal::Check(accel_range_pause(handle(), mode), __func__);
  }

  // Restores the mappings, access and saved contents. Does nothing if not
  // paused. After kResourceExhausted, the range is still paused.
  void Resume() const {
    internal::Check(accel_range_resume(handle()), __func__);
  }
};

// Returns the kind, owner and extent of the allocation that contains `pointer`.
// An unknown `pointer` is reported as MemoryKind::kOrdinary.
inline PointerInfo QueryPointer(const void* pointer) {
  return internal::GetOutput<PointerInfo>(__func__, accel_query_pointer,
                                          pointer);
}

}  // namespace accel

#endif  // ACCEL_CPP_MEMORY_HPP_
