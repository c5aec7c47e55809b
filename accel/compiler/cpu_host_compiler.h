// Compiles for the CPU with a C++ compiler that knows nothing of kernels.
//
// The source is compiled twice. The first time, `__global__` and
// `__launch_bounds__` are attributes that show in the object file. The second
// time, the source is followed by a table of the kernels that were found there.

#ifndef ACCEL_COMPILER_CPU_HOST_COMPILER_H_
#define ACCEL_COMPILER_CPU_HOST_COMPILER_H_

#include <string>

#include "absl/status/statusor.h"
#include "accel/compiler/job.h"

namespace accel::compiler {

// Returns the image. `link_flags` make the compiler link one.
absl::StatusOr<std::string> CompileWithHostCompiler(Job& job,
                                                    const Flags& link_flags);

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_CPU_HOST_COMPILER_H_
