// The arguments of a kernel, which a block copies into one aligned buffer.

#ifndef ACCEL_COMPILER_PASSES_CPU_ARGUMENTS_H_
#define ACCEL_COMPILER_PASSES_CPU_ARGUMENTS_H_

#include <cstdint>

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Alignment.h"

namespace llvm {
class Function;
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace accel::passes::cpu {

class ArgumentBuffer {
 public:
  // `kernel` must outlive the object.
  explicit ArgumentBuffer(const llvm::Function& kernel);

  llvm::ArrayRef<uint64_t> argument_sizes() const { return sizes_; }
  uint64_t size() const { return size_; }
  llvm::Align alignment() const { return alignment_; }

  // Allocates the buffer on the stack and fills it. `pointers` is an array of
  // pointers to the arguments, which need not be aligned.
  llvm::Value* CreateCopy(llvm::IRBuilderBase& builder,
                          llvm::Value* pointers) const;

  // Returns the arguments in `buffer`, or the address of those that are
  // `byval`.
  llvm::SmallVector<llvm::Value*> LoadArguments(llvm::IRBuilderBase& builder,
                                                llvm::Value* buffer) const;

 private:
  const llvm::Function& kernel_;
  llvm::SmallVector<uint64_t> offsets_;
  llvm::SmallVector<uint64_t> sizes_;
  uint64_t size_ = 0;
  llvm::Align alignment_;
};

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_ARGUMENTS_H_
