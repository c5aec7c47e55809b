#ifndef TOOLS_CLI_STANDARD_OUTPUT_H_
#define TOOLS_CLI_STANDARD_OUTPUT_H_

#include <cstdio>

namespace accel::cli {

// Flushes standard output, which std::cout also goes through. Returns false,
// with a message on standard error, if this or any earlier write has failed.
inline bool FlushStandardOutput() {
  if (std::fflush(stdout) != 0) {
    std::perror("accel: cannot write standard output");
    return false;
  }
  if (std::ferror(stdout) != 0) {
    std::fputs("accel: cannot write standard output\n", stderr);
    return false;
  }
  return true;
}

}  // namespace accel::cli

#endif  // TOOLS_CLI_STANDARD_OUTPUT_H_
