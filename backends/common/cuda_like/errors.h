// Converts result codes, which have the same values in CUDA and HIP.

#ifndef BACKENDS_COMMON_CUDA_LIKE_ERRORS_H_
#define BACKENDS_COMMON_CUDA_LIKE_ERRORS_H_

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"

namespace accel::cuda_like {

// Returns an error with the nearest canonical code and the message "call:
// error_name (result)". `error_name` may be null.
ABSL_ATTRIBUTE_COLD absl::Status MakeVendorError(const char* call, int result,
                                                 const char* error_name);

template <typename Api>
absl::Status ToStatus(const Api& api, const char* call,
                      typename Api::Result result) {
  if (ABSL_PREDICT_TRUE(result == Api::kSuccess)) return absl::OkStatus();
  return MakeVendorError(call, result, api.TakeError(result));
}

// Calls a function that does not depend on the current device.
template <typename Api, typename Function, typename... Args>
absl::Status Call(const Api& api, const Function& function, Args... args) {
  return ToStatus(api, function.name(), function(args...));
}

}  // namespace accel::cuda_like

#endif  // BACKENDS_COMMON_CUDA_LIKE_ERRORS_H_
