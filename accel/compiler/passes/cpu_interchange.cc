#include "accel/compiler/passes/cpu_interchange.h"

#include "accel/compiler/passes/cpu_primitives.h"
#include "accel/compiler/passes/cpu_uniformity.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::BasicBlock;
using ::llvm::Instruction;
using ::llvm::Loop;
using ::llvm::Value;

bool HasWait(const Loop& loop) {
  return llvm::any_of(loop.blocks(), [](const BasicBlock* block) {
    return llvm::any_of(*block, IsWait);
  });
}

bool ShouldInterchange(const Loop& loop, const Uniformity& uniformity) {
  if (!loop.isInnermost() || HasWait(loop)) return false;
  int consecutive_count = 0;
  int scattered_count = 0;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      const Value* const pointer =
          llvm::getLoadStorePointerOperand(&instruction);
      if (pointer == nullptr || uniformity.IsUniform(pointer) ||
          loop.isLoopInvariant(pointer)) {
        continue;
      }
      ++(uniformity.IsConsecutive(pointer) ? consecutive_count
                                           : scattered_count);
    }
  }
  return consecutive_count > 0 && consecutive_count >= scattered_count;
}

// Makes the body of `loop` a phase of its own.
void InsertYields(const Loop& loop) {
  llvm::SmallVector<BasicBlock*> blocks;
  loop.getUniqueExitBlocks(blocks);
  blocks.push_back(loop.getHeader());
  for (BasicBlock* block : blocks) {
    llvm::IRBuilder<> builder(block, block->getFirstInsertionPt());
    CreateWait(builder, WaitKind::kYield);
  }
}

// Returns the operand of `next` that it adds to `variable`, or null.
Value* MatchIncrement(const Instruction& next, const Value* variable) {
  if (next.getNumOperands() != 2) return nullptr;
  const bool is_addition = next.getOpcode() == Instruction::Add;
  if (is_addition && next.getOperand(1) == variable) return next.getOperand(0);
  return (is_addition || llvm::isa<llvm::GetElementPtrInst>(next)) &&
                 next.getOperand(0) == variable
             ? next.getOperand(1)
             : nullptr;
}

// Replaces `variable` with its initial value plus an offset, if that is
// uniform. Then a phase can see that it is still consecutive.
void ExtractOffset(llvm::PHINode& variable, const Loop& loop,
                   const Uniformity& uniformity) {
  Value* const initial =
      variable.getIncomingValueForBlock(loop.getLoopPreheader());
  auto* const next = llvm::dyn_cast<Instruction>(
      variable.getIncomingValueForBlock(loop.getLoopLatch()));
  Value* const increment =
      next != nullptr ? MatchIncrement(*next, &variable) : nullptr;
  if (increment == nullptr || uniformity.IsUniform(initial) ||
      !uniformity.IsUniform(increment) || !loop.isLoopInvariant(increment)) {
    return;
  }
  const auto* const address = llvm::dyn_cast<llvm::GetElementPtrInst>(next);
  llvm::IRBuilder<> builder(&variable);
  llvm::PHINode* const offset = builder.CreatePHI(increment->getType(), 2);
  offset->addIncoming(llvm::Constant::getNullValue(offset->getType()),
                      loop.getLoopPreheader());
  builder.SetInsertPoint(next);
  offset->addIncoming(builder.CreateAdd(offset, increment),
                      loop.getLoopLatch());
  builder.SetInsertPoint(loop.getHeader()->getFirstInsertionPt());
  variable.replaceAllUsesWith(
      address != nullptr
          ? builder.CreateGEP(address->getSourceElementType(), initial, offset)
          : builder.CreateAdd(initial, offset));
  variable.eraseFromParent();
}

}  // namespace

void InterchangeLoops(llvm::Function& step) {
  llvm::DominatorTree dominators(step);
  llvm::LoopInfo loops(dominators);
  for (Loop* loop : llvm::to_vector(loops)) {
    llvm::simplifyLoop(loop, &dominators, &loops, /*SE=*/nullptr,
                       /*AC=*/nullptr, /*MSSAU=*/nullptr,
                       /*PreserveLCSSA=*/false);
  }
  // The phis at the exits show which results depend on a thread's trip count.
  for (Loop* loop : loops) {
    llvm::formLCSSARecursively(*loop, dominators, &loops, /*SE=*/nullptr);
  }
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (!loop->isLoopSimplifyForm()) continue;
    // Each loop that is changed invalidates the analysis.
    const Uniformity uniformity(step);
    if (ShouldInterchange(*loop, uniformity)) InsertYields(*loop);
    if (!HasWait(*loop)) continue;
    for (llvm::PHINode* variable :
         llvm::to_vector(llvm::make_pointer_range(loop->getHeader()->phis()))) {
      ExtractOffset(*variable, *loop, uniformity);
    }
  }
}

}  // namespace accel::passes::cpu
