#include "accel/compiler/passes/cpu_arguments.h"

#include <algorithm>
#include <cstddef>

#include "llvm/IR/IRBuilder.h"

namespace accel::passes::cpu {

ArgumentBuffer::ArgumentBuffer(const llvm::Function& kernel) : kernel_(kernel) {
  const llvm::DataLayout& layout = kernel.getDataLayout();
  for (const llvm::Argument& parameter : kernel.args()) {
    const bool is_struct = parameter.hasByValAttr();
    llvm::Type* const type =
        is_struct ? parameter.getParamByValType() : parameter.getType();
    const llvm::Align alignment = std::max(
        layout.getABITypeAlign(type),
        is_struct ? parameter.getParamAlign().valueOrOne() : llvm::Align());
    offsets_.push_back(llvm::alignTo(size_, alignment));
    sizes_.push_back(layout.getTypeAllocSize(type));
    size_ = offsets_.back() + sizes_.back();
    alignment_ = std::max(alignment_, alignment);
  }
}

llvm::Value* ArgumentBuffer::CreateCopy(llvm::IRBuilderBase& builder,
                                        llvm::Value* pointers) const {
  llvm::AllocaInst* const buffer =
      builder.CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), size_));
  buffer->setAlignment(alignment_);
  for (size_t i = 0; i < sizes_.size(); ++i) {
    llvm::Value* const source = builder.CreateLoad(
        builder.getPtrTy(),
        builder.CreateConstInBoundsGEP1_64(builder.getPtrTy(), pointers, i));
    builder.CreateMemCpy(
        builder.CreateInBoundsPtrAdd(buffer, builder.getInt64(offsets_[i])),
        llvm::Align(), source, llvm::Align(), sizes_[i]);
  }
  return buffer;
}

llvm::SmallVector<llvm::Value*> ArgumentBuffer::LoadArguments(
    llvm::IRBuilderBase& builder, llvm::Value* buffer) const {
  llvm::SmallVector<llvm::Value*> arguments;
  for (const llvm::Argument& parameter : kernel_.args()) {
    llvm::Value* const address = builder.CreateInBoundsPtrAdd(
        buffer, builder.getInt64(offsets_[parameter.getArgNo()]));
    arguments.push_back(parameter.hasByValAttr()
                            ? address
                            : builder.CreateLoad(parameter.getType(), address));
  }
  return arguments;
}

}  // namespace accel::passes::cpu
