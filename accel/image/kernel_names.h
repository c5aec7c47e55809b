// The names of an image's kernels and variables, without a driver.

#ifndef ACCEL_IMAGE_KERNEL_NAMES_H_
#define ACCEL_IMAGE_KERNEL_NAMES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace accel {

// Returns the sorted kernel symbols of `image`: a cubin, PTX, an AMD code
// object, SPIR-V, an Intel binary or a CPU image. Returns kUnimplemented for
// other formats, including a fatbin.
absl::StatusOr<std::vector<std::string>> ListKernels(std::string_view image);

// Returns the sorted symbols of the variables in `image`, apart from the
// compiler's own. Returns none unless it is a valid ELF image or SPIR-V.
std::vector<std::string> ListVariables(std::string_view image);

}  // namespace accel

#endif  // ACCEL_IMAGE_KERNEL_NAMES_H_
