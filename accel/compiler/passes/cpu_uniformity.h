// Estimates how values vary between the threads of a row, which have the same
// threadIdx.y and threadIdx.z. Only the speed of the generated code depends on
// the estimates: it compares the threads' values before it shares one.

#ifndef ACCEL_COMPILER_PASSES_CPU_UNIFORMITY_H_
#define ACCEL_COMPILER_PASSES_CPU_UNIFORMITY_H_

#include "llvm/ADT/DenseSet.h"

namespace llvm {
class BasicBlock;
class DominatorTree;
class Function;
class Instruction;
class Value;
}  // namespace llvm

namespace accel::passes::cpu {

class Uniformity {
 public:
  // Analyzes a function that has the parameters of a step; see cpu_step.h.
  explicit Uniformity(llvm::Function& step);

  // Returns whether threads that run together have the same `value`.
  bool IsUniform(const llvm::Value* value) const {
    return !divergent_.contains(value);
  }

  // Returns whether `value` is a uniform value plus threadIdx.x or, for a
  // pointer, plus threadIdx.x elements.
  bool IsConsecutive(const llvm::Value* value) const {
    return consecutive_.contains(value);
  }

 private:
  bool IsDivergent(const llvm::Instruction& instruction,
                   const llvm::DominatorTree& dominators) const;
  bool IsDivergentJoin(const llvm::BasicBlock& block,
                       const llvm::DominatorTree& dominators) const;
  bool HasConsecutiveOperand(const llvm::Instruction& instruction,
                             const llvm::DominatorTree& dominators) const;

  llvm::DenseSet<const llvm::Value*> divergent_;
  llvm::DenseSet<const llvm::Value*> consecutive_;
};

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_UNIFORMITY_H_
