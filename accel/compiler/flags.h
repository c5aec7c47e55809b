// Interprets build flags, which users write for nvcc, hipcc or Clang.

#ifndef ACCEL_COMPILER_FLAGS_H_
#define ACCEL_COMPILER_FLAGS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace accel::compiler {

struct BuildOptions {
  // From 0 to 3.
  int optimization_level = 3;
  bool fast_math = false;
  // Whether a * b + c may become a fused multiply-add.
  bool contract = true;
  bool debug_info = false;
  // Whether memory accesses are checked at run time, which only the CPU does.
  bool checked = false;
  // The value of __CUDA_ARCH__ on targets other than NVIDIA's.
  int cuda_architecture = 800;
  // Such as "c++20".
  std::string standard = "c++20";
  // -D and -U flags, each joined to its value.
  std::vector<std::string> macro_flags = {};
  // Flags that only NVRTC takes, such as --prec-div=false.
  std::vector<std::string> nvrtc_flags = {};
  // Flags for the NVIDIA assembler.
  std::vector<std::string> ptxas_flags = {};
  // -I flags and those that accel does not know, for any compiler.
  std::vector<std::string> compiler_flags = {};
};

// Returns kInvalidArgument if a flag lacks its value or has an invalid one.
// Flags about host code and linking are ignored.
absl::StatusOr<BuildOptions> ParseBuildOptions(
    std::span<const std::string> flags);

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_FLAGS_H_
