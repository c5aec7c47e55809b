#include "backends/level_zero/kernel.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/image/spirv/spirv.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "accel/types.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/loader.h"
#include "backends/level_zero/stream.h"
#include "backends/level_zero/trap_flag.h"

namespace accel::level_zero {
namespace {

bool AreEqual(accel_dim3 a, accel_dim3 b) {
  return a.x == b.x && a.y == b.y && a.z == b.z;
}

// GPUs that take blocks this large, Arc and later, number threads in hardware.
constexpr uint32_t kHardwareNumberingBlockThreads = 1024;

// Returns whether a warp of `block` consists of non-consecutive threads. The
// hardware needs a power of two in every dimension but the outermost, so if
// exactly one dimension is not, the driver makes that the outermost. If several
// are not, the driver numbers the threads itself, x first.
bool HasReorderedWarps(accel_dim3 block, uint32_t warp_size) {
  const auto is_power_of_two = [](uint32_t size) {
    return std::has_single_bit(size);
  };
  if (!is_power_of_two(block.x)) {
    return is_power_of_two(block.y) && is_power_of_two(block.z) &&
           block.y * block.z > 1;
  }
  return !is_power_of_two(block.y) && is_power_of_two(block.z) && block.z > 1 &&
         block.x % warp_size != 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> Kernel::Create(
    const Gpu& gpu, TrapFlag& trap_flag, ze_module_handle_t module,
    const char* name, const std::vector<SpirvParameter>* parameters) {
  const ze_kernel_desc_t desc = {.pKernelName = name};
  ze_kernel_handle_t handle = nullptr;
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeKernelCreate, module, &desc, &handle));
  std::unique_ptr<Kernel> kernel(new Kernel(handle));

  // Otherwise memory that is reached through a stored pointer is not resident.
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeKernelSetIndirectAccess, handle,
                                 ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST |
                                     ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE |
                                     ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED));
  ze_kernel_properties_t& properties = kernel->properties_;
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeKernelGetProperties, handle, &properties));
  if (parameters != nullptr) {
    ACCEL_RETURN_IF_ERROR(kernel->ReadParameters(*parameters, trap_flag));
  } else {
    kernel->indices_.resize(properties.numKernelArgs);
    std::iota(kernel->indices_.begin(), kernel->indices_.end(), 0);
  }

  const accel_device_properties& limits = gpu.description.properties;
  kernel->depends_on_block_shape_ =
      properties.requiredSubgroupSize != 0 &&
      !gpu.driver.numbers_threads_x_first &&
      limits.max_block_threads >= kHardwareNumberingBlockThreads;
  accel_kernel_info& info = kernel->info_;
  info.warp_size = properties.requiredSubgroupSize;
  info.max_block_threads =
      std::min(limits.max_block_threads,
               properties.maxNumSubgroups * properties.maxSubgroupSize);
  info.static_shared_memory = properties.localMemSize;
  // The driver gives both for a whole sub-group.
  info.spill_memory =
      (size_t{properties.spillMemSize} + properties.privateMemSize) /
      std::max(properties.maxSubgroupSize, 1U);
  info.max_dynamic_shared_memory =
      (limits.max_shared_memory -
       std::min(limits.max_shared_memory, info.static_shared_memory)) /
      std::max<size_t>(kernel->shared_indices_.size(), 1);
  return kernel;
}

absl::Status Kernel::Launch(CommandSink& sink,
                            const accel_launch_config& config,
                            const accel_launch_args& args, bool cooperative) {
  // A missing argument would keep its value from the previous launch.
  if (args.count != indices_.size()) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "the kernel takes %d arguments, not %d", indices_.size(),
                     args.count);
  }
  const core::MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(Configure(config));
  for (size_t i = 0; i < args.count; ++i) {
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeKernelSetArgumentValue, handle_.get(),
                                   indices_[i], args.sizes[i], args.values[i]));
  }
  const ze_group_count_t groups = {config.grid.x, config.grid.y, config.grid.z};
  return sink.Submit(Engine::kCompute, [&](auto list) {
    if (cooperative) {
      return ACCEL_ZE(zeCommandListAppendLaunchCooperativeKernel, list,
                      handle_.get(), &groups, nullptr, 0, nullptr);
    }
    return ACCEL_ZE(zeCommandListAppendLaunchKernel, list, handle_.get(),
                    &groups, nullptr, 0, nullptr);
  });
}

