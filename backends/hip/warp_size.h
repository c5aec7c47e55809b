// The value of `warpSize` in the kernels of a code object.

#ifndef BACKENDS_HIP_WARP_SIZE_H_
#define BACKENDS_HIP_WARP_SIZE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"

namespace accel::hip {

// Returns each kernel's warp size, by name. That is the size of its wavefronts,
// unless accel's compiler has divided those into warps of 32.
absl::StatusOr<absl::flat_hash_map<std::string, uint32_t>> ReadWarpSizes(
    std::string_view code_object);

}  // namespace accel::hip

#endif  // BACKENDS_HIP_WARP_SIZE_H_
