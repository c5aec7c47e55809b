// The interface between a SPIR-V kernel and the Level Zero plugin.

#include <algorithm>
#include <cstddef>
#include <string>

#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/shared_memory.h"
#include "accel/compiler/passes/spirv_builtins.h"
#include "accel/compiler/passes/spirv_passes.h"
#include "accel/image/spirv/trap_flag.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace accel::passes::spirv {
namespace {

constexpr unsigned kWarpSize = 32;

bool UsesWarps(llvm::Function& kernel) {
  return llvm::any_of(
      CollectInstructions<llvm::CallInst>(kernel), [](llvm::CallInst* call) {
        const std::string name = GetBuiltinName(*call->getCalledFunction());
        return name.contains("sub_group") || name.contains("SubgroupMatrix") ||
               name.contains("GroupNonUniform") || IsBarrier(*call, kSubgroup);
      });
}

// The back end would translate a constant expression to OpSpecConstantOp, which
// it does not always define before its use.
void ExpandConstantExpressions(llvm::Function& kernel) {
  const auto position = kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  llvm::DenseMap<const llvm::Value*, llvm::Instruction*> expansions;
  const auto expand_operands = [&](this const auto& self,
                                   llvm::Instruction& user) -> void {
    for (llvm::Use& operand : user.operands()) {
      const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(operand);
      if (expression == nullptr) continue;
      if (!expansions.contains(expression)) {
        llvm::Instruction* const expansion = expression->getAsInstruction();
        self(*expansion);
        expansion->insertBefore(position);
        expansions[expression] = expansion;
      }
      operand = expansions[expression];
    }
  };
  for (auto* instruction : CollectInstructions<llvm::Instruction>(kernel)) {
    expand_operands(*instruction);
  }
}

// Returns the uses in `kernel` of the variables that satisfy `predicate`.
llvm::SmallVector<llvm::Use*> FindVariableUses(
    llvm::Function& kernel,
    llvm::function_ref<bool(const llvm::GlobalVariable&)> predicate) {
  llvm::SmallVector<llvm::Use*> uses;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    for (llvm::Use& operand : instruction.operands()) {
      const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(operand);
      if (variable != nullptr && predicate(*variable)) uses.push_back(&operand);
    }
  }
  return uses;
}

bool IsTrapFlag(const llvm::GlobalVariable& variable) {
  return variable.getName() == kTrapFlagName;
}

// Moves the body of `kernel` to a function with `parameter_types`, which takes
// its name, and erases `kernel`.
llvm::Function& ChangeSignature(llvm::Function& kernel,
                                llvm::ArrayRef<llvm::Type*> parameter_types) {
  llvm::Function* const replacement = llvm::Function::Create(
      llvm::FunctionType::get(kernel.getReturnType(), parameter_types, false),
      llvm::GlobalValue::ExternalLinkage, kernel.getAddressSpace());
  kernel.getParent()->getFunctionList().insert(kernel.getIterator(),
                                               replacement);
  replacement->copyAttributesFrom(&kernel);
  replacement->copyMetadata(&kernel, /*Offset=*/0);
  replacement->takeName(&kernel);
  replacement->splice(replacement->begin(), &kernel);
  llvm::BasicBlock& entry = replacement->getEntryBlock();
  llvm::IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
  for (llvm::Argument& parameter : kernel.args()) {
    llvm::Value* value = replacement->getArg(parameter.getArgNo());
    if (value->getType() != parameter.getType()) {
      value = builder.CreateIsNotNull(value);
    }
    parameter.replaceAllUsesWith(value);
  }
  kernel.eraseFromParent();
  return *replacement;
}

}  // namespace

void CastPointerParameters(llvm::Function& kernel) {
  for (llvm::Argument& parameter : kernel.args()) {
    auto* const store = llvm::dyn_cast_if_present<llvm::StoreInst>(
        parameter.getUniqueUndroppableUser());
    if (store == nullptr || !parameter.getType()->isPointerTy() ||
        store->getValueOperand() != &parameter) {
      continue;
    }
    llvm::IRBuilder<> builder(store);
    store->setOperand(
        0, builder.CreateAddrSpaceCast(&parameter,
                                       builder.getPtrTy(kGenericAddressSpace)));
  }
}

void LowerKernelInterface(llvm::Function& kernel) {
  llvm::LLVMContext& context = kernel.getContext();
  llvm::IRBuilder<> builder(context);
  if (UsesWarps(kernel)) {
    kernel.setMetadata(
        "intel_reqd_sub_group_size",
        llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(
                                       builder.getInt32(kWarpSize))));
  }
  ExpandConstantExpressions(kernel);
  const auto shared_uses = FindVariableUses(kernel, IsDynamicSharedArray);
  const auto trap_uses = FindVariableUses(kernel, IsTrapFlag);
  llvm::SmallVector<llvm::Type*> types(kernel.getFunctionType()->params());
  std::ranges::replace(types, builder.getInt1Ty(), builder.getInt8Ty());
  const size_t shared_index = types.size();
  if (!shared_uses.empty()) {
    types.push_back(builder.getPtrTy(kSharedAddressSpace));
  }
  if (!trap_uses.empty()) {
    types.push_back(builder.getPtrTy(kGlobalAddressSpace));
  }
  llvm::Function& replacement = ChangeSignature(kernel, types);
  for (llvm::Use* use : shared_uses) {
    llvm::Argument* const memory = replacement.getArg(shared_index);
    memory->addAttr(llvm::Attribute::getWithAlignment(
        context,
        llvm::cast<llvm::GlobalVariable>(use->get())->getAlign().valueOrOne()));
    use->set(memory);
  }
  for (llvm::Use* use : trap_uses) {
    llvm::Argument* const flag = replacement.getArg(types.size() - 1);
    flag->setName(kTrapFlagName);
    use->set(flag);
  }
}

}  // namespace accel::passes::spirv
