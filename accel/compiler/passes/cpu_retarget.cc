#include "accel/compiler/passes/cpu_retarget.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "accel/compiler/passes/cpu_faults.h"
#include "accel/compiler/passes/cpu_primitives.h"
#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/linkage.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::Attribute;
using ::llvm::CallInst;
using ::llvm::Function;
using ::llvm::GlobalVariable;
using ::llvm::Instruction;
using ::llvm::Value;

// A function's frame must fit in a fiber's stack, with room for its callees.
constexpr uint64_t kMaxStackSize = 128 << 10;

bool IsShared(const GlobalVariable& variable) {
  return variable.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED;
}

// Replaces the uses of `array`, which is `extern __shared__`.
void LowerDynamicShared(GlobalVariable& array) {
  llvm::convertUsersOfConstantsToInstructions({&array});
  for (llvm::Use& use : llvm::make_early_inc_range(array.uses())) {
    auto* const user = llvm::dyn_cast<Instruction>(use.getUser());
    if (user == nullptr) continue;
    llvm::BasicBlock& entry = user->getFunction()->getEntryBlock();
    llvm::IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
    use.set(CreateBuiltin(builder, kDynamicShared));
  }
}

void LowerVariable(GlobalVariable& old_variable) {
  const bool is_shared = IsShared(old_variable);
  auto* const variable = new GlobalVariable(
      *old_variable.getParent(), old_variable.getValueType(),
      old_variable.isConstant(), old_variable.getLinkage(),
      old_variable.hasInitializer() ? old_variable.getInitializer() : nullptr);
  variable->copyAttributesFrom(&old_variable);
  variable->takeName(&old_variable);
  old_variable.replaceAllUsesWith(
      llvm::ConstantExpr::getAddrSpaceCast(variable, old_variable.getType()));
  old_variable.eraseFromParent();
  if (is_shared && variable->isDeclaration()) {
    LowerDynamicShared(*variable);
  } else if (is_shared) {
    variable->setLinkage(GlobalVariable::InternalLinkage);
    // Otherwise the optimizer may make it a local variable of each thread.
    variable->setExternallyInitialized(true);
    // A vector access to an array should not straddle cache lines.
    if (variable->getValueType()->isArrayTy()) {
      variable->setAlignment(
          std::max(variable->getAlign().valueOrOne(), llvm::Align(64)));
    }
    variable->setThreadLocalMode(GlobalVariable::LocalDynamicTLSModel);
  } else if (variable->isExternallyInitialized()) {
    // The host may write a `__constant__` variable.
    variable->setConstant(false);
  }
}

// Returns the call of printf for `call`, which is the front end's call of
// vprintf with a struct of the arguments. Returns null for any other call.
Value* LowerPrintf(CallInst& call) {
  llvm::IRBuilder<> builder(&call);
  llvm::SmallVector<Value*> arguments = {call.getArgOperand(0)};
  if (auto* buffer = llvm::dyn_cast<llvm::AllocaInst>(call.getArgOperand(1))) {
    llvm::Type* const type = buffer->getAllocatedType();
    if (!type->isStructTy()) return nullptr;
    for (unsigned i = 0; i < type->getStructNumElements(); ++i) {
      arguments.push_back(
          builder.CreateLoad(type->getStructElementType(i),
                             builder.CreateStructGEP(type, buffer, i)));
    }
  } else if (!llvm::isa<llvm::ConstantPointerNull>(call.getArgOperand(1))) {
    return nullptr;
  }
  return builder.CreateCall(
      call.getModule()->getOrInsertFunction(
          "printf", llvm::FunctionType::get(call.getType(), builder.getPtrTy(),
                                            /*isVarArg=*/true)),
      arguments);
}

void LowerCall(CallInst& call) {
  const Function* const callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return;
  const llvm::StringRef name = callee->getName();
  llvm::IRBuilder<> builder(&call);
  if (name == "llvm.nvvm.barrier.cta.sync.aligned.all") {
    CreateWait(builder, WaitKind::kBarrier);
  } else if (name == "__assertfail" || name == "__assert_fail") {
    CreateAssertionFault(builder, /*expression=*/call.getArgOperand(0),
                         /*file=*/call.getArgOperand(1),
                         /*line=*/call.getArgOperand(2));
  } else if (Value* result = name == "vprintf" ? LowerPrintf(call) : nullptr) {
    call.replaceAllUsesWith(result);
  } else {
    return;
  }
  call.eraseFromParent();
}

