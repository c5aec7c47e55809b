// Compiles for NVIDIA GPUs with Clang.

#include <string>

#include "absl/status/statusor.h"
#include "accel/compiler/job.h"
#include "accel/compiler/steps.h"
#include "accel/compiler/toolchain.h"
#include "accel/support/status.h"

namespace accel::compiler {

absl::StatusOr<std::string> CompileForNvidia(Job& job) {
  ACCEL_ASSIGN_OR_RETURN(const std::string bitcode, RunFrontEnd(job));
  ACCEL_ASSIGN_OR_RETURN(const CudaTools tools, FindCudaTools());
  ACCEL_ASSIGN_OR_RETURN(
      const std::string ptx,
      RunPasses(job, bitcode, {"--library=" + tools.libdevice}));
  if (job.target.IsPtx()) return ptx + '\0';
  Flags flags = {"--gpu-name=" + job.target.processor};
  if (!job.options.contract) flags.emplace_back("--fmad=false");
  if (job.options.debug_info) flags.emplace_back("--generate-line-info");
  return RunStep(job, tools.ptxas, "module.ptx", ptx,
                 JoinFlags({flags, job.options.ptxas_flags}));
}

}  // namespace accel::compiler
