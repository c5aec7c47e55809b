// Part of accel/accel.hpp: listing and opening devices.

#ifndef ACCEL_CPP_DEVICE_HPP_
#define ACCEL_CPP_DEVICE_HPP_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "accel/accel.h"
#include "accel/cpp/descriptors.hpp"
#include "accel/cpp/error.hpp"
#include "accel/cpp/graph.hpp"
#include "accel/cpp/memory.hpp"
#include "accel/cpp/module.hpp"
#include "accel/cpp/stream.hpp"
#include "accel/cpp/sync.hpp"

namespace accel {

// A device's identity, limits and capabilities. accel_device_info and
// accel_device_properties describe the fields.
struct DeviceInfo : accel_device_properties {
  DeviceInfo() = default;

  // Copies `info`.
  explicit DeviceInfo(const accel_device_info& info)
      : accel_device_properties(info.properties),
        backend(info.backend),
        index(info.index),
        name(info.name),
        architecture(info.architecture),
        pci_address(info.pci_address) {}

  // Returns the name that OpenDevice() takes, such as "hip:0".
  std::string id() const { return backend + ':' + std::to_string(index); }

  std::string backend;
  uint32_t index = 0;
  std::string name;
  std::string architecture;
  std::string pci_address;
};

// The state of a backend. accel_backend_info describes the fields.
struct BackendInfo {
  // Copies `info`.
  explicit BackendInfo(const accel_backend_info& info)
      : name(info.name),
        plugin_path(info.plugin_path),
        driver_version(info.driver_version),
        device_count(info.device_count),
        reason(info.reason),
        remedy(info.remedy) {}

  std::string name;
  std::string plugin_path;
  std::string driver_version;
  uint32_t device_count;
  std::string reason;
  std::string remedy;
};

// The options of Device::CreateStream().
struct StreamOptions {
  // Clamped to the range from 0, the lowest, to `max_stream_priority`.
  int32_t priority = 0;
};

// The options of Device::CreateEvent().
struct EventOptions {
  // Required by Event::ElapsedSince(). An untimed event is faster to record.
  bool timed = true;
};

// The options of Device::CreatePhysicalMemory().
struct PhysicalMemoryOptions {
  // Makes the memory exportable and zero-filled. Requires `shares_memory`.
  bool shareable = false;
};

// An open GPU or CPU. It closes once its copies and all objects created from it
// are destroyed.
class Device : public internal::Shared<accel_device, accel_device_destroy> {
 public:
  Device() = default;

  // Takes ownership of the C handle `handle`.
  explicit Device(accel_device handle)
      : Shared(handle),
        info_(std::make_shared<DeviceInfo>(QueryInfo(__func__))) {}

  // Returns the device's name, limits and capabilities. The reference is valid
  // while this object or a copy of it exists.
  const DeviceInfo& info() const {
    if (info_ == nullptr) QueryInfo(__func__);  // Throws: no handle.
    return *info_;
  }

  // Returns the value that identifies this device in a MemAccessDesc.
  Location location() const {
    return internal::GetOutput<Location>(__func__, accel_device_get_location,
                                         handle());
  }

  // Returns the vendor's handles for the device, without transferring
  // ownership.
  NativeHandles native() const {
    return internal::GetOutput<NativeHandles>(__func__, accel_device_get_native,
                                              handle());
  }

  // Returns the total and free device memory, as the driver reports them.
  MemoryUsage GetMemoryUsage() const {
    return internal::GetOutput<MemoryUsage>(
        __func__, accel_device_get_memory_usage, handle());
  }

  // Creates a stream with the priority in `options`.
  Stream CreateStream(StreamOptions options = {}) const {
    return Stream(internal::GetOutput<accel_stream>(
        __func__, accel_stream_create, handle(), options.priority));
  }

  // Wraps the vendor's stream `stream`; null is the default stream. The caller
  // owns `stream`, which must remain valid until the result is destroyed and
  // its deferred commands have been submitted. Requires `native_streams`.
  Stream BorrowStream(void* stream) const {
    return Stream(internal::GetOutput<accel_stream>(
        __func__, accel_stream_borrow, handle(), stream));
  }

  // Creates an empty command list.
  CommandList CreateCommandList() const {
    return CommandList(internal::GetOutput<accel_command_list>(
        __func__, accel_command_list_create, handle()));
  }

  // Creates an event with `options` for this device's streams.
  Event CreateEvent(EventOptions options = {}) const {
    return Event(internal::GetOutput<accel_event>(__func__, accel_event_create,
                                                  handle(), options.timed));
  }

