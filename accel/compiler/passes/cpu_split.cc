#include "accel/compiler/passes/cpu_split.h"

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "accel/compiler/dialect/cpu_frame.h"
#include "accel/compiler/passes/cpu_primitives.h"
#include "accel/compiler/passes/cpu_rematerialize.h"
#include "accel/compiler/passes/cpu_uniformity.h"
#include "accel/cpu_abi.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/CFG.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::BasicBlock;
using ::llvm::Instruction;
using ::llvm::Value;

// Returns the block that reads `use`. For a phi, that is the predecessor.
BasicBlock* GetUseBlock(const llvm::Use& use) {
  auto* const user = llvm::cast<Instruction>(use.getUser());
  const auto* const phi = llvm::dyn_cast<llvm::PHINode>(user);
  return phi != nullptr ? phi->getIncomingBlock(use) : user->getParent();
}

using Replacements = llvm::SmallVector<std::pair<llvm::Use*, Value*>>;

// Calls `reload` with the start of each other block that uses `value`, and
// pairs the block's uses with the result.
Replacements ReloadInOtherBlocks(
    Instruction& value, llvm::function_ref<Value*(Instruction&)> reload) {
  Replacements replacements;
  llvm::SmallDenseMap<BasicBlock*, Value*> reloads;
  for (llvm::Use& use : value.uses()) {
    BasicBlock* const block = GetUseBlock(use);
    if (block == value.getParent()) continue;
    const auto [entry, is_new] = reloads.try_emplace(block);
    if (is_new) entry->second = reload(*block->getFirstInsertionPt());
    replacements.emplace_back(&use, entry->second);
  }
  return replacements;
}

void ApplyReplacements(const Replacements& replacements) {
  for (const auto& [use, value] : replacements) use->set(value);
}

// Returns whether a phase can find the threads that share a value of `type`.
bool IsComparable(const llvm::Type& type) {
  return type.isPointerTy() || type.isIntegerTy(32) || type.isIntegerTy(64);
}

unsigned GetWaitOrder(const Instruction& wait) {
  return llvm::cast<llvm::ConstantInt>(wait.getOperand(kOrder))->getZExtValue();
}

bool IsStaticAlloca(const Instruction& instruction) {
  const auto* const local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
  return local != nullptr && local->isStaticAlloca();
}

// Returns whether `instruction` can make a value periodic in threadIdx.x.
bool IsPeriodic(const Instruction& instruction) {
  switch (instruction.getOpcode()) {
    case Instruction::And:
    case Instruction::Xor:
      return !instruction.getType()->isIntegerTy(1);
    case Instruction::Trunc:
      return instruction.getType()->getIntegerBitWidth() < 16;
    case Instruction::SRem:
    case Instruction::URem:
      return true;
    default:
      return false;
  }
}

class Splitter {
 public:
  explicit Splitter(Step& step) : step_(step), function_(*step.function) {}

  void Split() {
    SplitBlocks();
    const Uniformity uniformity(function_);
    for (size_t i = 0; i < starts_.size(); ++i) ExposeGuard(i, uniformity);
    Rematerialize(uniformity);
    AssignVariables(uniformity);
    DemoteLiveValues();
    for (size_t i = 1; i < starts_.size(); ++i) ReturnAtWait(i);
    for (size_t i = 0; i < starts_.size(); ++i) FindOutputs(i);
    CreateDispatch();
  }

 private:
  // Ends a block after each wait, and makes the next one read its result.
  void SplitBlocks() {
    starts_ = {&function_.front()};
    waits_ = {nullptr};
    step_.phases = {Phase()};
    for (Instruction* wait : FindInstructions(function_, IsWait)) {
      BasicBlock* const start =
          wait->getParent()->splitBasicBlock(wait->getNextNode());
      phase_indices_[start] = starts_.size();
      starts_.push_back(start);
      waits_.push_back(wait);
      step_.phases.push_back({.order = GetWaitOrder(*wait)});
      if (!wait->use_empty()) {
        wait->replaceAllUsesWith(LoadResult(*wait, *start));
      }
    }
  }

  Value* LoadResult(const Instruction& wait, BasicBlock& start) const {
    llvm::IRBuilder<> builder(&start.front());
    Value* index = function_.getArg(kThreadParameter);
    if (GetWaitKind(wait) == WaitKind::kShuffle) {
      Value* const warp_begin =
          builder.CreateAnd(builder.CreateTrunc(index, builder.getInt32Ty()),
                            -ACCEL_CPU_WARP_SIZE);
      index = builder.CreateOr(warp_begin, wait.getOperand(kLane));
    }
    return builder.CreateLoad(
        wait.getType(),
        builder.CreateInBoundsGEP(wait.getType(),
                                  function_.getArg(kReceivedParameter), index));
  }

