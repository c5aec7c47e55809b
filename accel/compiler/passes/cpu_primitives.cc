#include "accel/compiler/passes/cpu_primitives.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "accel/cpu_abi.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace accel::passes::cpu {
namespace {

using ::llvm::Attribute;
using ::llvm::Function;
using ::llvm::Instruction;
using ::llvm::Value;

constexpr llvm::StringLiteral kPrefix = "__accel_cpu_";
constexpr llvm::StringLiteral kWaitName = "wait";
constexpr llvm::StringLiteral kBuiltinNames[kBuiltinCount] = {
    "gridDim_x",   "gridDim_y",   "gridDim_z",     "blockDim_x", "blockDim_y",
    "blockDim_z",  "blockIdx_x",  "blockIdx_y",    "blockIdx_z", "threadIdx_x",
    "threadIdx_y", "threadIdx_z", "dynamic_shared"};

// Returns the name of `function` without kPrefix, or "" if it has none.
llvm::StringRef GetShortName(const Function* function) {
  llvm::StringRef name = function != nullptr ? function->getName() : "";
  return name.consume_front(kPrefix) ? name : "";
}

llvm::StringRef GetCalleeName(const Instruction& instruction) {
  const auto* const call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr ? GetShortName(call->getCalledFunction()) : "";
}

std::optional<unsigned> FindBuiltin(llvm::StringRef name) {
  const auto* const found = llvm::find(kBuiltinNames, name);
  if (found == std::end(kBuiltinNames)) return std::nullopt;
  return found - kBuiltinNames;
}

llvm::ConstantRange GetIndexRange(unsigned builtin) {
  const unsigned variable = builtin - builtin % 3;
  const bool is_size = variable == kGridDim || variable == kBlockDim;
  const uint32_t max_size = variable == kGridDim || variable == kBlockIdx
                                ? INT32_MAX
                                : ACCEL_CPU_MAX_BLOCK_THREADS;
  return {llvm::APInt(32, is_size ? 1 : 0),
          llvm::APInt(32, is_size ? max_size + 1 : max_size)};
}

void RemoveAttribute(Function& function, Attribute::AttrKind kind) {
  function.removeFnAttr(kind);
  for (llvm::User* user : function.users()) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(user)) {
      call->removeFnAttr(kind);
    }
  }
}

bool IsPrimitive(const Instruction& instruction) {
  return IsWait(instruction) || MatchBuiltin(instruction).has_value();
}

Value* LowerForFibers(llvm::CallInst& primitive) {
  llvm::IRBuilder<> builder(&primitive);
  const std::optional<unsigned> builtin = MatchBuiltin(primitive);
  if (!builtin.has_value()) {
    return CallRuntime(builder, "wait_in_fiber",
                       llvm::SmallVector<Value*>(primitive.args()),
                       primitive.getType());
  }
  if (builtin == kDynamicShared) {
    return LoadBuiltin(
        builder, CallRuntime(builder, "load_block", {}, builder.getPtrTy()),
        kDynamicShared);
  }
  return CallRuntime(builder, "load_index", {builder.getInt32(*builtin)},
                     primitive.getType());
}

}  // namespace

void DeclarePrimitives(llvm::Module& module) {
  for (Function& function : module) {
    const llvm::StringRef name = GetShortName(&function);
    if (name == kWaitName) {
      // Merging two waits would make their constant operands variable.
      function.addFnAttr(Attribute::NoMerge);
      function.setConvergent();
      function.setDoesNotThrow();
    } else if (const std::optional<unsigned> builtin = FindBuiltin(name)) {
      RemoveAttribute(function, Attribute::Convergent);
      function.setDoesNotAccessMemory();
      function.setDoesNotThrow();
      function.setSpeculatable();
      function.setWillReturn();
      if (builtin != kDynamicShared) {
        function.addRangeRetAttr(GetIndexRange(*builtin));
      }
    }
  }
}

std::optional<unsigned> MatchBuiltin(const Instruction& instruction) {
  const llvm::StringRef name = GetCalleeName(instruction);
  return name.empty() ? std::nullopt : FindBuiltin(name);
}

Value* CreateBuiltin(llvm::IRBuilderBase& builder, unsigned builtin) {
  llvm::Type* const pointer_type = builder.getPtrTy();
  return CallRuntime(
      builder, kBuiltinNames[builtin], {},
      builtin == kDynamicShared ? pointer_type : builder.getInt32Ty());
}

