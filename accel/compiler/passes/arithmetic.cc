#include "accel/compiler/passes/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace accel::passes {
namespace {

using ::llvm::APInt;
using ::llvm::Instruction;
using ::llvm::Value;

// Replaces each instruction of `module` for which `lower` returns a value.
void ReplaceInstructions(llvm::Module& module, Value* (*lower)(Instruction&)) {
  for (llvm::Function& function : module) {
    for (Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      if (Value* const replacement = lower(instruction)) {
        instruction.replaceAllUsesWith(replacement);
        instruction.eraseFromParent();
      }
    }
  }
}

Value* LowerConversion(Instruction& conversion) {
  const bool is_signed = llvm::isa<llvm::FPToSIInst>(conversion);
  if (!is_signed && !llvm::isa<llvm::FPToUIInst>(conversion)) return nullptr;
  llvm::IRBuilder<> builder(&conversion);
  Value* source = conversion.getOperand(0);
  // The bounds do not fit in a 16-bit format.
  if (source->getType()->getScalarSizeInBits() < 32) {
    source = builder.CreateFPExt(
        source, source->getType()->getWithNewType(builder.getFloatTy()));
  }
  const unsigned bits =
      std::max(32U, conversion.getType()->getScalarSizeInBits());
  llvm::Type* const type = conversion.getType()->getWithNewBitWidth(bits);
  const auto select = [&](Value* condition, const APInt& value,
                          Value* otherwise) {
    return builder.CreateSelect(condition, llvm::ConstantInt::get(type, value),
                                otherwise);
  };
  const auto get_bound = [&](double value) {
    return llvm::ConstantFP::get(source->getType(), value);
  };

  const double limit = std::ldexp(1.0, is_signed ? bits - 1 : bits);
  const APInt top_bit = APInt::getSignMask(bits);
  const APInt zero = APInt::getZero(bits);
  const bool is_wide =
      bits > 32 || source->getType()->getScalarSizeInBits() > 32;
  Value* result = is_signed ? builder.CreateFPToSI(source, type)
                            : builder.CreateFPToUI(source, type);
  result =
      select(builder.CreateFCmpOLT(source, get_bound(is_signed ? -limit : 0)),
             is_signed ? top_bit : zero, result);
  result = select(builder.CreateFCmpOGE(source, get_bound(limit)),
                  is_signed ? ~top_bit : ~zero, result);
  result = select(builder.CreateFCmpUNO(source, source),
                  is_wide ? top_bit : zero, result);
  return builder.CreateTrunc(result, conversion.getType());
}

Value* LowerGpuConversion(Instruction& conversion) {
  const bool is_signed = llvm::isa<llvm::FPToSIInst>(conversion);
  if (!is_signed && !llvm::isa<llvm::FPToUIInst>(conversion)) return nullptr;
  Value* const source = conversion.getOperand(0);
  if (!source->getType()->isFloatTy() ||
      conversion.getType()->getIntegerBitWidth() > 32) {
    return LowerConversion(conversion);
  }
  llvm::IRBuilder<> builder(&conversion);
  Value* const result = builder.CreateIntrinsic(
      builder.getInt32Ty(),
      is_signed ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat,
      source);
  return builder.CreateTrunc(result, conversion.getType());
}

template <bool kOverflowTraps>
Value* LowerDivision(Instruction& division) {
  if (!division.isIntDivRem()) return nullptr;
  const auto opcode = static_cast<Instruction::BinaryOps>(division.getOpcode());
  Value* const dividend = division.getOperand(0);
  Value* const divisor = division.getOperand(1);
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(divisor);
      constant != nullptr && !constant->isZero() && !constant->isMinusOne()) {
    return nullptr;
  }
  llvm::IRBuilder<> builder(&division);
  llvm::Type* const type = division.getType();
  Value* const all_ones = llvm::Constant::getAllOnesValue(type);
  Value* const is_zero = builder.CreateIsNull(divisor);
  Value* would_trap = is_zero;
  if (kOverflowTraps &&
      (opcode == Instruction::SDiv || opcode == Instruction::SRem)) {
    Value* const minimum = llvm::ConstantInt::get(
        type, APInt::getSignMask(type->getScalarSizeInBits()));
    Value* const is_minimum = builder.CreateICmpEQ(dividend, minimum);
    would_trap = builder.CreateOr(
        is_zero,
        builder.CreateAnd(is_minimum, builder.CreateICmpEQ(divisor, all_ones)));
  }
  Value* const result = builder.CreateBinOp(
      opcode, dividend,
      builder.CreateSelect(would_trap, llvm::ConstantInt::get(type, 1),
                           divisor));
  return builder.CreateSelect(is_zero, all_ones, result);
}

Value* LowerShift(Instruction& shift) {
  if (!shift.isShift() || llvm::isa<llvm::Constant>(shift.getOperand(1))) {
    return nullptr;
  }
  llvm::IRBuilder<> builder(&shift);
  llvm::Type* const type = shift.getType();
  Value* const value = shift.getOperand(0);
  Value* const count = shift.getOperand(1);
  Value* const max_count =
      llvm::ConstantInt::get(type, type->getScalarSizeInBits() - 1);
  Value* const is_in_range = builder.CreateICmpULE(count, max_count);
  if (shift.isArithmeticShift()) {
    return builder.CreateAShr(
        value, builder.CreateSelect(is_in_range, count, max_count));
  }
  return builder.CreateSelect(is_in_range, builder.Insert(shift.clone()),
                              llvm::Constant::getNullValue(type));
}

}  // namespace

void SaturateConversions(llvm::Module& module) {
  ReplaceInstructions(module, LowerConversion);
}

void GuardDivisions(llvm::Module& module) {
  ReplaceInstructions(module, LowerDivision</*kOverflowTraps=*/true>);
}

void ClampShifts(llvm::Module& module) {
  ReplaceInstructions(module, LowerShift);
}

void DefineGpuArithmetic(llvm::Module& module) {
  ClampShifts(module);
  ReplaceInstructions(module, LowerGpuConversion);
  ReplaceInstructions(module, LowerDivision</*kOverflowTraps=*/false>);
}

}  // namespace accel::passes
