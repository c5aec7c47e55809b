// Compiles source for a device at hand, through the user's disk cache.

#ifndef ACCEL_COMPILER_CACHED_COMPILER_H_
#define ACCEL_COMPILER_CACHED_COMPILER_H_

#include "absl/status/statusor.h"
#include "accel/compiler/compiler.h"

namespace accel::compiler {

// Like Compile(), and a constant that the source lacks is an error. A hit in
// the cache looks for the compiler but does not start it.
absl::StatusOr<Compiled> CompileCached(const Source& source,
                                       const Target& target);

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_CACHED_COMPILER_H_
