// Describes C++ types from their debug information.

#ifndef ACCEL_COMPILER_PASSES_PARAMETER_TYPES_H_
#define ACCEL_COMPILER_PASSES_PARAMETER_TYPES_H_

#include <string>

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/JSON.h"

namespace llvm {
class DIScope;
class DIType;
}  // namespace llvm

namespace accel::passes {

// Returns the fields of a ParameterMetadata (accel/image/metadata.h) that
// follow from the parameter's `type`.
llvm::json::Object DescribeParameterType(const llvm::DIType* type);

// Returns `type` without its typedefs and qualifiers. Null is `void`.
const llvm::DIType* GetUnderlyingType(const llvm::DIType* type);

// Returns whether `type`, or the element of an array type, is const.
bool IsConstType(const llvm::DIType* type);

// Returns `name` after the namespaces and classes of `scope`.
std::string QualifyName(const llvm::DIScope* scope, llvm::StringRef name);

}  // namespace accel::passes

#endif  // ACCEL_COMPILER_PASSES_PARAMETER_TYPES_H_
