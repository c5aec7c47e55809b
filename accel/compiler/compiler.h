// Compiles kernels in the CUDA dialect for any target.

#ifndef ACCEL_COMPILER_COMPILER_H_
#define ACCEL_COMPILER_COMPILER_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/compiler/source.h"
#include "accel/compiler/target.h"
#include "accel/compiler/toolchain.h"

namespace accel::compiler {

struct Compiled {
  std::string image;
  // The compiler's warnings.
  std::string log;
  // What the passes collected about the kernels and variables. Empty if Clang
  // is not installed or did not accept the source.
  std::string metadata = {};
  // The headers that the compiler has read, except for accel's. NVRTC and
  // hiprtc report none.
  std::vector<std::string> headers = {};
};

// Compiles with the first of `tools` that accepts the source. Source that does
// not compile is kInvalidArgument, with the log in the
// message. A target that lacks the warp size which the source requires, or a
// generic one that the compiler lacks, is kUnimplemented. That message starts
// with the target's name.
absl::StatusOr<Compiled> Compile(const Source& source, const Target& target,
                                 std::span<const Tool> tools);

// Makes a bundle, of which the log says which targets it leaves out as
// kUnimplemented. It holds the source too if asked to, or if that has
// constants. Source without a kernel is kInvalidArgument.
absl::StatusOr<Compiled> CompileBundle(const Source& source,
                                       std::span<const Target> named_targets,
                                       bool with_source = false);

// The same from file to file. Beside targets, the names may be "default", which
// is what none means, and "source". Returns the log.
absl::StatusOr<std::string> WriteBundleFile(
    const std::string& source_path, const std::string& bundle_path,
    std::span<const std::string> target_names,
    std::span<const std::string> flags);

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_COMPILER_H_
