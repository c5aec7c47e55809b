#include "accel/compiler/passes/compilation.h"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "accel/compiler/passes/diagnostics.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/Internalize.h"

namespace accel::passes {
namespace {

void RegisterTargets() {
#define ACCEL_REGISTER_TARGET(name)   \
  LLVMInitialize##name##TargetInfo(); \
  LLVMInitialize##name##Target();     \
  LLVMInitialize##name##TargetMC();   \
  LLVMInitialize##name##AsmPrinter()
  ACCEL_REGISTER_TARGET(AMDGPU);
  ACCEL_REGISTER_TARGET(NVPTX);
  ACCEL_REGISTER_TARGET(SPIRV);
  ACCEL_REGISTER_TARGET(X86);
#undef ACCEL_REGISTER_TARGET
  // For inline assembly.
  LLVMInitializeAMDGPUAsmParser();
  LLVMInitializeX86AsmParser();
}

void InternalizeLinked(llvm::Module& module, const llvm::StringSet<>& linked) {
  llvm::internalizeModule(module, [&](const llvm::GlobalValue& value) {
    return !linked.contains(value.getName());
  });
}

}  // namespace

Compilation::Compilation(llvm::Module& module, Options options)
    : module_(module), options_(std::move(options)) {}

Compilation::~Compilation() = default;

llvm::Error Compilation::SetTarget(llvm::StringRef triple,
                                   llvm::StringRef processor,
                                   llvm::StringRef features) {
  RegisterTargets();
  module_.setTargetTriple(llvm::Triple(triple));
  std::string error;
  const llvm::Target* const target =
      llvm::TargetRegistry::lookupTarget(module_.getTargetTriple(), error);
  if (target == nullptr) return llvm::createStringError(error);
  target_machine_.reset(target->createTargetMachine(
      module_.getTargetTriple(), processor, features, llvm::TargetOptions(),
      llvm::Reloc::PIC_, std::nullopt,
      static_cast<llvm::CodeGenOptLevel>(options_.optimization_level)));
  module_.setDataLayout(target_machine_->createDataLayout());
  return llvm::Error::success();
}

llvm::Error Compilation::LinkLibraries() {
  for (const std::string& path : options_.libraries) {
    llvm::SMDiagnostic error;
    std::unique_ptr<llvm::Module> library =
        llvm::getLazyIRFileModule(path, error, module_.getContext());
    if (library == nullptr) {
      return llvm::createStringError(path + ": " + error.getMessage());
    }
    library->setTargetTriple(module_.getTargetTriple());
    library->setDataLayout(module_.getDataLayout());
    if (llvm::Linker::linkModules(module_, std::move(library),
                                  llvm::Linker::LinkOnlyNeeded,
                                  InternalizeLinked)) {
      return llvm::createStringError("cannot link " + path);
    }
  }
  return llvm::Error::success();
}

void Compilation::Optimize(Vectorize vectorize) {
  RunPasses("default<O" + std::to_string(options_.optimization_level) + ">",
            vectorize);
}

void Compilation::RunPasses(llvm::StringRef pipeline, Vectorize vectorize) {
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = vectorize == Vectorize::kYes;
  tuning.SLPVectorization = vectorize == Vectorize::kYes;
  llvm::PassBuilder builder(target_machine_.get(), tuning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module_, modules);
}

llvm::Expected<std::string> Compilation::Emit(llvm::CodeGenFileType type) {
  if (llvm::Error error = CheckNoErrors(module_)) return error;
  if (!options_.keep_debug_info) llvm::StripDebugInfo(module_);
  std::string problems;
  if (llvm::raw_string_ostream stream(problems);
      llvm::verifyModule(module_, &stream)) {
    return llvm::createStringError("accel generated invalid IR: " + problems);
  }
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  if (target_machine_->addPassesToEmitFile(passes, stream, nullptr, type)) {
    return llvm::createStringError("LLVM cannot emit code for " +
                                   module_.getTargetTriple().str());
  }
  passes.run(module_);
  if (llvm::Error error = CheckNoErrors(module_)) return error;
  return std::string(code);
}

}  // namespace accel::passes
