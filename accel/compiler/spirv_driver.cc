// Compiles to SPIR-V with Clang.

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/compiler/job.h"
#include "accel/compiler/process.h"
#include "accel/compiler/steps.h"
#include "accel/compiler/toolchain.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

// Runs spirv-val on `image`. Intel's compiler aborts the process on an invalid
// module.
absl::Status ValidateImage(Job& job, std::string_view image) {
  const absl::StatusOr<std::string> validator = FindSpirvValidator(job.tool);
  if (!validator.ok()) {
    absl::StrAppend(&job.log, "note: the SPIR-V is not validated: ",
                    validator.status().message(), "\n");
    return absl::OkStatus();
  }
  ACCEL_RETURN_IF_ERROR(job.scratch.Write("module.spv", image));
  ACCEL_ASSIGN_OR_RETURN(const ProcessResult result,
                         RunProcess({*validator, "--target-env", "spv1.3",
                                     job.scratch.Path("module.spv")}));
  if (result.succeeded) return absl::OkStatus();
  if (job.target.IsXmx() && result.output.contains("Invalid capability")) {
    absl::StrAppend(&job.log, "note: the SPIR-V is not validated: ", *validator,
                    " is too old for Intel's matrix instructions\n");
    return absl::OkStatus();
  }
  absl::StrAppend(&job.log, "error: LLVM generated invalid SPIR-V:\n",
                  result.output);
  return MakeCompileError();
}

}  // namespace

absl::StatusOr<std::string> CompileForSpirv(Job& job) {
  ACCEL_ASSIGN_OR_RETURN(
      const std::string bitcode,
      RunFrontEnd(job, job.target.IsXmx() ? Flags{"-D__ACCEL_XMX"} : Flags()));
  ACCEL_ASSIGN_OR_RETURN(std::string image, RunPasses(job, bitcode));
  ACCEL_RETURN_IF_ERROR(ValidateImage(job, image));
  return image;
}

}  // namespace accel::compiler
