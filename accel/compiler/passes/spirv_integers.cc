// The optimizer creates integers of any width, such as the i65 in the closed
// form of a 64-bit sum. The back end widens them without masking, or aborts.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "accel/compiler/passes/diagnostics.h"
#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/spirv_builtins.h"
#include "accel/compiler/passes/spirv_passes.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/IntegerDivision.h"

namespace accel::passes::spirv {
namespace {

using llvm::Instruction;
using llvm::Value;

constexpr unsigned kMaxWidth = 128;

bool IsIllegal(const llvm::Type* type) {
  return type->isIntegerTy() && !llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                                                    type->getIntegerBitWidth());
}

bool HasIllegalType(const Instruction& instruction) {
  return IsIllegal(instruction.getType()) ||
         llvm::any_of(instruction.operands(), [](const Value* operand) {
           return IsIllegal(operand->getType());
         });
}

// Returns `whole` with `part` inserted at the bit `offset`, where it is zero.
Value* InsertBits(llvm::IRBuilderBase& builder, Value* whole, Value* part,
                  unsigned offset) {
  return builder.CreateOr(
      builder.CreateShl(builder.CreateZExt(part, whole->getType()), offset),
      whole);
}

Value* ExtractBits(llvm::IRBuilderBase& builder, Value* whole, unsigned offset,
                   unsigned width) {
  return builder.CreateTrunc(builder.CreateLShr(whole, offset),
                             builder.getIntNTy(width));
}

// Replaces a load or store of an illegal integer with accesses of legal ones.
void SplitAccess(Instruction& access) {
  llvm::IRBuilder<> builder(&access);
  llvm::Type* const type = llvm::getLoadStoreType(&access);
  const unsigned size = llvm::divideCeil(type->getIntegerBitWidth(), 8);
  Value* loaded = llvm::Constant::getNullValue(type);
  for (unsigned offset = 0; offset < size;) {
    const unsigned part_size = std::min(8U, llvm::bit_floor(size - offset));
    Value* const address = builder.CreateConstGEP1_64(
        builder.getInt8Ty(), llvm::getLoadStorePointerOperand(&access), offset);
    const llvm::Align alignment =
        llvm::commonAlignment(llvm::getLoadStoreAlignment(&access), offset);
    llvm::Type* const part_type = builder.getIntNTy(8 * part_size);
    if (llvm::isa<llvm::StoreInst>(access)) {
      Value* const shifted =
          builder.CreateLShr(access.getOperand(0), 8 * offset);
      builder.CreateAlignedStore(builder.CreateZExtOrTrunc(shifted, part_type),
                                 address, alignment, access.isVolatile());
    } else {
      Value* const part = builder.CreateAlignedLoad(
          part_type, address, alignment, access.isVolatile());
      loaded = InsertBits(builder, loaded,
                          builder.CreateZExtOrTrunc(part, type), 8 * offset);
    }
    offset += part_size;
  }
  ReplaceInstruction(access, loaded);
}

// Replaces a cast between an illegal integer and a vector with operations on
// the elements.
void SplitBitCast(Instruction& cast) {
  llvm::IRBuilder<> builder(&cast);
  Value* const source = cast.getOperand(0);
  const bool is_to_vector = cast.getType()->isVectorTy();
  const auto* vector_type = llvm::dyn_cast<llvm::FixedVectorType>(
      is_to_vector ? cast.getType() : source->getType());
  if (vector_type == nullptr) return;
  const unsigned width = vector_type->getScalarSizeInBits();
  Value* result = llvm::Constant::getNullValue(cast.getType());
  for (unsigned i = 0; i < vector_type->getNumElements(); ++i) {
    if (is_to_vector) {
      Value* const element =
          builder.CreateBitCast(ExtractBits(builder, source, i * width, width),
                                vector_type->getElementType());
      result = builder.CreateInsertElement(result, element, i);
    } else {
      Value* const element = builder.CreateBitCast(
          builder.CreateExtractElement(source, i), builder.getIntNTy(width));
      result = InsertBits(builder, result, element, i * width);
    }
  }
  ReplaceInstruction(cast, result);
}

// Rewrites `instruction` with the operations that IntegerLegalizer knows.
void ExpandToBasicOperations(Instruction& instruction) {
  if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) {
    SplitAccess(instruction);
  } else if (llvm::isa<llvm::BitCastInst>(instruction)) {
    SplitBitCast(instruction);
  } else if (instruction.isIntDivRem() &&
             instruction.getType()->getIntegerBitWidth() > 64) {
    auto* const division = llvm::cast<llvm::BinaryOperator>(&instruction);
    if (division->getOpcode() == Instruction::UDiv ||
        division->getOpcode() == Instruction::SDiv) {
      llvm::expandDivision(division);
    } else {
      llvm::expandRemainder(division);
    }
  }
}