  // Makes the phase obey its GuardMode, if it has a guard.
  void ExposeGuard(size_t phase, const Uniformity& uniformity) {
    BasicBlock* const start = starts_[phase];
    auto* const branch =
        llvm::dyn_cast<llvm::BranchInst>(start->getTerminator());
    if (branch == nullptr || !branch->isConditional()) return;
    auto* const condition = llvm::dyn_cast<Instruction>(branch->getCondition());
    const std::optional<Expression> guard =
        condition != nullptr ? FindExpression(*condition, uniformity)
                             : std::nullopt;
    if (!guard.has_value()) return;
    bool is_uniform = uniformity.IsUniform(condition);
    for (const Instruction* instruction : *guard) {
      if (IsPeriodic(*instruction) && !uniformity.IsUniform(instruction)) {
        return;
      }
      for (const Value* value : instruction->operand_values()) {
        const auto* const input = llvm::dyn_cast<Instruction>(value);
        if (input == nullptr || llvm::is_contained(*guard, input)) continue;
        if (input->getParent() == start) return;
        // Only comparing the threads' inputs confirms the estimate.
        is_uniform &= IsComparable(*input->getType());
      }
    }
    step_.phases[phase].guard =
        is_uniform ? GuardKind::kUniform : GuardKind::kDivergent;
    Value* const mode = function_.getArg(kGuardParameter);
    llvm::IRBuilder<> builder(branch);
    branch->setCondition(
        builder.CreateICmpEQ(mode, builder.getInt32(kGuardIsTrue)));

    BasicBlock* const body = start->splitBasicBlock(start->begin());
    BasicBlock* const evaluation =
        BasicBlock::Create(function_.getContext(), "", &function_, body);
    start->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(start);
    builder.CreateCondBr(
        builder.CreateICmpEQ(mode, builder.getInt32(kEvaluateGuard)),
        evaluation, body);
    builder.SetInsertPoint(evaluation);
    llvm::ReturnInst* const result = builder.CreateRet(builder.getInt32(0));
    builder.SetInsertPoint(result);
    result->setOperand(0, builder.CreateZExt(CloneExpression(*guard, *result),
                                             builder.getInt32Ty()));
  }

  // Returns the phases at whose start `value` is live.
  llvm::SmallVector<size_t> FindLivePhases(const Instruction& value) const {
    llvm::SmallVector<size_t> phases;
    llvm::SmallPtrSet<const BasicBlock*, 16> visited = {value.getParent()};
    llvm::SmallVector<const BasicBlock*> pending(
        llvm::map_range(value.uses(), GetUseBlock));
    while (!pending.empty()) {
      const BasicBlock* const block = pending.pop_back_val();
      if (!visited.insert(block).second) continue;
      if (const size_t phase = phase_indices_.lookup(block)) {
        phases.push_back(phase);
      }
      llvm::append_range(pending, llvm::predecessors(block));
    }
    return phases;
  }

  void Rematerialize(const Uniformity& uniformity) {
    // All expressions are found first, since the copies have no analysis.
    std::vector<Expression> expressions;
    for (Instruction& value : llvm::instructions(function_)) {
      if (FindLivePhases(value).empty()) continue;
      if (std::optional<Expression> found = FindExpression(value, uniformity)) {
        expressions.push_back(*std::move(found));
      }
    }
    Replacements replacements;
    for (const Expression& expression : expressions) {
      replacements.append(
          ReloadInOtherBlocks(*expression.back(), [&](Instruction& position) {
            return CloneExpression(expression, position);
          }));
    }
    ApplyReplacements(replacements);
  }

  // Gives each value that is live across a wait a variable.
  void AssignVariables(const Uniformity& uniformity) {
    llvm::Type* const word = llvm::Type::getInt32Ty(function_.getContext());
    std::vector<llvm::Type*> types(kFirstLiveVariable, word);
    for (Instruction& value : llvm::instructions(function_)) {
      const llvm::SmallVector<size_t> phases = FindLivePhases(value);
      if (phases.empty()) continue;
      const unsigned variable = types.size();
      llvm::Type* const type = value.getType();
      types.push_back(type);
      variables_[&value] = variable;
      const bool is_uniform =
          uniformity.IsUniform(&value) && IsComparable(*type);
      for (const size_t phase : phases) {
        step_.phases[phase].inputs.push_back(variable);
        if (is_uniform) step_.phases[phase].uniform_inputs.push_back(variable);
      }
    }
    step_.variables_type = llvm::StructType::get(function_.getContext(), types);
  }

