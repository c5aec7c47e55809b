// Passes for the math functions. Run them before inlining and before
// Compilation::LinkLibraries().

#ifndef ACCEL_COMPILER_PASSES_MATH_CALLS_H_
#define ACCEL_COMPILER_PASSES_MATH_CALLS_H_

namespace llvm {
class Module;
}  // namespace llvm

namespace accel::passes {

// Redirects the calls of builtins such as __builtin_sinf to libdevice or to
// ROCm's library, depending on the module's triple. NVIDIA's and AMD's back
// ends lack those functions, or approximate them. Other modules stay unchanged.
void RedirectMathBuiltins(llvm::Module& module);

// Removes the flags of --use_fast_math from the division and the square root on
// which dialect/rounded_arithmetic.h builds intrinsics such as __fdiv_rn.
void KeepRoundedArithmeticExact(llvm::Module& module);

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_MATH_CALLS_H_
