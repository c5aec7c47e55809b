#include "accel/compiler/passes/cpu_faults.h"

#include <cstdint>
#include <string>

#include "accel/compiler/passes/cpu_primitives.h"
#include "accel/compiler/passes/diagnostics.h"
#include "accel/cpu_abi.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::Instruction;
using ::llvm::IRBuilderBase;
using ::llvm::Value;

// The members of an accel_cpu_fault. Null ones are 0.
struct Fault {
  unsigned kind;
  Value* location;
  Value* line = nullptr;
  Value* subject = nullptr;
  Value* offset = nullptr;
  Value* size = nullptr;
  Value* object_size = nullptr;
};

void CreateFault(IRBuilderBase& builder, const Fault& fault) {
  const auto or_zero = [](Value* value, llvm::Type* type) {
    return value != nullptr ? value : llvm::Constant::getNullValue(type);
  };
  CallRuntime(builder, "fail",
              {builder.getInt32(fault.kind), fault.location,
               or_zero(fault.line, builder.getInt32Ty()),
               or_zero(fault.subject, builder.getPtrTy()),
               or_zero(fault.offset, builder.getInt64Ty()),
               or_zero(fault.size, builder.getInt64Ty()),
               or_zero(fault.object_size, builder.getInt64Ty())});
}

bool IsTrap(const Instruction& instruction) {
  const auto* const call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call != nullptr &&
         (call->getIntrinsicID() == llvm::Intrinsic::trap ||
          call->getIntrinsicID() == llvm::Intrinsic::debugtrap);
}

// The object from which a pointer was derived.
struct Object {
  // Both are i64.
  Value* begin;
  Value* size;
  // Its description in a message.
  Value* name;
};

class BoundsChecker {
 public:
  explicit BoundsChecker(llvm::Function& function) : function_(function) {}

  void CheckAccesses() {
    for (Instruction* instruction :
         FindInstructions(function_, [](const Instruction&) { return true; })) {
      CheckInstruction(*instruction);
    }
  }

