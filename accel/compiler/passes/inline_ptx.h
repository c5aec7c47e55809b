// Lets the targets other than NVIDIA's run common inline PTX.

#ifndef ACCEL_COMPILER_PASSES_INLINE_PTX_H_
#define ACCEL_COMPILER_PASSES_INLINE_PTX_H_

#include <cstdint>

namespace llvm {
class Module;
}  // namespace llvm

namespace accel::passes {

// What becomes of assembly that is empty or not PTX.
enum class NativeAssembly : uint8_t { kKeep, kReject };

// Replaces each asm statement of `module` with ordinary instructions and calls
// of the functions in dialect/ptx_primitives.h. Run it before any pass that
// removes unused functions.
//
// A statement that it cannot translate stays, for ReportInlineAssembly().
void LowerInlinePtx(llvm::Module& module, NativeAssembly native_assembly);

// Reports the statements that LowerInlinePtx() could not translate. Run it
// after the optimizer, so that code that cannot be reached is no error.
void ReportInlineAssembly(llvm::Module& module);

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_INLINE_PTX_H_
