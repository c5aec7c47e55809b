#include "backends/cpu/device.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/support/host_memory.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "accel/support/unique_fd.h"
#include "backends/common/backend.h"
#include "backends/common/foreign_memory.h"
#include "backends/cpu/arguments.h"
#include "backends/cpu/event.h"
#include "backends/cpu/graph.h"
#include "backends/cpu/kernels/faults.h"
#include "backends/cpu/kernels/grid_barrier.h"
#include "backends/cpu/kernels/module.h"
#include "backends/cpu/memory.h"
#include "backends/cpu/stream.h"
#include "backends/cpu/transfer.h"

namespace accel::cpu {
namespace {

Stream& Unwrap(accel_native_stream stream) {
  return *reinterpret_cast<Stream*>(stream);
}
std::shared_ptr<Event>& Unwrap(accel_native_event event) {
  return *reinterpret_cast<std::shared_ptr<Event>*>(event);
}
PhysicalBlock& Unwrap(accel_native_memory memory) {
  return *reinterpret_cast<PhysicalBlock*>(memory);
}
Module& Unwrap(accel_native_module module) {
  return *reinterpret_cast<Module*>(module);
}
const Kernel& Unwrap(accel_native_kernel kernel) {
  return *reinterpret_cast<const Kernel*>(kernel);
}

absl::StatusOr<accel_native_memory> Wrap(
    const absl::StatusOr<PhysicalBlock>& block) {
  if (!block.ok()) return block.status();
  return reinterpret_cast<accel_native_memory>(new PhysicalBlock(*block));
}

// Returns an error if `value` exceeds `limit`. The CPU could run any shape, but
// enforces its traits so that, when it emulates a GPU, a wrong plan is
// detected.
absl::Status CheckTrait(const char* name, size_t value, size_t limit) {
  if (value <= limit) return absl::OkStatus();
  return MakeError(ACCEL_INTERNAL, "%s %d exceeds the device's limit of %d",
                   name, value, limit);
}

uint64_t CountBlocks(const accel_launch_config& config) {
  return uint64_t{config.grid.x} * config.grid.y * config.grid.z;
}

class Device final : public backend::Device {
 public:
  explicit Device(const DeviceResources& resources) : resources_(resources) {}

  absl::StatusOr<accel_memory_usage> QueryMemoryUsage() override {
    return resources_.device_memory.GetUsage();
  }
  absl::StatusOr<void*> Allocate(accel_memory_kind kind, size_t size) override {
    return GetHeap(kind).Allocate(size);
  }
  void Deallocate(accel_memory_kind kind, void* data, size_t size) override {
    GetHeap(kind).Deallocate(data, size);
  }
  // The runtime tracks its own allocations, and there are no others.
  absl::StatusOr<accel_pointer_info> QueryPointer(const void*) override {
    return accel_pointer_info{};
  }

  absl::StatusOr<accel_native_stream> CreateStream(int32_t) override {
    ACCEL_RETURN_IF_ERROR(resources_.stream_threads.Start());
    auto* const stream =
        new Stream(resources_.stream_threads, resources_.max_delay);
    const core::MutexLock lock(mutex_);
    stream_ref_counts_[stream] = 1;
    return reinterpret_cast<accel_native_stream>(stream);
  }
  void DestroyStream(accel_native_stream stream) override {
    {
      const core::MutexLock lock(mutex_);
      if (--stream_ref_counts_[stream] > 0) return;
      stream_ref_counts_.erase(stream);
    }
    delete &Unwrap(stream);
  }
  absl::Status SynchronizeStream(accel_native_stream stream) override {
    return Unwrap(stream).Synchronize();
  }

  absl::StatusOr<accel_native_event> RecordEvent(accel_native_stream stream,
                                                 bool) override {
    return reinterpret_cast<accel_native_event>(
        new std::shared_ptr<Event>(Unwrap(stream).Record()));
  }
  void ReleaseEvent(accel_native_event event) override {
    delete &Unwrap(event);
  }
  absl::StatusOr<bool> QueryEvent(accel_native_event event) override {
    if (!Unwrap(event)->is_complete()) return false;
    ACCEL_RETURN_IF_ERROR(Unwrap(event)->status());
    return true;
  }
  absl::Status SynchronizeEvent(accel_native_event event) override {
    return Unwrap(event)->Wait();
  }
  absl::StatusOr<int64_t> TimeEvents(accel_native_event start,
                                     accel_native_event end) override {
    return std::chrono::nanoseconds(Unwrap(end)->time() - Unwrap(start)->time())
        .count();
  }
  absl::Status WaitEvent(accel_native_stream stream,
                         accel_native_event event) override {
    Unwrap(stream).Wait(Unwrap(event));
    return absl::OkStatus();
  }

