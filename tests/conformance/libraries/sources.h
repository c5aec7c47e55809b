// The test sources of this directory.

#ifndef TESTS_CONFORMANCE_LIBRARIES_SOURCES_H_
#define TESTS_CONFORMANCE_LIBRARIES_SOURCES_H_

#include <algorithm>
#include <string>
#include <string_view>

#include "tests/conformance/libraries/files.h"

namespace accel::kernel_tests {

// Returns check.h followed by the file `name`, with that file's line numbers.
inline std::string GetLibrarySource(std::string_view name) {
  const auto read = [](std::string_view file) {
    return std::string(
        std::ranges::find(GetLibraryFiles(), file, [](const auto& entry) {
          return entry.first;
        })->second);
  };
  return read("check.h") + "#line 1 \"" + std::string(name) + "\"\n" +
         read(name);
}

}  // namespace accel::kernel_tests

#endif  // TESTS_CONFORMANCE_LIBRARIES_SOURCES_H_
