#ifndef ACCEL_RUNTIME_TRANSFER_KERNEL_PLAN_H_
#define ACCEL_RUNTIME_TRANSFER_KERNEL_PLAN_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "accel/plugin.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/module/module.h"
#include "accel/runtime/transfer/kernel_params.h"
#include "accel/runtime/transfer/pattern.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/mutex.h"

namespace accel::core {

// Loads the kernels of kernels.cu for a device, and plans their launches.
// Thread-safe.
class TransferKernels {
 public:
  static constexpr size_t kKernelCount = 14;

  explicit TransferKernels(Device& device) : device_(device) {}

  Device& device() const { return device_; }

  // Loads the kernels, unless they are loaded. The methods below require that
  // this has succeeded.
  absl::Status Load();

  // Plans a fill of `region`, whose rows are aligned to `pattern`.
  absl::Status PlanFill(const StridedRegion& region, Pattern pattern,
                        NodeSink sink) const;
  // Plans a copy between two regions of one size.
  absl::Status PlanCopy(const StridedRegion& dst, const StridedRegion& src,
                        NodeSink sink) const;

  // Plans independent `entries`, passed as kernel arguments. They take one
  // launch for every kMaxInlineEntries, always of the same kernel.
  absl::Status PlanInlineEntries(std::span<const BatchEntry> entries,
                                 NodeSink sink) const;
  // Plans one launch for `table`: up to 65,535 independent entries in pinned
  // memory, with one block for each.
  absl::Status PlanTable(std::span<const BatchEntry> table,
                         NodeSink sink) const;

 private:
  absl::Status PlanLaunch(size_t kernel, accel_dim3 grid, const auto& params,
                          NodeSink sink) const;
  // These take a region that fits in one launch.
  absl::Status PlanFillLaunch(const StridedRegion& region,
                              const Pattern& widest, NodeSink sink) const;
  absl::Status PlanCopyLaunch(const StridedRegion& dst,
                              const StridedRegion& src, NodeSink sink) const;
  absl::Status LoadModule() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Device& device_;
  Mutex mutex_;
  std::unique_ptr<Module> module_ ABSL_GUARDED_BY(mutex_);
  // `kernels_` is constant once this is true.
  std::atomic<bool> is_loaded_ = false;
  std::array<accel_native_kernel, kKernelCount> kernels_ = {};
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_KERNEL_PLAN_H_