void LowerInstruction(Instruction& instruction) {
  const std::optional<llvm::SyncScope::ID> scope =
      llvm::getAtomicSyncScopeID(&instruction);
  if (scope.has_value() && scope != llvm::SyncScope::SingleThread) {
    llvm::setAtomicSyncScopeID(&instruction, llvm::SyncScope::System);
  }
  if (auto* call = llvm::dyn_cast<CallInst>(&instruction)) {
    for (unsigned i = 0; i < call->arg_size(); ++i) {
      call->removeParamAttr(i, Attribute::NoAlias);
    }
    LowerCall(*call);
  }
}

// Makes `parameter`, a kernel's struct, constant memory that is copied to a
// local variable. The optimizer removes the copy unless a thread modifies it.
void CopyStructParameter(llvm::Argument& parameter) {
  Function& kernel = *parameter.getParent();
  llvm::IRBuilder<> builder(&kernel.front(), kernel.front().begin());
  llvm::Type* const type = parameter.getParamByValType();
  const llvm::Align alignment =
      parameter.getPointerAlignment(kernel.getDataLayout());
  llvm::AllocaInst* const copy = builder.CreateAlloca(type);
  copy->setAlignment(alignment);
  parameter.replaceAllUsesWith(copy);
  builder.CreateMemCpy(copy, alignment, &parameter, alignment,
                       kernel.getDataLayout().getTypeAllocSize(type));
  parameter.addAttr(Attribute::NoAlias);
  parameter.addAttr(Attribute::ReadOnly);
}

void LowerSignature(Function& function) {
  for (const char* name : {"target-cpu", "target-features", "frame-pointer"}) {
    function.removeFnAttr(name);
  }
  if (function.isDeclaration()) return;
  // A large frame must not skip the guard page of a fiber's stack.
  function.addFnAttr("probe-stack", "inline-asm");
  // Other threads write through a `__restrict__` pointer while this one waits.
  for (llvm::Argument& parameter : function.args()) {
    parameter.removeAttr(Attribute::NoAlias);
    if (IsKernel(function) && parameter.hasByValAttr()) {
      CopyStructParameter(parameter);
    }
  }
  if (IsKernel(function)) function.setLinkage(Function::ExternalLinkage);
}

void CheckCall(const CallInst& call) {
  const Function* const callee = call.getCalledFunction();
  const llvm::StringRef name = callee != nullptr ? callee->getName() : "";
  if (const auto* code =
          llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
    if (code->getAsmString().empty()) return;
    ReportError(call, "the CPU does not support the inline assembly \"" +
                          code->getAsmString() + "\"");
  } else if (name.starts_with("llvm.nvvm.")) {
    ReportError(call, "the CPU does not support the intrinsic " + name);
  } else if (name == "vprintf" || llvm::isa<llvm::VAStartInst>(call)) {
    ReportError(call, "the CPU does not support variable argument lists");
  }
}

uint64_t GetFrameSize(const Function& function) {
  uint64_t size = 0;
  for (const Instruction& instruction : llvm::instructions(function)) {
    if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
      size += local->getAllocationSize(function.getDataLayout())
                  .value_or(llvm::TypeSize::getZero());
    }
  }
  return size;
}

}  // namespace

void Retarget(llvm::Module& module) {
  for (GlobalVariable& variable :
       llvm::make_early_inc_range(module.globals())) {
    if (variable.getAddressSpace() != 0) LowerVariable(variable);
  }
  DefineCallbacks(module);
  for (Function& function : module) {
    LowerSignature(function);
    for (Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      LowerInstruction(instruction);
    }
  }
}

void ReportUnsupportedCode(const llvm::Module& module) {
  // An image may import from the C library, where no name is mangled.
  ReportUndefinedFunctions(module, [](llvm::StringRef symbol) {
    return !symbol.starts_with("_Z") && !symbol.starts_with("__nv");
  });
  for (const Function& function : module) {
    for (const Instruction& instruction : llvm::instructions(function)) {
      if (const auto* call = llvm::dyn_cast<CallInst>(&instruction)) {
        CheckCall(*call);
      }
    }
    if (const uint64_t size = GetFrameSize(function); size > kMaxStackSize) {
      ReportError(function, "the stack frame size (" + llvm::Twine(size) +
                                " bytes) exceeds the CPU's limit (" +
                                llvm::Twine(kMaxStackSize) + " bytes)");
    }
  }
}

}  // namespace accel::passes::cpu
