#include "backends/hip/device.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/backoff.h"
#include "accel/support/retry.h"
#include "accel/support/status.h"
#include "backends/common/cuda_like/device.h"
#include "backends/common/foreign_memory.h"
#include "backends/hip/address_quarantine.h"
#include "backends/hip/code_object.h"
#include "backends/hip/graph.h"
#include "backends/hip/kernel.h"
#include "backends/hip/mapping_delay.h"
#include "backends/hip/occupancy.h"
#include "backends/hip/rocr.h"
#include "backends/hip/stream_references.h"
#include "backends/hip/target.h"
#include "backends/hip/warp_size.h"

namespace accel::hip {
namespace {

class Device final : public cuda_like::Device<Api> {
  using Base = cuda_like::Device<Api>;

 public:
  Device(const Api& api, std::span<const DeviceAttributes> devices, int index)
      : Base(api, index, {api, index, /*always_current=*/devices.size() == 1}),
        devices_(devices),
        attributes_(devices[index]),
        rocr_access_(api) {}
  ~Device() override { DestroyUnreferencedStreams(); }

  absl::StatusOr<accel_pointer_info> QueryPointer(
      const void* pointer) override {
    if (pointer == nullptr) return accel_pointer_info{};
    hipPointerAttribute_t attributes = {};
    ACCEL_RETURN_IF_ERROR(
        context_.Call(api_.pointer_attributes, &attributes, pointer));
    const bool on_device = attributes.type == hipMemoryTypeDevice ||
                           attributes.type == hipMemoryTypeManaged;
    // Registered host memory may have another address on the device.
    const bool pinned = attributes.type == hipMemoryTypeHost &&
                        attributes.devicePointer == pointer;
    if (!on_device && !pinned) return accel_pointer_info{};

    accel_pointer_info info = {
        .kind = pinned ? ACCEL_MEMORY_PINNED : ACCEL_MEMORY_DEVICE,
        .location = {.type = ACCEL_LOCATION_DEVICE,
                     .index = static_cast<uint32_t>(attributes.device)}};
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.address_range, &info.base,
                                        &info.size, ToNative(pointer)));
    if (info.base != nullptr) return info;
    if (pinned) return accel_pointer_info{};
    return MakeError(ACCEL_UNIMPLEMENTED,
                     "HIP did not allocate %p and reports no extent for it",
                     pointer);
  }

  absl::StatusOr<accel_native_stream> CreateStream(int32_t priority) override {
    ACCEL_ASSIGN_OR_RETURN(accel_native_stream stream,
                           Base::CreateStream(priority));
    absl::Cleanup destroy_if_add_throws = [&] { Base::DestroyStream(stream); };
    stream_references_.Add(stream);
    std::move(destroy_if_add_throws).Cancel();
    return stream;
  }

  void DestroyStream(accel_native_stream stream) override {
    stream_references_.Release(stream);
    DestroyUnreferencedStreams();
  }

  // QueryEvent() needs a timed event, and HIP timestamps every event anyway.
  absl::StatusOr<accel_native_event> RecordEvent(accel_native_stream stream,
                                                 bool /*timed*/) override {
    ACCEL_ASSIGN_OR_RETURN(accel_native_event event,
                           Base::RecordEvent(stream, /*timed=*/true));
    Unwrap(event).retains_stream = stream_references_.TryRetain(stream);
    return event;
  }

  // Destroying a stream can block, so that is left to the next DestroyStream().
  void ReleaseEvent(accel_native_event event) override {
    if (Unwrap(event).retains_stream) {
      stream_references_.Release(Unwrap(event).stream);
    }
    Base::ReleaseEvent(event);
  }

  // hipEventQuery and hipEventSynchronize use the event's stream, which its
  // owner may have destroyed, and invalidate a capture that has begun on it
  // since. hipEventElapsedTime does neither, and also returns hipErrorNotReady.
  absl::StatusOr<bool> QueryEvent(accel_native_event event) override {
    float milliseconds = 0;
    return QueryCompletion(api_.time_events, &milliseconds, ToNative(event),
                           ToNative(event));
  }

  absl::Status SynchronizeEvent(accel_native_event event) override {
    if (Unwrap(event).retains_stream &&
        !IsCapturing(Unwrap(event).stream).value_or(true)) {
      return context_.Call(api_.synchronize_event, ToNative(event));
    }
    return PollUntilComplete(event);
  }

