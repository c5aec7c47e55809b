// SPIR-V has no instruction that aborts a launch. A kernel that can trap has a
// last parameter instead, which points to a 32-bit flag that the thread sets.

#ifndef ACCEL_IMAGE_SPIRV_TRAP_FLAG_H_
#define ACCEL_IMAGE_SPIRV_TRAP_FLAG_H_

namespace accel {

// The OpName of that parameter. Stored bundles contain it.
inline constexpr char kTrapFlagName[] = "__accel_trap_flag";

}  // namespace accel

#endif  // ACCEL_IMAGE_SPIRV_TRAP_FLAG_H_