 private:
  void CheckInstruction(Instruction& instruction) {
    if (auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction)) {
      // Otherwise the optimizer may assume that the check passes.
      address->setNoWrapFlags(llvm::GEPNoWrapFlags::none());
    } else if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(fill)) {
        Check(instruction, ACCEL_CPU_FAULT_LOAD, copy->getRawSource(),
              copy->getLength());
      }
      Check(instruction, ACCEL_CPU_FAULT_STORE, fill->getRawDest(),
            fill->getLength());
    } else if (llvm::isa<llvm::LoadInst>(instruction)) {
      Check(instruction, ACCEL_CPU_FAULT_LOAD, instruction.getOperand(0),
            GetSize(instruction));
    } else if (llvm::isa<llvm::StoreInst>(instruction)) {
      Check(instruction, ACCEL_CPU_FAULT_STORE, instruction.getOperand(1),
            GetSize(*instruction.getOperand(0)));
    } else if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(
                   instruction)) {
      Check(instruction, ACCEL_CPU_FAULT_STORE, instruction.getOperand(0),
            GetSize(*instruction.getOperand(1)));
    }
  }

  Value* GetSize(const Value& value) const {
    return llvm::ConstantInt::get(
        llvm::Type::getInt64Ty(value.getContext()),
        function_.getDataLayout().getTypeStoreSize(value.getType()));
  }

  void Check(Instruction& access, unsigned kind, Value* pointer, Value* size) {
    const Object object = FindObject(pointer);
    llvm::IRBuilder<> builder(&access);
    size = builder.CreateZExt(size, builder.getInt64Ty());
    Value* const offset = builder.CreateSub(
        builder.CreatePtrToInt(pointer, builder.getInt64Ty()), object.begin);
    Value* const available = builder.CreateBinaryIntrinsic(
        llvm::Intrinsic::usub_sat, object.size, offset);
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
        builder.CreateICmpUGT(size, available), &access, /*Unreachable=*/true));
    CreateFault(
        builder,
        {.kind = kind,
         .location = builder.CreateGlobalString(GetSourceLocation(access)),
         .subject = object.name,
         .offset = offset,
         .size = size,
         .object_size = object.size});
  }

  Object FindObject(Value* pointer) {
    Value* const base = llvm::getUnderlyingObject(pointer, /*MaxLookup=*/0);
    if (const auto found = objects_.find(base); found != objects_.end()) {
      return found->second;
    }
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(base)) {
      return MergeObjects(*phi);
    }
    auto* const definition = llvm::dyn_cast<Instruction>(base);
    llvm::IRBuilder<> builder(definition != nullptr
                                  ? definition->getNextNode()
                                  : &*function_.front().getFirstInsertionPt());
    const Object object = DescribeObject(builder, base);
    return objects_[base] = object;
  }

  Object MergeObjects(llvm::PHINode& pointer) {
    llvm::IRBuilder<> builder(&pointer);
    llvm::PHINode* const begin = builder.CreatePHI(builder.getInt64Ty(), 2);
    llvm::PHINode* const size = builder.CreatePHI(builder.getInt64Ty(), 2);
    llvm::PHINode* const name = builder.CreatePHI(builder.getPtrTy(), 2);
    // A loop leads back to this entry.
    objects_[&pointer] = {begin, size, name};
    for (const auto& [value, block] :
         llvm::zip(pointer.incoming_values(), pointer.blocks())) {
      const Object object = FindObject(value);
      begin->addIncoming(object.begin, block);
      size->addIncoming(object.size, block);
      name->addIncoming(object.name, block);
    }
    return {begin, size, name};
  }

  Object DescribeObject(IRBuilderBase& builder, Value* base) {
    const llvm::DataLayout& layout = function_.getDataLayout();
    const auto describe = [&](uint64_t size, const std::string& name) {
      return Object{builder.CreatePtrToInt(base, builder.getInt64Ty()),
                    builder.getInt64(size), builder.CreateGlobalString(name)};
    };
    if (auto* select = llvm::dyn_cast<llvm::SelectInst>(base)) {
      const Object a = FindObject(select->getTrueValue());
      const Object b = FindObject(select->getFalseValue());
      Value* const condition = select->getCondition();
      return {builder.CreateSelect(condition, a.begin, b.begin),
              builder.CreateSelect(condition, a.size, b.size),
              builder.CreateSelect(condition, a.name, b.name)};
    }
    if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(base)) {
      return describe(layout.getTypeAllocSize(variable->getValueType()),
                      llvm::demangle(variable->getName()));
    }
    if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(base);
        local != nullptr && local->getAllocationSize(layout).has_value()) {
      return describe(*local->getAllocationSize(layout), "a local variable");
    }
    if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(base);
        parameter != nullptr && parameter->hasByValAttr()) {
      return describe(layout.getTypeAllocSize(parameter->getParamByValType()),
                      "a parameter");
    }
    // Only the plugin knows the size.
    const auto* const call = llvm::dyn_cast<Instruction>(base);
    const bool is_shared = call != nullptr && MatchBuiltin(*call).has_value();
    Value* const range = CallRuntime(
        builder, "find_bounds", {base},
        llvm::StructType::get(builder.getInt64Ty(), builder.getInt64Ty()));
    return {builder.CreateExtractValue(range, 0),
            builder.CreateExtractValue(range, 1),
            builder.CreateGlobalString(is_shared ? "dynamic shared memory"
                                                 : "a buffer")};
  }

  llvm::Function& function_;
  llvm::DenseMap<const Value*, Object> objects_;
};

}  // namespace

void DefineCallbacks(llvm::Module& module) {
  for (const char* name :
       {"accel_cpu_module_callbacks", "accel_cpu_module_grid_callbacks"}) {
    llvm::GlobalVariable* const callbacks = module.getNamedGlobal(name);
    if (callbacks == nullptr) continue;
    callbacks->setInitializer(
        llvm::Constant::getNullValue(callbacks->getValueType()));
    callbacks->setVisibility(llvm::GlobalValue::ProtectedVisibility);
  }
}

void CreateAssertionFault(IRBuilderBase& builder, Value* expression,
                          Value* file, Value* line) {
  CreateFault(builder, {.kind = ACCEL_CPU_FAULT_ASSERTION,
                        .location = file,
                        .line = line,
                        .subject = expression});
}

void LowerTraps(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (Instruction* trap : FindInstructions(function, IsTrap)) {
      llvm::IRBuilder<> builder(trap);
      CreateFault(
          builder,
          {.kind = ACCEL_CPU_FAULT_TRAP,
           .location = builder.CreateGlobalString(GetSourceLocation(*trap))});
      trap->eraseFromParent();
    }
  }
}

void InsertBoundsChecks(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!IsRuntimeFunction(function)) BoundsChecker(function).CheckAccesses();
  }
}

}  // namespace accel::passes::cpu
