// LLVM assumes that a barrier leaves the memory of a `__restrict__` parameter
// unchanged, although other threads write it through their copy of the pointer.
// AMD's barriers are not affected, since they contain fences.

#ifndef ACCEL_COMPILER_PASSES_RESTRICT_H_
#define ACCEL_COMPILER_PASSES_RESTRICT_H_

#include "accel/compiler/passes/compilation.h"

namespace accel::passes {

// If the module has a barrier, removes `noalias` from each parameter that may
// be written through. If it waits for other blocks or for an earlier launch,
// removes it from every parameter. Run it before inlining.
void RelaxRestrict(Compilation& compilation);

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_RESTRICT_H_
