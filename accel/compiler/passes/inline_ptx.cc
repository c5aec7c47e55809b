#include "accel/compiler/passes/inline_ptx.h"

#include <cstddef>
#include <string>
#include <vector>

#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/ptx_instructions.h"
#include "accel/compiler/passes/ptx_parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"

namespace accel::passes {
namespace {

using llvm::Value;

// The attribute of an asm call that names the instruction that is unsupported.
constexpr char kUnsupportedAttribute[] = "accel-unsupported-instruction";

std::string GetOperandName(size_t index) { return "$" + std::to_string(index); }

// Creates a register for each operand of `call`, and initializes the inputs.
// Returns the types of the outputs.
llvm::SmallVector<llvm::Type*> BindOperands(llvm::CallInst& call,
                                            llvm::IRBuilderBase& builder,
                                            ptx::Registers& registers) {
  llvm::SmallVector<llvm::Type*> output_types(call.getType()->subtypes());
  if (!call.getType()->isStructTy()) {
    output_types.assign(call.getType()->isVoidTy() ? 0 : 1, call.getType());
  }
  const auto constraints =
      llvm::cast<llvm::InlineAsm>(call.getCalledOperand())->ParseConstraints();
  unsigned argument_index = 0;
  for (const auto [index, constraint] : llvm::enumerate(constraints)) {
    if (constraint.Type == llvm::InlineAsm::isClobber) break;
    llvm::AllocaInst* variable = ptx::DeclareRegister(
        GetOperandName(index), *call.getFunction(), registers);
    if (constraint.Type != llvm::InlineAsm::isInput) continue;
    // An input whose constraint is a number shares that output's register.
    if (size_t output_index = 0;
        llvm::to_integer(constraint.Codes[0], output_index)) {
      variable = registers[GetOperandName(output_index)];
      registers[GetOperandName(index)] = variable;
    }
    Value* argument = call.getArgOperand(argument_index++);
    const bool is_immediate =
        constraint.Codes[0] == "n" || constraint.Codes[0] == "i";
    if (is_immediate && argument->getType()->isIntegerTy()) {
      argument = builder.CreateSExt(argument, builder.getInt64Ty());
    }
    builder.CreateStore(ptx::ConvertToBits(builder, argument), variable);
  }
  return output_types;
}

// Returns whether each operand of `call` is a value that fits in a register.
bool HasOnlyRegisterOperands(const llvm::CallInst& call) {
  const auto fits = [&](llvm::Type* type) {
    return type->isVoidTy() ||
           call.getDataLayout().getTypeSizeInBits(type) <= 64;
  };
  const auto* assembly = llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
  return !assembly->getConstraintString().contains('*') &&
         llvm::all_of(call.getFunctionType()->params(), fits) &&
         (call.getType()->isStructTy()
              ? llvm::all_of(call.getType()->subtypes(), fits)
              : fits(call.getType()));
}

// Returns whether the target's back end should get `call` unchanged.
bool IsNativeAssembly(const llvm::CallInst& call,
                      const std::vector<ptx::Statement>& statements) {
  // AMD's mnemonics, such as v_add_f32, have an underscore, and PTX's have
  // none.
  if (!statements.empty()) return statements[0].opcode.contains('_');
  // The back ends abort on PTX's constraints.
  const bool has_operands = !call.arg_empty() || !call.getType()->isVoidTy();
  return !has_operands || !HasOnlyRegisterOperands(call);
}

// `registers` holds the carry flag, which outlasts one asm statement.
void LowerCall(llvm::CallInst& call, NativeAssembly native_assembly,
               ptx::Registers& registers) {
  const auto* assembly = llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
  const auto statements = ptx::ParseStatements(assembly->getAsmString());
  if (native_assembly == NativeAssembly::kKeep &&
      IsNativeAssembly(call, statements)) {
    return;
  }
  const auto mark_unsupported = [&](const std::string& instruction) {
    call.addFnAttr(llvm::Attribute::get(call.getContext(),
                                        kUnsupportedAttribute, instruction));
  };
  if (!HasOnlyRegisterOperands(call)) {
    return mark_unsupported("with a memory or 128-bit operand");
  }
  llvm::IRBuilder<> builder(&call);
  const auto output_types = BindOperands(call, builder, registers);
  for (const ptx::Statement& statement : statements) {
    if (ptx::EmitStatement(statement, builder, registers)) continue;
    std::vector<std::string> name = {statement.opcode};
    name.append_range(statement.modifiers);
    return mark_unsupported("'" + llvm::join(name, ".") + "'");
  }
  if (statements.empty() &&
      assembly->getConstraintString().contains("memory")) {
    builder.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent,
                        llvm::SyncScope::SingleThread);
  }
  Value* result = llvm::PoisonValue::get(call.getType());
  for (const auto [index, type] : llvm::enumerate(output_types)) {
    Value* const output = ptx::ConvertFromBits(
        builder,
        builder.CreateLoad(builder.getInt64Ty(),
                           registers[GetOperandName(index)]),
        type);
    result = call.getType()->isStructTy()
                 ? builder.CreateInsertValue(result, output, index)
                 : output;
  }
  ReplaceInstruction(call, result);
}

}  // namespace

void LowerInlinePtx(llvm::Module& module, NativeAssembly native_assembly) {
  for (llvm::Function& function : module) {
    ptx::Registers registers;
    for (auto* call : CollectInstructions<llvm::CallInst>(function)) {
      if (call->isInlineAsm()) LowerCall(*call, native_assembly, registers);
    }
  }
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!function.getName().starts_with(ptx::kPrimitivePrefix)) continue;
    function.addFnAttr(llvm::Attribute::AlwaysInline);
    if (function.use_empty()) function.eraseFromParent();
  }
}

void ReportInlineAssembly(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (const auto* call : CollectInstructions<llvm::CallInst>(function)) {
      if (!call->hasFnAttr(kUnsupportedAttribute)) continue;
      ReportError(
          *call, "this target does not support the inline assembly " +
                     call->getFnAttr(kUnsupportedAttribute).getValueAsString());
    }
  }
}

}  // namespace accel::passes
