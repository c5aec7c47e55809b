// kernel_passes: turns the bitcode of Clang's CUDA and HIP front end into a
// target's code. The compiler driver runs it, so that libaccel does not link
// LLVM.

#include <cstdint>
#include <memory>
#include <string>

#include "accel/compiler/passes/compilation.h"
#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/linkage.h"
#include "accel/compiler/passes/math_calls.h"
#include "accel/compiler/passes/module_info.h"
#include "accel/compiler/passes/targets.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/raw_ostream.h"

namespace accel::passes {
namespace {

namespace cl = ::llvm::cl;

enum class Family : uint8_t { kAmd, kCpu, kNvidia, kSpirv };

struct CommandLine {
  cl::opt<std::string> input{cl::Positional, cl::Required,
                             cl::desc("<bitcode>")};
  cl::opt<std::string> output{
      "o", cl::desc("The file for the code; none generates no code")};
  cl::opt<std::string> metadata{"metadata", cl::Required,
                                cl::desc("The file for the metadata")};
  cl::opt<Family> family{
      "family", cl::Required,
      cl::values(clEnumValN(Family::kAmd, "amd", "AMD GPUs"),
                 clEnumValN(Family::kCpu, "cpu", "x86-64"),
                 clEnumValN(Family::kNvidia, "nvidia", "NVIDIA GPUs"),
                 clEnumValN(Family::kSpirv, "spirv", "SPIR-V"))};
  cl::opt<std::string> processor{"processor"};
  cl::list<std::string> libraries{"library"};
  cl::opt<unsigned> optimization_level{"optimization_level", cl::init(3)};
  cl::opt<bool> fast_math{"fast_math"};
  cl::opt<bool> checked{"checked"};
  cl::opt<bool> keep_debug_info{"keep_debug_info"};
};

llvm::Error WriteFile(llvm::StringRef path, llvm::StringRef content) {
  return llvm::writeToOutput(path, [&](llvm::raw_ostream& stream) {
    stream << content;
    return llvm::Error::success();
  });
}

llvm::Expected<std::string> GenerateCode(Family family,
                                         Compilation& compilation) {
  switch (family) {
    case Family::kAmd:
      return CompileForAmd(compilation);
    case Family::kCpu:
      return CompileForCpu(compilation);
    case Family::kNvidia:
      return CompileForNvidia(compilation);
    case Family::kSpirv:
      break;
  }
  return CompileForSpirv(compilation);
}

llvm::Error Run(const CommandLine& flags) {
  llvm::LLVMContext context;
  CaptureDiagnostics(context, llvm::errs());
  llvm::SMDiagnostic parse_error;
  const std::unique_ptr<llvm::Module> module =
      llvm::parseIRFile(flags.input, parse_error, context);
  if (module == nullptr) {
    return llvm::createStringError(parse_error.getMessage());
  }
  Compilation compilation(
      *module, {.processor = flags.processor,
                .libraries = {flags.libraries.begin(), flags.libraries.end()},
                .optimization_level = flags.optimization_level,
                .fast_math = flags.fast_math,
                .checked = flags.checked,
                .keep_debug_info = flags.keep_debug_info});
  InternalizeFunctions(*module);
  if (llvm::Error error =
          WriteFile(flags.metadata, CollectModuleInfo(compilation))) {
    return error;
  }
  if (flags.output.empty()) return llvm::Error::success();

  // Diagnostics need the line tables.
  if (!flags.keep_debug_info) llvm::stripNonLineTableDebugInfo(*module);
  KeepRoundedArithmeticExact(*module);
  // The CPU has NVIDIA's triple until its passes run.
  if (flags.family != Family::kCpu) RedirectMathBuiltins(*module);
  llvm::Expected<std::string> code = GenerateCode(flags.family, compilation);
  return code ? WriteFile(flags.output, *code) : code.takeError();
}

}  // namespace
}  // namespace accel::passes

int main(int argc, char** argv) {
  // NOLINTNEXTLINE(misc-const-correctness): parsing writes to it.
  accel::passes::CommandLine flags;
  llvm::cl::ParseCommandLineOptions(argc, argv);
  if (llvm::Error error = accel::passes::Run(flags)) {
    llvm::errs() << llvm::toString(std::move(error)) << "\n";
    return 1;
  }
  return 0;
}