  // Imports `fd`, another API's semaphore of type `kind`, for use by this
  // device's streams only. Requires the `imports_` capability for `kind`.
  // Throws kInvalidArgument if `fd` is not open.
  Semaphore ImportSemaphore(SemaphoreKind kind, int fd) const {
    return Semaphore(internal::GetOutput<accel_semaphore>(
        __func__, accel_semaphore_import, handle(), kind, fd));
  }

  // Allocates `size` bytes of uninitialized device memory, aligned to 256
  // bytes.
  Buffer Allocate(size_t size) const {
    return AllocateBuffer(__func__, MemoryKind::kDevice, size);
  }

  // Allocates `size` bytes of uninitialized pinned memory, aligned to 256
  // bytes, which both the host and the device can access.
  Buffer AllocateHost(size_t size) const {
    return AllocateBuffer(__func__, MemoryKind::kPinned, size);
  }

  // Allocates `size` bytes of uninitialized managed memory, aligned to 256
  // bytes. Commands treat it as device memory, and the host may access it while
  // no unfinished command uses it. Requires `managed_memory`.
  Buffer AllocateManaged(size_t size) const {
    return AllocateBuffer(__func__, MemoryKind::kManaged, size);
  }

  // Pins the `size` bytes of pageable memory at `data`. They must remain valid
  // until the result is destroyed and no work can use them; `owner` is kept
  // alive until then. Requires `registers_host_memory`. Throws kAlreadyExists
  // if they overlap another buffer.
  Buffer RegisterHost(void* data, size_t size,
                      std::shared_ptr<const void> owner = nullptr) const {
    return WrapMemory(__func__, accel_buffer_register_host, data, size,
                      std::move(owner));
  }

  // Wraps the `size` bytes at `data`, which another library allocated. They
  // must remain valid, and `owner` is kept alive, as for RegisterHost().
  //
  // Throws kInvalidArgument if they are neither device nor pinned memory of
  // this device, kOutOfRange if they extend past the driver's allocation, and
  // kAlreadyExists if they overlap another buffer.
  Buffer Borrow(void* data, size_t size,
                std::shared_ptr<const void> owner = nullptr) const {
    return WrapMemory(__func__, accel_buffer_borrow, data, size,
                      std::move(owner));
  }

  // Creates a buffer of size 0 that can grow to `capacity` bytes without
  // moving. Requires `virtual_memory`.
  GrowableBuffer CreateGrowableBuffer(size_t capacity) const {
    accel_growable growable = nullptr;
    void* data = internal::GetOutput<void*>(__func__, accel_growable_create,
                                            handle(), capacity, &growable);
    return {growable, data, capacity};
  }

  // Reserves `size` bytes of unmapped addresses. Requires `virtual_memory`.
  //
  // Throws kInvalidArgument if `size` is not a positive multiple of the
  // granularity or `options` has an invalid alignment or address, and
  // kAlreadyExists if `options.address` is not available.
  AddressRange Reserve(size_t size, const ReserveOptions& options = {}) const {
    accel_range range = nullptr;
    void* data = internal::GetOutput<void*>(__func__, accel_range_reserve,
                                            handle(), size, &options, &range);
    return {range, data, size};
  }

  // Allocates `size` bytes of physical memory with `options`. Requires
  // `virtual_memory`. Throws kInvalidArgument unless `size` is a positive
  // multiple of the granularity.
  PhysicalMemory CreatePhysicalMemory(
      size_t size, PhysicalMemoryOptions options = {}) const {
    return {internal::GetOutput<accel_physical_memory>(
                __func__, accel_physical_memory_create, handle(), size,
                options.shareable),
            size};
  }

  // Imports `fd`, a result of PhysicalMemory::Export(); `size` must be the size
  // of that memory. No mapping of the result can be granted more than `access`.
  // Requires `shares_memory`. Throws kInvalidArgument if `fd` is not open or
  // `access` is kNone.
  PhysicalMemory ImportPhysicalMemory(
      int fd, size_t size, Access access = Access::kReadWrite) const {
    return {
        internal::GetOutput<accel_physical_memory>(
            __func__, accel_physical_memory_import, handle(), fd, size, access),
        size};
  }

  // Returns the statistics of the pool that Stream::Allocate() uses.
  PoolStats GetPoolStats() const {
    return internal::GetOutput<PoolStats>(__func__, accel_pool_get_stats,
                                          handle());
  }

  // Resets the pool's `peak_reserved` to its current `reserved`.
  void ResetPoolPeak() const {
    internal::Check(accel_pool_reset_peak(handle()), __func__);
  }

  // Releases unused pool memory to the driver until at most `keep` bytes are
  // reserved.
  void TrimPool(size_t keep = 0) const {
    internal::Check(accel_pool_trim(handle(), keep), __func__);
  }

