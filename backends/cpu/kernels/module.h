// Loads CPU images and runs their kernels.

#ifndef BACKENDS_CPU_KERNELS_MODULE_H_
#define BACKENDS_CPU_KERNELS_MODULE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/cpu_abi.h"
#include "accel/types.h"
#include "backends/cpu/kernels/grid_barrier.h"

namespace accel::cpu {

// The limits that a device reports for its kernels.
struct KernelLimits {
  static constexpr uint32_t kWarpSize = ACCEL_CPU_WARP_SIZE;
  static constexpr uint32_t kMaxBlockThreads = ACCEL_CPU_MAX_BLOCK_THREADS;
  static constexpr size_t kMaxSharedMemory = size_t{64} << 10;
};

// Returns the rank of a bundle entry for `target`: higher is better, and 0
// means that this processor cannot run it.
uint32_t RankTarget(std::string_view target);

class Kernel {
 public:
  Kernel(std::string symbol, const accel_cpu_kernel& entry,
         size_t static_shared_memory)
      : symbol_(std::move(symbol)),
        entry_(entry),
        static_shared_memory_(static_shared_memory) {}

  const accel_cpu_kernel& entry() const { return entry_; }
  accel_kernel_info GetInfo() const;

  // Runs the blocks with linear indices in [first_block, end_block) on the
  // calling thread. `config` is within GetInfo()'s limits. A thread's fault
  // ends the call with kInternal. `grid_barrier` is null unless the launch is
  // cooperative. Thread-safe.
  absl::Status RunBlocks(const accel_launch_config& config,
                         const void* const* args, uint64_t first_block,
                         uint64_t end_block,
                         GridBarrier* grid_barrier = nullptr) const;

 private:
  std::string symbol_;
  const accel_cpu_kernel& entry_;
  size_t static_shared_memory_;
};

// Each module has its own copy of the image's variables.
class Module {
 public:
  static absl::StatusOr<std::unique_ptr<Module>> Load(
      const accel_module_desc& desc);

  // Returns the kernel `name`, which lives as long as the module, and sets
  // `info`.
  absl::StatusOr<const Kernel*> GetKernel(const char* name,
                                          accel_kernel_info& info) const;

  // Returns the memory of the writable variable whose symbol is `name`.
  absl::StatusOr<std::span<std::byte>> GetGlobal(const char* name) const;

 private:
  explicit Module(std::shared_ptr<std::byte> image)
      : image_(std::move(image)) {}

  std::shared_ptr<std::byte> image_;
  std::map<std::string, Kernel> kernels_;
  std::map<std::string, std::span<std::byte>> variables_;
};

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_KERNELS_MODULE_H_
