#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "accel/compiler/compiler.h"
#include "accel/compiler/files.h"
#include "accel/compiler/includes.h"
#include "accel/compiler/source.h"
#include "tools/cli/commands.h"
#include "tools/cli/temporary_files.h"
#include "tools/or_throw.h"

namespace accel::cli {

namespace {

std::string EscapeForMake(const std::string& path) {
  return absl::StrReplaceAll(std::filesystem::absolute(path).string(),
                             {{" ", "\\ "}, {"#", "\\#"}, {"$", "$$"}});
}

// Returns a Makefile rule by which `output` depends on the source and on the
// headers that it includes.
std::string CreateMakeRule(const CompileOptions& options,
                           const std::string& output) {
  const std::string text = OrThrow(compiler::ReadFile(options.source));
  compiler::Source source = {.text = text, .path = options.source};
  compiler::AddFlags(options.flags, source);
  std::string rule =
      absl::StrCat(EscapeForMake(output), ": ", EscapeForMake(options.source));
  for (const std::string& header : compiler::ExpandIncludes(source).headers) {
    absl::StrAppend(&rule, " ", EscapeForMake(header));
  }
  return rule + "\n";
}

}  // namespace

int RunCompile(const CompileOptions& options) {
  const std::string output =
      options.output.empty()
          ? std::filesystem::path(options.source).stem().string() + ".accel"
          : options.output;
  SuperviseTemporaryFiles();
  const absl::StatusOr<std::string> log = compiler::WriteBundleFile(
      options.source, output, options.targets, options.flags);
  if (options.targets.empty() && absl::IsFailedPrecondition(log.status())) {
    throw std::runtime_error(absl::StrCat(
        log.status().message(),
        ". Or compile for fewer devices, as with --target x86-64"));
  }
  std::fputs(OrThrow(log).c_str(), stderr);
  if (!options.depfile.empty()) {
    OrThrow(
        compiler::WriteFile(options.depfile, CreateMakeRule(options, output)));
  }
  return 0;
}

}  // namespace accel::cli
