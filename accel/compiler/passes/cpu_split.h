// Splits a thread's code at its waits, as a compiler splits a coroutine.

#ifndef ACCEL_COMPILER_PASSES_CPU_SPLIT_H_
#define ACCEL_COMPILER_PASSES_CPU_SPLIT_H_

#include "accel/compiler/passes/cpu_step.h"

namespace accel::passes::cpu {

// Changes step.function, which runs a whole thread, into one that runs the
// phase in its parameter. Sets step.phases and step.variables_type.
void SplitAtWaits(Step& step);

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_SPLIT_H_
