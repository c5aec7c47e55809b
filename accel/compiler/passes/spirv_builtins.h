// The address spaces and built-in functions of LLVM's SPIR-V back end.

#ifndef ACCEL_COMPILER_PASSES_SPIRV_BUILTINS_H_
#define ACCEL_COMPILER_PASSES_SPIRV_BUILTINS_H_

#include <cstdint>
#include <string>

#include "llvm/IR/IRBuilder.h"

namespace accel::passes::spirv {

inline constexpr unsigned kPrivateAddressSpace = 0;
inline constexpr unsigned kGlobalAddressSpace = 1;
inline constexpr unsigned kConstantAddressSpace = 2;
inline constexpr unsigned kSharedAddressSpace = 3;
inline constexpr unsigned kGenericAddressSpace = 4;

// The values of SPIR-V's Scope operand.
enum Scope : uint32_t {
  kCrossDevice = 0,
  kDevice = 1,
  kWorkgroup = 2,
  kSubgroup = 3,
};

// Emits a call of the built-in function `name`, which is an OpenCL C function
// or "__spirv_" and an instruction. Integer arguments are unsigned.
llvm::CallInst* CallBuiltin(llvm::IRBuilderBase& builder, llvm::StringRef name,
                            llvm::Type* result_type,
                            llvm::ArrayRef<llvm::Value*> arguments);

// Returns the unmangled name of `function` if the back end translates calls of
// it to instructions, and otherwise an empty string.
std::string GetBuiltinName(const llvm::Function& function);

// Returns the variable that represents a kernel's trap flag until
// LowerKernelInterface() replaces it with a parameter.
llvm::GlobalVariable& GetTrapFlag(llvm::Module& module);

// Emits a call of OpenCL's printf.
void EmitPrintf(llvm::IRBuilderBase& builder, llvm::StringRef format,
                llvm::SmallVector<llvm::Value*> arguments);

// Emits a barrier for the threads of `scope` that orders shared and global
// memory.
void EmitBarrier(llvm::IRBuilderBase& builder, Scope scope);

// Returns whether `instruction` is a barrier for the threads of `scope`.
bool IsBarrier(const llvm::Instruction& instruction, Scope scope);

}  // namespace accel::passes::spirv

#endif  // ACCEL_COMPILER_PASSES_SPIRV_BUILTINS_H_
