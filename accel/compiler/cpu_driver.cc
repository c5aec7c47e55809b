// Compiles for the CPU.

#include <unistd.h>

#include <string>

#include "absl/status/statusor.h"
#include "accel/compiler/cpu_host_compiler.h"
#include "accel/compiler/files.h"
#include "accel/compiler/job.h"
#include "accel/compiler/steps.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

// Returns macros for the processor's features, since the front end's target is
// NVPTX.
Flags GetFeatureFlags(const Job& job) {
  const std::string& level = job.target.processor;
  if (level != "x86-64-v3" && level != "x86-64-v4") return {};
  return {"-D__ACCEL_F16C"};
}

// Returns the flags that make the job's compiler link an image.
Flags GetLinkFlags(const Job& job) {
  Flags flags = {"-shared", "-nostdlib", "-Wl,-Bsymbolic",
                 "-Wl,-z,noexecstack"};
  if (job.tool.kind != Tool::Kind::kClang) return flags;
  flags.emplace_back("--target=x86_64-unknown-linux-gnu");
  const std::string lld = DirectoryOf(job.tool.path) + "/ld.lld";
  if (access(lld.c_str(), X_OK) == 0) flags.push_back("--ld-path=" + lld);
  return flags;
}

}  // namespace

absl::StatusOr<std::string> CompileForCpu(Job& job) {
  if (job.tool.passes.empty()) {
    return CompileWithHostCompiler(job, GetLinkFlags(job));
  }
  ACCEL_ASSIGN_OR_RETURN(const std::string bitcode,
                         RunFrontEnd(job, GetFeatureFlags(job)));
  ACCEL_ASSIGN_OR_RETURN(const std::string object, RunPasses(job, bitcode));
  return RunCompiler(job, "module.o", object, GetLinkFlags(job));
}

}  // namespace accel::compiler
