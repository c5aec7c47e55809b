// Runs another program, with no shell in between.

#ifndef ACCEL_COMPILER_PROCESS_H_
#define ACCEL_COMPILER_PROCESS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace accel::compiler {

struct ProcessResult {
  bool succeeded;
  // Standard output and standard error together.
  std::string output;
};

// `arguments[0]` is the program's path. The program searches
// `library_directory` first for shared libraries, unless that is empty.
absl::StatusOr<ProcessResult> RunProcess(
    std::vector<std::string> arguments,
    const std::string& library_directory = "");

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_PROCESS_H_
