#include "backends/cuda/device.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/optimization.h"
#include "absl/base/thread_annotations.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "backends/common/cuda_like/device.h"
#include "backends/cuda/copies.h"
#include "backends/cuda/graph.h"
#include "backends/cuda/huge_pages.h"
#include "backends/cuda/image.h"
#include "backends/cuda/kernel.h"
#include "backends/cuda/launch_config.h"

namespace accel::cuda {
namespace {

struct ContextReleaser {
  void operator()(CUcontext) const { api->release_context(device); }

  const Api* api;
  CUdevice device;
};

// A base class, so that the context outlives the pooled events. Empty in a
// device that has borrowed another context.
struct PrimaryContext {
  std::unique_ptr<CUctx_st, ContextReleaser> retained;
};

class Device final : private PrimaryContext, public cuda_like::Device<Api> {
 public:
  using Base = cuda_like::Device<Api>;

  Device(const Api& api, const DeviceAttributes& attributes, CUcontext context,
         PrimaryContext primary = {})
      : PrimaryContext(std::move(primary)),
        cuda_like::Device<Api>(api, attributes.index,
                               {api, context, /*always_current=*/false}),
        attributes_(attributes) {}

  // The driver pins small pages, one thread at a time. Registering huge ones
  // takes an eighth as long.
  absl::StatusOr<void*> Allocate(accel_memory_kind kind, size_t size) override {
    if (kind == ACCEL_MEMORY_PINNED &&
        attributes_.properties.registers_host_memory) {
      if (void* data = huge_pages_.TryAllocate(size)) {
        if (RegisterHost(data, size).ok()) return data;
        huge_pages_.TryFree(data, size, [] {});
      }
    }
    return Base::Allocate(kind, size);
  }

  void Deallocate(accel_memory_kind kind, void* data, size_t size) override {
    if (!huge_pages_.TryFree(data, size, [&] { UnregisterHost(data, size); })) {
      Base::Deallocate(kind, data, size);
    }
  }

  absl::StatusOr<accel_pointer_info> QueryPointer(
      const void* pointer) override {
    unsigned type = 0;
    int device = 0;
    CUdeviceptr device_pointer = 0;
    CUdeviceptr base = 0;
    size_t size = 0;
    std::array keys = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, 5> values = {&type, &device, &device_pointer, &base,
                                   &size};
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.pointer_attributes, keys.size(),
                                        keys.data(), values.data(),
                                        ToNative(pointer)));
    // Registered host memory may have another address on the device.
    const bool pinned =
        type == CU_MEMORYTYPE_HOST && device_pointer == ToNative(pointer);
    if (!pinned && type != CU_MEMORYTYPE_DEVICE) return accel_pointer_info{};
    return accel_pointer_info{
        .kind = pinned ? ACCEL_MEMORY_PINNED : ACCEL_MEMORY_DEVICE,
        .location = {.type = ACCEL_LOCATION_DEVICE,
                     .index = static_cast<uint32_t>(device)},
        .base = std::bit_cast<void*>(base),
        .size = size};
  }

  absl::StatusOr<bool> QueryEvent(accel_native_event event) override {
    return QueryCompletion(api_.query_event, ToNative(event));
  }

  absl::Status SynchronizeEvent(accel_native_event event) override {
    return context_.Call(api_.synchronize_event, ToNative(event));
  }

  absl::Status Fill(accel_native_stream stream,
                    const accel_memset_desc& desc) override {
    if (desc.height == 1) return FillRow(stream, desc);
    const auto fill = [&](const auto& function) {
      return context_.Submit(function, ToNative(desc.dst), desc.pitch,
                             desc.value, desc.width, desc.height,
                             ToNative(stream));
    };
    return desc.element_size == 1   ? fill(api_.fill_rows_8)
           : desc.element_size == 2 ? fill(api_.fill_rows_16)
                                    : fill(api_.fill_rows_32);
  }

  // The driver infers the pointers' memory types in the current context.
  absl::Status Copy(accel_native_stream stream, const accel_copy_desc& desc,
                    accel_memory_kind, accel_memory_kind) override {
    if (desc.height == 1) {
      return context_.Enqueue(api_.copy, ToNative(desc.dst), ToNative(desc.src),
                              desc.width, ToNative(stream));
    }
    const auto copy = ToPitchedCopy<CUDA_MEMCPY2D>(desc);
    return context_.Enqueue(api_.copy_rows, &copy, ToNative(stream));
  }

