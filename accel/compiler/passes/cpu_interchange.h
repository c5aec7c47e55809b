// Interchanges a kernel's loops with the loop over its threads.
//
// GPU code gives neighboring threads neighboring addresses, so the iterations
// of one thread's loop are far apart in memory. With a wait in each iteration,
// the loop over the threads is the inner one: it reads memory in order, and can
// be vectorized.

#ifndef ACCEL_COMPILER_PASSES_CPU_INTERCHANGE_H_
#define ACCEL_COMPILER_PASSES_CPU_INTERCHANGE_H_

namespace llvm {
class Function;
}  // namespace llvm

namespace accel::passes::cpu {

// Inserts kYield waits into the innermost loops of `step` whose accesses are
// mostly consecutive between threads. Then, in each loop that waits, expresses
// induction variables as their initial value plus a uniform offset.
void InterchangeLoops(llvm::Function& step);

}  // namespace accel::passes::cpu

#endif  // ACCEL_COMPILER_PASSES_CPU_INTERCHANGE_H_