Value* LoadBuiltin(llvm::IRBuilderBase& builder, Value* block,
                   unsigned builtin) {
  if (builtin == kDynamicShared) {
    return builder.CreateLoad(builder.getPtrTy(),
                              builder.CreateConstInBoundsGEP1_64(
                                  builder.getInt8Ty(), block,
                                  offsetof(accel_cpu_block, dynamic_shared)));
  }
  static_assert(offsetof(accel_cpu_block, index) ==
                kBlockIdx * sizeof(unsigned));
  llvm::LoadInst* const load = builder.CreateLoad(
      builder.getInt32Ty(),
      builder.CreateConstInBoundsGEP1_64(builder.getInt32Ty(), block, builtin));
  const llvm::ConstantRange range = GetIndexRange(builtin);
  load->setMetadata(llvm::LLVMContext::MD_range,
                    llvm::MDBuilder(builder.getContext())
                        .createRange(range.getLower(), range.getUpper()));
  return load;
}

bool IsWait(const Instruction& instruction) {
  return GetCalleeName(instruction) == kWaitName;
}

WaitKind GetWaitKind(const Instruction& wait) {
  return static_cast<WaitKind>(
      llvm::cast<llvm::ConstantInt>(wait.getOperand(kKind))->getZExtValue());
}

void CreateWait(llvm::IRBuilderBase& builder, WaitKind kind) {
  Value* const zero = builder.getInt32(0);
  CallRuntime(builder, kWaitName,
              {builder.getInt32(kind), zero, zero, zero, zero},
              builder.getInt32Ty());
}

bool IsRuntimeFunction(const Function& function) {
  return function.getName().starts_with(kPrefix);
}

llvm::CallInst* CallRuntime(llvm::IRBuilderBase& builder, llvm::StringRef name,
                            llvm::ArrayRef<Value*> arguments,
                            llvm::Type* result_type) {
  Function& caller = *builder.GetInsertBlock()->getParent();
  llvm::FunctionType* const type = llvm::FunctionType::get(
      result_type != nullptr ? result_type : builder.getVoidTy(),
      llvm::map_to_vector(arguments,
                          [](const Value* value) { return value->getType(); }),
      /*isVarArg=*/false);
  auto* const callee = llvm::cast<Function>(
      caller.getParent()
          ->getOrInsertFunction((kPrefix + name).str(), type)
          .getCallee());
  llvm::CallInst* const call = builder.CreateCall(callee, arguments);
  // LLVM requires a location on a call that it can inline.
  if (!call->getDebugLoc() && caller.getSubprogram() != nullptr) {
    call->setDebugLoc(llvm::DILocation::get(caller.getContext(), 0, 0,
                                            caller.getSubprogram()));
  }
  return call;
}

void LowerRemainingPrimitives(llvm::Module& module) {
  const CallerSet callers(module, IsPrimitive);
  for (Function& function : module) {
    RemoveAttribute(function, Attribute::Convergent);
    if (!callers.Contains(function)) continue;
    // These were inferred from primitives that access no memory.
    RemoveAttribute(function, Attribute::Memory);
    for (Instruction* primitive : FindInstructions(function, IsPrimitive)) {
      primitive->replaceAllUsesWith(
          LowerForFibers(*llvm::cast<llvm::CallInst>(primitive)));
      primitive->eraseFromParent();
    }
  }
  llvm::removeFromUsedLists(module, [](llvm::Constant* value) {
    return value->getName().starts_with(kPrefix);
  });
  for (Function& function : module) {
    if (function.isDeclaration() || !IsRuntimeFunction(function)) continue;
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (!function.hasFnAttribute(Attribute::NoInline)) {
      function.addFnAttr(Attribute::AlwaysInline);
    }
  }
}

llvm::SmallVector<Instruction*> FindInstructions(
    Function& function, InstructionPredicate predicate) {
  return llvm::to_vector(llvm::make_pointer_range(
      llvm::make_filter_range(llvm::instructions(function), predicate)));
}

CallerSet::CallerSet(const llvm::Module& module,
                     InstructionPredicate predicate) {
  llvm::SmallVector<const Function*> pending;
  llvm::SmallVector<const Function*> indirect_callers;
  for (const Function& function : module) {
    const auto instructions = llvm::instructions(function);
    if (llvm::any_of(instructions, predicate)) pending.push_back(&function);
    // The runtime functions' pointers do not point to the user's functions.
    if (!IsRuntimeFunction(function) &&
        llvm::any_of(instructions, [](const Instruction& instruction) {
          const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
          return call != nullptr && call->isIndirectCall();
        })) {
      indirect_callers.push_back(&function);
    }
  }
  while (!pending.empty()) {
    const Function* const function = pending.pop_back_val();
    if (!functions_.insert(function).second) continue;
    for (const llvm::User* user : function->users()) {
      if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user)) {
        pending.push_back(call->getFunction());
      }
    }
    if (!IsRuntimeFunction(*function) && !function->hasKernelCallingConv() &&
        function->hasAddressTaken() &&
        !std::exchange(has_indirect_callee_, true)) {
      pending.append(indirect_callers);
    }
  }
}

bool CallerSet::IsCalledBy(const Instruction& instruction) const {
  const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return false;
  return call->isIndirectCall()
             ? has_indirect_callee_
             : functions_.contains(call->getCalledFunction());
}

}  // namespace accel::passes::cpu
