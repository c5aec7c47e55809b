#include "accel/compiler/passes/cpu_shared_memory.h"

#include <cstdint>

#include "accel/compiler/passes/cpu_primitives.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::Function;
using ::llvm::GlobalVariable;
using ::llvm::Instruction;
using ::llvm::Value;

bool IsSharedObject(const Value* object) {
  if (const auto* variable = llvm::dyn_cast<GlobalVariable>(object)) {
    return variable->isThreadLocal();
  }
  const auto* const call = llvm::dyn_cast<Instruction>(object);
  return call != nullptr && MatchBuiltin(*call) == kDynamicShared;
}

bool IsReadModifyWrite(const Instruction& instruction) {
  return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction);
}

}  // namespace

uint64_t GetSharedMemorySize(const Function& kernel) {
  llvm::SetVector<const llvm::Constant*> reached;
  reached.insert(&kernel);
  const auto add_operands = [&](const llvm::User& user) {
    for (const Value* operand : user.operand_values()) {
      if (const auto* constant = llvm::dyn_cast<llvm::Constant>(operand)) {
        reached.insert(constant);
      }
    }
  };
  uint64_t size = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): the loop extends `reached`.
  for (size_t i = 0; i < reached.size(); ++i) {
    const llvm::Constant* const constant = reached[i];
    if (const auto* function = llvm::dyn_cast<Function>(constant)) {
      llvm::for_each(llvm::instructions(function), add_operands);
    } else if (IsSharedObject(constant)) {
      // The dialect's own thread-local variables are not the kernel's memory.
      if (constant->getName().contains("__accel_cpu_")) continue;
      size += kernel.getDataLayout().getTypeAllocSize(
          llvm::cast<GlobalVariable>(constant)->getValueType());
    } else {
      add_operands(*constant);
    }
  }
  return size;
}

void NarrowSharedAtomics(llvm::Module& module) {
  for (Function& function : module) {
    for (Instruction* atomic : FindInstructions(function, IsReadModifyWrite)) {
      llvm::SmallVector<const Value*> objects;
      llvm::getUnderlyingObjects(atomic->getOperand(0), objects);
      if (llvm::all_of(objects, IsSharedObject)) {
        llvm::setAtomicSyncScopeID(atomic, llvm::SyncScope::SingleThread);
      }
    }
  }
}

void LowerSingleThreadAtomics(llvm::Module& module) {
  for (Function& function : module) {
    for (Instruction* atomic : FindInstructions(function, IsReadModifyWrite)) {
      if (llvm::getAtomicSyncScopeID(atomic) != llvm::SyncScope::SingleThread) {
        continue;
      }
      if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(atomic)) {
        llvm::lowerAtomicRMWInst(update);
      } else {
        llvm::lowerAtomicCmpXchgInst(
            llvm::cast<llvm::AtomicCmpXchgInst>(atomic));
      }
    }
  }
}

void HoistSharedAddresses(llvm::Module& module) {
  for (GlobalVariable& variable : module.globals()) {
    if (!variable.isThreadLocal()) continue;
    llvm::convertUsersOfConstantsToInstructions({&variable});
    llvm::SmallDenseMap<Function*, Value*> addresses;
    for (llvm::Use* use :
         llvm::to_vector(llvm::make_pointer_range(variable.uses()))) {
      auto* const user = llvm::dyn_cast<Instruction>(use->getUser());
      if (user == nullptr) continue;
      Value*& address = addresses[user->getFunction()];
      if (address == nullptr) {
        llvm::BasicBlock& entry = user->getFunction()->front();
        address = llvm::IRBuilder<>(&entry, entry.begin())
                      .CreateThreadLocalAddress(&variable);
      }
      use->set(address);
    }
  }
}

}  // namespace accel::passes::cpu
