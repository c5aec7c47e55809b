#include "accel/compiler/passes/linkage.h"

#include "accel/compiler/passes/diagnostics.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Instruction.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/IPO/Internalize.h"

namespace accel::passes {

bool IsKernel(const llvm::Function& function) {
  return function.hasKernelCallingConv() && !function.isDeclaration();
}

bool IsGridBarrierMarker(const llvm::Value& callee) {
  return callee.getName() == "__accel_require_cooperative_launch";
}

bool IsDependencyWait(const llvm::Value& callee) {
  const auto* const assembly = llvm::dyn_cast<llvm::InlineAsm>(&callee);
  return assembly != nullptr &&
         assembly->getAsmString().contains("griddepcontrol.wait");
}

llvm::SmallVector<const llvm::Function*> FindDirectCallers(
    const llvm::Module& module, bool (*matches)(const llvm::Value& callee)) {
  const auto is_matching_call = [&](const llvm::Instruction& instruction) {
    const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call != nullptr && matches(*call->getCalledOperand());
  };
  llvm::SmallVector<const llvm::Function*> callers;
  for (const llvm::Function& function : module) {
    if (llvm::any_of(llvm::instructions(function), is_matching_call)) {
      callers.push_back(&function);
    }
  }
  return callers;
}

void InternalizeFunctions(llvm::Module& module) {
  llvm::SmallVector<llvm::GlobalValue*> used;
  llvm::collectUsedGlobalVariables(module, used, /*CompilerUsed=*/true);
  // A comdat with one exported member would keep the others external.
  for (llvm::GlobalObject& object : module.global_objects()) {
    object.setComdat(nullptr);
  }
  llvm::internalizeModule(module, [&](const llvm::GlobalValue& value) {
    const auto* const function = llvm::dyn_cast<llvm::Function>(&value);
    return function == nullptr || IsKernel(*function) ||
           llvm::is_contained(used, function);
  });
}

void ReportUndefinedFunctions(
    const llvm::Module& module,
    llvm::function_ref<bool(llvm::StringRef symbol)> is_provided) {
  for (const llvm::Function& function : module) {
    if (!function.isDeclaration() || function.isIntrinsic() ||
        is_provided(function.getName())) {
      continue;
    }
    for (const llvm::User* user : function.users()) {
      if (const auto* call = llvm::dyn_cast<llvm::Instruction>(user)) {
        ReportError(*call,
                    llvm::demangle(function.getName()) + " is not defined");
      }
    }
  }
}

}  // namespace accel::passes
