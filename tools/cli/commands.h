// The subcommands of `accel`. Each returns its exit status, or throws.

#ifndef TOOLS_CLI_COMMANDS_H_
#define TOOLS_CLI_COMMANDS_H_

#include <cstdint>
#include <string>
#include <vector>

namespace accel::cli {

struct DevicesOptions {
  bool json = false;
};
int RunDevices(const DevicesOptions& options);

struct CheckOptions {
  std::string device;
  // For GoogleTest.
  std::vector<std::string> arguments;
};
int RunCheck(const CheckOptions& options);

struct BenchOptions {
  std::string device;
  // Only cases with one of these, separated by |, in their name.
  std::string filter;
  uint32_t seed = 1;
  bool json = false;
};
int RunBench(const BenchOptions& options);

struct CompileOptions {
  std::string source;
  std::string output;
  // If not empty, the file for a Makefile rule with the headers of `source`.
  std::string depfile;
  std::vector<std::string> targets;
  std::vector<std::string> flags;
};
int RunCompile(const CompileOptions& options);

struct InspectOptions {
  std::string bundle;
  bool json = false;
};
int RunInspect(const InspectOptions& options);

}  // namespace accel::cli

#endif  // TOOLS_CLI_COMMANDS_H_
