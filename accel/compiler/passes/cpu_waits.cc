#include "accel/compiler/passes/cpu_waits.h"

#include <cstddef>
#include <cstdint>

#include "accel/compiler/passes/cpu_primitives.h"
#include "accel/compiler/passes/linkage.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::Attribute;
using ::llvm::BasicBlock;
using ::llvm::Function;
using ::llvm::Instruction;

// The order of a wait that every other wait of the warp precedes.
constexpr uint32_t kLastOrder = INT32_MAX;

bool IsSharedVolatileAccess(const Instruction& instruction) {
  const llvm::Value* const pointer =
      llvm::getLoadStorePointerOperand(&instruction);
  return pointer != nullptr && instruction.isVolatile() &&
         !instruction.isAtomic() &&
         !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer));
}

Instruction& InsertWarpSync(Instruction& before) {
  llvm::IRBuilder<> builder(&before);
  CreateWait(builder, WaitKind::kWarpSync);
  return *before.getPrevNode();
}

// Separates each volatile access in `block` from the accesses before it that it
// could conflict with, and each volatile store from those after it. Returns
// whether there is a volatile access.
bool SynchronizeBlock(BasicBlock& block) {
  bool has_volatile_access = false;
  // The accesses since the last synchronization, which may be in a predecessor.
  bool has_loaded = true;
  bool has_stored = true;
  for (Instruction& instruction : llvm::make_early_inc_range(block)) {
    if (!IsSharedVolatileAccess(instruction)) {
      has_loaded |= instruction.mayReadFromMemory();
      has_stored |= instruction.mayWriteToMemory();
      continue;
    }
    has_volatile_access = true;
    const bool is_store = llvm::isa<llvm::StoreInst>(instruction);
    if (has_stored || (is_store && has_loaded)) InsertWarpSync(instruction);
    if (is_store) InsertWarpSync(*instruction.getNextNode());
    has_loaded = !is_store;
    has_stored = false;
  }
  return has_volatile_access;
}

// Returns whether `instruction` waits for whichever lanes of the warp reach it.
bool IsUnmaskedWarpWait(const Instruction& instruction) {
  if (!IsWait(instruction) || GetWaitKind(instruction) == WaitKind::kBarrier) {
    return false;
  }
  const auto* mask =
      llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(kMask));
  return mask != nullptr && mask->isZero();
}

// Returns whether `value` is computed from an instruction of `loop` that
// satisfies `predicate`.
bool DependsOn(const llvm::Value* value, const llvm::Loop& loop,
               InstructionPredicate predicate) {
  llvm::SmallSetVector<const llvm::Value*, 16> values;
  values.insert(value);
  for (size_t i = 0; i < values.size(); ++i) {
    const auto* instruction = llvm::dyn_cast<Instruction>(values[i]);
    if (instruction == nullptr || !loop.contains(instruction)) continue;
    if (predicate(*instruction)) return true;
    values.insert_range(instruction->operand_values());
  }
  return false;
}

// Returns whether `loop` repeats one atomic operation until another thread
// changes its result, as a lock does and a compare-and-swap update does not.
bool IsSpinLoop(const llvm::Loop& loop) {
  const auto is_loop_carried = [&](const Instruction& instruction) {
    return llvm::isa<llvm::PHINode>(instruction) &&
           instruction.getParent() == loop.getHeader();
  };
  const auto is_poll = [&](const Instruction& instruction) {
    const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
    const bool is_counter =
        update != nullptr &&
        update->getOperation() == llvm::AtomicRMWInst::Add &&
        !llvm::PatternMatch::match(update->getValOperand(),
                                   llvm::PatternMatch::m_Zero());
    return instruction.isAtomic() && !is_counter &&
           !DependsOn(&instruction, loop, is_loop_carried);
  };
  llvm::SmallVector<BasicBlock*> exiting_blocks;
  loop.getExitingBlocks(exiting_blocks);
  return llvm::any_of(exiting_blocks, [&](const BasicBlock* block) {
    return DependsOn(block->getTerminator(), loop, is_poll);
  });
}

void SynchronizeFunction(Function& function) {
  if (function.isDeclaration()) return;
  llvm::DenseSet<const BasicBlock*> converged_blocks;
  for (BasicBlock& block : function) {
    if (SynchronizeBlock(block) || llvm::any_of(block, IsUnmaskedWarpWait)) {
      converged_blocks.insert(&block);
    }
  }
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    llvm::SmallVector<BasicBlock*> latches;
    loop->getLoopLatches(latches);
    for (BasicBlock* latch : latches) {
      // Lanes that skip such a block must not start the next iteration early.
      const auto may_be_skipped = [&](const BasicBlock* block) {
        return converged_blocks.contains(block) &&
               (!dominators.dominates(block, latch) ||
                llvm::any_of(*block, IsSharedVolatileAccess));
      };
      if (IsSpinLoop(*loop)) {
        // The lock's owner may be suspended at a wait.
        Instruction& wait = InsertWarpSync(*latch->getTerminator());
        wait.setOperand(kOrder,
                        llvm::ConstantInt::get(wait.getType(), kLastOrder));
      } else if (llvm::any_of(loop->blocks(), may_be_skipped)) {
        InsertWarpSync(*latch->getTerminator());
      }
    }
  }
}

}  // namespace

void MarkFunctionsToInline(llvm::Module& module, bool inline_all) {
  const CallerSet waiting(module, [](const Instruction& instruction) {
    return IsWait(instruction) || IsSharedVolatileAccess(instruction);
  });
  const CallerSet indexing(module, [](const Instruction& instruction) {
    return MatchBuiltin(instruction).has_value();
  });
  for (Function& function : module) {
    if (function.isDeclaration() || IsKernel(function) ||
        IsRuntimeFunction(function)) {
      continue;
    }
    // A call prevents vectorization. This is LLVM's threshold for NVPTX.
    function.addFnAttr("function-inline-threshold", "2475");
    if (inline_all || waiting.Contains(function) ||
        (indexing.Contains(function) &&
         !function.hasFnAttribute(Attribute::NoInline))) {
      function.removeFnAttr(Attribute::OptimizeNone);
      function.removeFnAttr(Attribute::NoInline);
      function.addFnAttr(Attribute::AlwaysInline);
    }
  }
}

void InsertImplicitWaits(llvm::Module& module) {
  for (Function& function : module) SynchronizeFunction(function);
}

void NumberWaits(llvm::Module& module) {
  // 0 would be ACCEL_CPU_BARRIER.
  unsigned order = 1;
  for (Function& function : module) {
    for (Instruction* wait : FindInstructions(function, IsWait)) {
      if (llvm::PatternMatch::match(
              wait->getOperand(kOrder),
              llvm::PatternMatch::m_SpecificInt(kLastOrder))) {
        continue;
      }
      wait->setOperand(kOrder,
                       llvm::ConstantInt::get(wait->getType(), order++));
    }
  }
}

}  // namespace accel::passes::cpu
