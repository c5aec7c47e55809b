#include <cstddef>
#include <string>

#include "accel/compiler/passes/arithmetic.h"
#include "accel/compiler/passes/compilation.h"
#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/inline_ptx.h"
#include "accel/compiler/passes/linkage.h"
#include "accel/compiler/passes/restrict.h"
#include "accel/compiler/passes/shared_memory.h"
#include "accel/compiler/passes/spirv_passes.h"
#include "accel/compiler/passes/targets.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace accel::passes {
namespace {

constexpr char kTriple[] = "spirv64v1.3";

// No module needs this. But LLVM 22 looks up the type of a format in the wrong
// function, and may then abort unless it can declare the extension.
constexpr char kPrintfExtension[] =
    "SPV_EXT_relaxed_printf_string_address_space";

// Lets the back end use the extensions for the dialect's float atomics, dot
// products, matrices and clock. A module declares only those that it needs.
void EnableExtensions() {
  constexpr char kOption[] = "spirv-ext";
  llvm::cl::Option* const option = llvm::cl::getRegisteredOptions()[kOption];
  if (option->getNumOccurrences() > 0) return;
  option->addOccurrence(0, kOption,
                        "+SPV_EXT_shader_atomic_float_add,"
                        "+SPV_INTEL_subgroup_matrix_multiply_accumulate,"
                        "+SPV_KHR_integer_dot_product,+SPV_KHR_shader_clock,+" +
                            std::string(kPrintfExtension));
}

void RemovePrintfExtension(std::string& image) {
  // OpExtension has one word, and then the name with its terminator.
  constexpr size_t kWordSize = 4;
  const size_t position = image.find(kPrintfExtension);
  if (position == std::string::npos) return;
  image.erase(position - kWordSize,
              kWordSize + llvm::alignTo(sizeof(kPrintfExtension), kWordSize));
}

void RunOnKernels(llvm::Module& module, void (*pass)(llvm::Function&)) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (IsKernel(function)) pass(function);
  }
}

// Returns `compilation`'s options with the optimization level `level`.
Options ChangeOptimizationLevel(const Compilation& compilation,
                                unsigned level) {
  Options options = compilation.options();
  options.optimization_level = level;
  return options;
}

// Leaves a module in which the kernels contain all the code. The later passes
// need that even under -O0.
llvm::Error InlineAndOptimize(Compilation& compilation) {
  llvm::Module& module = compilation.module();
  if (llvm::Error error = compilation.SetTarget(kTriple, "")) return error;
  // Clang lists what a host program would register.
  llvm::removeFromUsedLists(module, [](llvm::Constant*) { return true; });
  if (llvm::GlobalVariable* unit_id = module.getNamedGlobal("__hip_cuid_")) {
    unit_id->removeDeadConstantUsers();
    unit_id->eraseFromParent();
  }
  LowerInlinePtx(module, NativeAssembly::kReject);
  DefineGpuArithmetic(module);
  MergeDynamicSharedArrays(module);
  RunOnKernels(module, spirv::CastPointerParameters);
  RelaxRestrict(compilation);
  spirv::PreparePrintf(module);
  spirv::RequireInlining(module);
  compilation.Optimize(Vectorize::kNo);
  if (spirv::LowerFunctionPointers(module)) {
    compilation.Optimize(Vectorize::kNo);
  }
  RunOnKernels(module, spirv::LowerPrintf);
  RunOnKernels(module, spirv::CheckCalls);
  ReportInlineAssembly(module);
  return CheckNoErrors(module);
}

llvm::Error Legalize(Compilation& compilation) {
  llvm::Module& module = compilation.module();
  compilation.RunPasses("function(infer-address-spaces)");
  RunOnKernels(module, spirv::ExpandMemoryIntrinsics);
  // SROA creates vectors of pointers and of any length. Only memory accesses
  // and pairs of 16-bit values gain from vectors.
  compilation.RunPasses(
      "function(sroa,expand-reductions,scalarizer<load-store;min-bits=32>,"
      "early-cse)");
  RunOnKernels(module, spirv::AccessPointersAsIntegers);
  compilation.RunPasses("function(load-store-vectorizer),globaldce");
  RunOnKernels(module, spirv::LowerVolatileAccesses);
  spirv::LowerVariables(module);
  RunOnKernels(module, spirv::LegalizeInstructions);
  if (llvm::Error error = CheckNoErrors(module)) return error;
  RunOnKernels(module, spirv::MakeBarriersUniform);
  // Intel's CPU runtime does not vectorize an irreducible loop or some with a
  // switch, and then ignores the required sub-group size.
  compilation.RunPasses("function(lower-switch,fix-irreducible)");
  RunOnKernels(module, spirv::LegalizeIntegers);
  RunOnKernels(module, spirv::LowerKernelInterface);
  compilation.RunPasses("function(dce),globaldce");
  return llvm::Error::success();
}

}  // namespace

llvm::Expected<std::string> CompileForSpirv(Compilation& compilation) {
  llvm::Module& module = compilation.module();
  EnableExtensions();
  Compilation optimizer(module, ChangeOptimizationLevel(compilation, 2));
  if (llvm::Error error = InlineAndOptimize(optimizer)) return error;
  if (llvm::Error error = Legalize(optimizer)) return error;
  // The back end's own optimizations would undo the legalization.
  Compilation emitter(module, ChangeOptimizationLevel(compilation, 0));
  if (llvm::Error error = emitter.SetTarget(kTriple, "")) return error;
  llvm::StripDebugInfo(module);
  llvm::Expected<std::string> image =
      emitter.Emit(llvm::CodeGenFileType::ObjectFile);
  if (image) RemovePrintfExtension(*image);
  return image;
}

}  // namespace accel::passes
