// Compiles kernels with each compiler for the GPUs that need not be present.

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "accel/compiler/compiler.h"
#include "tests/conformance/math/runner.h"

namespace accel::kernel_tests {

bool RunKernel(const KernelRun& run, std::vector<uint64_t>& /*words*/) {
  compiler::Source source = {.text = run.source};
  if (!run.flag.empty()) source.flags.push_back(run.flag);
  // NVRTC lacks what only HIP has.
  const bool needs_clang = run.source.contains("<hip/hip_runtime.h>");
  for (const char* name : {"sm_90", "gfx942"}) {
    const compiler::Target target = compiler::ParseTarget(name).value();
    for (const compiler::Tool& tool : compiler::FindTools(target).value()) {
      if (needs_clang && tool.kind == compiler::Tool::Kind::kNvrtc) continue;
      const auto compiled = compiler::Compile(source, target, {&tool, 1});
      EXPECT_TRUE(compiled.ok()) << tool.path << ": " << compiled.status();
    }
  }
  return false;
}

}  // namespace accel::kernel_tests
