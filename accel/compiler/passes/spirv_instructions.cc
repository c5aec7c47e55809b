// Rewrites single instructions that LLVM's SPIR-V back end cannot translate.

#include <cstdint>
#include <utility>

#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/spirv_builtins.h"
#include "accel/compiler/passes/spirv_passes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

namespace accel::passes::spirv {
namespace {

namespace Intrinsic = llvm::Intrinsic;  // NOLINT(*-naming)
using llvm::Instruction;
using llvm::Value;
using Builder = llvm::IRBuilderBase;

unsigned GetWidth(const Value* value) {
  return value->getType()->getScalarSizeInBits();
}

// Reverses the order of the groups of `group_width` bits in `value`, by
// swapping ever smaller halves.
Value* EmitReversal(Builder& b, Value* value, unsigned group_width) {
  const unsigned width = llvm::bit_ceil(GetWidth(value));
  Value* result =
      b.CreateZExt(value, value->getType()->getWithNewBitWidth(width));
  for (unsigned half = width / 2; half >= group_width; half /= 2) {
    const llvm::APInt mask = llvm::APInt::getSplat(
        width, llvm::APInt::getLowBitsSet(2 * half, half));
    Value* const low = b.CreateShl(b.CreateAnd(result, mask), half);
    result = b.CreateOr(low, b.CreateAnd(b.CreateLShr(result, half), mask));
  }
  return b.CreateTrunc(b.CreateLShr(result, width - GetWidth(value)),
                       value->getType());
}

Value* EmitFunnelShift(Builder& b, llvm::IntrinsicInst& call) {
  const auto make_constant = [&](unsigned value) {
    return llvm::ConstantInt::get(call.getType(), value);
  };
  const unsigned width = GetWidth(&call);
  Value* const count = b.CreateURem(call.getOperand(2), make_constant(width));
  Value* const complement = b.CreateSub(make_constant(width - 1), count);
  Value* const high = call.getOperand(0);
  Value* const low = call.getOperand(1);
  const bool is_left = call.getIntrinsicID() == Intrinsic::fshl;
  Value* const high_part = is_left
                               ? b.CreateShl(high, count)
                               : b.CreateShl(b.CreateShl(high, 1), complement);
  return b.CreateOr(high_part,
                    is_left ? b.CreateLShr(b.CreateLShr(low, 1), complement)
                            : b.CreateLShr(low, count));
}

// Computes an operation with an overflow flag in twice the width.
Value* EmitWithOverflow(Builder& b, llvm::WithOverflowInst& call) {
  llvm::Type* const type = call.getLHS()->getType();
  const auto extend = [&](Value* value) {
    return b.CreateIntCast(value, type->getWithNewBitWidth(2 * GetWidth(value)),
                           call.isSigned());
  };
  Value* const x = extend(call.getLHS());
  Value* const exact =
      b.CreateBinOp(call.getBinaryOp(), x, extend(call.getRHS()));
  Value* const wrapped = b.CreateTrunc(exact, type);
  Value* const overflows = b.CreateICmpNE(extend(wrapped), exact);
  Value* const empty = llvm::PoisonValue::get(call.getType());
  return b.CreateInsertValue(b.CreateInsertValue(empty, wrapped, 0), overflows,
                             1);
}

// Computes ctpop, ctlz or cttz of any width from those of 64 bits.
Value* EmitBitCount(Builder& b, Intrinsic::ID id, Value* value) {
  const unsigned width = GetWidth(value);
  const unsigned padded_width = llvm::alignTo(width, 64);
  Value* const padded = b.CreateZExt(value, b.getIntNTy(padded_width));
  Value* count = b.getInt64(0);
  for (unsigned offset = 0; offset < padded_width; offset += 64) {
    const unsigned shift =
        id == Intrinsic::ctlz ? padded_width - 64 - offset : offset;
    Value* const word =
        b.CreateTrunc(b.CreateLShr(padded, shift), b.getInt64Ty());
    if (id == Intrinsic::ctpop) {
      count = b.CreateAdd(count, b.CreateUnaryIntrinsic(id, word));
    } else {
      // A word counts if all earlier ones are zero.
      Value* const sum =
          b.CreateAdd(count, b.CreateBinaryIntrinsic(id, word, b.getFalse()));
      count =
          b.CreateSelect(b.CreateICmpEQ(count, b.getInt64(offset)), sum, count);
    }
  }
  count =
      id == Intrinsic::ctlz
          ? b.CreateSub(count, b.getInt64(padded_width - width))
          : b.CreateBinaryIntrinsic(Intrinsic::umin, count, b.getInt64(width));
  return b.CreateZExtOrTrunc(count, value->getType());
}

// Expands an intrinsic that OpenCL has only for 8, 16, 32 and 64 bits. Returns
// null if there is no expansion.
Value* ExpandForAnyWidth(Builder& b, llvm::IntrinsicInst& call) {
  Value* const x = call.getOperand(0);
  if (auto* extremum = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&call)) {
    Value* const y = extremum->getRHS();
    return b.CreateSelect(b.CreateICmp(extremum->getPredicate(), x, y), x, y);
  }
  switch (call.getIntrinsicID()) {
    case Intrinsic::abs: {
      Value* const negated = b.CreateNeg(x);
      return b.CreateSelect(b.CreateIsNeg(x), negated, x);
    }
    case Intrinsic::ctlz:
    case Intrinsic::ctpop:
    case Intrinsic::cttz:
      return EmitBitCount(b, call.getIntrinsicID(), x);
    case Intrinsic::usub_sat: {
      Value* const y = call.getOperand(1);
      return b.CreateSub(b.CreateSelect(b.CreateICmpULT(x, y), y, x), y);
    }
    case Intrinsic::uadd_sat: {
      Value* const sum = b.CreateAdd(x, call.getOperand(1));
      return b.CreateSelect(b.CreateICmpULT(sum, x),
                            llvm::Constant::getAllOnesValue(x->getType()), sum);
    }
    default:
      return nullptr;
  }
}

// Makes the thread set the trap flag and return at `instruction`.
void TrapAt(Instruction& instruction) {
  llvm::BasicBlock* const block = instruction.getParent();
  block->splitBasicBlock(&instruction);
  block->getTerminator()->eraseFromParent();
  llvm::IRBuilder<> builder(block);
  builder.CreateStore(builder.getInt32(1), &GetTrapFlag(*block->getModule()));
  builder.CreateRetVoid();
}

// Returns the value that replaces `call`, `call` itself if the back end
// translates it, or null if it is not supported.
Value* LegalizeIntrinsic(Builder& b, llvm::IntrinsicInst& call) {
  llvm::Type* const type = call.getType();
  const llvm::SmallVector<Value*> arguments(call.args());
  if (auto* checked = llvm::dyn_cast<llvm::WithOverflowInst>(&call)) {
    return EmitWithOverflow(b, *checked);
  }
  if (auto* order = llvm::dyn_cast<llvm::CmpIntrinsic>(&call)) {
    const auto test = [&](llvm::CmpInst::Predicate predicate) {
      return b.CreateZExt(b.CreateICmp(predicate, arguments[0], arguments[1]),
                          type);
    };
    Value* const is_greater = test(order->getGTPredicate());
    return b.CreateSub(is_greater, test(order->getLTPredicate()));
  }
  switch (call.getIntrinsicID()) {
    // Hints.
    case Intrinsic::assume:
    case Intrinsic::experimental_noalias_scope_decl:
    case Intrinsic::invariant_end:
    case Intrinsic::invariant_start:
    case Intrinsic::lifetime_end:
    case Intrinsic::lifetime_start:
    case Intrinsic::prefetch:
    case Intrinsic::sideeffect:
      return llvm::PoisonValue::get(type);
    case Intrinsic::debugtrap:
    case Intrinsic::trap:
      TrapAt(call);
      return &call;

    case Intrinsic::bitreverse:
      return EmitReversal(b, arguments[0], /*group_width=*/1);
    case Intrinsic::bswap:
      return EmitReversal(b, arguments[0], /*group_width=*/8);
    case Intrinsic::fshl:
    case Intrinsic::fshr:
      return EmitFunnelShift(b, call);
    case Intrinsic::ptrmask:
      return b.CreateIntToPtr(
          b.CreateAnd(b.CreatePtrToInt(arguments[0], arguments[1]->getType()),
                      arguments[1]),
          type);
    case Intrinsic::abs:
    case Intrinsic::ctlz:
    case Intrinsic::ctpop:
    case Intrinsic::cttz:
    case Intrinsic::sadd_sat:
    case Intrinsic::smax:
    case Intrinsic::smin:
    case Intrinsic::ssub_sat:
    case Intrinsic::uadd_sat:
    case Intrinsic::umax:
    case Intrinsic::umin:
    case Intrinsic::usub_sat:
      return llvm::is_contained({8U, 16U, 32U, 64U}, GetWidth(&call))
                 ? &call
                 : ExpandForAnyWidth(b, call);

    case Intrinsic::canonicalize:
      return arguments[0];
    case Intrinsic::exp10:
      return CallBuiltin(b, "__spirv_ocl_exp10", type, arguments);
    case Intrinsic::ldexp:
      return CallBuiltin(b, "__spirv_ocl_ldexp", type, arguments);
    case Intrinsic::llrint:
    case Intrinsic::lrint:
      return b.CreateFPToSI(
          b.CreateUnaryIntrinsic(Intrinsic::rint, arguments[0]), type);
    case Intrinsic::maximumnum:
      return b.CreateMaxNum(arguments[0], arguments[1]);
    case Intrinsic::minimumnum:
      return b.CreateMinNum(arguments[0], arguments[1]);
    case Intrinsic::acos:
    case Intrinsic::asin:
    case Intrinsic::atan:
    case Intrinsic::atan2:
    case Intrinsic::ceil:
    case Intrinsic::copysign:
    case Intrinsic::cos:
    case Intrinsic::cosh:
    case Intrinsic::exp:
    case Intrinsic::exp2:
    case Intrinsic::fabs:
    case Intrinsic::floor:
    case Intrinsic::fma:
    case Intrinsic::fmuladd:
    case Intrinsic::fptosi_sat:
    case Intrinsic::fptoui_sat:
    case Intrinsic::is_fpclass:
    case Intrinsic::llround:
    case Intrinsic::log:
    case Intrinsic::log10:
    case Intrinsic::log2:
    case Intrinsic::lround:
    case Intrinsic::maxnum:
    case Intrinsic::minnum:
    case Intrinsic::nearbyint:
    case Intrinsic::pow:
    case Intrinsic::powi:
    case Intrinsic::rint:
    case Intrinsic::round:
    case Intrinsic::roundeven:
    case Intrinsic::sin:
    case Intrinsic::sinh:
    case Intrinsic::sqrt:
    case Intrinsic::tan:
    case Intrinsic::tanh:
    case Intrinsic::trunc:
      return &call;
    default:
      return call.getCalledFunction()->isTargetIntrinsic() &&
                     call.getCalledFunction()->getName().starts_with("llvm.spv")
                 ? &call
                 : nullptr;
  }
}

// The back end drops the atomicity of loads and stores.
Value* LegalizeAtomicAccess(Builder& b, Instruction& access) {
  // SequentiallyConsistent, WorkgroupMemory and CrossWorkgroupMemory.
  constexpr uint32_t kSequentialSemantics = 0x310;
  llvm::Type* const type = llvm::getLoadStoreType(&access);
  const unsigned width = access.getDataLayout().getTypeSizeInBits(type);
  if (width != 32 && width != 64) return nullptr;
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&access);
  const bool is_relaxed = !llvm::isStrongerThanMonotonic(
      load != nullptr ? load->getOrdering()
                      : llvm::cast<llvm::StoreInst>(access).getOrdering());
  const bool is_system_wide =
      llvm::getAtomicSyncScopeID(&access) == llvm::SyncScope::System;
  llvm::SmallVector<Value*> arguments = {
      llvm::getLoadStorePointerOperand(&access),
      b.getInt32(is_system_wide ? kCrossDevice : kDevice),
      b.getInt32(is_relaxed ? 0 : kSequentialSemantics)};
  if (load != nullptr) {
    return b.CreateBitOrPointerCast(
        CallBuiltin(b, "__spirv_AtomicLoad", b.getIntNTy(width), arguments),
        type);
  }
  arguments.push_back(
      b.CreateBitOrPointerCast(access.getOperand(0), b.getIntNTy(width)));
  return CallBuiltin(b, "__spirv_AtomicStore", b.getVoidTy(), arguments);
}

