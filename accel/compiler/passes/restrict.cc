#include "accel/compiler/passes/restrict.h"

#include "accel/compiler/passes/compilation.h"
#include "accel/compiler/passes/linkage.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"

namespace accel::passes {
namespace {

// Matches every target's barriers, such as bar.sync and __spirv_ControlBarrier.
bool MayBeBarrier(const llvm::Value& callee) {
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(&callee)) {
    return assembly->getAsmString().contains("bar");
  }
  const auto* function = llvm::dyn_cast<llvm::Function>(&callee);
  return function != nullptr && function->isDeclaration() &&
         function->getName().contains_insensitive("bar");
}

}  // namespace

void RelaxRestrict(Compilation& compilation) {
  llvm::Module& module = compilation.module();
  const bool waits_for_other_blocks =
      !FindDirectCallers(module, IsGridBarrierMarker).empty() ||
      !FindDirectCallers(module, IsDependencyWait).empty();
  if (!waits_for_other_blocks &&
      FindDirectCallers(module, MayBeBarrier).empty()) {
    return;
  }
  // LLVM infers nothing about a definition that a linker may replace.
  for (llvm::Function& function : module) {
    if (IsKernel(function) && function.isWeakForLinker()) {
      function.setLinkage(llvm::GlobalValue::ExternalLinkage);
    }
  }
  compilation.RunPasses("cgscc(function(sroa),function-attrs)");
  for (llvm::Function& function : module) {
    for (llvm::Argument& parameter : function.args()) {
      if (waits_for_other_blocks || !parameter.onlyReadsMemory()) {
        parameter.removeAttr(llvm::Attribute::NoAlias);
      }
    }
  }
}

}  // namespace accel::passes
