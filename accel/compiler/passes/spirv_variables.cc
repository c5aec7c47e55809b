// `__device__` and `__constant__` variables for SPIR-V.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/spirv_builtins.h"
#include "accel/compiler/passes/spirv_passes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace accel::passes::spirv {
namespace {

using llvm::Constant;

// What an address reads as until a kernel has stored it.
constexpr uint64_t kUnrelocated = ~uint64_t{0};

// The 8 bytes at `offset` in `variable` must hold `address`.
struct Relocation {
  llvm::GlobalVariable* variable;
  uint64_t offset;
  Constant* address;
};

bool ContainsExpression(const Constant* constant) {
  return llvm::isa<llvm::GlobalValue, llvm::ConstantExpr>(constant) ||
         llvm::any_of(constant->operand_values(), [](const llvm::Value* part) {
           return ContainsExpression(llvm::cast<Constant>(part));
         });
}

// Returns `constant`, which is at `offset` in `variable`, with an integer in
// place of each pointer. Adds those that depend on an address to `relocations`.
Constant* RemovePointers(Constant* constant, llvm::GlobalVariable& variable,
                         uint64_t offset,
                         std::vector<Relocation>& relocations) {
  const llvm::DataLayout& layout = variable.getDataLayout();
  llvm::Type* const type = constant->getType();
  llvm::Type* const address_type = llvm::Type::getInt64Ty(type->getContext());
  if (!type->isAggregateType()) {
    if (type->isPointerTy()) {
      constant = llvm::ConstantFoldCastOperand(llvm::Instruction::PtrToInt,
                                               constant, address_type, layout);
    }
    if (!ContainsExpression(constant)) return constant;
    relocations.push_back({&variable, offset, constant});
    return llvm::ConstantInt::get(address_type, kUnrelocated);
  }
  auto* const struct_type = llvm::dyn_cast<llvm::StructType>(type);
  std::vector<Constant*> elements;
  while (Constant* element = constant->getAggregateElement(elements.size())) {
    const uint64_t element_offset =
        struct_type != nullptr
            ? layout.getStructLayout(struct_type)
                  ->getElementOffset(elements.size())
            : layout.getTypeAllocSize(element->getType()) * elements.size();
    elements.push_back(RemovePointers(element, variable,
                                      offset + element_offset, relocations));
  }
  if (elements.empty()) return constant;
  if (struct_type != nullptr) {
    return llvm::ConstantStruct::getAnon(elements, struct_type->isPacked());
  }
  return llvm::ConstantArray::get(
      llvm::ArrayType::get(elements[0]->getType(), elements.size()), elements);
}

// Makes `kernel` start by applying `relocations` unless `is_relocated` is set.
// Several threads may do so, and none overwrites what the program has stored.
void EmitRelocations(llvm::Function& kernel,
                     llvm::ArrayRef<Relocation> relocations,
                     llvm::GlobalVariable& is_relocated) {
  const auto start = kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  llvm::IRBuilder<> b(start->getParent(), start);
  const auto scope = kernel.getContext().getOrInsertSyncScopeID("device");
  constexpr auto kOrdering = llvm::AtomicOrdering::SequentiallyConsistent;
  llvm::LoadInst* const flag = b.CreateLoad(b.getInt32Ty(), &is_relocated);
  flag->setAtomic(llvm::AtomicOrdering::Acquire, scope);
  b.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(b.CreateIsNull(flag), start,
                                                   /*Unreachable=*/false));
  for (const auto& [variable, offset, address] : relocations) {
    b.CreateAtomicCmpXchg(b.CreateConstGEP1_64(b.getInt8Ty(), variable, offset),
                          b.getInt64(kUnrelocated), address, llvm::Align(8),
                          kOrdering, kOrdering, scope);
  }
  b.CreateStore(b.getInt32(1), &is_relocated)->setAtomic(kOrdering, scope);
}

// Returns the instructions that refer to `variable`, also through the
// initializer of another variable.
llvm::SmallVector<llvm::Instruction*> FindReferences(
    llvm::GlobalVariable& variable) {
  llvm::SmallSetVector<llvm::Value*, 16> values;
  values.insert(&variable);
  llvm::SmallVector<llvm::Instruction*> references;
  for (size_t i = 0; i < values.size(); ++i) {
    if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(values[i])) {
      references.push_back(instruction);
    } else {
      values.insert_range(values[i]->users());
    }
  }
  return references;
}

// The back end emits invalid SPIR-V for an address in an initializer.
void LowerPointerInitializers(llvm::Module& module) {
  std::vector<llvm::GlobalVariable*> variables;
  llvm::SmallSetVector<llvm::Function*, 8> kernels;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.hasInitializer() ||
        !ContainsExpression(variable.getInitializer())) {
      continue;
    }
    variables.push_back(&variable);
    for (llvm::Instruction* reference : FindReferences(variable)) {
      kernels.insert(reference->getFunction());
    }
  }
  std::vector<Relocation> relocations;
  for (llvm::GlobalVariable* variable : variables) {
    variable->replaceInitializer(
        RemovePointers(variable->getInitializer(), *variable, 0, relocations));
    variable->setConstant(false);
  }
  if (relocations.empty()) return;
  llvm::Type* const flag_type = llvm::Type::getInt32Ty(module.getContext());
  auto* const is_relocated = new llvm::GlobalVariable(
      module, flag_type, /*isConstant=*/false,
      llvm::GlobalValue::InternalLinkage, Constant::getNullValue(flag_type),
      "is_relocated", nullptr, llvm::GlobalValue::NotThreadLocal,
      kGlobalAddressSpace);
  for (llvm::Function* kernel : kernels) {
    EmitRelocations(*kernel, relocations, *is_relocated);
  }
}

}  // namespace

void LowerVariables(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() == kSharedAddressSpace) {
      if (!variable.isDeclaration()) {
        variable.setLinkage(llvm::GlobalValue::InternalLinkage);
      }
    } else if (variable.isDeclaration()) {
      for (const llvm::Instruction* reference : FindReferences(variable)) {
        ReportError(*reference,
                    llvm::demangle(variable.getName()) + " is not defined");
      }
    } else if (!variable.hasLocalLinkage()) {
      // The host finds it by name, and may write even to a `__constant__`.
      variable.setLinkage(llvm::GlobalValue::ExternalLinkage);
      variable.setVisibility(llvm::GlobalValue::DefaultVisibility);
      variable.setConstant(false);
    }
  }
  LowerPointerInitializers(module);
}

}  // namespace accel::passes::spirv
