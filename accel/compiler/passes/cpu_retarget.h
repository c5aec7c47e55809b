// Replaces what is specific to NVPTX in the front end's module.

#ifndef ACCEL_COMPILER_PASSES_CPU_RETARGET_H_
#define ACCEL_COMPILER_PASSES_CPU_RETARGET_H_

namespace llvm {
class Module;
}  // namespace llvm

namespace accel::passes::cpu {

// Moves all variables to address space 0, with shared memory thread-local.
// Removes NVPTX's attributes and `noalias`, and lowers barriers, printf
// and assertions. A kernel's struct parameters become read-only. Kernels keep
// their calling convention, which identifies them.
void Retarget(llvm::Module& module);

// Reports an error for each construct that Retarget() leaves and x86-64 lacks,
// and for each function with too many local variables. Call it after dead code
// has been removed.
void ReportUnsupportedCode(const llvm::Module& module);

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_RETARGET_H_
