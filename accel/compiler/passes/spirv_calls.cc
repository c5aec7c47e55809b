// OpenCL's SPIR-V has no call stack, function pointers or assembly.

#include <cstdint>
#include <vector>

#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/linkage.h"
#include "accel/compiler/passes/spirv_builtins.h"
#include "accel/compiler/passes/spirv_passes.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace accel::passes::spirv {
namespace {

// Returns the number that stands for the function at `index`. It is even,
// because an odd pointer to a member function selects a virtual one.
uint32_t GetFunctionNumber(size_t index) { return 16 * (index + 1); }

void ReplaceAddress(llvm::Function& function, uint32_t number) {
  const auto make_pointer = [&](llvm::Type* type) {
    return llvm::ConstantExpr::getIntToPtr(
        llvm::ConstantInt::get(llvm::Type::getInt64Ty(type->getContext()),
                               number),
        type);
  };
  // A cast to the generic address space could change the number.
  for (llvm::User* user : llvm::to_vector(function.users())) {
    if (llvm::isa<llvm::AddrSpaceCastOperator>(user)) {
      user->replaceAllUsesWith(make_pointer(user->getType()));
    }
  }
  function.removeDeadConstantUsers();
  function.replaceUsesWithIf(
      make_pointer(function.getType()), [](const llvm::Use& use) {
        const auto* call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
        return call == nullptr || !call->isCallee(&use);
      });
}

// Replaces `call` with direct calls of those `functions` that have its type.
void ExpandIndirectCall(llvm::CallInst& call,
                        llvm::ArrayRef<llvm::Function*> functions) {
  llvm::BasicBlock* const head = call.getParent();
  llvm::BasicBlock* const tail = head->splitBasicBlock(&call);
  head->getTerminator()->eraseFromParent();
  const auto add_block = [&] {
    return llvm::BasicBlock::Create(call.getContext(), "", head->getParent(),
                                    tail);
  };
  llvm::IRBuilder<> builder(&call);
  llvm::PHINode* const result = call.getType()->isVoidTy()
                                    ? nullptr
                                    : builder.CreatePHI(call.getType(), 0);
  builder.SetInsertPoint(head);
  llvm::SwitchInst* const dispatch = builder.CreateSwitch(
      builder.CreatePtrToInt(call.getCalledOperand(), builder.getInt32Ty()),
      add_block());
  builder.SetInsertPoint(dispatch->getDefaultDest());
  builder.CreateUnreachable();
  for (const auto [index, function] : llvm::enumerate(functions)) {
    if (function->getFunctionType() != call.getFunctionType()) continue;
    llvm::BasicBlock* const block = add_block();
    dispatch->addCase(builder.getInt32(GetFunctionNumber(index)), block);
    builder.SetInsertPoint(block);
    auto* const direct_call =
        builder.Insert(llvm::cast<llvm::CallInst>(call.clone()));
    direct_call->setCalledOperand(function);
    builder.CreateBr(tail);
    if (result != nullptr) result->addIncoming(direct_call, block);
  }
  ReplaceInstruction(call, result);
}

}  // namespace

void RequireInlining(llvm::Module& module) {
  for (llvm::Function& function : module) {
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    function.removeFnAttr(llvm::Attribute::NoInline);
    if (function.isDeclaration() || IsKernel(function)) continue;
    function.addFnAttr(llvm::Attribute::AlwaysInline);
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  for (llvm::Function& function : module) {
    for (auto* call : CollectInstructions<llvm::CallInst>(function)) {
      call->removeFnAttr(llvm::Attribute::NoInline);
    }
  }
}

bool LowerFunctionPointers(llvm::Module& module) {
  std::vector<llvm::Function*> functions;
  for (llvm::Function& function : module) {
    function.removeDeadConstantUsers();
    if (!function.hasAddressTaken()) continue;
    ReplaceAddress(function, GetFunctionNumber(functions.size()));
    functions.push_back(&function);
  }
  for (llvm::Function& caller : module) {
    for (auto* call : CollectInstructions<llvm::CallInst>(caller)) {
      const auto is_candidate = [&](const llvm::Function* function) {
        return function->getFunctionType() == call->getFunctionType();
      };
      if (call->getCalledFunction() == nullptr && !call->isInlineAsm() &&
          llvm::any_of(functions, is_candidate)) {
        ExpandIndirectCall(*call, functions);
      }
    }
  }
  return !functions.empty();
}

void CheckCalls(llvm::Function& kernel) {
  for (const auto* call : CollectInstructions<llvm::CallInst>(kernel)) {
    const llvm::Function* const callee = call->getCalledFunction();
    if (call->isInlineAsm()) continue;
    if (callee == nullptr) {
      ReportError(*call,
                  "SPIR-V does not support a function pointer that refers to "
                  "no function of the module");
    } else if (!callee->isDeclaration()) {
      ReportError(*call, llvm::Twine("SPIR-V does not support the ") +
                             (callee->isVarArg() ? "variadic" : "recursive") +
                             " function " + llvm::demangle(callee->getName()));
    } else if (!callee->isIntrinsic() && GetBuiltinName(*callee).empty()) {
      ReportError(*call, llvm::demangle(callee->getName()) + " is not defined");
    }
  }
}

}  // namespace accel::passes::spirv
