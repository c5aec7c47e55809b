// Barriers that only some threads of a block reach.

#include <cstdint>
#include <string>
#include <vector>

#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/spirv_builtins.h"
#include "accel/compiler/passes/spirv_passes.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

namespace accel::passes::spirv {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;

// Returns whether `instruction` can differ between the threads of a block even
// if its operands do not. In a kernel without races, a plain load cannot.
bool IsSourceOfDivergence(const Instruction& instruction) {
  if (llvm::isa<llvm::AllocaInst>(instruction) || instruction.isAtomic() ||
      instruction.isVolatile()) {
    return true;
  }
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr || call->getIntrinsicID() != 0) return false;
  const std::string name = GetBuiltinName(*call->getCalledFunction());
  return !name.starts_with("__spirv_ocl_") &&
         !llvm::is_contained({"get_group_id", "get_local_size",
                              "get_num_groups", "__spirv_SpecConstant"},
                             name);
}

// Finds the values that can differ between the threads of a block, and the
// basic blocks that only some of them execute.
class DivergenceAnalysis {
 public:
  explicit DivergenceAnalysis(llvm::Function& kernel)
      : post_dominators_(kernel) {
    for (const llvm::Argument& parameter : kernel.args()) {
      // Each thread has its own copy of a struct.
      if (parameter.hasByValAttr() && !parameter.onlyReadsMemory()) {
        MarkValue(parameter);
      }
    }
    for (const Instruction& instruction : llvm::instructions(kernel)) {
      if (IsSourceOfDivergence(instruction)) MarkValue(instruction);
    }
    while (!worklist_.empty()) {
      const Value* const value = worklist_.pop_back_val();
      for (const llvm::User* user : value->users()) MarkValue(*user);
      if (llvm::isa<llvm::BranchInst, llvm::SwitchInst>(value)) {
        MarkRegion(*llvm::cast<Instruction>(value)->getParent());
      }
    }
  }

  bool IsDivergent(const BasicBlock& block) const {
    return blocks_.contains(&block);
  }

 private:
  void MarkValue(const Value& value) {
    if (values_.insert(&value).second) worklist_.push_back(&value);
  }

  // Marks the blocks between the divergent branch that ends `start` and the
  // block at which the threads reconverge.
  void MarkRegion(const BasicBlock& start) {
    const BasicBlock* const end =
        post_dominators_.getNode(&start)->getIDom()->getBlock();
    if (end != nullptr) {
      for (const llvm::PHINode& phi : end->phis()) MarkValue(phi);
    }
    llvm::SmallPtrSet<const BasicBlock*, 16> visited;
    llvm::SmallVector<const BasicBlock*> pending(llvm::successors(&start));
    while (!pending.empty()) {
      const BasicBlock* const block = pending.pop_back_val();
      if (block == end || !visited.insert(block).second) continue;
      llvm::append_range(pending, llvm::successors(block));
      if (!blocks_.insert(block).second) continue;
      for (const Instruction& instruction : *block) {
        if (!instruction.isTerminator()) MarkValue(instruction);
      }
    }
  }

  const llvm::PostDominatorTree post_dominators_;
  llvm::DenseSet<const Value*> values_;
  llvm::DenseSet<const BasicBlock*> blocks_;
  llvm::SmallVector<const Value*> worklist_;
};

// Restores the dominance of definitions over their uses, with phi nodes.
void RepairSsa(llvm::Function& kernel) {
  llvm::DominatorTree dominators(kernel);
  std::vector<llvm::AllocaInst*> variables;
  for (Instruction* definition : CollectInstructions<Instruction>(kernel)) {
    if (llvm::any_of(definition->uses(), [&](const llvm::Use& use) {
          return !dominators.dominates(definition, use);
        })) {
      variables.push_back(llvm::DemoteRegToStack(*definition));
    }
  }
  llvm::PromoteMemToReg(variables, dominators);
}

