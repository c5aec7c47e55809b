// What kernels can be compiled for.

#ifndef ACCEL_COMPILER_TARGET_H_
#define ACCEL_COMPILER_TARGET_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace accel::compiler {

enum class Family { kNvidia, kAmd, kSpirv, kCpu };

struct Target {
  Family family;
  // Such as "sm_90", "compute_75", "gfx90a:xnack-", "xmx" or "x86-64-v3"; may
  // be empty.
  std::string processor;

  // The name in a bundle, such as "nvptx64-nvidia-cuda--sm_90".
  std::string Name() const;
  // Returns "nvidia", "amd", "spirv" or "cpu".
  std::string_view GetFamilyName() const;
  bool IsPtx() const { return processor.starts_with("compute_"); }
  // Whether it is SPIR-V with Intel's matrix instructions.
  bool IsXmx() const { return processor == "xmx"; }
  // Whether it stands for a family of AMD GPUs, as gfx11-generic does.
  bool IsGeneric() const { return processor.contains("-generic"); }
  // For an AMD target, return the oldest code object version that suits it,
  // which the most runtimes load, and Clang's flag for that.
  int GetCodeObjectVersion() const { return IsGeneric() ? 6 : 5; }
  std::string GetCodeObjectFlag() const;
  // For an NVIDIA target, return its name as a GPU, such as "sm_75" for
  // compute_75, and the oldest PTX version that accel generates for it, such as
  // "80".
  std::string GetNvidiaProcessor() const;
  std::string GetPtxVersion() const;

  bool operator==(const Target&) const = default;
};

// Takes a name in a bundle, a processor alone, or "spirv".
absl::StatusOr<Target> ParseTarget(std::string_view name);

// Returns SPIR-V for the Intel GPUs that have matrix instructions.
inline Target GetXmxTarget() { return {Family::kSpirv, "xmx"}; }

// Current GPUs of each vendor, the portable forms and the CPU.
std::vector<Target> DefaultTargets();

// The portable forms, beyond the default ones, for source that needs a recent
// GPU and whose native code the driver rejects.
std::vector<Target> ListFallbackTargets();

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_TARGET_H_
