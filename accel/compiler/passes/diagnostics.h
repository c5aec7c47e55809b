// Errors and remarks about the user's source, in the form that compilers use.

#ifndef ACCEL_COMPILER_PASSES_DIAGNOSTICS_H_
#define ACCEL_COMPILER_PASSES_DIAGNOSTICS_H_

#include <string>

#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Function;
class Instruction;
class LLVMContext;
class Module;
class raw_ostream;
}  // namespace llvm

namespace accel::passes {

// Writes the diagnostics of `context` to `log`, which must outlive it. Without
// this, LLVM prints them and exits on the first error.
void CaptureDiagnostics(llvm::LLVMContext& context, llvm::raw_ostream& log);

// Returns "file:line" for `instruction`. For code that was inlined from accel's
// or the system's headers, that is the user's call. Returns the function's name
// if there is no debug information.
std::string GetSourceLocation(const llvm::Instruction& instruction);
std::string GetSourceLocation(const llvm::Function& function);

// Reports `message`, such as "SPIR-V does not support recursion", at the
// source location of the first argument. The compilation continues, and fails
// at CheckNoErrors().
void ReportError(const llvm::Instruction& instruction,
                 const llvm::Twine& message);
void ReportError(const llvm::Function& function, const llvm::Twine& message);

// Adds `message` to the build log, as for a slow fallback.
void ReportRemark(const llvm::Function& function, const llvm::Twine& message);

// Fails if an error has been reported in the context of `module`.
llvm::Error CheckNoErrors(const llvm::Module& module);

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_DIAGNOSTICS_H_
