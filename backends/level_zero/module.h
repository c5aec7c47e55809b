// Validates an image, and builds it with the driver.

#ifndef BACKENDS_LEVEL_ZERO_MODULE_H_
#define BACKENDS_LEVEL_ZERO_MODULE_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/image/spirv/spirv.h"
#include "accel/types.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/kernel.h"
#include "backends/level_zero/loader.h"
#include "backends/level_zero/trap_flag.h"

namespace accel::level_zero {

class Module {
 public:
  static absl::StatusOr<std::unique_ptr<Module>> Load(
      const Gpu& gpu, ze_context_handle_t context,
      const accel_module_desc& desc);

  // Creates the kernel `name`, which the module owns.
  absl::StatusOr<Kernel*> CreateKernel(const Gpu& gpu, TrapFlag& trap_flag,
                                       const char* name);

  // Returns the memory of the variable whose symbol is `name`.
  absl::StatusOr<std::span<std::byte>> GetGlobal(const char* name) const;

 private:
  Module(ze_module_handle_t handle, std::optional<SpirvModule> spirv)
      : handle_(handle, ze.zeModuleDestroy), spirv_(std::move(spirv)) {}

  const UniqueHandle<ze_module_handle_t> handle_;
  // Empty for a native image.
  const std::optional<SpirvModule> spirv_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_MODULE_H_
