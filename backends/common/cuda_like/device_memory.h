// The memory calls of cuda_like::Device.

#ifndef BACKENDS_COMMON_CUDA_LIKE_DEVICE_MEMORY_H_
#define BACKENDS_COMMON_CUDA_LIKE_DEVICE_MEMORY_H_

#include <fcntl.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/support/status.h"
#include "accel/support/unique_fd.h"
#include "backends/common/backend.h"
#include "backends/common/cuda_like/context.h"
#include "backends/common/cuda_like/descriptors.h"
#include "backends/common/cuda_like/errors.h"
#include "backends/common/foreign_memory.h"

namespace accel::cuda_like {

// Physical memory is the vendor's own handle.
template <typename Api>
class DeviceMemory : public backend::Device {
 public:
  DeviceMemory(const Api& api, int index, const Context<Api>& context)
      : api_(api), index_(index), context_(context) {}

  //===--- Allocations ----------------------------------------------------===//

  absl::StatusOr<accel_memory_usage> QueryMemoryUsage() final {
    accel_memory_usage usage = {.free_is_known = true};
    ACCEL_RETURN_IF_ERROR(
        context_.Call(api_.memory_usage, &usage.free, &usage.total));
    return usage;
  }

  absl::StatusOr<void*> Allocate(accel_memory_kind kind, size_t size) override {
    if (kind == ACCEL_MEMORY_PINNED) {
      void* data = nullptr;
      ACCEL_RETURN_IF_ERROR(context_.Call(api_.allocate_pinned, &data, size,
                                          Api::kPinnedForAllDevices));
      return data;
    }
    typename Api::Pointer data = {};
    ACCEL_RETURN_IF_ERROR(kind == ACCEL_MEMORY_MANAGED
                              ? context_.Call(api_.allocate_managed, &data,
                                              size, Api::kManagedForAllStreams)
                              : context_.Call(api_.allocate, &data, size));
    return std::bit_cast<void*>(data);
  }

  void Deallocate(accel_memory_kind kind, void* data, size_t) override {
    if (kind == ACCEL_MEMORY_PINNED) {
      context_.Release(api_.free_pinned, data);
    } else {
      context_.Release(api_.free, ToNative(data));
    }
  }

  // Both drivers track registrations by byte, so two may share a page.
  absl::Status RegisterHost(void* data, size_t size) final {
    ACCEL_RETURN_IF_ERROR(backend::CheckWritable(data, size));
    return context_.Call(api_.register_host, data, size,
                         Api::kRegisteredForAllDevices);
  }

  void UnregisterHost(void* data, size_t) final {
    context_.Release(api_.unregister_host, data);
  }

  absl::StatusOr<bool> EnablePeer(backend::Device& device) final {
    const auto& peer = static_cast<const DeviceMemory&>(device);
    if (peer.index_ == index_) {
      return peer.context_.handle() == context_.handle();
    }
    int can_access = 0;
    ACCEL_RETURN_IF_ERROR(
        Call(api_, api_.can_access_peer, &can_access, index_, peer.index_));
    if (can_access == 0) return false;
    const auto result = context_.CallRaw(api_.enable_peer,
                                         peer.context_.handle(), /*flags=*/0U);
    // After any other error, such as too many peers, copies are staged through
    // the host.
    if (result != Api::kSuccess) api_.TakeError(result);
    return result == Api::kSuccess || result == Api::kPeerAlreadyEnabled;
  }

  //===--- Virtual memory -------------------------------------------------===//

  absl::StatusOr<void*> Reserve(size_t size, void* hint) override {
    typename Api::Pointer base = {};
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.reserve, &base, size,
                                        /*alignment=*/0, ToNative(hint),
                                        /*flags=*/0));
    return std::bit_cast<void*>(base);
  }

  void Unreserve(void* base, size_t size) override {
    context_.Release(api_.unreserve, ToNative(base), size);
  }

  absl::StatusOr<accel_native_memory> CreatePhysical(size_t size,
                                                     bool shareable) final {
    const auto properties = MakeAllocationProperties<Api>(index_, shareable);
    typename Api::PhysicalMemory memory = {};
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.create_physical, &memory, size,
                                        &properties, /*flags=*/0));
    return std::bit_cast<accel_native_memory>(memory);
  }

  void DestroyPhysical(accel_native_memory memory) final {
    context_.Release(api_.destroy_physical, ToNative(memory));
  }

  absl::Status Map(void* address, size_t size,
                   accel_native_memory memory) override {
    return context_.Call(api_.map, ToNative(address), size, /*offset=*/0,
                         ToNative(memory), /*flags=*/0);
  }

  absl::Status Unmap(void* address, size_t size) override {
    return context_.Call(api_.unmap, ToNative(address), size);
  }

  absl::Status SetAccess(
      void* address, size_t size,
      std::span<const accel_mem_access_desc> descs) override {
    std::vector<typename Api::AccessDesc> native;
    for (const accel_mem_access_desc& desc : descs) {
      // HIP 6 would interpret a host location as device 0.
      if (desc.location.type == ACCEL_LOCATION_DEVICE) {
        native.push_back(ToAccessDesc<Api>(desc));
      } else if (desc.flags != ACCEL_ACCESS_NONE) {
        return absl::UnimplementedError(
            "the host cannot be given access to device memory");
      }
    }
    if (native.empty()) return absl::OkStatus();
    return context_.Call(api_.set_access, ToNative(address), size,
                         native.data(), native.size());
  }

  absl::StatusOr<int> ExportPhysical(accel_native_memory memory) final {
    int fd = -1;
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.export_physical, &fd,
                                        ToNative(memory), Api::kHandleFd,
                                        /*flags=*/0));
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
  }

 protected:
  static Api::Pointer ToNative(const void* pointer) {
    return std::bit_cast<typename Api::Pointer>(pointer);
  }
  static Api::PhysicalMemory ToNative(accel_native_memory memory) {
    return std::bit_cast<typename Api::PhysicalMemory>(memory);
  }

  // Imports physical memory from `fd`. Neither driver takes a size, so the
  // caller must validate it. If `by_address` is true, passes the driver a
  // pointer to the file descriptor instead of its value.
  absl::StatusOr<accel_native_memory> Import(int fd, bool by_address) const {
    // Passed by value, file descriptor 0 would be a null pointer.
    ACCEL_ASSIGN_OR_RETURN(
        const core::UniqueFd copy,
        core::UniqueFd::From(fcntl(fd, F_DUPFD_CLOEXEC, 1), "fcntl"));
    int value = copy.get();
    typename Api::PhysicalMemory memory = {};
    absl::Status status = context_.Call(
        api_.import_physical, &memory,
        by_address ? &value : std::bit_cast<void*>(intptr_t{value}),
        Api::kHandleFd);
    if (status.ok()) return std::bit_cast<accel_native_memory>(memory);
    if (absl::IsResourceExhausted(status)) return status;
    return MakeError(
        ACCEL_INVALID_ARGUMENT,
        "descriptor %d is not memory that this driver exported: %s", fd,
        status.message());
  }

  const Api& api_;
  const int index_;
  const Context<Api> context_;
};

}  // namespace accel::cuda_like

#endif  // BACKENDS_COMMON_CUDA_LIKE_DEVICE_MEMORY_H_
