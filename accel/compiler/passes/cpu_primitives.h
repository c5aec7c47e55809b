// The interface between the CPU's passes and dialect/cpu_clang.h. Primitives
// are functions that the header declares and the passes lower. Runtime
// functions are those that it defines for the generated code to call.

#ifndef ACCEL_COMPILER_PASSES_CPU_PRIMITIVES_H_
#define ACCEL_COMPILER_PASSES_CPU_PRIMITIVES_H_

#include <optional>

#include "accel/compiler/dialect/cpu_frame.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace accel::passes::cpu {

using ::accel_cpu_frame::WaitKind;

// The primitives whose result is constant for a thread. Each of the first four
// is followed by its y and z components.
enum Builtin : unsigned {
  kGridDim = 0,
  kBlockDim = 3,
  kBlockIdx = 6,
  kThreadIdx = 9,
  kDynamicShared = 12,
  kBuiltinCount,
};

// The operands of a wait.
enum WaitOperand : unsigned { kKind, kOrder, kMask, kValue, kLane };

// Gives the primitives' declarations the attributes that the optimizer needs.
void DeclarePrimitives(llvm::Module& module);

// Returns the Builtin that `instruction` reads, if it is such a call.
std::optional<unsigned> MatchBuiltin(const llvm::Instruction& instruction);
llvm::Value* CreateBuiltin(llvm::IRBuilderBase& builder, unsigned builtin);

// Loads `builtin`, which is not a thread index, from the accel_cpu_block at
// `block`.
llvm::Value* LoadBuiltin(llvm::IRBuilderBase& builder, llvm::Value* block,
                         unsigned builtin);

bool IsWait(const llvm::Instruction& instruction);
WaitKind GetWaitKind(const llvm::Instruction& wait);
// Inserts a wait that has no mask and no value.
void CreateWait(llvm::IRBuilderBase& builder, WaitKind kind);

// Returns whether `function` is a runtime function or a primitive.
bool IsRuntimeFunction(const llvm::Function& function);

// Calls the runtime function "__accel_cpu_" + `name`, and declares it if
// necessary. A null `result_type` is void.
llvm::CallInst* CallRuntime(llvm::IRBuilderBase& builder, llvm::StringRef name,
                            llvm::ArrayRef<llvm::Value*> arguments,
                            llvm::Type* result_type = nullptr);

// Lowers the primitives that are not in a phase to their implementation for
// fibers, and lets the optimizer inline or delete the runtime functions.
void LowerRemainingPrimitives(llvm::Module& module);

using InstructionPredicate = llvm::function_ref<bool(const llvm::Instruction&)>;

// Returns the instructions of `function` that satisfy `predicate`.
llvm::SmallVector<llvm::Instruction*> FindInstructions(
    llvm::Function& function, InstructionPredicate predicate);

// The functions that may execute an instruction that satisfies a predicate,
// directly or through calls.
class CallerSet {
 public:
  CallerSet(const llvm::Module& module, InstructionPredicate predicate);

  bool Contains(const llvm::Function& function) const {
    return functions_.contains(&function);
  }

  // Returns whether `instruction` may call a member.
  bool IsCalledBy(const llvm::Instruction& instruction) const;

 private:
  llvm::DenseSet<const llvm::Function*> functions_;
  bool has_indirect_callee_ = false;
};

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_PRIMITIVES_H_
