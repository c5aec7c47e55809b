#include "accel/compiler/passes/spirv_builtins.h"

#include <cstddef>
#include <cstdint>
#include <format>
#include <string>

#include "accel/image/spirv/trap_flag.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace accel::passes::spirv {
namespace {

constexpr char kControlBarrier[] = "__spirv_ControlBarrier";

// AcquireRelease, WorkgroupMemory and CrossWorkgroupMemory.
constexpr uint32_t kBarrierSemantics = 0x308;

// Returns the Itanium encoding of `type`. A pointer points to `pointee_type`.
std::string MangleType(llvm::Type* type, llvm::Type* pointee_type) {
  if (type->isPointerTy()) {
    return std::format("PU3AS{}{}", type->getPointerAddressSpace(),
                       MangleType(pointee_type, nullptr));
  }
  if (type->isHalfTy()) return "Dh";
  if (type->isFloatTy()) return "f";
  if (type->isDoubleTy()) return "d";
  return type->isIntegerTy(64) ? "m" : "j";
}

}  // namespace

llvm::CallInst* CallBuiltin(llvm::IRBuilderBase& builder, llvm::StringRef name,
                            llvm::Type* result_type,
                            llvm::ArrayRef<llvm::Value*> arguments) {
  // A built-in function loads its result or stores its last argument.
  llvm::Type* const pointee_type =
      result_type->isVoidTy() ? arguments.back()->getType() : result_type;
  std::string symbol = std::format("_Z{}{}", name.size(), name.str());
  llvm::SmallVector<llvm::Type*> parameter_types;
  for (const llvm::Value* argument : arguments) {
    parameter_types.push_back(argument->getType());
    symbol += MangleType(argument->getType(), pointee_type);
  }
  llvm::FunctionCallee callee =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          symbol, llvm::FunctionType::get(result_type, parameter_types, false));
  llvm::cast<llvm::Function>(callee.getCallee())
      ->setCallingConv(llvm::CallingConv::SPIR_FUNC);
  llvm::CallInst* const call = builder.CreateCall(callee, arguments);
  call->setCallingConv(llvm::CallingConv::SPIR_FUNC);
  call->setDoesNotThrow();
  return call;
}

std::string GetBuiltinName(const llvm::Function& function) {
  constexpr llvm::StringLiteral kPrefixes[] = {
      "__spirv_",   "get_group_", "get_local_",     "get_global_",   "get_num_",
      "sub_group_", "intel_",     "get_sub_group_", "dot_4x8packed_"};
  llvm::StringRef name = function.getName();
  size_t length = name.size();
  if (name.consume_front("_Z") && name.consumeInteger(10, length)) return "";
  name = name.take_front(length);
  const bool has_prefix = llvm::any_of(kPrefixes, [&](llvm::StringRef prefix) {
    return name.starts_with(prefix);
  });
  return function.isDeclaration() && has_prefix ? name.str() : "";
}

llvm::GlobalVariable& GetTrapFlag(llvm::Module& module) {
  llvm::Type* const type = llvm::Type::getInt32Ty(module.getContext());
  return *module.getOrInsertGlobal(kTrapFlagName, type, [&] {
    return new llvm::GlobalVariable(
        module, type, /*isConstant=*/false, llvm::GlobalValue::ExternalLinkage,
        nullptr, kTrapFlagName, nullptr, llvm::GlobalValue::NotThreadLocal,
        kGlobalAddressSpace);
  });
}

void EmitPrintf(llvm::IRBuilderBase& builder, llvm::StringRef format,
                llvm::SmallVector<llvm::Value*> arguments) {
  llvm::FunctionCallee callee =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          "_Z18__spirv_ocl_printfPU3AS2Kcz",
          llvm::FunctionType::get(builder.getInt32Ty(),
                                  builder.getPtrTy(kConstantAddressSpace),
                                  /*isVarArg=*/true));
  llvm::cast<llvm::Function>(callee.getCallee())
      ->setCallingConv(llvm::CallingConv::SPIR_FUNC);
  arguments.insert(arguments.begin(), builder.CreateGlobalString(
                                          format, "", kConstantAddressSpace));
  llvm::CallInst* const call = builder.CreateCall(callee, arguments);
  call->setCallingConv(llvm::CallingConv::SPIR_FUNC);
  call->setCannotMerge();
  call->setDoesNotThrow();
}

void EmitBarrier(llvm::IRBuilderBase& builder, Scope scope) {
  CallBuiltin(builder, kControlBarrier, builder.getVoidTy(),
              {builder.getInt32(scope), builder.getInt32(scope),
               builder.getInt32(kBarrierSemantics)})
      ->setConvergent();
}

bool IsBarrier(const llvm::Instruction& instruction, Scope scope) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr || call->getCalledFunction() == nullptr ||
      GetBuiltinName(*call->getCalledFunction()) != kControlBarrier) {
    return false;
  }
  const auto* operand = llvm::dyn_cast<llvm::ConstantInt>(call->getOperand(0));
  return operand != nullptr && operand->equalsInt(scope);
}

}  // namespace accel::passes::spirv