  absl::Status WaitEvent(accel_native_stream stream,
                         accel_native_event event) override {
    // hipStreamDestroy has waited for the event.
    if (!ChecksStreamOfAwaitedEvent(attributes_.version) &&
        !IsLiveStream(Unwrap(event).stream)) {
      return absl::OkStatus();
    }
    absl::Status status = Base::WaitEvent(stream, event);
    // HIP rejects the wait if a capture has since begun on the event's stream.
    if (absl::IsFailedPrecondition(status) &&
        !IsCapturing(stream).value_or(true)) {
      return PollUntilComplete(event);
    }
    return status;
  }

  absl::Status Fill(accel_native_stream stream,
                    const accel_memset_desc& desc) override {
    attributes_.mapping_delay->Wait();
    if (desc.height == 1) return FillRow(stream, desc);
    return context_.Enqueue(api_.fill_rows_8, desc.dst, desc.pitch, desc.value,
                            desc.width, desc.height, ToNative(stream));
  }

  absl::Status Copy(accel_native_stream stream, const accel_copy_desc& desc,
                    accel_memory_kind, accel_memory_kind) override {
    attributes_.mapping_delay->Wait();
    if (desc.height == 1) {
      return context_.Enqueue(api_.copy, desc.dst, desc.src, desc.width,
                              hipMemcpyDefault, ToNative(stream));
    }
    return context_.Enqueue(api_.copy_rows, desc.dst, desc.dst_pitch, desc.src,
                            desc.src_pitch, desc.width, desc.height,
                            hipMemcpyDefault, ToNative(stream));
  }

  uint32_t RankTarget(std::string_view target) override {
    return hip::RankTarget(target, attributes_.architecture,
                           LoadsGenericTargets(attributes_.version));
  }

