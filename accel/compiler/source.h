// Kernel source, with all that goes to a compiler beside it.

#ifndef ACCEL_COMPILER_SOURCE_H_
#define ACCEL_COMPILER_SOURCE_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/c/module_types.h"

namespace accel::compiler {

inline constexpr size_t kMaxSourceSize = size_t{16} << 20;

struct Source {
  std::string_view text;
  // Names the source in the log, and its directory is searched for includes.
  std::string path = "source.cu";
  // -D, -U and -I are joined to their values.
  std::vector<std::string> flags = {};
  // The headers to include before the text, from -include flags.
  std::vector<std::string> included_files = {};
  // Not for SPIR-V, whose driver takes them.
  std::span<const accel_constant> constants = {};
};

// Splits at white space, except in quotes or after a backslash. A backslash at
// the end of a line joins it to the next, as in a shell.
absl::StatusOr<std::vector<std::string>> SplitFlags(std::string_view typed);

// Adds a user's flags to `source`; --path=FILE sets its path, and -isystem
// becomes -I. Returns those that are for the driver which loads the image.
std::string AddFlags(std::span<const std::string> flags, Source& source);

// Drops a byte-order mark and a string literal's terminator, and ends each line
// with \n. Compilers disagree about all three.
std::string NormalizeSource(std::string_view text);

// A whole line that gives the next one a number and a file name.
std::string LineDirective(size_t line, std::string_view path);

// Returns an #include line for each of source.included_files.
std::string FormatIncludedFiles(const Source& source);

// Source as a bundle stores it, without its constants. The result of unpacking
// points into `packed`.
std::string PackSource(const Source& source);
absl::StatusOr<Source> UnpackSource(std::string_view packed);

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_SOURCE_H_
