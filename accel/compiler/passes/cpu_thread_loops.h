// Generates the loops that run a kernel's phases for the threads of a block.

#ifndef ACCEL_COMPILER_PASSES_CPU_THREAD_LOOPS_H_
#define ACCEL_COMPILER_PASSES_CPU_THREAD_LOOPS_H_

#include <cstdint>
#include <vector>

#include "accel/compiler/passes/cpu_arguments.h"
#include "accel/compiler/passes/cpu_step.h"
#include "llvm/Support/Alignment.h"

namespace accel::passes::cpu {

// Where a frame holds the variables and local arrays of a step's threads.
struct FrameLayout {
  FrameLayout(const Step& step, unsigned max_block_threads);

  // The offset of each variable's column.
  std::vector<uint64_t> column_offsets;
  uint64_t locals_offset = 0;
  uint64_t size = 0;
  llvm::Align alignment = llvm::Align(64);
};

// Adds the PhaseFunction of dialect/cpu_phases.h for step.phases[phase_index]
// to the module, with the step inlined.
llvm::Function* CreatePhaseFunction(const Step& step, unsigned phase_index,
                                    const FrameLayout& frame,
                                    const ArgumentBuffer& arguments);

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_THREAD_LOOPS_H_