  absl::StatusOr<accel_native_module> LoadModule(
      const accel_module_desc& desc) override {
    ACCEL_ASSIGN_OR_RETURN(const std::string_view image,
                           cuda_like::GetNativeImage(desc));
    ACCEL_ASSIGN_OR_RETURN(const CodeObject object, ParseCodeObject(image));
    if (RankTarget(object.target) == 0) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "the code object is for %s, and the device is a %s "
                       "under HIP %s",
                       object.target, attributes_.architecture,
                       attributes_.version.name());
    }
    auto module = std::make_unique<HipModule>();
    ACCEL_ASSIGN_OR_RETURN(module->warp_sizes, ReadWarpSizes(image));
    for (const CodeObject::Kernel& kernel : object.kernels) {
      std::vector<size_t>& sizes = module->parameter_sizes[kernel.name];
      for (const CodeObject::Parameter& parameter : kernel.parameters) {
        sizes.push_back(parameter.size);
      }
      module->kernels[kernel.name] = kernel;
    }
    ACCEL_RETURN_IF_ERROR(
        context_.Call(api_.load_module, &module->native, desc.image));
    return Wrap(std::move(module));
  }

  absl::StatusOr<accel_native_kernel> GetKernel(
      accel_native_module handle, const char* name,
      accel_kernel_info& info) override {
    auto& module = static_cast<HipModule&>(Unwrap(handle));
    const auto sizes = module.parameter_sizes.find(name);
    if (sizes == module.parameter_sizes.end()) {
      return MakeError(ACCEL_NOT_FOUND, "the code object has no kernel \"%s\"",
                       name);
    }
    ACCEL_ASSIGN_OR_RETURN(
        hipFunction_t kernel,
        FindKernel(module, name, attributes_.properties.max_shared_memory,
                   info));
    SetParameters(sizes->second, info);
    info.warp_size = module.warp_sizes[name];
    info.register_count = module.kernels[name].register_count;
    info.spill_memory = module.kernels[name].spill_memory;
    return reinterpret_cast<accel_native_kernel>(&module.handles.emplace_back(
        kernel, module.kernels[name].scalar_register_count));
  }

  absl::Status Launch(accel_native_stream stream, accel_native_kernel kernel,
                      const accel_launch_config& config,
                      const accel_launch_args& args) override {
    attributes_.mapping_delay->Wait();
    return context_.Enqueue(
        api_.launch, KernelHandle::FromNative(kernel).function, config.grid.x,
        config.grid.y, config.grid.z, config.block.x, config.block.y,
        config.block.z, config.shared_memory, ToNative(stream),
        const_cast<void**>(args.values), /*extra=*/nullptr);
  }

  // Cooperative is the only attribute that the device supports.
  absl::Status LaunchWithAttributes(accel_native_stream stream,
                                    accel_native_kernel kernel,
                                    const accel_launch_config& config,
                                    const accel_launch_args& args,
                                    const accel_launch_attributes&) override {
    attributes_.mapping_delay->Wait();
    return context_.Enqueue(
        api_.launch_cooperative, KernelHandle::FromNative(kernel).function,
        config.grid.x, config.grid.y, config.grid.z, config.block.x,
        config.block.y, config.block.z, config.shared_memory, ToNative(stream),
        const_cast<void**>(args.values));
  }

  absl::StatusOr<accel_occupancy> GetOccupancy(
      accel_native_kernel kernel, const accel_launch_config& config,
      const accel_launch_attributes&) override {
    const KernelHandle& handle = KernelHandle::FromNative(kernel);
    ACCEL_ASSIGN_OR_RETURN(const uint32_t reported_count,
                           QueryResidentBlocks(handle.function, config));
    const auto [x, y, z] = config.block;
    return MakeOccupancy(
        CorrectResidentBlocks(reported_count, attributes_.architecture,
                              handle.scalar_register_count, x * y * z),
        attributes_.properties.compute_units);
  }

  absl::StatusOr<void*> GetNativeKernel(accel_native_kernel kernel) override {
    return KernelHandle::FromNative(kernel).function;
  }

  absl::StatusOr<void*> Reserve(size_t size, void* hint) override {
    AddressQuarantine& quarantine = AddressQuarantine::Get();
    if (hint != nullptr && quarantine.TryReuse(hint, size)) return hint;
    // HIP aligns a reservation only to its own minimum granularity.
    const size_t alignment = attributes_.properties.granularity;
    size_t reserved_size = size;
    if (hint == nullptr && HoldsFdPerAllocation(attributes_.version)) {
      reserved_size = std::max(size, size + alignment);
    }
    ACCEL_ASSIGN_OR_RETURN(void* const base,
                           Base::Reserve(reserved_size, hint));
    const AddressQuarantine::Range reservation(static_cast<std::byte*>(base),
                                               reserved_size);
    const size_t offset =
        reserved_size == size ? 0 : -std::bit_cast<uintptr_t>(base) % alignment;
    quarantine.Add(reservation, reservation.subspan(offset, size));
    return reservation.data() + offset;
  }

  void Unreserve(void* base, size_t) override {
    for (const std::span<std::byte> evicted :
         AddressQuarantine::Get().Retire(base)) {
      Base::Unreserve(evicted.data(), evicted.size());
    }
  }

  // hipMemMap reports success even if it failed, and hipMemUnmap then crashes.
  absl::Status Map(void* address, size_t size,
                   accel_native_memory memory) override {
    ACCEL_RETURN_IF_ERROR(Base::Map(address, size, memory));
    void* base = nullptr;
    size_t extent = 0;
    const auto query_range = [&] {
      return context_.Call(api_.address_range, &base, &extent, address);
    };
    if (RetryOnce(query_range).ok() && base != nullptr) return absl::OkStatus();
    return MakeError(ACCEL_INTERNAL,
                     "hipMemMap: hipSuccess, but the %d bytes at %p are not "
                     "mapped",
                     size, address);
  }

  absl::Status Unmap(void* address, size_t size) override {
    ACCEL_RETURN_IF_ERROR(Base::Unmap(address, size));
    // The unmap has succeeded either way, and pausing the range retries the
    // purge.
    PurgeReservation(address, size).IgnoreError();
    return absl::OkStatus();
  }

  // Replaces the stale host mapping, as later HIP versions do when they unmap.
  // Freeing the reservation would work too, but another thread could then take
  // its addresses.
  absl::Status PurgeReservation(void* base, size_t size) override {
    constexpr int kFlags =
        MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (MayLeaveHostMapping(attributes_.version) &&
        mmap(base, size, PROT_NONE, kFlags, -1, 0) == MAP_FAILED) {
      return absl::ErrnoToStatus(errno, "mmap");
    }
    return absl::OkStatus();
  }

  absl::Status SetAccess(
      void* address, size_t size,
      std::span<const accel_mem_access_desc> descs) override {
    ACCEL_RETURN_IF_ERROR(SetAccessOnce(address, size, descs));
    // The second call changes no device's access, so it only restores the
    // devices that the first one revoked.
    if (RevokesOtherDevicesAccess(attributes_.version) && descs.size() > 1) {
      ACCEL_RETURN_IF_ERROR(SetAccessOnce(address, size, descs));
    }
    DelayCommands(descs);
    return absl::OkStatus();
  }

  // HIP would map a prefix of a larger allocation, so check the dma-buf's size.
  absl::StatusOr<accel_native_memory> ImportPhysical(int fd,
                                                     size_t size) override {
    ACCEL_RETURN_IF_ERROR(backend::CheckFileSize(fd, size));
    return Import(fd, ImportsByAddress(attributes_.version));
  }

  absl::StatusOr<std::unique_ptr<backend::Graph>> CreateGraph(
      const accel_graph_desc& desc) override {
    auto graph =
        std::make_unique<Graph>(api_, context_, *attributes_.mapping_delay);
    ACCEL_RETURN_IF_ERROR(graph->BuildPreservingOrder(desc));
    return graph;
  }

  // A native call gets its handles from here too.
  absl::StatusOr<accel_native_handles> GetNativeHandles(
      accel_native_stream stream) override {
    attributes_.mapping_delay->AllowForeignCommands();
    return Base::GetNativeHandles(stream);
  }

  absl::StatusOr<accel_native_stream> BorrowStream(void* handle) override {
    attributes_.mapping_delay->AllowForeignCommands();
    return Base::BorrowStream(handle);
  }

  // HIP has no persisting cache limit to configure.
  absl::StatusOr<size_t> ReserveCache(size_t size) override {
    return std::min(size, attributes_.properties.max_persisting_size);
  }

 private:
  struct HipModule : Module {
    absl::flat_hash_map<std::string, uint32_t> warp_sizes;
    absl::flat_hash_map<std::string, CodeObject::Kernel> kernels;
    std::deque<KernelHandle> handles;
  };

  // Waits for `event` without using its stream.
  absl::Status PollUntilComplete(accel_native_event event) {
    const core::Backoff backoff;
    while (true) {
      ACCEL_ASSIGN_OR_RETURN(const bool is_complete, QueryEvent(event));
      if (is_complete) return absl::OkStatus();
      backoff.Pause();
    }
  }

  absl::Status SetAccessOnce(void* address, size_t size,
                             std::span<const accel_mem_access_desc> descs) {
    absl::Status status = Base::SetAccess(address, size, descs);
    if (absl::IsInvalidArgument(status) &&
        MayRejectValidAccessSize(attributes_.version)) {
      return rocr_access_.Set(address, size, descs);
    }
    return status;
  }

  static bool GrantsDeviceAccess(const accel_mem_access_desc& desc) {
    return desc.location.type == ACCEL_LOCATION_DEVICE &&
           desc.flags != ACCEL_ACCESS_NONE;
  }

  bool NeedsMappingDelay(const accel_mem_access_desc& desc) const {
    return GrantsDeviceAccess(desc) &&
           devices_[desc.location.index].architecture.starts_with(
               kMappingDelayArchitecture);
  }

  // If `descs` gives an RDNA 4 GPU access, delays each GPU that it gives
  // access: a copy between peers may run on the engines of either.
  void DelayCommands(std::span<const accel_mem_access_desc> descs) const {
    if (std::ranges::none_of(
            descs, std::bind_front(&Device::NeedsMappingDelay, this))) {
      return;
    }
    std::vector<MappingDelay*> delays;
    for (const accel_mem_access_desc& desc : descs) {
      if (!GrantsDeviceAccess(desc)) continue;
      delays.push_back(devices_[desc.location.index].mapping_delay.get());
      delays.back()->Start();
    }
    for (const MappingDelay* delay : delays) {
      delay->WaitIfForeignCommandsArePossible();
    }
  }

  void DestroyUnreferencedStreams() {
    while (accel_native_stream stream = stream_references_.TakeUnreferenced()) {
      Base::DestroyStream(stream);
    }
  }

  // Only for HIP 6: later versions crash on a destroyed `stream`.
  bool IsLiveStream(accel_native_stream stream) const {
    int device = 0;
    return context_.Call(api_.stream_context, ToNative(stream), &device).ok();
  }

  const std::span<const DeviceAttributes> devices_;
  const DeviceAttributes& attributes_;
  RocrAccess rocr_access_;
  StreamReferences stream_references_;
};

}  // namespace

std::unique_ptr<backend::Device> OpenDevice(
    const Api& api, std::span<const DeviceAttributes> devices, int index) {
  return std::make_unique<Device>(api, devices, index);
}

}  // namespace accel::hip
