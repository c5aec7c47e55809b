// A loaded kernel, and the types of its parameters.

#ifndef ACCEL_RUNTIME_MODULE_KERNEL_H_
#define ACCEL_RUNTIME_MODULE_KERNEL_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/image/metadata.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/support/status.h"
#include "accel/types.h"

namespace accel::core {

class Kernel {
 public:
  // `info` is the plugin's, and has no parameter types.
  Kernel(const Device* device, accel_native_kernel native,
         const accel_kernel_info& info, std::string name);
  // Moving does not invalidate the pointers in `info`.
  Kernel(Kernel&&) = default;

  // Publishes `parameters` in `info`. Does nothing if their number differs from
  // the plugin's.
  void SetParameters(std::vector<ParameterMetadata> parameters);

  // Returns this kernel with the types that its user has `declared`; those of
  // unknown kind keep the recorded type. Returns kInvalidArgument if they
  // contradict the recorded parameters.
  absl::StatusOr<Kernel> Redeclare(
      std::vector<ParameterMetadata> declared) const;

  // Checks that each parameter accepts the kind of its argument. `kinds` is
  // optional. A wrong count or size is left for CheckLaunch() to report.
  ABSL_ATTRIBUTE_ALWAYS_INLINE absl::Status CheckArgumentKinds(
      const accel_launch_args& args, const accel_value_kind* kinds) const {
    if (kinds == nullptr || args.count != kinds_.size()) {
      return absl::OkStatus();
    }
    for (size_t i = 0; i < args.count; ++i) {
      if (ABSL_PREDICT_FALSE(kinds[i] != kinds_[i])) {
        ACCEL_RETURN_IF_ERROR(CheckConversion(args, i, kinds[i]));
      }
    }
    return absl::OkStatus();
  }

  // Returns an error if only a cooperative launch can run this kernel.
  absl::Status CheckAllowsPlainLaunch() const {
    if (ABSL_PREDICT_TRUE(!info.requires_cooperative_launch)) {
      return absl::OkStatus();
    }
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "cooperative is false, and %s synchronizes the grid",
                     name.c_str());
  }

  const Device* device;
  accel_native_kernel native;
  accel_kernel_info info;
  // The symbol.
  std::string name;
  // False if its metadata shows no effective cudaGridDependencySynchronize().
  bool may_wait_for_previous_launch = true;

 private:
  // Checks argument `index`, whose `kind` differs from its parameter's.
  absl::Status CheckConversion(const accel_launch_args& args, size_t index,
                               accel_value_kind kind) const;

  // Each has an element for each parameter, or is empty. The later ones are
  // views of the first.
  std::vector<ParameterMetadata> parameters_;
  std::vector<accel_value_kind> kinds_;
  std::vector<size_t> sizes_;
  std::vector<accel_parameter_info> infos_;
  std::vector<const accel_parameter_info*> info_pointers_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MODULE_KERNEL_H_
