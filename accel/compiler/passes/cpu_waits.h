// Prepares a module's waits for the optimizer: they must be in the kernel's own
// body to become the boundaries of phases.

#ifndef ACCEL_COMPILER_PASSES_CPU_WAITS_H_
#define ACCEL_COMPILER_PASSES_CPU_WAITS_H_

namespace llvm {
class Module;
}  // namespace llvm

namespace accel::passes::cpu {

// Marks as `alwaysinline` each function that may wait or access volatile
// memory, and each that may read a thread's indices and is not `noinline`. With
// `inline_all`, marks every function of the user's.
void MarkFunctionsToInline(llvm::Module& module, bool inline_all);

// Adds the waits that a GPU's scheduling implies: around each volatile access
// to memory that other threads can see, which converged lanes execute together;
// at the end of an iteration, where lanes reconverge; and in a spin loop. Local
// variables must be in SSA form, and constants propagated.
void InsertImplicitWaits(llvm::Module& module);

// Sets the order operand of each wait to its position in the source. Call it
// after inlining and before any pass that reorders basic blocks.
void NumberWaits(llvm::Module& module);

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_WAITS_H_