// Keeps each illegal integer zero-extended in a container: an i32, an i64 or,
// above 64 bits, a vector of the low and the high i64.
class IntegerLegalizer {
 public:
  explicit IntegerLegalizer(llvm::Function& function)
      : function_(function), builder_(function.getContext()) {}

  void Run() {
    std::vector<Instruction*> originals;
    for (llvm::BasicBlock* block :
         llvm::ReversePostOrderTraversal<llvm::Function*>(&function_)) {
      for (Instruction& instruction : *block) {
        if (HasIllegalType(instruction)) originals.push_back(&instruction);
      }
    }
    for (Instruction* original : originals) {
      builder_.SetInsertPoint(original);
      Value* const replacement = Rewrite(*original);
      if (replacement == nullptr) {
        return ReportError(*original, llvm::Twine("SPIR-V does not support '") +
                                          original->getOpcodeName() +
                                          "' on an integer of this width");
      }
      if (IsIllegal(original->getType())) {
        containers_[original] = replacement;
      } else {
        original->replaceAllUsesWith(replacement);
      }
    }
    for (Instruction* original : originals) {
      if (auto* phi = llvm::dyn_cast<llvm::PHINode>(original)) {
        CompletePhi(*phi);
      }
    }
    for (Instruction* original : originals) {
      ReplaceInstruction(*original,
                         llvm::PoisonValue::get(original->getType()));
    }
  }

 private:
  using Halves = std::pair<Value*, Value*>;

  static unsigned GetWidth(const Value* value) {
    return value->getType()->getIntegerBitWidth();
  }
  static bool IsWide(const Value* container) {
    return container->getType()->isVectorTy();
  }

  llvm::Type* GetContainerType(llvm::Type* type) {
    if (!IsIllegal(type)) return type;
    const unsigned width = type->getIntegerBitWidth();
    if (width > 64) return llvm::FixedVectorType::get(builder_.getInt64Ty(), 2);
    return builder_.getIntNTy(width > 32 ? 64 : 32);
  }

  Halves Split(Value* wide) {
    return {builder_.CreateExtractElement(wide, uint64_t{0}),
            builder_.CreateExtractElement(wide, 1)};
  }

  Value* Join(Value* low, Value* high) {
    Value* const zero = llvm::Constant::getNullValue(
        llvm::FixedVectorType::get(low->getType(), 2));
    return builder_.CreateInsertElement(
        builder_.CreateInsertElement(zero, low, uint64_t{0}), high, 1);
  }

  // Truncates or zero-extends `container` to the container type `type`.
  Value* Resize(Value* container, llvm::Type* type) {
    if (container->getType() == type) return container;
    if (IsWide(container)) return Resize(Split(container).first, type);
    if (!type->isVectorTy()) return builder_.CreateZExtOrTrunc(container, type);
    return Join(Resize(container, builder_.getInt64Ty()), builder_.getInt64(0));
  }

  Value* MakeConstant(const llvm::APInt& value, llvm::Type* container_type) {
    const llvm::APInt bits = value.zext(kMaxWidth);
    return Resize(Join(builder_.getInt(bits.extractBits(64, 0)),
                       builder_.getInt(bits.extractBits(64, 64))),
                  container_type);
  }