  absl::Status Fill(accel_native_stream stream,
                    const accel_memset_desc& desc) override {
    return Submit(stream, MakeFillWork(desc));
  }
  absl::Status Copy(accel_native_stream stream, const accel_copy_desc& desc,
                    accel_memory_kind, accel_memory_kind) override {
    return Submit(stream, MakeCopyWork(desc));
  }
  absl::Status FillBatch(accel_native_stream stream,
                         std::span<const accel_memset_desc> descs) override {
    return SubmitBatch(stream, descs);
  }
  absl::Status CopyBatch(accel_native_stream stream,
                         std::span<const accel_copy_desc> descs) override {
    return SubmitBatch(stream, descs);
  }

  uint32_t RankTarget(std::string_view target) override {
    return cpu::RankTarget(target);
  }
  absl::StatusOr<accel_native_module> LoadModule(
      const accel_module_desc& desc) override {
    ACCEL_ASSIGN_OR_RETURN(std::unique_ptr<Module> module, Module::Load(desc));
    return reinterpret_cast<accel_native_module>(module.release());
  }
  void UnloadModule(accel_native_module module) override {
    delete &Unwrap(module);
  }
  absl::StatusOr<accel_native_kernel> GetKernel(
      accel_native_module module, const char* name,
      accel_kernel_info& info) override {
    ACCEL_ASSIGN_OR_RETURN(const Kernel* kernel,
                           Unwrap(module).GetKernel(name, info));
    return reinterpret_cast<accel_native_kernel>(const_cast<Kernel*>(kernel));
  }
  absl::StatusOr<std::span<std::byte>> GetGlobal(accel_native_module module,
                                                 const char* name) override {
    return Unwrap(module).GetGlobal(name);
  }
  void SetBufferFinder(accel_memory_span (*find)(const void*)) override {
    cpu::SetBufferFinder(find);
  }
  absl::Status Launch(accel_native_stream stream, accel_native_kernel kernel,
                      const accel_launch_config& config,
                      const accel_launch_args& args) override {
    return Submit(stream, MakeLaunchWork(kernel, config, args));
  }
  // Cooperative is the only attribute that the device supports.
  absl::Status LaunchWithAttributes(accel_native_stream stream,
                                    accel_native_kernel kernel,
                                    const accel_launch_config& config,
                                    const accel_launch_args& args,
                                    const accel_launch_attributes&) override {
    return Submit(stream, MakeCooperativeWork(kernel, config, args));
  }
  absl::StatusOr<accel_occupancy> GetOccupancy(
      accel_native_kernel, const accel_launch_config&,
      const accel_launch_attributes&) override {
    return accel_occupancy{.blocks_per_compute_unit = 1,
                           .blocks_per_device = resources_.thread_count,
                           .max_cooperative_blocks = resources_.thread_count};
  }
  absl::StatusOr<void*> GetNativeKernel(accel_native_kernel kernel) override {
    return const_cast<accel_cpu_kernel*>(&Unwrap(kernel).entry());
  }

  absl::StatusOr<std::unique_ptr<backend::Graph>> CreateGraph(
      const accel_graph_desc& desc) override {
    const auto translate = [this](const accel_graph_node& node) {
      if (node.kind == ACCEL_NODE_FILL) return MakeFillWork(node.fill);
      if (node.kind == ACCEL_NODE_COPY) return MakeCopyWork(node.copy);
      return MakeLaunchWork(node.kernel, node.config, node.args);
    };
    return cpu::CreateGraph(desc, translate,
                            /*shuffle=*/resources_.max_delay.count() != 0);
  }

  absl::StatusOr<void*> Reserve(size_t size, void* hint) override {
    return ReserveAddresses(size, hint);
  }
  void Unreserve(void* base, size_t size) override {
    ReleaseAddresses(base, size);
  }
  absl::StatusOr<accel_native_memory> CreatePhysical(size_t size,
                                                     bool shareable) override {
    Heap& heap = resources_.device_memory;
    return Wrap(shareable ? heap.CreateShareable(size)
                          : heap.CreatePhysical(size));
  }
  void DestroyPhysical(accel_native_memory memory) override {
    resources_.device_memory.DestroyPhysical(Unwrap(memory));
    delete &Unwrap(memory);
  }
  absl::Status Map(void* address, size_t, accel_native_memory memory) override {
    return MapBlock(address, Unwrap(memory));
  }
  absl::Status Unmap(void* address, size_t size) override {
    return UnmapAddresses(address, size);
  }
  absl::Status SetAccess(
      void* address, size_t size,
      std::span<const accel_mem_access_desc> descs) override {
    return Protect(address, size, descs);
  }

