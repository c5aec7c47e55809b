#include "accel/compiler/passes/cpu_rematerialize.h"

#include <cstddef>
#include <optional>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::Instruction;

constexpr size_t kMaxExpressionSize = 32;

// Returns whether `load` reads a struct parameter of the kernel.
bool IsParameterLoad(const llvm::LoadInst& load) {
  const auto* const parameter = llvm::dyn_cast<llvm::Argument>(
      llvm::getUnderlyingObject(load.getPointerOperand()));
  return load.isSimple() && parameter != nullptr && parameter->hasByValAttr();
}

bool IsCheap(const Instruction& instruction) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return IsParameterLoad(*load);
  }
  if (instruction.isIntDivRem()) {
    return llvm::isa<llvm::Constant>(instruction.getOperand(1));
  }
  return instruction.getType()->isIntOrPtrTy() &&
         llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::FreezeInst,
                   llvm::GetElementPtrInst, llvm::ICmpInst,
                   llvm::MinMaxIntrinsic, llvm::SelectInst>(instruction);
}

// Appends the instructions that compute `value`. Returns false if there are too
// many, or if one is neither cheap nor uniform.
bool AppendInstructions(llvm::Value* value, const Uniformity& uniformity,
                        size_t depth, Expression& expression) {
  auto* const instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr || llvm::is_contained(expression, instruction)) {
    return true;
  }
  if (!IsCheap(*instruction)) return uniformity.IsUniform(instruction);
  if (depth + expression.size() >= kMaxExpressionSize) return false;
  for (llvm::Value* operand : instruction->operand_values()) {
    if (!AppendInstructions(operand, uniformity, depth + 1, expression)) {
      return false;
    }
  }
  expression.push_back(instruction);
  return true;
}

}  // namespace

std::optional<Expression> FindExpression(Instruction& result,
                                         const Uniformity& uniformity) {
  Expression expression;
  if (IsCheap(result) &&
      AppendInstructions(&result, uniformity, 0, expression)) {
    return expression;
  }
  return std::nullopt;
}

Instruction* CloneExpression(const Expression& expression,
                             Instruction& position) {
  llvm::SmallDenseMap<const llvm::Value*, Instruction*> clones;
  for (const Instruction* instruction : expression) {
    Instruction* const clone = instruction->clone();
    clone->insertBefore(position.getIterator());
    for (llvm::Use& operand : clone->operands()) {
      if (Instruction* replacement = clones.lookup(operand)) {
        operand.set(replacement);
      }
    }
    clones[instruction] = clone;
  }
  return clones[expression.back()];
}

}  // namespace accel::passes::cpu
