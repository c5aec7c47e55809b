// Recomputes cheap values after a wait instead of saving them. That saves
// memory accesses, and lets the vectorizer see how addresses depend on
// threadIdx.x.

#ifndef ACCEL_COMPILER_PASSES_CPU_REMATERIALIZE_H_
#define ACCEL_COMPILER_PASSES_CPU_REMATERIALIZE_H_

#include <optional>

#include "accel/compiler/passes/cpu_uniformity.h"
#include "llvm/ADT/SmallVector.h"

namespace accel::passes::cpu {

// Instructions in an order in which operands precede their users. The last is
// the result.
using Expression = llvm::SmallVector<llvm::Instruction*>;

// Returns the instructions that compute `result` from constants, parameters and
// uniform values, if there are few and all are cheap and have no side effect.
std::optional<Expression> FindExpression(llvm::Instruction& result,
                                         const Uniformity& uniformity);

// Copies `expression` to before `position`, and returns the copy's result.
llvm::Instruction* CloneExpression(const Expression& expression,
                                   llvm::Instruction& position);

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_REMATERIALIZE_H_
