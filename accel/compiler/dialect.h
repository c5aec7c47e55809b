// The headers that accel gives a compiler in place of any SDK's.

#ifndef ACCEL_COMPILER_DIALECT_H_
#define ACCEL_COMPILER_DIALECT_H_

#include <span>
#include <string>
#include <string_view>

namespace accel::compiler {

// Precedes the user's include directories.
inline constexpr std::string_view kDialectDirectory = "include/";
// Substitutes for the C and C++ library. Hosted mode does not search it.
inline constexpr std::string_view kFreestandingDirectory = "freestanding/";
// Substitutes for the vendors' libraries. NVRTC and hiprtc can compile the real
// ones, so they search it after the user's include directories.
inline constexpr std::string_view kLibraryDirectory = "libraries/";

struct Header {
  // As in #include <name>.
  std::string name;
  std::string_view content;
  // One of the three above.
  std::string_view directory = kDialectDirectory;
};

std::span<const Header> DialectHeaders();

}  // namespace accel::compiler

#endif  // ACCEL_COMPILER_DIALECT_H_
