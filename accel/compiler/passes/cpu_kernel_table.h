// Generates the exports that accel/cpu_abi.h describes.

#ifndef ACCEL_COMPILER_PASSES_CPU_KERNEL_TABLE_H_
#define ACCEL_COMPILER_PASSES_CPU_KERNEL_TABLE_H_

namespace llvm {
class Module;
}  // namespace llvm

namespace accel::passes::cpu {

// Replaces each kernel with a function of the same name that runs a block, and
// adds the table of these. A kernel's threads run as loops or, with a remark,
// as fibers.
void CreateKernelTable(llvm::Module& module);

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_KERNEL_TABLE_H_
