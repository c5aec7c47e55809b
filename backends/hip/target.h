// Matches code object targets to AMD GPUs.

#ifndef BACKENDS_HIP_TARGET_H_
#define BACKENDS_HIP_TARGET_H_

#include <cstdint>
#include <string_view>

namespace accel::hip {

// Ranks code for `target`, such as "amdgcn-amd-amdhsa--gfx90a:xnack-", on a
// `device` such as "gfx90a:sramecc+:xnack-". Returns 0 if it is incompatible.
// An exact processor ranks above a generic one, and then more features above
// fewer.
uint32_t RankTarget(std::string_view target, std::string_view device,
                    bool allow_generic);

}  // namespace accel::hip

#endif  // BACKENDS_HIP_TARGET_H_