  Value* GetContainer(Value* value) {
    if (!IsIllegal(value->getType())) return value;
    llvm::Type* const type = GetContainerType(value->getType());
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value)) {
      return MakeConstant(constant->getValue(), type);
    }
    // The remaining constants are undef and poison.
    return containers_.lookup_or(value, llvm::Constant::getNullValue(type));
  }

  Value* ClearHighBits(Value* container, unsigned width) {
    return builder_.CreateAnd(
        container,
        MakeConstant(llvm::APInt::getAllOnes(width), container->getType()));
  }

  // Returns `value`, zero- or sign-extended to the container type `type`.
  Value* Extend(Value* value, llvm::Type* type, bool is_signed) {
    Value* const container = Resize(GetContainer(value), type);
    if (!is_signed) return container;
    Value* const sign =
        MakeConstant(llvm::APInt::getSignMask(GetWidth(value)), type);
    return EmitBinary(Instruction::Sub, builder_.CreateXor(container, sign),
                      sign);
  }

  Value* EmitWideShift(Instruction::BinaryOps opcode, Value* wide,
                       Value* amount) {
    llvm::IRBuilderBase& b = builder_;
    const bool is_left = opcode == Instruction::Shl;
    // Bits move from `source` into `destination`.
    auto [destination, source] = Split(wide);
    if (is_left) std::swap(source, destination);
    const auto forward = is_left ? Instruction::Shl : Instruction::LShr;
    const auto backward = is_left ? Instruction::LShr : Instruction::Shl;
    Value* const count = b.CreateAnd(amount, 63);
    Value* const moved_bits =
        b.CreateBinOp(backward, b.CreateBinOp(backward, source, b.getInt64(1)),
                      b.CreateXor(count, 63));
    Value* const shifted = b.CreateBinOp(opcode, source, count);
    Value* const fill =
        opcode == Instruction::AShr ? b.CreateAShr(source, 63) : b.getInt64(0);
    Value* const is_long = b.CreateICmpUGE(amount, b.getInt64(64));
    destination = b.CreateSelect(
        is_long, shifted,
        b.CreateOr(b.CreateBinOp(forward, destination, count), moved_bits));
    source = b.CreateSelect(is_long, fill, shifted);
    return is_left ? Join(source, destination) : Join(destination, source);
  }

  Value* EmitBinary(Instruction::BinaryOps opcode, Value* x, Value* y) {
    llvm::IRBuilderBase& b = builder_;
    if (!IsWide(x) || Instruction::isBitwiseLogicOp(opcode)) {
      return b.CreateBinOp(opcode, x, y);
    }
    const auto [y_low, y_high] = Split(y);
    if (Instruction::isShift(opcode)) return EmitWideShift(opcode, x, y_low);
    const auto [x_low, x_high] = Split(x);
    Value* const low = b.CreateBinOp(opcode, x_low, y_low);
    if (opcode == Instruction::Mul) {
      Value* const carry = CallBuiltin(b, "__spirv_ocl_u_mul_hi",
                                       low->getType(), {x_low, y_low});
      Value* const cross_terms =
          b.CreateAdd(b.CreateMul(x_low, y_high), b.CreateMul(x_high, y_low));
      return Join(low, b.CreateAdd(carry, cross_terms));
    }
    Value* const carry = opcode == Instruction::Add
                             ? b.CreateICmpULT(low, x_low)
                             : b.CreateICmpULT(x_low, y_low);
    return Join(low,
                b.CreateBinOp(opcode, b.CreateBinOp(opcode, x_high, y_high),
                              b.CreateZExt(carry, low->getType())));
  }

  Value* RewriteBinary(llvm::BinaryOperator& operation) {
    const Instruction::BinaryOps opcode = operation.getOpcode();
    llvm::Type* const type = GetContainerType(operation.getType());
    const bool is_signed_division =
        opcode == Instruction::SDiv || opcode == Instruction::SRem;
    Value* const x = Extend(operation.getOperand(0), type,
                            is_signed_division || opcode == Instruction::AShr);
    Value* const y = Extend(operation.getOperand(1), type, is_signed_division);
    return ClearHighBits(EmitBinary(opcode, x, y), GetWidth(&operation));
  }

  Value* RewriteComparison(llvm::ICmpInst& comparison) {
    llvm::Type* const type =
        GetContainerType(comparison.getOperand(0)->getType());
    Value* const x =
        Extend(comparison.getOperand(0), type, comparison.isSigned());
    Value* const y =
        Extend(comparison.getOperand(1), type, comparison.isSigned());
    if (!IsWide(x)) return builder_.CreateICmp(comparison.getPredicate(), x, y);
    const auto [x_low, x_high] = Split(x);
    const auto [y_low, y_high] = Split(y);
    return builder_.CreateSelect(
        builder_.CreateICmpEQ(x_high, y_high),
        builder_.CreateICmp(comparison.getUnsignedPredicate(), x_low, y_low),
        builder_.CreateICmp(comparison.getPredicate(), x_high, y_high));
  }

  Value* RewriteCast(llvm::CastInst& cast) {
    const Instruction::CastOps opcode = cast.getOpcode();
    Value* const source = cast.getOperand(0);
    llvm::Type* const type = GetContainerType(cast.getType());
    if (cast.isIntegerCast()) {
      return ClearHighBits(Extend(source, type, opcode == Instruction::SExt),
                           GetWidth(&cast));
    }
    llvm::Type* const source_type = GetContainerType(source->getType());
    if (type->isVectorTy() || source_type->isVectorTy()) return nullptr;
    if (IsIllegal(cast.getType())) {
      return ClearHighBits(builder_.CreateCast(opcode, source, type),
                           GetWidth(&cast));
    }
    return builder_.CreateCast(
        opcode, Extend(source, source_type, opcode == Instruction::SIToFP),
        type);
  }

  // Returns the container of `instruction`, or null if it is not supported.
  Value* Rewrite(Instruction& instruction) {
    if (instruction.getType()->getScalarSizeInBits() > kMaxWidth) {
      return nullptr;
    }
    if (auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(&instruction)) {
      return RewriteBinary(*binary);
    }
    if (auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction)) {
      return RewriteComparison(*comparison);
    }
    if (auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction)) {
      return RewriteCast(*cast);
    }
    if (llvm::isa<llvm::SelectInst>(instruction)) {
      return builder_.CreateSelect(instruction.getOperand(0),
                                   GetContainer(instruction.getOperand(1)),
                                   GetContainer(instruction.getOperand(2)));
    }
    if (llvm::isa<llvm::PHINode>(instruction)) {
      return builder_.CreatePHI(GetContainerType(instruction.getType()),
                                instruction.getNumOperands());
    }
    return nullptr;
  }

  void CompletePhi(llvm::PHINode& original) {
    auto* const phi = llvm::cast<llvm::PHINode>(containers_[&original]);
    for (const llvm::Use& value : original.incoming_values()) {
      phi->addIncoming(GetContainer(value), original.getIncomingBlock(value));
    }
  }

  llvm::Function& function_;
  llvm::IRBuilder<> builder_;
  llvm::DenseMap<Value*, Value*> containers_;
};

}  // namespace

void LegalizeIntegers(llvm::Function& kernel) {
  bool has_illegal_type = false;
  for (Instruction* instruction : CollectInstructions<Instruction>(kernel)) {
    if (!HasIllegalType(*instruction)) continue;
    has_illegal_type = true;
    ExpandToBasicOperations(*instruction);
  }
  if (!has_illegal_type) return;
  // An expanded division contains freeze and ctlz.
  LegalizeInstructions(kernel);
  IntegerLegalizer(kernel).Run();
}

}  // namespace accel::passes::spirv
