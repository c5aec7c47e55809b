#include <string>

#include "accel/compiler/passes/arithmetic.h"
#include "accel/compiler/passes/compilation.h"
#include "accel/compiler/passes/inline_ptx.h"
#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/linkage.h"
#include "accel/compiler/passes/shared_memory.h"
#include "accel/compiler/passes/targets.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace accel::passes {
namespace {

// Converts the features of a target id, such as "sramecc+:xnack-", to LLVM's
// form, "+sramecc,-xnack".
std::string ConvertFeatures(llvm::StringRef target_id_features) {
  llvm::SmallVector<std::string> features;
  for (const llvm::StringRef feature : llvm::split(target_id_features, ':')) {
    if (feature.empty()) continue;
    features.push_back((feature.take_back() + feature.drop_back()).str());
  }
  return llvm::join(features, ",");
}

// Keeps the lanes of a wavefront together at each volatile access, as
// warp-synchronous code assumes. The barrier is no instruction, but stops the
// optimizer from copying an access into the arms of a divergent branch.
void SynchronizeVolatileAccesses(llvm::Module& module) {
  const llvm::Intrinsic::ID barrier =
      llvm::Intrinsic::lookupIntrinsicID("llvm.amdgcn.wave.barrier");
  for (llvm::Function& function : module) {
    for (auto* access : CollectInstructions<llvm::Instruction>(function)) {
      if (!access->isVolatile()) continue;
      llvm::IRBuilder<>(access->getNextNode()).CreateIntrinsic(barrier, {});
    }
  }
}

// v_cvt_i32_f32 and v_cvt_u32_f32 saturate, but the back end would add eight
// instructions for that. Call this after the optimizer, for which a plain
// conversion does not saturate.
void UseNativeConversions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (auto* call : CollectInstructions<llvm::CallInst>(function)) {
      const bool is_signed =
          call->getIntrinsicID() == llvm::Intrinsic::fptosi_sat;
      if ((!is_signed &&
           call->getIntrinsicID() != llvm::Intrinsic::fptoui_sat) ||
          !call->getType()->getScalarType()->isIntegerTy(32)) {
        continue;
      }
      ReplaceInstruction(*call, llvm::IRBuilder<>(call).CreateCast(
                                    is_signed ? llvm::Instruction::FPToSI
                                              : llvm::Instruction::FPToUI,
                                    call->getOperand(0), call->getType()));
    }
  }
}

}  // namespace

llvm::Expected<std::string> CompileForAmd(Compilation& compilation) {
  const auto [processor, features] =
      llvm::StringRef(compilation.options().processor).split(':');
  if (llvm::Error error = compilation.SetTarget("amdgcn-amd-amdhsa", processor,
                                                ConvertFeatures(features))) {
    return error;
  }
  llvm::Module& module = compilation.module();
  LowerInlinePtx(module, NativeAssembly::kKeep);
  DefineGpuArithmetic(module);
  MergeDynamicSharedArrays(module);
  SynchronizeVolatileAccesses(module);
  if (llvm::Error error = compilation.LinkLibraries()) return error;
  compilation.Optimize(Vectorize::kYes);
  UseNativeConversions(module);
  ReportInlineAssembly(module);
  ReportUndefinedFunctions(module, [](llvm::StringRef) { return false; });
  return compilation.Emit(llvm::CodeGenFileType::ObjectFile);
}

}  // namespace accel::passes
