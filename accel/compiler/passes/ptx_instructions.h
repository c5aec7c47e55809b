// Translates single PTX instructions to LLVM IR.

#ifndef ACCEL_COMPILER_PASSES_PTX_INSTRUCTIONS_H_
#define ACCEL_COMPILER_PASSES_PTX_INSTRUCTIONS_H_

#include <string>

#include "accel/compiler/passes/ptx_parser.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/IRBuilder.h"

namespace accel::passes::ptx {

// The start of the names of the functions in dialect/ptx_primitives.h.
inline constexpr char kPrimitivePrefix[] = "__accel_ptx_";

// The name of the carry flag among the registers.
inline constexpr char kCarryFlag[] = "CC.CF";

// Maps a register's name to a local i64 that holds its bits, zero-extended.
using Registers = llvm::StringMap<llvm::AllocaInst*>;

// Adds the register `name` to `registers`, with a new variable in `function`.
llvm::AllocaInst* DeclareRegister(llvm::StringRef name,
                                  llvm::Function& function,
                                  Registers& registers);

// Conversions between a value of up to 64 bits and the i64 of a register.
llvm::Value* ConvertToBits(llvm::IRBuilderBase& builder, llvm::Value* value);
llvm::Value* ConvertFromBits(llvm::IRBuilderBase& builder, llvm::Value* bits,
                             llvm::Type* type);

// Emits `statement` at `builder`, and leaves that after the new code. Returns
// false, with valid but meaningless code emitted, if an opcode, a modifier or
// an operand is not supported.
bool EmitStatement(const Statement& statement, llvm::IRBuilderBase& builder,
                   Registers& registers);

}  // namespace accel::passes::ptx

#endif  // ACCEL_COMPILER_PASSES_PTX_INSTRUCTIONS_H_
