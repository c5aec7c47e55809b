// A vendor entry point, with its name for error messages.

#ifndef BACKENDS_COMMON_CUDA_LIKE_FUNCTION_H_
#define BACKENDS_COMMON_CUDA_LIKE_FUNCTION_H_

#include "backends/common/vendor_library.h"

namespace accel::cuda_like {

enum class Requirement { kRequired, kOptional };

template <typename Signature>
class Function;

template <typename Result, typename... Parameters>
class Function<Result(Parameters...)> {
 public:
  using Signature = Result(Parameters...);

  Function(backend::VendorLibrary& library, const char* name,
           Requirement requirement = Requirement::kRequired)
      : name_(name) {
    if (requirement == Requirement::kRequired) {
      library.LoadRequired(name, function_);
    } else {
      library.LoadOptional(name, function_);
    }
  }

  const char* name() const { return name_; }
  explicit operator bool() const { return function_ != nullptr; }

  Result operator()(Parameters... arguments) const {
    return function_(arguments...);
  }

 private:
  Signature* function_ = nullptr;
  const char* name_;
};

}  // namespace accel::cuda_like

#endif  // BACKENDS_COMMON_CUDA_LIKE_FUNCTION_H_
