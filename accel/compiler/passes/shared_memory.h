// Passes over shared memory that the AMD and the SPIR-V target both run.

#ifndef ACCEL_COMPILER_PASSES_SHARED_MEMORY_H_
#define ACCEL_COMPILER_PASSES_SHARED_MEMORY_H_

namespace llvm {
class GlobalVariable;
class Module;
}  // namespace llvm

namespace accel::passes {

// Returns whether `variable` is declared `extern __shared__`.
bool IsDynamicSharedArray(const llvm::GlobalVariable& variable);

// Replaces the `extern __shared__` arrays of `module` with one that is aligned
// to at least 16 bytes. They all start at the same address, but the optimizer
// assumes that distinct variables do not overlap.
void MergeDynamicSharedArrays(llvm::Module& module);

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_SHARED_MEMORY_H_
