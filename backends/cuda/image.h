// The images that the CUDA driver loads: cubin, fatbin and PTX.

#ifndef BACKENDS_CUDA_IMAGE_H_
#define BACKENDS_CUDA_IMAGE_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"

namespace accel::cuda {

// Checks that every offset and size in the headers of `image` is in bounds. The
// driver takes no size, so it cannot.
absl::Status CheckImage(std::string_view image);

// Ranks the bundle entry `target` for a compute `capability` such as 90, or
// returns 0 if it is incompatible. Any compatible cubin ranks above any PTX,
// and a newer architecture above an older one.
uint32_t RankTarget(std::string_view target, uint32_t capability);

}  // namespace accel::cuda

#endif  // BACKENDS_CUDA_IMAGE_H_