  // Makes each later synchronization of the device or of one of its streams
  // trim the pool to `keep` bytes. By default there is no threshold.
  void SetPoolReleaseThreshold(size_t keep) const {
    internal::Check(accel_pool_set_release_threshold(handle(), keep), __func__);
  }

  // Loads the image in `desc`, compiling it if it is source code.
  //
  // Throws kInvalidArgument if the image or its constants are invalid or it
  // does not compile, kNotFound if a bundle has no code for this device,
  // kFailedPrecondition if the compiler is not installed, and kUnimplemented if
  // no compiler targets this device.
  Module LoadModule(const ModuleDesc& desc) const {
    const accel_module_desc converted = {desc.format,
                                         desc.image.bytes().data(),
                                         desc.image.bytes().size(),
                                         desc.build_flags.c_str(),
                                         desc.constants.data(),
                                         desc.constants.size()};
    return Module(internal::GetOutput<accel_module>(__func__, accel_module_load,
                                                    handle(), &converted));
  }

  // Blocks until every stream of this device has finished its earlier commands,
  // then completes pending frees. Does not wait for another device's work.
  //
  // Throws the error of a failed stream without clearing it, and that of a
  // destroyed stream once.
  void Synchronize() const {
    internal::Check(accel_device_synchronize(handle()), __func__);
  }

 private:
  // In these helpers, `caller` is the name that an error is reported under.
  const accel_device_info& QueryInfo(const char* caller) const {
    return *internal::GetOutput<const accel_device_info*>(
        caller, accel_device_get_info, handle());
  }

  Buffer AllocateBuffer(const char* caller, MemoryKind kind,
                        size_t size) const {
    accel_buffer buffer = nullptr;
    void* data = internal::GetOutput<void*>(caller, accel_buffer_allocate,
                                            handle(), kind, size, &buffer);
    return {buffer, data, size};
  }

  Buffer WrapMemory(const char* caller, decltype(accel_buffer_borrow) wrap,
                    void* data, size_t size,
                    std::shared_ptr<const void> owner) const {
    using Owner = std::shared_ptr<const void>;
    auto keep_alive = std::make_unique<Owner>(std::move(owner));
    const accel_foreign_memory memory = {
        data, size, [](void* self) { delete static_cast<Owner*>(self); },
        keep_alive.get()};
    const auto buffer =
        internal::GetOutput<accel_buffer>(caller, wrap, handle(), &memory);
    std::ignore = keep_alive.release();
    return {buffer, data, size};
  }

  std::shared_ptr<const DeviceInfo> info_;
};

// Opens the device called `name`, such as "cpu", "cuda:1", "level_zero" or
// "local-rank". An empty `name` selects $ACCEL_DEVICE or, if that is unset, the
// first device of the most preferred DeviceKind that opens.
//
// Throws kInvalidArgument if `name` is malformed, and kNotFound if there is no
// such backend or device.
inline Device OpenDevice(std::string_view name = {}) {
  return Device(internal::GetOutput<accel_device>(__func__, accel_device_open,
                                                  std::string(name).c_str()));
}

// Opens the device called `name` in `context`, a CUcontext or
// ze_context_handle_t that the caller owns, and that must outlive the device
// and all objects created from it.
//
// Throws as OpenDevice() does, and kUnimplemented if the backend has no
// contexts.
inline Device BorrowDevice(std::string_view name, void* context) {
  return Device(internal::GetOutput<accel_device>(
      __func__, accel_device_borrow, std::string(name).c_str(), context));
}

namespace internal {

// Calls the C function `list`, and converts each entry to an Info.
template <typename Info, typename CInfo>
std::vector<Info> CopyInfoList(const char* caller,
                               accel_code (*list)(const CInfo* const**,
                                                  size_t*)) {
  const CInfo* const* infos = nullptr;
  const auto count = GetOutput<size_t>(caller, list, &infos);
  std::vector<Info> result;
  result.reserve(count);
  for (size_t i = 0; i < count; ++i) result.emplace_back(*infos[i]);
  return result;
}

}  // namespace internal

// Starts every backend, and returns a description of each device.
inline std::vector<DeviceInfo> ListDevices() {
  return internal::CopyInfoList<DeviceInfo>(__func__, accel_list_devices);
}

// Starts every backend, and returns the state of each, including those that
// have no device.
inline std::vector<BackendInfo> ListBackends() {
  return internal::CopyInfoList<BackendInfo>(__func__, accel_list_backends);
}

}  // namespace accel

#endif  // ACCEL_CPP_DEVICE_HPP_
