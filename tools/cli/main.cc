#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "CLI/CLI.hpp"
#include "accel/version.h"
#include "tools/cli/commands.h"
#include "tools/cli/standard_output.h"

namespace accel::cli {
namespace {

constexpr const char* kDeviceHelp =
    "Such as cpu, cuda:1 or local-rank. By default ACCEL_DEVICE, or else the "
    "best";

int Run(int argc, char** argv) {
  CLI::App app("One interface for AMD, Intel and NVIDIA GPUs and the CPU.",
               "accel");
  app.set_version_flag("--version", "accel " ACCEL_VERSION);
  app.require_subcommand(1);
  int status = 0;

  DevicesOptions devices;
  CLI::App* command = app.add_subcommand(
      "devices", "List devices, and say why a backend has none");
  command->add_flag("--json", devices.json, "Print JSON");
  command->callback([&] { status = RunDevices(devices); });

  CheckOptions check;
  command =
      app.add_subcommand("check", "Run the conformance suite on a device");
  command->add_option("--device", check.device, kDeviceHelp);
  command->add_option("gtest-flags", check.arguments,
                      "After --, flags such as --gtest_filter=Memset*");
  command->callback([&] { status = RunCheck(check); });

  BenchOptions bench;
  command = app.add_subcommand(
      "bench",
      "Time accel beside the vendor's own calls, and check each result");
  command->add_option("--device", bench.device, kDeviceHelp);
  command->add_option("--filter", bench.filter,
                      "Only cases with this text in their group or name; | "
                      "separates alternatives");
  command->add_option("--seed", bench.seed, "The seed of the random shapes")
      ->capture_default_str();
  command->add_flag("--json", bench.json, "Print JSON");
  command->callback([&] { status = RunBench(bench); });

  CompileOptions compile;
  command = app.add_subcommand("compile", "Make a bundle from kernel source");
  command->add_option("source", compile.source, "A CUDA or HIP file")
      ->required();
  command->add_option("-o,--output", compile.output,
                      "By default the source's name with .accel");
  command->add_option(
      "--depfile", compile.depfile,
      "Also write a Makefile rule that lists the source's headers");
  command
      ->add_option("--target", compile.targets,
                   "Such as sm_90,compute_75,gfx942,spirv,x86-64. By default "
                   "current GPUs of each vendor and the CPU")
      ->delimiter(',')
      ->allow_extra_args(false);
  for (const auto& [flag, help] : {std::pair{"-D", "Define a macro"},
                                   {"-I", "Search a directory for includes"}}) {
    command->add_option(flag)->description(help)->take_all()->each(
        [&, flag](const std::string& value) {
          compile.flags.push_back(flag + value);
        });
  }
  std::vector<std::string> other_flags;
  command->add_option("flags", other_flags,
                      "After --, other flags such as --use_fast_math");
  command->callback([&] {
    // A later argument may be the value of a flag.
    if (!other_flags.empty() && !other_flags[0].starts_with('-')) {
      throw std::runtime_error("compile takes one source file, and got " +
                               compile.source + " and " + other_flags[0]);
    }
    compile.flags.insert(compile.flags.end(), other_flags.begin(),
                         other_flags.end());
    status = RunCompile(compile);
  });

  InspectOptions inspect;
  command = app.add_subcommand("inspect", "List a bundle's images and kernels");
  command->add_option("bundle", inspect.bundle, "The file")->required();
  command->add_flag("--json", inspect.json, "Print JSON");
  command->callback([&] { status = RunInspect(inspect); });

  CLI11_PARSE(app, argc, argv);
  return status;
}

}  // namespace
}  // namespace accel::cli

int main(int argc, char** argv) {
  try {
    const int status = accel::cli::Run(argc, argv);
    return accel::cli::FlushStandardOutput() ? status : 1;
  } catch (const std::exception& error) {
    std::cerr << "accel: " << error.what() << '\n';
    return 1;
  }
}
