// The object behind an accel_gemm, which routes each product to the vendor's
// library or to accel's kernels.

#ifndef ACCEL_GEMM_MULTIPLIER_H_
#define ACCEL_GEMM_MULTIPLIER_H_

#include <cstddef>
#include <map>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "accel/gemm.hpp"
#include "accel/gemm/builtin_kernels.h"
#include "accel/gemm/problem.h"
#include "accel/gemm/vendor_blas.h"
#include "accel/support/mutex.h"

namespace accel::gemm {

// Thread-safe. accel/gemm.h describes the methods.
class Multiplier {
 public:
  Multiplier(accel_device device, const GemmOptions& options);

  const char* GetVendorLibrary() const;
  void Enqueue(accel_stream stream, const GemmDesc& desc) const;
  size_t Record(accel_command_list list, const GemmDesc& desc);

 private:
  bool UsesVendor(const Problem& problem) const {
    return vendor_ != nullptr && vendor_->Supports(problem);
  }

  // Returns the workspace for the products of `list`. They can share one, since
  // native calls keep their order.
  std::shared_ptr<const Buffer> GetWorkspace(accel_command_list list);

  const Device device_;
  // Never has deferred commands.
  const Stream stream_;
  const BuiltinKernels kernels_;
  // May be null. Queued and recorded calls keep it alive.
  const std::shared_ptr<VendorBlas> vendor_;

  core::Mutex mutex_;
  std::map<accel_command_list, std::weak_ptr<const Buffer>> workspaces_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_MULTIPLIER_H_
