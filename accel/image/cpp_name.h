// Normalizes the C++ names that users and the demangler give kernels and
// variables, so that different spellings of one name compare equal.

#ifndef ACCEL_IMAGE_CPP_NAME_H_
#define ACCEL_IMAGE_CPP_NAME_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "accel/image/metadata.h"

namespace accel {

// A name or type in canonical form. Each element is a qualified identifier, a
// built-in type such as "unsigned long", a decimal integer, or punctuation.
using CanonicalName = std::vector<std::string>;

struct CppName {
  // With template arguments, and without a return type or parameters.
  CanonicalName name = {};
  // Present if there is a parameter list. A type that is neither built in nor a
  // pointer has an unknown kind and size.
  std::optional<std::vector<ParameterMetadata>> parameters = {};
  // The types of `parameters`, separated by commas.
  CanonicalName parameter_types = {};
};

// Parses `text`, such as "void math::scale<uint32_t, 1 << 4>(float* x, int)".
// Integer expressions are evaluated, with the values in `enumerators`. Text
// that is not understood is kept as it is.
CppName ParseCppName(std::string_view text,
                     const Enumerators& enumerators = {});

// Returns whether the qualified identifier `full` is `suffix`, perhaps with
// more qualifiers.
bool HasQualifiedSuffix(std::string_view full, std::string_view suffix);

// Returns the declaration that `symbol` encodes, or else `symbol`.
std::string DemangleSymbol(std::string_view symbol);

// Returns the qualified name of the kernel or variable `symbol`, such as
// "math::scale<float>".
std::string GetSourceName(const std::string& symbol,
                          const ModuleMetadata& metadata = {});

// Returns the parameters of the kernel `symbol`: those in `metadata`, or else
// those that a mangled symbol encodes.
std::optional<std::vector<ParameterMetadata>> FindParameters(
    const std::string& symbol, const ModuleMetadata& metadata);

}  // namespace accel

#endif  // ACCEL_IMAGE_CPP_NAME_H_
