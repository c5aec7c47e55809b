// Finds the compiler for a target, without starting it.

#ifndef ACCEL_COMPILER_TOOLCHAIN_H_
#define ACCEL_COMPILER_TOOLCHAIN_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/compiler/target.h"

namespace accel::compiler {

struct Tool {
  enum class Kind { kNvrtc, kHiprtc, kClang, kGcc };

  bool IsLibrary() const {
    return kind == Kind::kNvrtc || kind == Kind::kHiprtc;
  }

  Kind kind;
  // The path of the library or program.
  std::string path;

  // The rest is for Clang.

  // The path of kernel_passes, and the directory of the libLLVM that it needs.
  std::string passes = {};
  std::string llvm_directory = {};
  // Flags that locate the C and C++ headers; none selects the system's.
  std::vector<std::string> host_header_flags = {};
  // For an AMD GPU: the directory of ROCm's device libraries.
  std::string device_libraries = {};
};

// Returns the installed compilers for `target`, in the order in which to try
// them. If there is none, the error is kFailedPrecondition and names the
// package that is missing.
absl::StatusOr<std::vector<Tool>> FindTools(const Target& target);

// What Clang needs of the CUDA toolkit, as paths.
struct CudaTools {
  std::string ptxas;
  std::string libdevice;
};
absl::StatusOr<CudaTools> FindCudaTools();

// Returns the path of spirv-val, preferring the one beside `clang`.
absl::StatusOr<std::string> FindSpirvValidator(const Tool& clang);

// Returns the path of the library or program that contains this function.
std::string GetOwnPath();

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_TOOLCHAIN_H_
