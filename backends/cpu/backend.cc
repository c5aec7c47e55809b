// The cpu plugin: device descriptions and shared resources.

#include "backends/common/backend.h"

#include <sys/utsname.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/plugin.h"
#include "accel/support/parallel_executor.h"
#include "accel/support/thread_pool.h"
#include "backends/cpu/cooperative_executor.h"
#include "backends/cpu/device.h"
#include "backends/cpu/host.h"
#include "backends/cpu/kernels/module.h"
#include "backends/cpu/memory.h"
#include "backends/cpu/options.h"

namespace accel::cpu {
namespace {

// Far more than there are cores: a long kernel must not stall other streams.
constexpr size_t kMaxRunningStreams = 256;
constexpr std::chrono::seconds kStreamThreadIdleTimeout(2);

constexpr accel_device_traits kNativeTraits = {
    .max_fill_element_1d = 16,
    .max_fill_element_2d = 16,
    .max_fill_element_3d = 16,
    .fills_pinned_memory = true,
    .max_pitch = SIZE_MAX,
    .commands_span_mappings = true,
    .graph_fills = true,
    .max_batched_bytes = size_t{1} << 20,
    .native_batches = true,
    .host_uses_memory = true,
    // fork() has to copy mappings, whereas allocations are copied on write.
    .prefers_allocations = true,
};

constexpr accel_device_traits kGpuLikeTraits = {
    .max_fill_element_1d = 4,
    .max_fill_element_2d = 4,
    .narrow_fill_bytes = 64,
    .narrow_fill_rows = 16,
    .max_pitch = size_t{1} << 20,
    .graph_fills = true,
    .small_graph_fill_bytes = 1024,
    .small_graph_copy_bytes = 1024,
    .max_batched_bytes = size_t{256} << 10,
    .slow_pitched_copies = true,
    .slow_misaligned_copy_bytes = size_t{4} << 10,
};

backend::DeviceDescription DescribeDevice(const Host& host,
                                          const Options& options,
                                          uint32_t index) {
  constexpr uint32_t kMaxThreads = KernelLimits::kMaxBlockThreads;
  backend::DeviceDescription device = {
      .name = host.processor_name,
      .architecture = "x86_64",
      .properties = {.kind = ACCEL_DEVICE_CPU,
                     .uuid = {'a', 'c', 'c', 'e', 'l', '-', 'c', 'p', 'u'},
                     .compute_units = options.thread_count,
                     .warp_size = KernelLimits::kWarpSize,
                     .total_memory = options.device_memory,
                     .max_allocation_size = options.device_memory,
                     .max_grid = {INT32_MAX, UINT16_MAX, UINT16_MAX},
                     .max_block = {kMaxThreads, kMaxThreads, 64},
                     .max_block_threads = kMaxThreads,
                     .max_grid_threads = UINT64_MAX,
                     .max_shared_memory = KernelLimits::kMaxSharedMemory,
                     .granularity = kGranularity,
                     .virtual_memory = true,
                     .aliased_mappings = true,
                     .peer_mappings = true,
                     .host_mappings = true,
                     .l2_cache_size = host.l2_cache_size,
                     .shares_memory = true,
                     .registers_host_memory = true,
                     .cooperative_launch = true,
                     .managed_memory = true},
      .traits = options.kernel_fills ? kGpuLikeTraits : kNativeTraits};
  device.properties.uuid[15] = index;
  return device;
}

std::string GetKernelVersion() {
  utsname system = {};
  uname(&system);
  return absl::StrCat(system.sysname, " ", system.release);
}

class Backend final : public backend::Backend {
 public:
  backend::DiscoveryResult Start() override {
    const Host host = InspectHost();
    const absl::StatusOr<Options> options = ReadOptions(host);
    if (!options.ok()) {
      return {.reason = std::string(options.status().message()),
              .remedy = "correct the variable, or unset it"};
    }
    core::ParallelExecutor& executor = executor_.emplace(
        "accel-worker",
        core::ParallelExecutor::Options{.thread_count = options->thread_count});
    backend::DiscoveryResult discovery = {.driver_version = GetKernelVersion()};
    for (uint32_t index = 0; index < options->device_count; ++index) {
      discovery.devices.push_back(DescribeDevice(host, *options, index));
      devices_.push_back({
          .device_memory =
              heaps_.emplace_back("device memory", options->device_memory),
          .pinned_memory =
              heaps_.emplace_back("pinned memory", options->pinned_memory),
          .stream_threads = stream_threads_,
          .executor = executor,
          .cooperative_executor = cooperative_executor_,
          .thread_count = options->thread_count,
          .traits = discovery.devices.back().traits,
          .max_delay = options->max_delay,
          .has_peer_access = !options->kernel_fills,
      });
    }
    return discovery;
  }

  absl::StatusOr<std::unique_ptr<backend::Device>> OpenDevice(
      uint32_t index) override {
    return CreateDevice(devices_[index]);
  }

 private:
  std::deque<Heap> heaps_;
  std::optional<core::ParallelExecutor> executor_;
  CooperativeExecutor cooperative_executor_;
  core::ThreadPool stream_threads_{"accel-stream", kMaxRunningStreams,
                                   core::ThreadPool::Workload::kCompute,
                                   kStreamThreadIdleTimeout};
  std::deque<DeviceResources> devices_;
};

}  // namespace
}  // namespace accel::cpu

namespace accel::backend {

std::unique_ptr<Backend> CreateBackend() {
  return std::make_unique<cpu::Backend>();
}

}  // namespace accel::backend