// Returns `value` if it is a product that may be fused into its only user.
Instruction* MatchFusibleProduct(Value* value) {
  auto* const product = llvm::dyn_cast<Instruction>(value);
  return product != nullptr && product->getOpcode() == Instruction::FMul &&
                 product->hasAllowContract() && product->hasOneUse()
             ? product
             : nullptr;
}

// SPIR-V 1.3 allows or forbids contraction for a whole kernel, so the module
// forbids it, and has an explicit fma where the IR allows one.
Value* FuseMultiplication(Builder& b, Instruction& sum) {
  if (!sum.hasAllowContract()) return &sum;
  for (const unsigned index : {0, 1}) {
    const Instruction* product = MatchFusibleProduct(sum.getOperand(index));
    if (product == nullptr) continue;
    Value* factor = product->getOperand(0);
    Value* addend = sum.getOperand(1 - index);
    if (sum.getOpcode() == Instruction::FSub) {
      Value*& subtrahend = index == 0 ? addend : factor;
      subtrahend = b.CreateFNeg(subtrahend);
    }
    return b.CreateFMA(factor, product->getOperand(1), addend);
  }
  return &sum;
}

// As LegalizeIntrinsic, for any instruction.
Value* LegalizeInstruction(Instruction& instruction) {
  llvm::IRBuilder<> builder(&instruction);
  if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    return LegalizeIntrinsic(builder, *call);
  }
  switch (instruction.getOpcode()) {
    case Instruction::Freeze:
      return instruction.getOperand(0);
    case Instruction::FAdd:
    case Instruction::FSub:
      return FuseMultiplication(builder, instruction);
    case Instruction::FDiv:
      if (!instruction.hasApproxFunc() || !instruction.getType()->isFloatTy()) {
        return &instruction;
      }
      return CallBuiltin(
          builder, "__spirv_ocl_native_divide", instruction.getType(),
          {instruction.getOperand(0), instruction.getOperand(1)});
    case Instruction::Load:
    case Instruction::Store:
      return instruction.isAtomic() ? LegalizeAtomicAccess(builder, instruction)
                                    : &instruction;
    case Instruction::Fence:
      return llvm::getAtomicSyncScopeID(&instruction) ==
                     llvm::SyncScope::SingleThread
                 ? static_cast<Value*>(
                       llvm::PoisonValue::get(instruction.getType()))
                 : &instruction;
    case Instruction::Alloca:
      return llvm::isa<llvm::Constant>(instruction.getOperand(0)) ? &instruction
                                                                  : nullptr;
    case Instruction::IndirectBr:
    case Instruction::VAArg:
      return nullptr;
    default:
      return &instruction;
  }
}

