// Gives arithmetic that C++ leaves undefined the results of NVIDIA's GPUs. Run
// these before the optimizer, which assumes that such cases do not occur.

#ifndef ACCEL_COMPILER_PASSES_ARITHMETIC_H_
#define ACCEL_COMPILER_PASSES_ARITHMETIC_H_

namespace llvm {
class Module;
}  // namespace llvm

namespace accel::passes {

// Makes each conversion from floating point to an integer saturate. NaN becomes
// 0 or, if either type has 64 bits, the value with only the top bit set. A
// conversion to 8 or 16 bits truncates the 32-bit result. Emits only
// conversions, comparisons and selects, which every target can vectorize.
void SaturateConversions(llvm::Module& module);

// Makes an integer division or remainder by 0 return a value with all bits set,
// and the signed division of the minimum by -1 wrap.
void GuardDivisions(llvm::Module& module);

// Makes a shift by the operand's width or more shift out every bit.
void ClampShifts(llvm::Module& module);

// Does all three for AMD's and Intel's GPUs, in fewer instructions. Their
// conversion from float to 32 bits saturates, so it becomes llvm.fptosi.sat or
// llvm.fptoui.sat, and their division of the minimum by -1 wraps.
void DefineGpuArithmetic(llvm::Module& module);

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_ARITHMETIC_H_
