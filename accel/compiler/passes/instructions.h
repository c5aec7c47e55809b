// Helpers for passes that replace instructions one at a time.

#ifndef ACCEL_COMPILER_PASSES_INSTRUCTIONS_H_
#define ACCEL_COMPILER_PASSES_INSTRUCTIONS_H_

#include <vector>

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instruction.h"

namespace accel::passes {

// Returns the instructions of type `T` in `function`. The caller may add and
// erase instructions and split blocks while it iterates over the result.
template <typename T>
std::vector<T*> CollectInstructions(llvm::Function& function) {
  std::vector<T*> matches;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = llvm::dyn_cast<T>(&instruction)) matches.push_back(match);
  }
  return matches;
}

// Replaces the uses of `instruction` with `replacement`, and erases it.
inline void ReplaceInstruction(llvm::Instruction& instruction,
                               llvm::Value* replacement) {
  if (!instruction.use_empty()) instruction.replaceAllUsesWith(replacement);
  instruction.eraseFromParent();
}

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_INSTRUCTIONS_H_