// Replaces `phi` by one for each of its members, if it has any. The back end
// gives the phi of a struct or an array an integer type.
void SplitAggregatePhi(llvm::PHINode& phi) {
  llvm::Type* const type = phi.getType();
  if (!type->isAggregateType()) return;
  llvm::BasicBlock* const block = phi.getParent();
  llvm::IRBuilder<> builder(block, block->getFirstInsertionPt());
  Value* whole = llvm::PoisonValue::get(type);
  llvm::SmallVector<llvm::PHINode*> members;
  while (llvm::Type* member_type = llvm::ExtractValueInst::getIndexedType(
             type, static_cast<unsigned>(members.size()))) {
    const unsigned index = members.size();
    llvm::PHINode* const member =
        llvm::IRBuilder<>(&phi).CreatePHI(member_type, 0);
    for (llvm::BasicBlock* source : phi.blocks()) {
      // All edges from one block must have the same value.
      const int earlier = member->getBasicBlockIndex(source);
      member->addIncoming(
          earlier >= 0 ? member->getIncomingValue(earlier)
                       : llvm::IRBuilder<>(source->getTerminator())
                             .CreateExtractValue(
                                 phi.getIncomingValueForBlock(source), index),
          source);
    }
    whole = builder.CreateInsertValue(whole, member, index);
    members.push_back(member);
  }
  ReplaceInstruction(phi, whole);
  for (llvm::PHINode* member : members) SplitAggregatePhi(*member);
}

