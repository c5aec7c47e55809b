// The pipeline for the CPU. A block runs on one host thread: each kernel is
// split at its waits, and each part becomes a loop over the block's threads.

#include <algorithm>
#include <string>

#include "accel/compiler/passes/arithmetic.h"
#include "accel/compiler/passes/compilation.h"
#include "accel/compiler/passes/cpu_faults.h"
#include "accel/compiler/passes/cpu_kernel_table.h"
#include "accel/compiler/passes/cpu_primitives.h"
#include "accel/compiler/passes/cpu_retarget.h"
#include "accel/compiler/passes/cpu_shared_memory.h"
#include "accel/compiler/passes/cpu_waits.h"
#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/inline_ptx.h"
#include "accel/compiler/passes/targets.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"

namespace accel::passes {
namespace {

void SetLlvmOption(llvm::StringRef name, llvm::StringRef value) {
  llvm::cl::getRegisteredOptions()[name]->addOccurrence(
      /*pos=*/0, name, value);
}

// Optimizes the code of one thread, and leaves vectorization for the loops over
// the threads.
void Simplify(Compilation& compilation) {
  // A vector holds twice as many threads' 32-bit values.
  SetLlvmOption("indvars-widen-indvars", "false");
  // Merges a series of bounds checks into one branch, which can be a guard.
  SetLlvmOption("bonus-inst-threshold", "4");
  const unsigned level = std::min(compilation.options().optimization_level, 2U);
  compilation.RunPasses("thinlto-pre-link<O" + std::to_string(level) +
                        ">,globaldce");
  SetLlvmOption("indvars-widen-indvars", "true");
}

// Gives each thread's code its meaning on a GPU, and simplifies it.
void PrepareThreads(Compilation& compilation) {
  llvm::Module& module = compilation.module();
  const Options& options = compilation.options();
  LowerInlinePtx(module, NativeAssembly::kKeep);
  cpu::Retarget(module);
  cpu::MarkFunctionsToInline(module, /*inline_all=*/options.checked);
  compilation.RunPasses("always-inline,globaldce,function(sroa)");
  SaturateConversions(module);
  GuardDivisions(module);
  ClampShifts(module);
  compilation.RunPasses("function(sccp)");
  cpu::InsertImplicitWaits(module);
  cpu::NumberWaits(module);
  cpu::LowerTraps(module);
  if (options.checked) cpu::InsertBoundsChecks(module);
  cpu::DeclarePrimitives(module);
  Simplify(compilation);
  cpu::ReportUnsupportedCode(module);
}

void LowerBlocks(llvm::Module& module) {
  cpu::NarrowSharedAtomics(module);
  cpu::CreateKernelTable(module);
  cpu::LowerSingleThreadAtomics(module);
  cpu::LowerRemainingPrimitives(module);
  cpu::HoistSharedAddresses(module);
}

}  // namespace

llvm::Expected<std::string> CompileForCpu(Compilation& compilation) {
  const std::string& processor = compilation.options().processor;
  if (llvm::Error error =
          compilation.SetTarget("x86_64-unknown-linux-gnu",
                                processor.empty() ? "x86-64" : processor)) {
    return error;
  }
  PrepareThreads(compilation);
  if (llvm::Error error = CheckNoErrors(compilation.module())) return error;
  LowerBlocks(compilation.module());
  // Grouping strided accesses reorders them within an iteration, and a parallel
  // loop has no dependence analysis to say when that is safe.
  SetLlvmOption("enable-interleaved-mem-accesses", "false");
  compilation.Optimize(Vectorize::kYes);
  return compilation.Emit(llvm::CodeGenFileType::ObjectFile);
}

}  // namespace accel::passes
