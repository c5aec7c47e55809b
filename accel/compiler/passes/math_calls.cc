#include "accel/compiler/passes/math_calls.h"

#include <string>

#include "accel/compiler/passes/instructions.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

namespace accel::passes {
namespace {

// The functions that both libraries have under C's names.
constexpr llvm::StringRef kLibraryFunctions[] = {
    "acos",  "acosh", "asin", "asinh", "atan",      "atan2",     "atanh",
    "cbrt",  "cos",   "cosh", "erf",   "erfc",      "exp",       "exp10",
    "exp2",  "expm1", "fdim", "hypot", "lgamma",    "log",       "log10",
    "log1p", "log2",  "logb", "pow",   "nextafter", "remainder", "sin",
    "sinh",  "tan",   "tanh", "tgamma"};

// Returns "sin" for llvm.sin.f32, sinf and sin. Returns an empty name if the
// libraries have no counterpart of `function`.
llvm::StringRef GetLibraryName(const llvm::Function& function) {
  const llvm::Type* const type = function.getReturnType();
  if (!function.isDeclaration() || !(type->isFloatTy() || type->isDoubleTy())) {
    return "";
  }
  llvm::StringRef name = function.getName();
  if (name.consume_front("llvm.")) {
    name = name.split('.').first;
  } else if (type->isFloatTy() && !name.consume_back("f")) {
    return "";
  }
  return llvm::is_contained(kLibraryFunctions, name) ? name : "";
}

}  // namespace

void RedirectMathBuiltins(llvm::Module& module) {
  const bool is_amd = module.getTargetTriple().isAMDGPU();
  if (!is_amd && !module.getTargetTriple().isNVPTX()) return;
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    const llvm::StringRef name = GetLibraryName(function);
    if (name.empty()) continue;
    const bool is_float = function.getReturnType()->isFloatTy();
    const std::string symbol =
        is_amd ? ("__ocml_" + name + (is_float ? "_f32" : "_f64")).str()
               : ("__nv_" + name + (is_float ? "f" : "")).str();
    function.replaceAllUsesWith(
        module.getOrInsertFunction(symbol, function.getFunctionType())
            .getCallee());
    function.eraseFromParent();
  }
}

void KeepRoundedArithmeticExact(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!function.getName().starts_with("_ZN7__accel13DivideExactly") &&
        !function.getName().starts_with("_ZN7__accel11SqrtExactly")) {
      continue;
    }
    for (auto* instruction : CollectInstructions<llvm::Instruction>(function)) {
      if (llvm::isa<llvm::FPMathOperator>(instruction)) {
        instruction->copyFastMathFlags(llvm::FastMathFlags());
      }
    }
  }
}

}  // namespace accel::passes
