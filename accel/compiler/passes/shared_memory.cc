#include "accel/compiler/passes/shared_memory.h"

#include <algorithm>

#include "llvm/IR/Module.h"

namespace accel::passes {

bool IsDynamicSharedArray(const llvm::GlobalVariable& variable) {
  // The number is the same for NVPTX, AMDGPU and SPIR-V.
  constexpr unsigned kSharedAddressSpace = 3;
  return variable.isDeclaration() &&
         variable.getAddressSpace() == kSharedAddressSpace;
}

void MergeDynamicSharedArrays(llvm::Module& module) {
  llvm::GlobalVariable* merged = nullptr;
  llvm::Align alignment(16);
  for (llvm::GlobalVariable& variable :
       llvm::make_early_inc_range(module.globals())) {
    if (!IsDynamicSharedArray(variable)) continue;
    alignment = std::max(alignment, variable.getAlign().valueOrOne());
    if (merged == nullptr) {
      merged = &variable;
    } else {
      variable.replaceAllUsesWith(merged);
      variable.eraseFromParent();
    }
    merged->setAlignment(alignment);
  }
}

}  // namespace accel::passes
