// Copies, fills and volatile accesses for SPIR-V.

#include <algorithm>
#include <cstdint>

#include "accel/compiler/passes/instructions.h"
#include "accel/compiler/passes/spirv_builtins.h"
#include "accel/compiler/passes/spirv_passes.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace accel::passes::spirv {
namespace {

using llvm::Value;

// The longest copy or fill, in elements, that needs no loop.
constexpr uint64_t kMaxUnrolledCount = 16;

// Expands one memcpy, memmove or memset, in the largest elements that its
// alignment and size allow.
class MemoryIntrinsicExpander {
 public:
  explicit MemoryIntrinsicExpander(llvm::MemIntrinsic& call)
      : call_(call),
        copy_(llvm::dyn_cast<llvm::MemTransferInst>(&call)),
        builder_(&call) {
    const auto* length = llvm::dyn_cast<llvm::ConstantInt>(call.getLength());
    if (length != nullptr) {
      alignment_ = std::min(llvm::Align(16), call.getDestAlign().valueOrOne());
      alignment_ = llvm::commonAlignment(alignment_, length->getZExtValue());
      if (copy_ != nullptr) {
        alignment_ = std::min(alignment_, copy_->getSourceAlign().valueOrOne());
      }
    }
    const unsigned size = alignment_.value();
    element_type_ = builder_.getIntNTy(8 * std::min(size, 4U));
    if (size > 4) {
      element_type_ = llvm::FixedVectorType::get(element_type_, size / 4);
    }
  }

  void Expand() {
    Value* const count = builder_.CreateLShr(
        builder_.CreateZExt(call_.getLength(), builder_.getInt64Ty()),
        llvm::Log2(alignment_));
    const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(count);
    if (constant != nullptr && constant->getZExtValue() <= kMaxUnrolledCount) {
      EmitUnrolled(constant->getZExtValue());
    } else {
      EmitLoop(count);
    }
    call_.eraseFromParent();
  }

 private:
  Value* EmitRead(Value* index) {
    if (copy_ != nullptr) {
      return builder_.CreateAlignedLoad(
          element_type_,
          builder_.CreateGEP(element_type_, copy_->getRawSource(), index),
          alignment_, call_.isVolatile());
    }
    llvm::Type* const word_type = element_type_->getScalarType();
    Value* const word = builder_.CreateMul(
        builder_.CreateZExt(call_.getArgOperand(1), word_type),
        builder_.getInt(llvm::APInt::getSplat(word_type->getIntegerBitWidth(),
                                              llvm::APInt(8, 1))));
    if (word_type == element_type_) return word;
    return builder_.CreateVectorSplat(alignment_.value() / 4, word);
  }

  void EmitWrite(Value* index, Value* element) {
    builder_.CreateAlignedStore(
        element, builder_.CreateGEP(element_type_, call_.getRawDest(), index),
        alignment_, call_.isVolatile());
  }

  // All reads precede the writes, so the ranges may overlap.
  void EmitUnrolled(uint64_t count) {
    llvm::SmallVector<Value*> elements;
    for (uint64_t i = 0; i < count; ++i) {
      elements.push_back(EmitRead(builder_.getInt64(i)));
    }
    for (uint64_t i = 0; i < count; ++i) {
      EmitWrite(builder_.getInt64(i), elements[i]);
    }
  }

  Value* EmitGenericAddress(Value* pointer) {
    return builder_.CreatePtrToInt(
        builder_.CreateAddrSpaceCast(pointer,
                                     builder_.getPtrTy(kGenericAddressSpace)),
        builder_.getInt64Ty());
  }

  void EmitLoop(Value* count) {
    llvm::Instruction* const before_loop = llvm::SplitBlockAndInsertIfThen(
        builder_.CreateIsNotNull(count), call_.getIterator(),
        /*Unreachable=*/false);
    auto [body, index] = llvm::SplitBlockAndInsertSimpleForLoop(
        count, before_loop->getIterator());
    builder_.SetInsertPoint(body->getParent(), body->getIterator());
    if (llvm::isa<llvm::MemMoveInst>(call_)) {
      Value* const source = EmitGenericAddress(copy_->getRawSource());
      Value* const is_backward = builder_.CreateICmpULT(
          source, EmitGenericAddress(call_.getRawDest()));
      index = builder_.CreateSelect(
          is_backward, builder_.CreateAdd(count, builder_.CreateNot(index)),
          index);
    }
    EmitWrite(index, EmitRead(index));
  }

  llvm::MemIntrinsic& call_;
  // Null for a fill.
  llvm::MemTransferInst* const copy_;
  llvm::IRBuilder<> builder_;
  // Also the size of an element.
  llvm::Align alignment_;
  llvm::Type* element_type_ = nullptr;
};

// Returns whether `pointer` is known to point into `address_space`, on at least
// one path.
bool PointsInto(const Value* pointer, unsigned address_space) {
  llvm::SmallVector<const Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return llvm::any_of(objects, [&](const Value* object) {
    return object->getType()->getPointerAddressSpace() == address_space;
  });
}

}  // namespace

void ExpandMemoryIntrinsics(llvm::Function& kernel) {
  for (auto* call : CollectInstructions<llvm::MemIntrinsic>(kernel)) {
    MemoryIntrinsicExpander(*call).Expand();
  }
}

void AccessPointersAsIntegers(llvm::Function& kernel) {
  for (auto* access : CollectInstructions<llvm::Instruction>(kernel)) {
    if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(access) ||
        !llvm::getLoadStoreType(access)->isPointerTy()) {
      continue;
    }
    llvm::IRBuilder<> builder(access);
    if (llvm::isa<llvm::StoreInst>(access)) {
      access->setOperand(0, builder.CreatePtrToInt(access->getOperand(0),
                                                   builder.getInt64Ty()));
    } else {
      llvm::Instruction* const load = access->clone();
      load->dropUnknownNonDebugMetadata();
      load->mutateType(builder.getInt64Ty());
      ReplaceInstruction(*access, builder.CreateIntToPtr(builder.Insert(load),
                                                         access->getType()));
    }
  }
}

void LowerVolatileAccesses(llvm::Function& kernel) {
  for (auto* access : CollectInstructions<llvm::Instruction>(kernel)) {
    const Value* const pointer = llvm::getLoadStorePointerOperand(access);
    if (pointer == nullptr || !access->isVolatile()) continue;
    llvm::IRBuilder<> builder(access->getNextNode());
    if (PointsInto(pointer, kSharedAddressSpace)) {
      EmitBarrier(builder, kSubgroup);
    } else if (llvm::isa<llvm::LoadInst>(access) &&
               !PointsInto(pointer, kPrivateAddressSpace)) {
      // Intel's compiler lets a load hit in L1 unless it is non-temporal.
      access->setMetadata(
          llvm::LLVMContext::MD_nontemporal,
          llvm::MDNode::get(kernel.getContext(), llvm::ConstantAsMetadata::get(
                                                     builder.getInt32(1))));
    }
  }
}

}  // namespace accel::passes::spirv
