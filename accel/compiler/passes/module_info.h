// The metadata that the runtime needs about a module's kernels and variables.

#ifndef ACCEL_COMPILER_PASSES_MODULE_INFO_H_
#define ACCEL_COMPILER_PASSES_MODULE_INFO_H_

#include <string>

#include "accel/compiler/passes/compilation.h"

namespace accel::passes {

// Returns the metadata of the front end's module, serialized as
// accel/image/metadata.h describes. The module must still have its debug
// information.
//
// Exports each `__device__` and `__constant__` variable that is not const, so
// that no optimization assumes its value or removes it.
std::string CollectModuleInfo(Compilation& compilation);

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_MODULE_INFO_H_
