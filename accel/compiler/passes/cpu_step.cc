#include "accel/compiler/passes/cpu_step.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>

#include "accel/compiler/passes/cpu_interchange.h"
#include "accel/compiler/passes/cpu_primitives.h"
#include "accel/compiler/passes/cpu_split.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::Function;
using ::llvm::Instruction;

bool IsAlloca(const Instruction& instruction) {
  return llvm::isa<llvm::AllocaInst>(instruction);
}

bool IsDynamicAlloca(const Instruction& instruction) {
  const auto* const local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
  return local != nullptr && !local->isStaticAlloca();
}

llvm::FunctionType* GetStepType(const Function& kernel) {
  llvm::IRBuilder<> types(kernel.getContext());
  llvm::SmallVector<llvm::Type*> parameters(kFirstKernelParameter,
                                            types.getInt32Ty());
  for (const unsigned index : std::initializer_list<unsigned>{
           kDynamicShared, kBlockParameter, kVariablesParameter,
           kLocalsParameter, kReceivedParameter}) {
    parameters[index] = types.getPtrTy();
  }
  parameters[kThreadParameter] = types.getInt64Ty();
  llvm::append_range(parameters, kernel.getFunctionType()->params());
  return llvm::FunctionType::get(types.getInt32Ty(), parameters,
                                 /*isVarArg=*/false);
}

// Returns a function of the step's type that runs the whole thread.
Function& CloneKernel(Function& kernel) {
  Function* const step =
      Function::Create(GetStepType(kernel), Function::ExternalLinkage,
                       kernel.getName() + ".step", kernel.getParent());
  llvm::ValueToValueMapTy clones;
  for (const llvm::Argument& parameter : kernel.args()) {
    clones[&parameter] =
        step->getArg(kFirstKernelParameter + parameter.getArgNo());
  }
  llvm::SmallVector<llvm::ReturnInst*> returns;
  llvm::CloneFunctionInto(step, &kernel, clones,
                          llvm::CloneFunctionChangeType::LocalChangesOnly,
                          returns);
  step->setCallingConv(llvm::CallingConv::C);
  for (llvm::ReturnInst* old_return : returns) {
    llvm::IRBuilder<> builder(old_return);
    builder.CreateRet(builder.getInt32(accel_cpu_frame::kExited));
    old_return->eraseFromParent();
  }
  llvm::removeUnreachableBlocks(*step);
  return *step;
}

// Makes the threads share each struct parameter, which Retarget() has made
// read-only, instead of copying it.
void ShareStructParameters(Function& step) {
  for (llvm::Argument& parameter : step.args()) {
    parameter.removeAttr(llvm::Attribute::ByVal);
    // The optimizer cannot vectorize the scopes that inlining would declare.
    parameter.removeAttr(llvm::Attribute::NoAlias);
  }
}

// Replaces the Builtins in `step` with its parameters, and passes them on to
// the functions in `readers` that it calls.
void LowerBuiltins(Function& step, const CallerSet& readers) {
  for (Instruction& instruction :
       llvm::make_early_inc_range(llvm::instructions(step))) {
    if (const std::optional<unsigned> builtin = MatchBuiltin(instruction)) {
      instruction.replaceAllUsesWith(step.getArg(*builtin));
      instruction.eraseFromParent();
    } else if (readers.IsCalledBy(instruction)) {
      llvm::IRBuilder<> builder(&instruction);
      CallRuntime(builder, "set_thread",
                  {step.getArg(kBlockParameter), step.getArg(kThreadIdx),
                   step.getArg(kThreadIdx + 1), step.getArg(kThreadIdx + 2)});
    }
  }
}

// Moves the local arrays from the stack to the thread's part of the frame.
void MoveLocalsToFrame(Step& step) {
  Function& function = *step.function;
  for (Instruction* marker : FindInstructions(
           function, std::mem_fn(&Instruction::isLifetimeStartOrEnd))) {
    marker->eraseFromParent();
  }
  for (Instruction* instruction : FindInstructions(function, IsAlloca)) {
    auto* const local = llvm::cast<llvm::AllocaInst>(instruction);
    const uint64_t offset = llvm::alignTo(step.locals_size, local->getAlign());
    step.locals_size =
        offset + *local->getAllocationSize(function.getDataLayout());
    step.locals_alignment = std::max(step.locals_alignment, local->getAlign());
    llvm::IRBuilder<> builder(local);
    local->replaceAllUsesWith(builder.CreateConstInBoundsGEP1_64(
        builder.getInt8Ty(), function.getArg(kLocalsParameter), offset));
    local->eraseFromParent();
  }
  step.locals_size = llvm::alignTo(step.locals_size, step.locals_alignment);
}

}  // namespace

StepBuilder::StepBuilder(const llvm::Module& module)
    : waiting_functions_(module, IsWait),
      builtin_readers_(module, [](const Instruction& instruction) {
        return MatchBuiltin(instruction).has_value();
      }) {}

llvm::Expected<Step> StepBuilder::CreateStep(Function& kernel) const {
  if (llvm::any_of(llvm::instructions(kernel), [&](const Instruction& call) {
        return waiting_functions_.IsCalledBy(call);
      })) {
    return llvm::createStringError(
        "it synchronizes in a recursive function or through a function "
        "pointer");
  }
  const bool has_waits = waiting_functions_.Contains(kernel);
  if (has_waits && llvm::any_of(llvm::instructions(kernel), IsDynamicAlloca)) {
    return llvm::createStringError("it synchronizes and calls alloca");
  }

  Step step = {.function = &CloneKernel(kernel)};
  LowerBuiltins(*step.function, builtin_readers_);
  if (has_waits) MoveLocalsToFrame(step);
  step.uses_stack = llvm::any_of(llvm::instructions(*step.function), IsAlloca);
  if (!step.uses_stack) InterchangeLoops(*step.function);
  SplitAtWaits(step);
  ShareStructParameters(*step.function);
  return step;
}

}  // namespace accel::passes::cpu
