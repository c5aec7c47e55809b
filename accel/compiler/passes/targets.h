// The pipeline of each target. Each returns the code that it generated.

#ifndef ACCEL_COMPILER_PASSES_TARGETS_H_
#define ACCEL_COMPILER_PASSES_TARGETS_H_

#include <string>

#include "accel/compiler/passes/compilation.h"
#include "llvm/Support/Error.h"

namespace accel::passes {

// Returns a relocatable object.
llvm::Expected<std::string> CompileForAmd(Compilation& compilation);

// Returns a relocatable object. The module is the front end's for NVPTX.
llvm::Expected<std::string> CompileForCpu(Compilation& compilation);

// Returns PTX.
llvm::Expected<std::string> CompileForNvidia(Compilation& compilation);

// Returns a SPIR-V module.
llvm::Expected<std::string> CompileForSpirv(Compilation& compilation);

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_TARGETS_H_
