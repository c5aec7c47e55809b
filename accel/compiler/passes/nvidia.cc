#include <string>

#include "accel/compiler/passes/compilation.h"
#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/linkage.h"
#include "accel/compiler/passes/restrict.h"
#include "accel/compiler/passes/targets.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace accel::passes {
namespace {

// Returns whether the CUDA driver defines `symbol`.
bool IsSystemCall(llvm::StringRef symbol) {
  return symbol == "vprintf" || symbol == "__assertfail" ||
         symbol == "malloc" || symbol == "free";
}

// Returns the front end's features, which select the version of PTX.
std::string GetFeatures(const llvm::Module& module) {
  for (const llvm::Function& function : module) {
    if (IsKernel(function)) {
      return function.getFnAttribute("target-features")
          .getValueAsString()
          .str();
    }
  }
  return "";
}

// Returns the address space of the memory `object`, if that is known.
unsigned GetAddressSpace(const llvm::Value* object) {
  const auto* const parameter = llvm::dyn_cast<llvm::Argument>(object);
  return parameter != nullptr && IsKernel(*parameter->getParent()) &&
                 !parameter->hasByValAttr()
             ? unsigned{llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL}
             : object->getType()->getPointerAddressSpace();
}

// Returns whether `pointer` always refers to memory in `address_space`.
bool PointsInto(const llvm::Value* pointer, unsigned address_space) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, /*LI=*/nullptr, /*MaxLookup=*/0);
  return llvm::all_of(objects, [&](const llvm::Value* object) {
    return GetAddressSpace(object) == address_space;
  });
}

// Gives the loads and stores of matrix fragments their address space, which
// LLVM infers only for other accesses. With a generic address, ptxas cannot use
// ldmatrix.
void InferFragmentAddressSpaces(llvm::Function& function) {
  for (auto* call : CollectInstructions<llvm::IntrinsicInst>(function)) {
    llvm::Value* const pointer =
        call->getCalledFunction()->getName().starts_with("llvm.nvvm.wmma.")
            ? call->getArgOperand(0)
            : nullptr;
    if (pointer == nullptr || !pointer->getType()->isPointerTy()) continue;
    for (const unsigned address_space : {llvm::NVPTXAS::ADDRESS_SPACE_SHARED,
                                         llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL}) {
      if (!PointsInto(pointer, address_space)) continue;
      llvm::IRBuilder<> builder(call);
      llvm::Type* const type = builder.getPtrTy(address_space);
      call->setArgOperand(0, builder.CreateAddrSpaceCast(pointer, type));
      call->setCalledFunction(llvm::Intrinsic::getOrInsertDeclaration(
          function.getParent(), call->getIntrinsicID(), type));
    }
  }
}

}  // namespace

llvm::Expected<std::string> CompileForNvidia(Compilation& compilation) {
  llvm::Module& module = compilation.module();
  if (llvm::Error error = compilation.SetTarget("nvptx64-nvidia-cuda",
                                                compilation.options().processor,
                                                GetFeatures(module))) {
    return error;
  }
  // Makes libdevice's sqrtf correctly rounded, as nvcc's is by default.
  module.addModuleFlag(llvm::Module::Override, "nvvm-reflect-prec-sqrt",
                       compilation.options().fast_math ? 0U : 1U);
  RelaxRestrict(compilation);
  if (llvm::Error error = compilation.LinkLibraries()) return error;
  compilation.Optimize(Vectorize::kYes);
  llvm::for_each(module, InferFragmentAddressSpaces);
  ReportUndefinedFunctions(module, IsSystemCall);
  return compilation.Emit(llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace accel::passes
