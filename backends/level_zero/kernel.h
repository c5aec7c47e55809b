// A kernel and its launches.

#ifndef BACKENDS_LEVEL_ZERO_KERNEL_H_
#define BACKENDS_LEVEL_ZERO_KERNEL_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/image/spirv/spirv.h"
#include "accel/support/mutex.h"
#include "accel/types.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/loader.h"
#include "backends/level_zero/stream.h"
#include "backends/level_zero/trap_flag.h"

namespace accel::level_zero {

class Kernel {
 public:
  // `parameters` is null for a native image, whose parameters are not known.
  static absl::StatusOr<std::unique_ptr<Kernel>> Create(
      const Gpu& gpu, TrapFlag& trap_flag, ze_module_handle_t module,
      const char* name, const std::vector<SpirvParameter>* parameters);

  const accel_kernel_info& info() const { return info_; }

  absl::Status Launch(CommandSink& sink, const accel_launch_config& config,
                      const accel_launch_args& args, bool cooperative = false);

  absl::StatusOr<accel_occupancy> GetOccupancy(
      const Gpu& gpu, const accel_launch_config& config);

  // Returns the driver's handle, whose state other code may then change.
  ze_kernel_handle_t Expose();

 private:
  explicit Kernel(ze_kernel_handle_t handle)
      : handle_(handle, ze.zeKernelDestroy) {}

  absl::Status ReadParameters(const std::vector<SpirvParameter>& parameters,
                              TrapFlag& trap_flag);
  absl::Status CheckThreadOrder(accel_dim3 block) const;
  absl::Status SetBlock(accel_dim3 block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status SetSharedMemory(size_t size)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Sets the block and the shared memory of `config`, if they have changed.
  absl::Status Configure(const accel_launch_config& config)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const UniqueHandle<ze_kernel_handle_t> handle_;
  ze_kernel_properties_t properties_;
  accel_kernel_info info_;
  // Whether the kernel uses warps and the driver may not number its threads x
  // first.
  bool depends_on_block_shape_ = false;
  // The driver's index and the size of each parameter that the caller passes.
  std::vector<uint32_t> indices_;
  std::vector<size_t> sizes_;
  // The indices of the parameters that represent dynamic shared memory.
  std::vector<uint32_t> shared_indices_;

  // The arguments and block size are state of the handle, so the lock is held
  // from setting them until the launch is appended.
  core::Mutex mutex_;
  accel_dim3 block_ ABSL_GUARDED_BY(mutex_) = {0, 0, 0};
  size_t shared_memory_ ABSL_GUARDED_BY(mutex_) = 0;
  // If true, the two members above may be stale.
  bool is_exposed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_KERNEL_H_
