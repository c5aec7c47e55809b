#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "tools/cli/commands.h"

namespace accel::cli {

int RunCheck(const CheckOptions& options) {
  const std::filesystem::path prefix =
      std::filesystem::read_symlink("/proc/self/exe")
          .parent_path()
          .parent_path();
  std::vector<std::string> arguments = options.arguments;
  arguments.insert(arguments.begin(),
                   prefix / "libexec/accel/conformance_test");
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  if (!options.device.empty()) {
    setenv("ACCEL_DEVICE", options.device.c_str(), /*replace=*/1);
  }
  execv(argv[0], argv.data());
  throw std::system_error(
      errno, std::generic_category(),
      "cannot run " + arguments[0] + ", which is a part of the installed tree");
}

}  // namespace accel::cli