  absl::Status CopyBatch(accel_native_stream stream,
                         std::span<const accel_copy_desc> descs) override {
    if (ToNative(stream) != nullptr) {
      return cuda::CopyBatch(descs).Submit([&](auto... args) {
        return context_.Enqueue(api_.copy_batch, args..., ToNative(stream));
      });
    }
    // The driver rejects a batch on the default stream.
    for (const accel_copy_desc& desc : descs) {
      ACCEL_RETURN_IF_ERROR(Copy(stream, desc, {}, {}));
    }
    return absl::OkStatus();
  }

  uint32_t RankTarget(std::string_view target) override {
    return cuda::RankTarget(target, attributes_.capability);
  }

  absl::StatusOr<accel_native_module> LoadModule(
      const accel_module_desc& desc) override {
    ACCEL_ASSIGN_OR_RETURN(const std::string_view image,
                           cuda_like::GetNativeImage(desc));
    ACCEL_RETURN_IF_ERROR(CheckImage(image));

    std::array<char, 4096> log = {};
    std::array options = {CU_JIT_ERROR_LOG_BUFFER,
                          CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array<void*, 2> values = {log.data(),
                                   std::bit_cast<void*>(log.size() - 1)};
    auto module = std::make_unique<CudaModule>();
    const absl::Status status =
        context_.Call(api_.load_module, &module->native, desc.image,
                      options.size(), options.data(), values.data());
    if (status.ok()) {
      return Wrap(std::move(module));
    }
    return MakeError(static_cast<accel_code>(status.code()), "%s on sm_%d%s%s",
                     status.message(), attributes_.capability,
                     log[0] == '\0' ? "" : ":\n",
                     absl::StripAsciiWhitespace(log.data()));
  }

  absl::StatusOr<accel_native_kernel> GetKernel(
      accel_native_module handle, const char* name,
      accel_kernel_info& info) override {
    auto& module = static_cast<CudaModule&>(Unwrap(handle));
    ACCEL_ASSIGN_OR_RETURN(
        CUfunction kernel,
        FindKernel(module, name, attributes_.properties.max_shared_memory,
                   info));
    if (api_.load_kernel) {
      ACCEL_RETURN_IF_ERROR(context_.Call(api_.load_kernel, kernel));
    }
    if (api_.get_parameter) {
      std::vector<size_t>& sizes = module.parameter_sizes[name];
      ACCEL_ASSIGN_OR_RETURN(sizes, QueryParameterSizes(kernel));
      SetParameters(sizes, info);
    }
    ACCEL_ASSIGN_OR_RETURN(info.register_count,
                           GetAttribute(kernel, CU_FUNC_ATTRIBUTE_NUM_REGS));
    ACCEL_ASSIGN_OR_RETURN(
        info.spill_memory,
        GetAttribute(kernel, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
    ACCEL_ASSIGN_OR_RETURN(
        const int allowed_shared_memory,
        GetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
    ACCEL_ASSIGN_OR_RETURN(const int ptx_version,
                           GetAttribute(kernel, CU_FUNC_ATTRIBUTE_PTX_VERSION));
    const bool has_launch_control = ptx_version >= kLaunchControlCapability;
    if (has_launch_control) {
      info.max_cluster_blocks = attributes_.properties.max_cluster_blocks;
    }
    return reinterpret_cast<accel_native_kernel>(&module.kernels.emplace_back(
        kernel, info.max_dynamic_shared_memory, allowed_shared_memory,
        has_launch_control));
  }

  absl::Status Launch(accel_native_stream stream, accel_native_kernel handle,
                      const accel_launch_config& config,
                      const accel_launch_args& args) override {
    Kernel& kernel = Kernel::FromHandle(handle);
    ACCEL_RETURN_IF_ERROR(AllowSharedMemory(kernel, config.shared_memory));
    const CUlaunchConfig native = ToLaunchConfig(config, ToNative(stream));
    // This entry point is a little faster than cuLaunchKernel.
    return context_.Submit(api_.launch_with_config, &native, kernel.function,
                           const_cast<void**>(args.values), /*extra=*/nullptr);
  }

  absl::Status LaunchWithAttributes(
      accel_native_stream stream, accel_native_kernel handle,
      const accel_launch_config& config, const accel_launch_args& args,
      const accel_launch_attributes& attributes) override {
    Kernel& kernel = Kernel::FromHandle(handle);
    ACCEL_RETURN_IF_ERROR(AllowSharedMemory(kernel, config.shared_memory));
    const LaunchConfigWithAttributes native(kernel, config, attributes,
                                            ToNative(stream));
    return context_.Submit(api_.launch_with_config, native.get(),
                           kernel.function, const_cast<void**>(args.values),
                           /*extra=*/nullptr);
  }

  absl::StatusOr<accel_occupancy> GetOccupancy(
      accel_native_kernel handle, const accel_launch_config& config,
      const accel_launch_attributes& attributes) override {
    const Kernel& kernel = Kernel::FromHandle(handle);
    if (config.shared_memory <= kernel.allowed_shared_memory) {
      return QueryOccupancy(kernel, config, attributes);
    }
    // The driver finds that no block fits unless the kernel has opted in. That
    // slows its launches, so it lasts only for the query.
    const core::MutexLock lock(shared_memory_mutex_);
    ACCEL_ASSIGN_OR_RETURN(
        const int original_limit,
        GetAttribute(kernel.function,
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
    ACCEL_RETURN_IF_ERROR(
        SetSharedMemoryLimit(kernel, kernel.max_shared_memory));
    absl::StatusOr<accel_occupancy> occupancy =
        QueryOccupancy(kernel, config, attributes);
    ACCEL_RETURN_IF_ERROR(SetSharedMemoryLimit(kernel, original_limit));
    return occupancy;
  }

  absl::StatusOr<void*> GetNativeKernel(accel_native_kernel handle) override {
    return Kernel::FromHandle(handle).function;
  }

  // The driver does not report the size of imported memory, but maps it only in
  // full, so a trial mapping validates `size`.
  absl::StatusOr<accel_native_memory> ImportPhysical(int fd,
                                                     size_t size) override {
    ACCEL_ASSIGN_OR_RETURN(void* const address, Reserve(size, nullptr));
    const absl::Cleanup unreserve = [&] { Unreserve(address, size); };
    ACCEL_ASSIGN_OR_RETURN(accel_native_memory memory,
                           Import(fd, /*by_address=*/false));
    absl::Status status = Map(address, size, memory);
    if (status.ok()) status = Unmap(address, size);
    if (status.ok()) return memory;
    DestroyPhysical(memory);
    if (absl::IsResourceExhausted(status)) return status;
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "descriptor %d is not a block of %d bytes: %s", fd, size,
                     status.message());
  }

  absl::StatusOr<std::unique_ptr<backend::Graph>> CreateGraph(
      const accel_graph_desc& desc) override {
    return CreateGraphWithAttributes(desc, {});
  }

  absl::StatusOr<std::unique_ptr<backend::Graph>> CreateGraphWithAttributes(
      const accel_graph_desc& desc,
      backend::NodeAttributes attributes) override {
    for (const auto* node : std::span(desc.nodes, desc.node_count)) {
      if (node->kind != ACCEL_NODE_LAUNCH) continue;
      ACCEL_RETURN_IF_ERROR(AllowSharedMemory(Kernel::FromHandle(node->kernel),
                                              node->config.shared_memory));
    }
    auto graph = std::make_unique<Graph>(api_, context_);
    ACCEL_RETURN_IF_ERROR(graph->BuildWithAttributes(desc, attributes));
    return graph;
  }

  absl::StatusOr<size_t> ReserveCache(size_t size) override {
    const core::MutexLock lock(cache_mutex_);
    if (size == 0) {
      if (!original_cache_limit_.has_value()) return 0;
      ACCEL_RETURN_IF_ERROR(context_.Call(api_.reset_persisting_lines));
      ACCEL_RETURN_IF_ERROR(SetPersistingCacheLimit(*original_cache_limit_));
      original_cache_limit_.reset();
      return 0;
    }
    if (!original_cache_limit_.has_value()) {
      ACCEL_ASSIGN_OR_RETURN(original_cache_limit_, GetPersistingCacheLimit());
    }
    ACCEL_RETURN_IF_ERROR(SetPersistingCacheLimit(size));
    return GetPersistingCacheLimit();
  }

 private:
  struct CudaModule : Module {
    std::deque<Kernel> kernels;
  };

  absl::StatusOr<int> GetAttribute(CUfunction kernel,
                                   CUfunction_attribute attribute) const {
    int value = 0;
    ACCEL_RETURN_IF_ERROR(
        context_.Call(api_.get_kernel_attribute, &value, attribute, kernel));
    return value;
  }

  absl::StatusOr<std::vector<size_t>> QueryParameterSizes(
      CUfunction kernel) const {
    std::vector<size_t> sizes;
    while (true) {
      size_t offset = 0;
      size_t size = 0;
      const CUresult result = context_.CallRaw(api_.get_parameter, kernel,
                                               sizes.size(), &offset, &size);
      if (result == CUDA_ERROR_INVALID_VALUE) return sizes;  // Past the last.
      ACCEL_RETURN_IF_ERROR(
          cuda_like::ToStatus(api_, api_.get_parameter.name(), result));
      sizes.push_back(size);
    }
  }

  absl::StatusOr<accel_occupancy> QueryOccupancy(
      const Kernel& kernel, const accel_launch_config& config,
      const accel_launch_attributes& attributes) const {
    ACCEL_ASSIGN_OR_RETURN(const uint32_t block_count,
                           QueryResidentBlocks(kernel.function, config));
    accel_occupancy occupancy =
        MakeOccupancy(block_count, attributes_.properties.compute_units);
    if (CountClusterBlocks(attributes) == 1) return occupancy;

    // A cluster must fit in one group of multiprocessors.
    const LaunchConfigWithAttributes native(
        kernel, config, {.cluster = attributes.cluster}, /*stream=*/nullptr);
    int cluster_count = 0;
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.count_resident_clusters,
                                        &cluster_count, kernel.function,
                                        native.get()));
    occupancy.blocks_per_device =
        cluster_count * CountClusterBlocks(attributes);
    occupancy.max_cooperative_blocks = occupancy.blocks_per_device;
    return occupancy;
  }

  absl::Status SetSharedMemoryLimit(const Kernel& kernel, size_t size) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(shared_memory_mutex_) {
    return context_.Call(api_.set_kernel_attribute, kernel.function,
                         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, size);
  }

  // A kernel gets 48 KiB unless it opts in to more. That makes its launches
  // slower, so it is done only when a launch needs `size` bytes. Waiting for
  // the driver to reject that launch could invalidate a stream capture.
  absl::Status AllowSharedMemory(Kernel& kernel, size_t size) {
    if (ABSL_PREDICT_TRUE(size <= kernel.allowed_shared_memory)) {
      return absl::OkStatus();
    }
    const core::MutexLock lock(shared_memory_mutex_);
    ACCEL_RETURN_IF_ERROR(
        SetSharedMemoryLimit(kernel, kernel.max_shared_memory));
    kernel.allowed_shared_memory = kernel.max_shared_memory;
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> GetPersistingCacheLimit() const {
    size_t size = 0;
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.get_limit, &size,
                                        CU_LIMIT_PERSISTING_L2_CACHE_SIZE));
    return size;
  }

  absl::Status SetPersistingCacheLimit(size_t size) const {
    return context_.Call(api_.set_limit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE,
                         size);
  }

  const DeviceAttributes attributes_;
  HugePages huge_pages_;

  // Keeps an occupancy query from reverting the opt-in of a launch.
  core::Mutex shared_memory_mutex_;

  core::Mutex cache_mutex_;
  std::optional<size_t> original_cache_limit_ ABSL_GUARDED_BY(cache_mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<backend::Device>> OpenDevice(
    const Api& api, const DeviceAttributes& attributes) {
  CUcontext context = nullptr;
  ACCEL_RETURN_IF_ERROR(
      cuda_like::Call(api, api.retain_context, &context, attributes.handle));
  return std::make_unique<Device>(
      api, attributes, context,
      PrimaryContext{{context, {&api, attributes.handle}}});
}

absl::StatusOr<std::unique_ptr<backend::Device>> BorrowContext(
    const Api& api, const DeviceAttributes& attributes, CUcontext context) {
  if (context == nullptr) {
    return absl::InvalidArgumentError("the context is null");
  }
  CUdevice device = 0;
  const absl::Status status =
      cuda_like::Context<Api>(api, context, /*always_current=*/false)
          .Call(api.current_device, &device);
  if (!status.ok()) {
    return MakeError(ACCEL_INVALID_ARGUMENT, "%p is not a live CUcontext: %s",
                     context, status.message());
  }
  if (device != attributes.handle) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "%p is a context of device %d, not of device %d", context,
                     device, attributes.index);
  }
  return std::make_unique<Device>(api, attributes, context);
}

}  // namespace accel::cuda
