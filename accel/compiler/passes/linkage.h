// Which symbols a module exports, and which it lacks.

#ifndef ACCEL_COMPILER_PASSES_LINKAGE_H_
#define ACCEL_COMPILER_PASSES_LINKAGE_H_

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace llvm {
class Function;
class Module;
class Value;
}  // namespace llvm

namespace accel::passes {

// Returns whether `function` is the definition of a `__global__` function.
bool IsKernel(const llvm::Function& function);

// Return whether `callee` is the marker of dialect/library/grid_barrier.h, or
// the wait of dialect/dependent_launch.h.
bool IsGridBarrierMarker(const llvm::Value& callee);
bool IsDependencyWait(const llvm::Value& callee);

// Returns the functions that contain a call whose callee `matches`.
llvm::SmallVector<const llvm::Function*> FindDirectCallers(
    const llvm::Module& module, bool (*matches)(const llvm::Value& callee));

// Makes every function internal, except for kernels and those marked `used`. A
// module is a whole program, so the rest can be inlined or deleted.
void InternalizeFunctions(llvm::Module& module);

// Reports an error at each call of a function that has no definition, unless it
// is an intrinsic or `is_provided` accepts its symbol.
void ReportUndefinedFunctions(
    const llvm::Module& module,
    llvm::function_ref<bool(llvm::StringRef symbol)> is_provided);

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_LINKAGE_H_
