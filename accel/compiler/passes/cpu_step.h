// The code of one thread, as a function that runs one phase for each call. A
// phase is what a thread runs from its start, or from one wait to the next.

#ifndef ACCEL_COMPILER_PASSES_CPU_STEP_H_
#define ACCEL_COMPILER_PASSES_CPU_STEP_H_

#include <cstdint>
#include <vector>

#include "accel/compiler/passes/cpu_primitives.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/Alignment.h"
#include "llvm/Support/Error.h"

namespace accel::passes::cpu {

// The parameters of a step function. The first are the thread's Builtins, and
// the kernel's own come last.
enum StepParameter : unsigned {
  // The accel_cpu_block.
  kBlockParameter = kBuiltinCount,
  // The i32 index of the phase to run, and the i32 GuardMode.
  kPhaseParameter,
  kGuardParameter,
  // An instance of Step::variables_type.
  kVariablesParameter,
  // The thread's Step::locals_size bytes.
  kLocalsParameter,
  // Frame::received, and the thread's i64 linear index.
  kReceivedParameter,
  kThreadParameter,
  kFirstKernelParameter,
};

// A guard is a branch at the start of a phase, such as `if (i < n)`, that
// neighboring threads mostly take the same way. A loop over threads that all do
// needs no masked stores, which are slow on some processors.
enum class GuardKind : uint8_t { kNone, kUniform, kDivergent };

// What the step does with the guard.
enum GuardMode : unsigned {
  kGuardIsFalse,
  kGuardIsTrue,
  // The step returns the guard's value and has no other effect.
  kEvaluateGuard,
};

// A variable is a field of Step::variables_type. These two are the operands of
// the wait that ends a phase, and the rest are values that live across a wait.
enum Variable : unsigned { kMaskVariable, kPostedVariable, kFirstLiveVariable };

struct Phase {
  // The order operand of the wait that precedes the phase.
  unsigned order = 0;
  GuardKind guard = GuardKind::kNone;
  // The variables that the caller must restore, and those that it must save.
  std::vector<unsigned> inputs = {};
  std::vector<unsigned> outputs = {};
  // Those of `inputs` that neighboring threads probably share.
  std::vector<unsigned> uniform_inputs = {};
};

struct Step {
  // Returns the thread's next state; see dialect/cpu_frame.h.
  llvm::Function* function = nullptr;
  std::vector<Phase> phases = {};
  llvm::StructType* variables_type = nullptr;
  // The memory for the local arrays of a kernel that waits.
  uint64_t locals_size = 0;
  llvm::Align locals_alignment = {};
  // Whether consecutive calls share the stack memory of local arrays.
  bool uses_stack = false;
};

class StepBuilder {
 public:
  // Analyzes the calls in `module`.
  explicit StepBuilder(const llvm::Module& module);

  // Adds the step function of `kernel` to the module, and leaves `kernel` as it
  // is. Fails, with the reason, if the kernel cannot be split.
  llvm::Expected<Step> CreateStep(llvm::Function& kernel) const;

 private:
  CallerSet waiting_functions_;
  CallerSet builtin_readers_;
};

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_STEP_H_