  absl::StatusOr<int> ExportPhysical(accel_native_memory memory) override {
    const PhysicalBlock& block = Unwrap(memory);
    if (block.origin == PhysicalBlock::Origin::kPrivate) {
      return absl::FailedPreconditionError("the block is not shareable");
    }
    ACCEL_ASSIGN_OR_RETURN(core::UniqueFd copy,
                           core::UniqueFd::Duplicate(block.file));
    return copy.release();
  }
  absl::StatusOr<accel_native_memory> ImportPhysical(int fd,
                                                     size_t size) override {
    return Wrap(ImportBlock(fd, size));
  }
  absl::Status RegisterHost(void* data, size_t size) override {
    return backend::CheckWritable(data, size);
  }
  absl::StatusOr<bool> EnablePeer(backend::Device&) override {
    return resources_.has_peer_access;
  }

  // The native handles are the plugin's own objects.
  absl::StatusOr<accel_native_handles> GetNativeHandles(
      accel_native_stream stream) override {
    return accel_native_handles{.stream = stream};
  }
  absl::StatusOr<void*> GetNativeEvent(accel_native_event event) override {
    return event;
  }
  absl::StatusOr<accel_native_stream> BorrowStream(void* handle) override {
    const core::MutexLock lock(mutex_);
    const auto found = stream_ref_counts_.find(handle);
    if (found == stream_ref_counts_.end()) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "%p is not a stream of this device", handle);
    }
    ++found->second;
    return static_cast<accel_native_stream>(handle);
  }
  void ReturnStream(accel_native_stream stream) override {
    DestroyStream(stream);
  }

 private:
  static absl::Status Submit(accel_native_stream stream,
                             absl::StatusOr<Stream::Work> work) {
    if (!work.ok()) return work.status();
    ACCEL_RETURN_IF_ERROR(CheckHostMemory());
    Unwrap(stream).Submit(*std::move(work));
    return absl::OkStatus();
  }

  absl::StatusOr<Stream::Work> MakeFillWork(
      const accel_memset_desc& desc) const {
    ACCEL_RETURN_IF_ERROR(CheckTrait("element size", desc.element_size,
                                     GetMaxFillElementSize(desc)));
    ACCEL_RETURN_IF_ERROR(CheckRows(desc.height, desc.pitch));
    return Stream::Work([desc, &executor = resources_.executor] {
      return RunFill(desc, executor);
    });
  }

  absl::StatusOr<Stream::Work> MakeCopyWork(const accel_copy_desc& desc) const {
    ACCEL_RETURN_IF_ERROR(
        CheckRows(desc.height, std::max(desc.dst_pitch, desc.src_pitch)));
    return Stream::Work([desc, &executor = resources_.executor] {
      return RunCopy(desc, executor);
    });
  }

  absl::StatusOr<Stream::Work> MakeLaunchWork(
      accel_native_kernel kernel, const accel_launch_config& config,
      const accel_launch_args& args) const {
    return Stream::Work([kernel, config, arguments = Arguments(args),
                         &executor = resources_.executor] {
      return executor.ParallelFor(CountBlocks(config), /*grain_size=*/1,
                                  [&](uint64_t begin, uint64_t end) {
                                    return Unwrap(kernel).RunBlocks(
                                        config, arguments.values(), begin, end);
                                  });
    });
  }

  Stream::Work MakeCooperativeWork(accel_native_kernel kernel,
                                   const accel_launch_config& config,
                                   const accel_launch_args& args) const {
    return [kernel, config, arguments = Arguments(args),
            &executor = resources_.cooperative_executor] {
      return executor.Run(
          CountBlocks(config), [&](uint64_t index, GridBarrier& barrier) {
            return Unwrap(kernel).RunBlocks(config, arguments.values(), index,
                                            index + 1, &barrier);
          });
    };
  }

  template <typename Desc>
  absl::Status SubmitBatch(accel_native_stream stream,
                           std::span<const Desc> descs) {
    return Submit(
        stream, Stream::Work([entries = std::vector(descs.begin(), descs.end()),
                              &executor = resources_.executor] {
          return RunBatch(entries, executor);
        }));
  }

  Heap& GetHeap(accel_memory_kind kind) const {
    return kind == ACCEL_MEMORY_PINNED ? resources_.pinned_memory
                                       : resources_.device_memory;
  }

  size_t GetMaxFillElementSize(const accel_memset_desc& desc) const {
    if (desc.depth > 1) return resources_.traits.max_fill_element_3d;
    if (desc.height > 1) return resources_.traits.max_fill_element_2d;
    return resources_.traits.max_fill_element_1d;
  }

  absl::Status CheckRows(size_t height, size_t pitch) const {
    if (height == 1) return absl::OkStatus();
    return CheckTrait("pitch or height", std::max(height, pitch),
                      resources_.traits.max_pitch);
  }

  const DeviceResources resources_;
  core::Mutex mutex_;
  // CreateStream() and BorrowStream() each add a reference.
  std::map<void*, int> stream_ref_counts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<backend::Device> CreateDevice(
    const DeviceResources& resources) {
  return std::make_unique<Device>(resources);
}

}  // namespace accel::cpu