void ReportUnsupported(const Instruction& instruction) {
  llvm::StringRef construct = instruction.getOpcodeName();
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
    construct = call->getCalledFunction()->getName();
  } else if (llvm::isa<llvm::AllocaInst>(instruction)) {
    construct = "local arrays of variable length";
  } else if (instruction.isAtomic()) {
    construct = "atomic accesses of other sizes than 4 and 8 bytes";
  }
  ReportError(instruction, "SPIR-V does not support " + construct);
}

}  // namespace

void LegalizeInstructions(llvm::Function& kernel) {
  for (llvm::PHINode* phi : CollectInstructions<llvm::PHINode>(kernel)) {
    SplitAggregatePhi(*phi);
  }
  for (Instruction* instruction : CollectInstructions<Instruction>(kernel)) {
    Value* const replacement = LegalizeInstruction(*instruction);
    if (replacement == nullptr) {
      ReportUnsupported(*instruction);
    } else if (replacement != instruction) {
      ReplaceInstruction(*instruction, replacement);
    }
  }
  llvm::EliminateUnreachableBlocks(kernel);
  // This also folds the pairs of an overflow intrinsic.
  for (llvm::BasicBlock& block : kernel) {
    llvm::SimplifyInstructionsInBlock(&block);
  }
}

}  // namespace accel::passes::spirv
