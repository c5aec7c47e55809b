#include "backends/level_zero/device.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/support/retry.h"
#include "accel/support/status.h"
#include "accel/types.h"
#include "backends/common/backend.h"
#include "backends/level_zero/cache_policy.h"
#include "backends/level_zero/context.h"
#include "backends/level_zero/cooperative_queue.h"
#include "backends/level_zero/device_monitor.h"
#include "backends/level_zero/event_pool.h"
#include "backends/level_zero/external_semaphore.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/graph.h"
#include "backends/level_zero/kernel.h"
#include "backends/level_zero/loader.h"
#include "backends/level_zero/module.h"
#include "backends/level_zero/stream.h"
#include "backends/level_zero/stream_table.h"
#include "backends/level_zero/timestamps.h"
#include "backends/level_zero/transfers.h"
#include "backends/level_zero/trap_flag.h"
#include "backends/level_zero/virtual_memory.h"

namespace accel::level_zero {
namespace {

constexpr size_t kAlignment = 256;

// Each handle in the plugin table is the address of one of the plugin's
// objects.
template <typename T, typename Handle>
T& FromHandle(Handle handle) {
  return *reinterpret_cast<T*>(handle);
}

template <typename Handle, typename T>
absl::StatusOr<Handle> ToHandle(absl::StatusOr<T*> object) {
  if (!object.ok()) return object.status();
  return reinterpret_cast<Handle>(*object);
}

template <typename Handle, typename T>
absl::StatusOr<Handle> ToHandle(absl::StatusOr<std::unique_ptr<T>> object) {
  if (!object.ok()) return object.status();
  return reinterpret_cast<Handle>(object->release());
}

absl::StatusOr<uint64_t> ReadTimestamp(const Event& event) {
  ze_kernel_timestamp_result_t result;
  ACCEL_RETURN_IF_ERROR(
      ACCEL_ZE(zeEventQueryKernelTimestamp, event.handle, &result));
  // The per-context counter stops while the engine runs another context.
  return result.global.kernelEnd;
}

class Device final : public backend::Device {
 public:
  Device(std::span<const Gpu> gpus, uint32_t index,
         std::shared_ptr<Context> context)
      : gpus_(gpus),
        index_(index),
        gpu_(gpus[index]),
        context_(std::move(context)),
        monitor_(gpu_, context_->events()),
        trap_flag_(context_->handle()),
        address_space_(context_->handle()),
        cache_(gpu_) {}

  absl::StatusOr<accel_memory_usage> QueryMemoryUsage() override {
    const size_t total = gpu_.description.properties.total_memory;
    if (!gpu_.driver.reports_free_memory) {
      return accel_memory_usage{.total = total};
    }
    ze_device_usablemem_size_ext_properties_t usable;
    ze_device_properties_t properties = {.pNext = &usable};
    ACCEL_RETURN_IF_ERROR(
        ACCEL_ZE(zeDeviceGetProperties, gpu_.handle, &properties));
    return accel_memory_usage{
        .total = total,
        .free = std::min<size_t>(usable.currUsableMemSize, total),
        .free_is_known = true};
  }

