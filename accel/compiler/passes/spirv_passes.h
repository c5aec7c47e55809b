// The passes of the SPIR-V target, in the order in which spirv.cc runs them.
// Each reports what it cannot translate with ReportError.

#ifndef ACCEL_COMPILER_PASSES_SPIRV_PASSES_H_
#define ACCEL_COMPILER_PASSES_SPIRV_PASSES_H_

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace accel::passes::spirv {

// Clang stores a kernel's pointer parameters as global pointers and loads them
// as generic ones. This adds the cast, without which they become integers.
void CastPointerParameters(llvm::Function& kernel);

// Keeps the optimizer from changing the calls of printf.
void PreparePrintf(llvm::Module& module);

// Makes the optimizer inline every function that is not recursive into the
// kernels. The passes that take a kernel rely on that.
void RequireInlining(llvm::Module& module);

// Replaces the address of each function with a number, and each indirect call
// with a switch over direct calls. Returns whether `module` has changed.
bool LowerFunctionPointers(llvm::Module& module);

// Replaces the calls of C's printf with calls of OpenCL's.
void LowerPrintf(llvm::Function& kernel);

// Reports the calls that are left, other than those of built-in functions.
void CheckCalls(llvm::Function& kernel);

// Replaces memcpy, memmove and memset with loads and stores.
void ExpandMemoryIntrinsics(llvm::Function& kernel);

// Loads and stores each pointer as an integer, so that merging adjacent
// accesses creates no vector of pointers, which SPIR-V lacks.
void AccessPointersAsIntegers(llvm::Function& kernel);

// Makes the lanes of a warp execute each volatile access to shared memory
// together, and makes volatile loads of global memory bypass the L1 cache.
void LowerVolatileAccesses(llvm::Function& kernel);

// Exports the variables, and moves the addresses in their initializers to code
// that runs at the start of a kernel.
void LowerVariables(llvm::Module& module);

// Replaces the instructions and intrinsics that the back end rejects or
// translates incorrectly, and fuses multiplications into additions.
void LegalizeInstructions(llvm::Function& kernel);

// SPIR-V requires all threads of a block to execute the same barriers, whereas
// CUDA does not wait for threads that have returned. If a barrier of `kernel`
// may be reached by only some threads, this turns the kernel into a loop with
// barriers, in which returned threads stay until all have returned.
void MakeBarriersUniform(llvm::Function& kernel);

// Replaces integers of up to 128 bits with those of 8, 16, 32 and 64 bits.
// `kernel` must have no switch.
void LegalizeIntegers(llvm::Function& kernel);

// Replaces `kernel` with a function of the same name, in which a bool parameter
// is a byte, and the `extern __shared__` array and the trap flag are last
// parameters. If it uses warps, it requires sub-groups of 32.
void LowerKernelInterface(llvm::Function& kernel);

}  // namespace accel::passes::spirv

#endif  // ACCEL_COMPILER_PASSES_SPIRV_PASSES_H_
