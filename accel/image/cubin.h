// Reads the resource usage of a cubin's kernels.

#ifndef ACCEL_IMAGE_CUBIN_H_
#define ACCEL_IMAGE_CUBIN_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace accel {

struct CubinFunction {
  // Per thread.
  uint32_t register_count = 0;
  uint32_t stack_size = 0;
};

// Returns the functions of `cubin` by symbol, or kInvalidArgument if it is
// malformed or another kind of image.
absl::StatusOr<std::map<std::string, CubinFunction>> ReadCubinFunctions(
    std::string_view cubin);

}  // namespace accel

#endif  // ACCEL_IMAGE_CUBIN_H_