  absl::StatusOr<void*> Allocate(accel_memory_kind kind, size_t size) override {
    const ze_relaxed_allocation_limits_exp_desc_t relaxed = {
        .flags = ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    const void* const next = size > gpu_.max_plain_allocation &&
                                     gpu_.driver.relaxed_allocation_limits
                                 ? &relaxed
                                 : nullptr;
    void* data = nullptr;
    if (kind == ACCEL_MEMORY_PINNED) {
      const ze_host_mem_alloc_desc_t desc = {.pNext = next};
      ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeMemAllocHost, context_->handle(), &desc,
                                     size, kAlignment, &data));
      return data;
    }
    const ze_device_mem_alloc_desc_t desc = {.pNext = next};
    if (kind == ACCEL_MEMORY_MANAGED) {
      const ze_host_mem_alloc_desc_t host_desc;
      ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeMemAllocShared, context_->handle(),
                                     &desc, &host_desc, size, kAlignment,
                                     gpu_.handle, &data));
      return data;
    }
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeMemAllocDevice, context_->handle(), &desc,
                                   size, kAlignment, gpu_.handle, &data));
    // The driver commits memory on first use, when it is too late to report out
    // of memory.
    absl::Status resident =
        ACCEL_ZE(zeContextMakeMemoryResident, context_->handle(), gpu_.handle,
                 data, size);
    // A driver that cannot commit early still does so on first use.
    if (!absl::IsResourceExhausted(resident)) return data;
    ze.zeMemFree(context_->handle(), data);
    return resident;
  }

  void Deallocate(accel_memory_kind, void* data, size_t size) override {
    cache_.RemoveWindowsInRange(data, size);
    ze.zeMemFree(context_->handle(), data);
  }

  absl::StatusOr<accel_pointer_info> QueryPointer(
      const void* pointer) override {
    if (pointer == nullptr) return accel_pointer_info{};
    // The runtime resolves registered memory itself, so this pointer only
    // shares a page with a registration.
    if (context_->host_mappings().Contains(pointer)) {
      return accel_pointer_info{};
    }
    ze_memory_allocation_properties_t properties;
    ze_device_handle_t owner = nullptr;
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeMemGetAllocProperties, context_->handle(),
                                   pointer, &properties, &owner));
    accel_pointer_info info;
    const auto find_range = [&] {
      return ACCEL_ZE(zeMemGetAddressRange, context_->handle(), pointer,
                      &info.base, &info.size);
    };
    // A gap in one of the driver's pools has a type, but no range.
    if (properties.type == ZE_MEMORY_TYPE_UNKNOWN ||
        !RetryOnce(find_range).ok()) {
      return accel_pointer_info{};
    }
    const bool on_device = properties.type == ZE_MEMORY_TYPE_DEVICE ||
                           properties.type == ZE_MEMORY_TYPE_SHARED;
    info.kind = on_device ? ACCEL_MEMORY_DEVICE : ACCEL_MEMORY_PINNED;
    info.location = {.type = ACCEL_LOCATION_DEVICE, .index = index_};
    for (uint32_t i = 0; i < gpus_.size(); ++i) {
      if (gpus_[i].handle == owner) info.location.index = i;
    }
    return info;
  }

  absl::StatusOr<accel_native_stream> CreateStream(int32_t priority) override {
    return ToHandle<accel_native_stream>(streams_.Retain(nullptr, [&] {
      return Stream::Create(gpu_, *context_, monitor_, priority);
    }));
  }

  void DestroyStream(accel_native_stream stream) override {
    const std::unique_ptr<Stream> last =
        streams_.Release(FromHandle<Stream>(stream));
    if (last != nullptr) cache_.ClearWindow(stream).IgnoreError();
  }

  absl::Status SynchronizeStream(accel_native_stream stream) override {
    ACCEL_RETURN_IF_ERROR(FromHandle<Stream>(stream).Synchronize());
    return trap_flag_.Check();
  }

  absl::StatusOr<accel_native_event> RecordEvent(accel_native_stream stream,
                                                 bool timed) override {
    return ToHandle<accel_native_event>(
        FromHandle<Stream>(stream).Record(timed));
  }

  void ReleaseEvent(accel_native_event event) override {
    context_->events().Release(FromHandle<Event>(event));
  }

  absl::StatusOr<bool> QueryEvent(accel_native_event event) override {
    return CheckTrapIfComplete(monitor_.QueryEvent(FromHandle<Event>(event)));
  }

  absl::Status SynchronizeEvent(accel_native_event event) override {
    ACCEL_RETURN_IF_ERROR(FromHandle<Event>(event).Synchronize());
    return trap_flag_.Check();
  }

  absl::StatusOr<int64_t> TimeEvents(accel_native_event start,
                                     accel_native_event end) override {
    const Event& first = FromHandle<Event>(start);
    const Event& last = FromHandle<Event>(end);
    ACCEL_ASSIGN_OR_RETURN(const uint64_t start_ticks, ReadTimestamp(first));
    ACCEL_ASSIGN_OR_RETURN(const uint64_t end_ticks, ReadTimestamp(last));
    const std::chrono::nanoseconds host_elapsed =
        last.record_time - first.record_time;
    return GetElapsedNanoseconds(
        gpu_.clock, start_ticks, end_ticks, host_elapsed.count(),
        first.stream == last.stream && host_elapsed.count() > 0);
  }

  absl::Status WaitEvent(accel_native_stream stream,
                         accel_native_event event) override {
    return FromHandle<Stream>(stream).Wait(FromHandle<Event>(event));
  }

  absl::Status Fill(accel_native_stream stream,
                    const accel_memset_desc& desc) override {
    return SubmitFill(FromHandle<Stream>(stream), desc);
  }

  absl::Status Copy(accel_native_stream stream, const accel_copy_desc& desc,
                    accel_memory_kind dst_kind,
                    accel_memory_kind src_kind) override {
    // A copy engine saturates the bus, but not the device's memory bandwidth.
    const CopyPath path = dst_kind == src_kind ? CopyPath::kSameMemoryKind
                          : gpu_.copy_group.has_value()
                              ? CopyPath::kHostAndDeviceOffloaded
                              : CopyPath::kHostAndDevice;
    return SubmitCopy(FromHandle<Stream>(stream), desc, path);
  }

  uint32_t RankTarget(std::string_view target) override {
    if (target == "spirv64-unknown-unknown--xmx") return gpu_.has_xmx ? 2 : 0;
    return target == "spirv64-unknown-unknown--" ? 1 : 0;
  }

  absl::StatusOr<accel_native_module> LoadModule(
      const accel_module_desc& desc) override {
    return ToHandle<accel_native_module>(
        Module::Load(gpu_, context_->handle(), desc));
  }

  void UnloadModule(accel_native_module module) override {
    delete &FromHandle<Module>(module);
  }

  absl::StatusOr<accel_native_kernel> GetKernel(
      accel_native_module module, const char* name,
      accel_kernel_info& info) override {
    ACCEL_ASSIGN_OR_RETURN(
        Kernel * kernel,
        FromHandle<Module>(module).CreateKernel(gpu_, trap_flag_, name));
    info = kernel->info();
    return reinterpret_cast<accel_native_kernel>(kernel);
  }

  absl::StatusOr<std::span<std::byte>> GetGlobal(accel_native_module module,
                                                 const char* name) override {
    return FromHandle<Module>(module).GetGlobal(name);
  }

  absl::Status Launch(accel_native_stream stream, accel_native_kernel kernel,
                      const accel_launch_config& config,
                      const accel_launch_args& args) override {
    return FromHandle<Kernel>(kernel).Launch(FromHandle<Stream>(stream), config,
                                             args);
  }

  // Cooperative is the only attribute that the device supports.
  absl::Status LaunchWithAttributes(accel_native_stream handle,
                                    accel_native_kernel kernel,
                                    const accel_launch_config& config,
                                    const accel_launch_args& args,
                                    const accel_launch_attributes&) override {
    Stream& stream = FromHandle<Stream>(handle);
    return cooperative_queue_.Submit(stream, [&] {
      return FromHandle<Kernel>(kernel).Launch(stream, config, args,
                                               /*cooperative=*/true);
    });
  }

  absl::StatusOr<accel_occupancy> GetOccupancy(
      accel_native_kernel kernel, const accel_launch_config& config,
      const accel_launch_attributes&) override {
    return FromHandle<Kernel>(kernel).GetOccupancy(gpu_, config);
  }

  absl::StatusOr<void*> GetNativeKernel(accel_native_kernel kernel) override {
    return FromHandle<Kernel>(kernel).Expose();
  }

  absl::StatusOr<void*> Reserve(size_t size, void* hint) override {
    return address_space_.Reserve(size, hint);
  }

  void Unreserve(void* base, size_t) override {
    address_space_.Unreserve(base);
  }

  absl::StatusOr<accel_native_memory> CreatePhysical(size_t size,
                                                     bool shareable) override {
    return ToHandle<accel_native_memory>(
        PhysicalMemory::Create(gpu_, context_->handle(), size, shareable));
  }

  void DestroyPhysical(accel_native_memory memory) override {
    delete &FromHandle<PhysicalMemory>(memory);
  }

  absl::Status Map(void* address, size_t, accel_native_memory memory) override {
    return address_space_.Map(address, FromHandle<PhysicalMemory>(memory));
  }

  absl::Status Unmap(void* address, size_t size) override {
    cache_.RemoveWindowsInRange(address, size);
    return address_space_.Unmap(address);
  }

  absl::Status SetAccess(
      void* address, size_t,
      std::span<const accel_mem_access_desc> descs) override {
    // Level Zero's access attribute has no location, so only this device's
    // descriptor applies.
    for (const accel_mem_access_desc& desc : descs) {
      if (desc.location.type == ACCEL_LOCATION_DEVICE &&
          desc.location.index == index_) {
        return address_space_.SetAccess(address, desc.flags);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<backend::Graph>> CreateGraph(
      const accel_graph_desc& desc) override {
    return level_zero::CreateGraph(gpu_, *context_, desc);
  }

  absl::StatusOr<size_t> ReserveCache(size_t size) override {
    return cache_.Reserve(size);
  }

  absl::Status SetWindow(accel_native_stream stream,
                         const accel_access_policy_window& window) override {
    // Advice has no ratio and no streaming class.
    if (window.size == 0 || window.hit_ratio == 0 ||
        window.hit != ACCEL_ACCESS_PROPERTY_PERSISTING) {
      return cache_.ClearWindow(stream);
    }
    ACCEL_ASSIGN_OR_RETURN(const accel_pointer_info info,
                           QueryPointer(window.base));
    if (info.kind != ACCEL_MEMORY_DEVICE || info.location.index != index_) {
      return cache_.ClearWindow(stream);
    }
    return cache_.SetWindow(stream, {info.base, info.size});
  }

  absl::StatusOr<accel_native_semaphore> ImportSemaphore(
      accel_semaphore_kind kind, int fd) override {
    return ToHandle<accel_native_semaphore>(
        ExternalSemaphore::Create(gpu_, context_->events(), kind, fd));
  }

  void DestroySemaphore(accel_native_semaphore semaphore) override {
    delete &FromHandle<ExternalSemaphore>(semaphore);
  }

  absl::Status WaitSemaphore(accel_native_stream stream,
                             const accel_native_semaphore_op& op) override {
    return FromHandle<ExternalSemaphore>(op.semaphore)
        .Wait(FromHandle<Stream>(stream), op.value);
  }

  absl::Status SignalSemaphore(accel_native_stream stream,
                               const accel_native_semaphore_op& op) override {
    return FromHandle<ExternalSemaphore>(op.semaphore)
        .Signal(FromHandle<Stream>(stream), op.value);
  }

  absl::StatusOr<int> ExportPhysical(accel_native_memory memory) override {
    return FromHandle<PhysicalMemory>(memory).Export();
  }

  absl::StatusOr<accel_native_memory> ImportPhysical(int fd,
                                                     size_t size) override {
    return ToHandle<accel_native_memory>(
        PhysicalMemory::Import(gpu_, context_->handle(), fd, size));
  }

  absl::Status RegisterHost(void* data, size_t size) override {
    return context_->host_mappings().Register(data, size);
  }

  void UnregisterHost(void* data, size_t size) override {
    context_->host_mappings().Unregister(data, size);
  }

  absl::StatusOr<bool> EnablePeer(backend::Device& device) override {
    const auto& peer = static_cast<const Device&>(device);
    if (peer.context_->handle() != context_->handle()) return false;
    ze_bool_t can_access = 0;
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeDeviceCanAccessPeer, gpu_.handle,
                                   peer.gpu_.handle, &can_access));
    return can_access != 0;
  }

  absl::StatusOr<accel_native_handles> GetNativeHandles(
      accel_native_stream stream) override {
    accel_native_handles handles = {.driver = gpu_.driver.handle,
                                    .device = gpu_.handle,
                                    .context = context_->handle()};
    if (stream == nullptr) return handles;
    ACCEL_RETURN_IF_ERROR(FromHandle<Stream>(stream).Expose());
    handles.stream = FromHandle<Stream>(stream).handle();
    return handles;
  }

  absl::StatusOr<void*> GetNativeEvent(accel_native_event event) override {
    return FromHandle<Event>(event).handle;
  }

  absl::StatusOr<accel_native_stream> BorrowStream(void* handle) override {
    auto* const list = static_cast<ze_command_list_handle_t>(handle);
    return ToHandle<accel_native_stream>(streams_.Retain(
        list, [&] { return Stream::Borrow(gpu_, *context_, monitor_, list); }));
  }

  void ReturnStream(accel_native_stream stream) override {
    DestroyStream(stream);
  }

  absl::StatusOr<bool> QueryStream(accel_native_stream stream) override {
    return CheckTrapIfComplete(FromHandle<Stream>(stream).IsIdle());
  }

  absl::Status CallNative(accel_native_stream stream,
                          absl::FunctionRef<void()> function) override {
    return FromHandle<Stream>(stream).CallNative(function);
  }

 private:
  absl::StatusOr<bool> CheckTrapIfComplete(
      absl::StatusOr<bool> is_complete) const {
    if (is_complete.value_or(false)) ACCEL_RETURN_IF_ERROR(trap_flag_.Check());
    return is_complete;
  }

  const std::span<const Gpu> gpus_;
  const uint32_t index_;
  const Gpu& gpu_;
  const std::shared_ptr<Context> context_;
  DeviceMonitor monitor_;
  TrapFlag trap_flag_;
  AddressSpace address_space_;
  CachePolicy cache_;
  StreamTable streams_;
  CooperativeQueue cooperative_queue_{context_->events()};
};

}  // namespace

std::unique_ptr<backend::Device> CreateDevice(
    std::span<const Gpu> gpus, uint32_t index,
    std::shared_ptr<Context> context) {
  return std::make_unique<Device>(gpus, index, std::move(context));
}

}  // namespace accel::level_zero
