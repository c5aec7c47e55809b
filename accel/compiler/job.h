// One compilation for one target, as the drivers of the several tools see it.

#ifndef ACCEL_COMPILER_JOB_H_
#define ACCEL_COMPILER_JOB_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/compiler/files.h"
#include "accel/compiler/flags.h"
#include "accel/compiler/target.h"
#include "accel/compiler/toolchain.h"

namespace accel::compiler {

using Flags = std::vector<std::string>;

struct Job {
  const Target& target;
  const Tool& tool;
  const BuildOptions& options;
  // Holds the dialect's headers.
  const ScratchDirectory& scratch;
  // The user's source, after a line that includes the prelude.
  std::string source;
  // The -D, -I and -std flags, and the user's flags that accel does not know.
  Flags flags;
  // The directory of the user's source.
  std::string source_directory;
  // Whether Clang reads the system's C and C++ headers.
  bool is_hosted = false;
  // The drivers append the tools' diagnostics.
  std::string log = {};
  // The headers that the compiler has read, if it reports them.
  std::vector<std::string> dependencies = {};
  // What the passes collected about the kernels and variables.
  std::string metadata = {};
};

// Returns the error for source that a tool rejects. The log has the reason.
inline absl::Status MakeCompileError() {
  return absl::InvalidArgumentError("the source does not compile");
}

// Each returns the image.
absl::StatusOr<std::string> CompileWithLibrary(Job& job);
absl::StatusOr<std::string> CompileForAmd(Job& job);
absl::StatusOr<std::string> CompileForCpu(Job& job);
absl::StatusOr<std::string> CompileForNvidia(Job& job);
absl::StatusOr<std::string> CompileForSpirv(Job& job);

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_JOB_H_
