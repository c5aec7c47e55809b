// Compiles for AMD GPUs with Clang.

#include <unistd.h>

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "accel/compiler/job.h"
#include "accel/compiler/steps.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

// Returns the passes' flags for ROCm's device libraries, and for the control
// files that configure them. ROCm's releases differ in which of those exist.
Flags GetLibraryFlags(const Job& job) {
  const std::string_view target_id = job.target.processor;
  const std::string_view version =
      absl::StripPrefix(target_id.substr(0, target_id.find(':')), "gfx");
  const bool is_wave64 = !version.starts_with('1');
  Flags flags;
  for (const std::string& name :
       Flags{"ocml", "ockl", "oclc_correctly_rounded_sqrt_on",
             "oclc_daz_opt_off", "oclc_finite_only_off", "oclc_unsafe_math_off",
             absl::StrCat("oclc_wavefrontsize64_", is_wave64 ? "on" : "off"),
             absl::StrCat("oclc_isa_version_", version),
             absl::StrCat("oclc_abi_version_",
                          100 * job.target.GetCodeObjectVersion())}) {
    const std::string path =
        absl::StrCat(job.tool.device_libraries, "/", name, ".bc");
    if (access(path.c_str(), R_OK) == 0) flags.push_back("--library=" + path);
  }
  return flags;
}

}  // namespace

absl::StatusOr<std::string> CompileForAmd(Job& job) {
  ACCEL_ASSIGN_OR_RETURN(const std::string bitcode, RunFrontEnd(job));
  ACCEL_ASSIGN_OR_RETURN(const std::string object,
                         RunPasses(job, bitcode, GetLibraryFlags(job)));
  return RunCompiler(job, "module.o", object, {"--target=amdgcn-amd-amdhsa"});
}

}  // namespace accel::compiler