// Rewrites `kernel`, in which `barriers` are the barriers, as
//
//   __shared__ unsigned last_round;
//   for (unsigned state = kStart, round = 0;; ++round) {
//     switch (state) { Run to the next barrier or return, and set `state`. }
//     if (state != kReturned) last_round = round;
//     barrier();
//     const bool is_finished = last_round != round;
//     barrier();
//     if (is_finished) return;
//   }
//
// `last_round` needs no initialization: a stale value that equals `round` makes
// all threads run one empty round. Two alternating variables would save a
// barrier, but Intel's CPU runtime miscompiles that loop.
void ConvertToStateMachine(llvm::Function& kernel,
                           llvm::ArrayRef<Instruction*> barriers) {
  constexpr uint32_t kReturned = 0;
  constexpr uint32_t kStart = 1;
  llvm::LLVMContext& context = kernel.getContext();
  llvm::IRBuilder<> b(context);
  llvm::Type* const int_type = b.getInt32Ty();
  const auto returns = CollectInstructions<llvm::ReturnInst>(kernel);

  BasicBlock* const entry = &kernel.getEntryBlock();
  BasicBlock* const start = entry->splitBasicBlock(entry->begin(), "start");
  for (auto* variable : CollectInstructions<llvm::AllocaInst>(kernel)) {
    variable->moveBefore(entry->getTerminator()->getIterator());
  }
  const auto add_block = [&](const char* name) {
    return BasicBlock::Create(context, name, &kernel);
  };
  BasicBlock* const dispatch =
      BasicBlock::Create(context, "dispatch", &kernel, start);
  BasicBlock* const join = add_block("join");
  BasicBlock* const arrive = add_block("arrive");
  BasicBlock* const wait = add_block("wait");
  BasicBlock* const exit = add_block("exit");
  entry->getTerminator()->setSuccessor(0, dispatch);

  b.SetInsertPoint(dispatch);
  llvm::PHINode* const state = b.CreatePHI(int_type, 2);
  llvm::PHINode* const round = b.CreatePHI(int_type, 2);
  llvm::SwitchInst* const resume = b.CreateSwitch(state, join);
  resume->addCase(b.getInt32(kStart), start);

  b.SetInsertPoint(join);
  llvm::PHINode* const next_state = b.CreatePHI(int_type, 0);
  next_state->addIncoming(b.getInt32(kReturned), dispatch);
  auto* const last_round = new llvm::GlobalVariable(
      *kernel.getParent(), int_type, /*isConstant=*/false,
      llvm::GlobalValue::InternalLinkage, llvm::UndefValue::get(int_type),
      "last_round", nullptr, llvm::GlobalValue::NotThreadLocal,
      kSharedAddressSpace);
  last_round->setAlignment(llvm::Align(4));
  b.CreateCondBr(b.CreateICmpNE(next_state, b.getInt32(kReturned)), arrive,
                 wait);

  b.SetInsertPoint(arrive);
  b.CreateStore(round, last_round);
  b.CreateBr(wait);

  b.SetInsertPoint(wait);
  EmitBarrier(b, kWorkgroup);
  state->addIncoming(b.getInt32(kStart), entry);
  state->addIncoming(next_state, wait);
  round->addIncoming(b.getInt32(0), entry);
  round->addIncoming(b.CreateAdd(round, b.getInt32(1)), wait);
  Value* const is_finished =
      b.CreateICmpNE(b.CreateLoad(int_type, last_round), round);
  EmitBarrier(b, kWorkgroup);
  b.CreateCondBr(is_finished, exit, dispatch);

  b.SetInsertPoint(exit);
  b.CreateRetVoid();

  const auto leave_with_state = [&](BasicBlock* block, uint32_t value) {
    block->getTerminator()->eraseFromParent();
    b.SetInsertPoint(block);
    b.CreateBr(join);
    next_state->addIncoming(b.getInt32(value), block);
  };
  uint32_t barrier_state = kStart;
  for (Instruction* barrier : barriers) {
    BasicBlock* const block = barrier->getParent();
    resume->addCase(b.getInt32(++barrier_state),
                    block->splitBasicBlock(barrier, "resume"));
    barrier->eraseFromParent();
    leave_with_state(block, barrier_state);
  }
  for (llvm::ReturnInst* instruction : returns) {
    leave_with_state(instruction->getParent(), kReturned);
  }
  RepairSsa(kernel);
}

}  // namespace

void MakeBarriersUniform(llvm::Function& kernel) {
  std::vector<Instruction*> barriers = CollectInstructions<Instruction>(kernel);
  std::erase_if(barriers, [](const Instruction* instruction) {
    return !IsBarrier(*instruction, kWorkgroup);
  });
  if (barriers.empty()) return;
  const DivergenceAnalysis divergence(kernel);
  const auto divergent = llvm::find_if(barriers, [&](Instruction* barrier) {
    return divergence.IsDivergent(*barrier->getParent());
  });
  if (divergent == barriers.end()) return;
  ReportRemark(kernel, "some threads may skip the barrier at " +
                           GetSourceLocation(**divergent) +
                           ", so this kernel uses slower barriers for SPIR-V");
  ConvertToStateMachine(kernel, barriers);
}

}  // namespace accel::passes::spirv
