// Level Zero's memory belongs to a context, so this baseline has its own.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "accel/image/bundle.h"
#include "accel/support/status.h"
#include "backends/level_zero/driver.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/loader.h"
#include "tools/bench/baseline.h"
#include "tools/or_throw.h"

namespace accel::bench {
namespace {

using namespace level_zero;  // NOLINT(google-build-using-namespace)

// Level Zero fills one row per call. More calls than this are not realistic.
constexpr size_t kMaxFillCalls = 4096;

class LevelZeroBaseline final : public Baseline {
 public:
  explicit LevelZeroBaseline(const Gpu& gpu) : device_(gpu.handle) {
    const ze_context_desc_t context;
    OrThrow(ACCEL_ZE(zeContextCreate, gpu.driver.handle, &context, &context_));
    const ze_command_queue_desc_t queue = {
        .ordinal = gpu.compute_group,
        .flags = ZE_COMMAND_QUEUE_FLAG_IN_ORDER,
        .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    OrThrow(ACCEL_ZE(zeCommandListCreateImmediate, context_, device_, &queue,
                     &list_));
  }

  ~LevelZeroBaseline() override {
    ze.zeCommandListDestroy(list_);
    if (memory_ != nullptr) ze.zeMemFree(context_, memory_);
    ze.zeContextDestroy(context_);
  }

  std::string name() const override { return "Level Zero"; }

  Job Fill(const MemsetDesc& desc) override {
    if (desc.height * desc.depth > kMaxFillCalls) return {};
    const size_t row_bytes = desc.width * desc.element_size;
    std::byte* const dst =
        Reallocate((desc.depth - 1) * desc.slice_pitch +
                   (desc.height - 1) * desc.pitch + row_bytes);
    return [=, this] {
      const std::array pattern = {desc.value, desc.value_high};
      for (size_t z = 0; z < desc.depth; ++z) {
        for (size_t y = 0; y < desc.height; ++y) {
          OrThrow(ACCEL_ZE(zeCommandListAppendMemoryFill, list_,
                           dst + z * desc.slice_pitch + y * desc.pitch,
                           pattern.data(), desc.element_size, row_bytes,
                           nullptr, 0, nullptr));
        }
      }
    };
  }

  Job Launch(std::string_view bundle, void* /*target*/) override {
    const std::vector<BundleEntry> entries = OrThrow(ReadBundle(bundle));
    const auto spirv = std::ranges::find_if(entries, [](const auto& entry) {
      return entry.target.starts_with("spirv64");
    });
    const ze_module_desc_t module_desc = {
        .format = ZE_MODULE_FORMAT_IL_SPIRV,
        .inputSize = spirv->image.size(),
        .pInputModule = reinterpret_cast<const uint8_t*>(spirv->image.data())};
    ze_module_handle_t module = nullptr;
    OrThrow(ACCEL_ZE(zeModuleCreate, context_, device_, &module_desc, &module,
                     nullptr));
    UniqueHandle<ze_module_handle_t> owned_module(module, ze.zeModuleDestroy);
    const ze_kernel_desc_t kernel_desc = {.pKernelName = "store"};
    ze_kernel_handle_t kernel = nullptr;
    OrThrow(ACCEL_ZE(zeKernelCreate, module, &kernel_desc, &kernel));
    auto owner = std::make_shared<LoadedKernel>(
        std::move(owned_module),
        UniqueHandle<ze_kernel_handle_t>(kernel, ze.zeKernelDestroy));
    OrThrow(ACCEL_ZE(zeKernelSetGroupSize, kernel, 1, 1, 1));

    return [this, owner, kernel, target = Reallocate(sizeof(uint32_t))] {
      const uint32_t value = 1;
      const ze_group_count_t groups = {1, 1, 1};
      OrThrow(ACCEL_ZE(zeKernelSetArgumentValue, kernel, 0, sizeof(void*),
                       static_cast<const void*>(&target)));
      OrThrow(
          ACCEL_ZE(zeKernelSetArgumentValue, kernel, 1, sizeof(value), &value));
      OrThrow(ACCEL_ZE(zeCommandListAppendLaunchKernel, list_, kernel, &groups,
                       nullptr, 0, nullptr));
    };
  }

  void Synchronize() override {
    OrThrow(ACCEL_ZE(zeCommandListHostSynchronize, list_, UINT64_MAX));
  }

 private:
  struct LoadedKernel {
    UniqueHandle<ze_module_handle_t> module;
    UniqueHandle<ze_kernel_handle_t> kernel;
  };

  // Replaces the baseline's memory. Requires earlier jobs to have finished.
  std::byte* Reallocate(size_t size) {
    if (memory_ != nullptr) ze.zeMemFree(context_, std::exchange(memory_, {}));
    const ze_device_mem_alloc_desc_t desc;
    OrThrow(ACCEL_ZE(zeMemAllocDevice, context_, &desc, size, 256, device_,
                     &memory_));
    return static_cast<std::byte*>(memory_);
  }

  const ze_device_handle_t device_;
  ze_context_handle_t context_ = nullptr;
  ze_command_list_handle_t list_ = nullptr;
  void* memory_ = nullptr;
};

}  // namespace

std::unique_ptr<Baseline> MakeLevelZeroBaseline(const DeviceInfo& device) {
  OrThrow(OpenLoader());
  for (ze_driver_handle_t handle : OrThrow(StartDrivers())) {
    for (ze_device_handle_t candidate : OrThrow(ListGpus(handle))) {
      const Gpu gpu =
          OrThrow(QueryGpu(OrThrow(QueryDriver(handle)), candidate));
      if (std::ranges::equal(gpu.description.properties.uuid, device.uuid) &&
          gpu.driver.in_order_lists &&
          ze.zeCommandListHostSynchronize != nullptr) {
        return std::make_unique<LevelZeroBaseline>(gpu);
      }
    }
  }
  return std::make_unique<Baseline>();
}

}  // namespace accel::bench