  Value* GetAddress(llvm::IRBuilderBase& builder, unsigned variable) const {
    return builder.CreateStructGEP(
        step_.variables_type, function_.getArg(kVariablesParameter), variable);
  }

  void Store(llvm::IRBuilderBase& builder, Value* value, unsigned variable) {
    builder.CreateStore(value, GetAddress(builder, variable));
    stored_variables_[builder.GetInsertBlock()].push_back(variable);
  }

  void DemoteLiveValues() {
    for (const auto& [value, variable] : variables_) {
      ApplyReplacements(ReloadInOtherBlocks(*value, [&](Instruction& position) {
        llvm::IRBuilder<> builder(&position);
        return builder.CreateLoad(value->getType(),
                                  GetAddress(builder, variable));
      }));
      llvm::IRBuilder<> builder(value->getParent()->getTerminator());
      Store(builder, value, variable);
    }
  }

  // Replaces the wait before `phase` with the return of its state.
  void ReturnAtWait(size_t phase) {
    Instruction* const wait = waits_[phase];
    BasicBlock* const block = wait->getParent();
    const WaitKind kind = GetWaitKind(*wait);
    block->getTerminator()->eraseFromParent();
    llvm::IRBuilder<> builder(block);
    builder.SetCurrentDebugLocation(wait->getDebugLoc());
    if ((kind & (WaitKind::kWarpSync | WaitKind::kShuffle | WaitKind::kVote)) !=
        0) {
      Store(builder, wait->getOperand(kMask), kMaskVariable);
    }
    if ((kind & (WaitKind::kShuffle | WaitKind::kVote)) != 0) {
      Store(builder, wait->getOperand(kValue), kPostedVariable);
    }
    builder.CreateRet(
        builder.getInt32(phase << accel_cpu_frame::kPhaseShift | kind));
    next_phases_[block] = phase;
    wait->eraseFromParent();
  }

  // The outputs are the variables that the phase stores and a later one reads.
  void FindOutputs(size_t phase) {
    llvm::SetVector<unsigned> stored;
    llvm::DenseSet<unsigned> live = {kMaskVariable, kPostedVariable};
    for (BasicBlock* block : llvm::depth_first(starts_[phase])) {
      stored.insert_range(stored_variables_.lookup(block));
      if (const size_t next = next_phases_.lookup(block)) {
        live.insert_range(step_.phases[next].inputs);
      }
    }
    stored.remove_if(
        [&](unsigned variable) { return !live.contains(variable); });
    step_.phases[phase].outputs.assign(stored.begin(), stored.end());
  }

  void CreateDispatch() {
    llvm::IRBuilder<> builder(
        BasicBlock::Create(function_.getContext(), "", &function_, starts_[0]));
    for (Instruction* local : static_allocas_) {
      local->moveBefore(function_.front(), function_.front().end());
    }
    llvm::SwitchInst* const dispatch =
        builder.CreateSwitch(function_.getArg(kPhaseParameter), starts_[0]);
    for (size_t i = 1; i < starts_.size(); ++i) {
      dispatch->addCase(builder.getInt32(i), starts_[i]);
    }
  }

  Step& step_;
  llvm::Function& function_;
  // These must stay in the entry block.
  const llvm::SmallVector<Instruction*> static_allocas_ =
      FindInstructions(function_, IsStaticAlloca);
  // The first block of each phase, and the wait that precedes it.
  std::vector<BasicBlock*> starts_;
  std::vector<Instruction*> waits_;
  // The inverse of `starts_`, without phase 0.
  llvm::DenseMap<const BasicBlock*, size_t> phase_indices_;
  // The phase that follows each block that ends in a wait.
  llvm::DenseMap<const BasicBlock*, size_t> next_phases_;
  llvm::MapVector<Instruction*, unsigned> variables_;
  llvm::DenseMap<const BasicBlock*, llvm::SmallVector<unsigned>>
      stored_variables_;
};

}  // namespace

void SplitAtWaits(Step& step) { Splitter(step).Split(); }

}  // namespace accel::passes::cpu
