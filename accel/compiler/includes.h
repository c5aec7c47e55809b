// Finds what source depends on, without running a compiler.

#ifndef ACCEL_COMPILER_INCLUDES_H_
#define ACCEL_COMPILER_INCLUDES_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "accel/c/module_types.h"
#include "accel/compiler/source.h"

namespace accel::compiler {

struct Expansion {
  // The source with the user's headers in place of the lines that include them,
  // whatever conditions those stand under.
  std::string text;
  // False if a compiler may read more: through a macro in an #include, say, or
  // a flag that accel does not know.
  bool is_complete = true;
  // The paths of the headers in `text`.
  std::vector<std::string> headers = {};
  // Whether NormalizeSource() changed a header.
  bool has_normalized_header = false;
};

Expansion ExpandIncludes(const Source& source);

// An error if `text` cannot have an ACCEL_CONSTANT for each of `constants`.
absl::Status CheckConstantsExist(std::string_view text,
                                 std::span<const accel_constant> constants);

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_INCLUDES_H_
