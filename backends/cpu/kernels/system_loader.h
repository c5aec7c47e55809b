#ifndef BACKENDS_CPU_KERNELS_SYSTEM_LOADER_H_
#define BACKENDS_CPU_KERNELS_SYSTEM_LOADER_H_

#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace accel::cpu {

// Loads a new instance of the shared object `image` with dlopen(), so that
// debuggers see it. Returns its base address, which owns the instance.
absl::StatusOr<std::shared_ptr<std::byte>> LoadWithDlopen(
    std::string_view image);

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_KERNELS_SYSTEM_LOADER_H_
