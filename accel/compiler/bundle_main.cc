// The program behind accel_kernel_bundle.

#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "accel/compiler/compiler.h"

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fputs("usage: make_bundle OUTPUT SOURCE TARGET,... [FLAG]...\n",
               stderr);
    return 2;
  }
  const std::vector<std::string> targets =
      absl::StrSplit(argv[3], ',', absl::SkipEmpty());
  const std::vector<std::string> flags(argv + 4, argv + argc);
  const absl::StatusOr<std::string> log =
      accel::compiler::WriteBundleFile(argv[2], argv[1], targets, flags);
  const std::string text =
      log.ok() ? *log : std::string(log.status().message()) + "\n";
  std::fputs(text.c_str(), stderr);
  return log.ok() ? 0 : 1;
}