absl::StatusOr<accel_occupancy> Kernel::GetOccupancy(
    const Gpu& gpu, const accel_launch_config& config) {
  // The driver has no query for other launches, so this is an estimate.
  const accel_device_properties& device = gpu.description.properties;
  const uint32_t threads = config.block.x * config.block.y * config.block.z;
  const uint32_t subgroup_size = std::max(properties_.maxSubgroupSize, 1U);
  const uint32_t subgroup_count = (threads + subgroup_size - 1) / subgroup_size;
  const size_t shared_memory = info_.static_shared_memory +
                               config.shared_memory * shared_indices_.size();
  size_t count = gpu.subgroups_per_compute_unit / subgroup_count;
  if (shared_memory != 0) {
    count = std::min(count, device.max_shared_memory / shared_memory);
  }
  accel_occupancy occupancy;
  occupancy.blocks_per_compute_unit = std::max<size_t>(count, 1);
  occupancy.blocks_per_device =
      occupancy.blocks_per_compute_unit * device.compute_units;
  if (!device.cooperative_launch) return occupancy;

  const core::MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(Configure(config));
  uint32_t driver_limit = 0;
  ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeKernelSuggestMaxCooperativeGroupCount,
                                 handle_.get(), &driver_limit));
  // The driver divides the whole device's threads, but a block cannot span
  // compute units.
  occupancy.max_cooperative_blocks =
      std::min(driver_limit, occupancy.blocks_per_device);
  return occupancy;
}

ze_kernel_handle_t Kernel::Expose() {
  const core::MutexLock lock(mutex_);
  is_exposed_ = true;
  return handle_.get();
}

absl::Status Kernel::ReadParameters(
    const std::vector<SpirvParameter>& parameters, TrapFlag& trap_flag) {
  using Kind = SpirvParameter::Kind;
  for (uint32_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].kind == Kind::kOpaque) {
      return MakeError(ACCEL_UNIMPLEMENTED,
                       "parameter %d is neither a value nor a pointer", i);
    }
    if (parameters[i].kind == Kind::kSharedMemory) {
      shared_indices_.push_back(i);
    } else if (parameters[i].is_trap_flag) {
      ACCEL_ASSIGN_OR_RETURN(uint32_t* const address, trap_flag.GetAddress());
      ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeKernelSetArgumentValue, handle_.get(), i,
                                     sizeof(address), &address));
    } else {
      indices_.push_back(i);
      sizes_.push_back(parameters[i].size);
    }
  }
  info_.parameters_are_known = true;
  info_.parameter_count = sizes_.size();
  info_.parameter_sizes = sizes_.data();
  return absl::OkStatus();
}

absl::Status Kernel::CheckThreadOrder(accel_dim3 block) const {
  if (!depends_on_block_shape_ || !HasReorderedWarps(block, info_.warp_size)) {
    return absl::OkStatus();
  }
  return MakeError(ACCEL_UNIMPLEMENTED,
                   "the kernel uses warps, and this driver does not number the "
                   "threads of a %dx%dx%d block x first; use powers of two for "
                   "block.x and block.y, or Intel's driver 24.09 or later",
                   block.x, block.y, block.z);
}

absl::Status Kernel::SetBlock(accel_dim3 block) {
  ACCEL_RETURN_IF_ERROR(CheckThreadOrder(block));
  // The driver rejects a wrong size once, but accepts it on the next call.
  const accel_dim3 required = {properties_.requiredGroupSizeX,
                               properties_.requiredGroupSizeY,
                               properties_.requiredGroupSizeZ};
  if (required.x != 0 && !AreEqual(block, required)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "the block is %dx%dx%d and the kernel requires %dx%dx%d",
                     block.x, block.y, block.z, required.x, required.y,
                     required.z);
  }
  block_ = {0, 0, 0};
  ACCEL_RETURN_IF_ERROR(
      ACCEL_ZE(zeKernelSetGroupSize, handle_.get(), block.x, block.y, block.z));
  block_ = block;
  return absl::OkStatus();
}

absl::Status Kernel::SetSharedMemory(size_t size) {
  shared_memory_ = 0;
  for (uint32_t index : shared_indices_) {
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeKernelSetArgumentValue, handle_.get(),
                                   index, size, nullptr));
  }
  shared_memory_ = size;
  return absl::OkStatus();
}

absl::Status Kernel::Configure(const accel_launch_config& config) {
  if (is_exposed_ || !AreEqual(config.block, block_)) {
    ACCEL_RETURN_IF_ERROR(SetBlock(config.block));
  }
  // Shared memory is an argument with no value, and cannot be empty.
  const size_t shared_memory = std::max<size_t>(config.shared_memory, 1);
  if (!is_exposed_ && shared_memory == shared_memory_) return absl::OkStatus();
  return SetSharedMemory(shared_memory);
}

}  // namespace accel::level_zero
