#include "accel/compiler/passes/cpu_uniformity.h"

#include <utility>

#include "accel/compiler/passes/cpu_step.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/IntrinsicInst.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::BasicBlock;
using ::llvm::Instruction;
using ::llvm::Value;

bool IsSourceOfDivergence(const Instruction& instruction) {
  return llvm::isa<llvm::AllocaInst>(instruction) || instruction.isAtomic() ||
         instruction.isVolatile() ||
         (llvm::isa<llvm::CallBase>(instruction) &&
          !llvm::isa<llvm::IntrinsicInst>(instruction));
}

}  // namespace

Uniformity::Uniformity(llvm::Function& step)
    : divergent_({step.getArg(kThreadIdx), step.getArg(kThreadParameter),
                  step.getArg(kLocalsParameter)}),
      consecutive_({step.getArg(kThreadIdx)}) {
  const llvm::DominatorTree dominators(step);
  const llvm::ReversePostOrderTraversal<llvm::Function*> blocks(&step);
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const BasicBlock* block : blocks) {
      for (const Instruction& instruction : *block) {
        if (IsUniform(&instruction) && IsDivergent(instruction, dominators)) {
          divergent_.insert(&instruction);
          has_changed = true;
        }
      }
    }
  }
  for (const BasicBlock* block : blocks) {
    for (const Instruction& instruction : *block) {
      if (HasConsecutiveOperand(instruction, dominators)) {
        consecutive_.insert(&instruction);
      }
    }
  }
}

bool Uniformity::IsDivergent(const Instruction& instruction,
                             const llvm::DominatorTree& dominators) const {
  return IsSourceOfDivergence(instruction) ||
         !llvm::all_of(instruction.operand_values(),
                       [&](const Value* value) { return IsUniform(value); }) ||
         (llvm::isa<llvm::PHINode>(instruction) &&
          IsDivergentJoin(*instruction.getParent(), dominators));
}

// Returns whether threads may enter `block` from different predecessors. At a
// loop's header, they are assumed to be in the same iteration.
bool Uniformity::IsDivergentJoin(const BasicBlock& block,
                                 const llvm::DominatorTree& dominators) const {
  const llvm::DomTreeNode* const fork = dominators[&block]->getIDom();
  const auto predecessors = llvm::predecessors(&block);
  if (llvm::any_of(predecessors, [&](const BasicBlock* predecessor) {
        return dominators.dominates(&block, predecessor);
      })) {
    return false;
  }
  for (const BasicBlock* predecessor : predecessors) {
    for (const llvm::DomTreeNode* node = dominators[predecessor];
         node != fork->getIDom(); node = node->getIDom()) {
      if (!IsUniform(node->getBlock()->getTerminator())) return true;
    }
  }
  return false;
}

// Returns whether `instruction` adds only uniform values to a consecutive one.
bool Uniformity::HasConsecutiveOperand(
    const Instruction& instruction,
    const llvm::DominatorTree& dominators) const {
  if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
    return llvm::all_of(phi->incoming_values(), [&](const llvm::Use& value) {
      return IsConsecutive(value) ||
             dominators.dominates(phi->getParent(),
                                  phi->getIncomingBlock(value));
    });
  }
  const auto divergent_operands = llvm::to_vector(llvm::make_filter_range(
      instruction.operand_values(),
      [&](const Value* value) { return !IsUniform(value); }));
  if (divergent_operands.size() != 1 || !IsConsecutive(divergent_operands[0])) {
    return false;
  }
  switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::Or:
    case Instruction::SExt:
    case Instruction::Trunc:
    case Instruction::ZExt:
      return true;
    case Instruction::Sub:
      return divergent_operands[0] == instruction.getOperand(0);
    case Instruction::GetElementPtr:
      return divergent_operands[0] == instruction.getOperand(0) ||
             divergent_operands[0] == *std::prev(instruction.op_end());
    default:
      return false;
  }
}

}  // namespace accel::passes::cpu
