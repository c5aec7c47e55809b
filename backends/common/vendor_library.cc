#include "backends/common/vendor_library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "accel/support/environment.h"

namespace accel::backend {
namespace {

// Returns whether dlopen(`name`) could load a file from the working directory.
// `export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/x` often leaves an empty element,
// which the dynamic linker interprets as that directory.
bool MayLoadFromWorkingDirectory(const std::string& name) {
  const char* const path = std::getenv("LD_LIBRARY_PATH");
  if (path == nullptr || *path == '\0' || absl::StrContains(name, '/')) {
    return false;
  }
  const std::vector<std::string_view> directories =
      absl::StrSplit(path, absl::ByAnyChar(":;"));
  return std::ranges::contains(directories, "") &&
         access(name.c_str(), F_OK) == 0;
}

}  // namespace

absl::StatusOr<VendorLibrary> VendorLibrary::Open(
    const char* override_variable, std::span<const std::string> candidates) {
  const std::string override_path = GetEnvironmentVariable(override_variable);
  if (!override_path.empty()) candidates = {&override_path, 1};

  std::vector<std::string> errors;
  for (const std::string& name : candidates) {
    if (MayLoadFromWorkingDirectory(name)) {
      errors.push_back(absl::StrCat(
          name,
          " is in the working directory, which an empty element of "
          "LD_LIBRARY_PATH would search; remove that element"));
      continue;
    }
    if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      return VendorLibrary(handle, name);
    }
    const std::string error = dlerror();
    const bool is_missing =
        absl::StartsWith(error, name) &&
        absl::StrContains(error, "cannot open shared object");
    if (!is_missing) errors.push_back(error);
  }
  if (!errors.empty()) {
    return absl::UnavailableError(
        absl::StrCat("library does not load: ", absl::StrJoin(errors, "; ")));
  }
  if (!override_path.empty()) {
    return absl::NotFoundError(absl::StrCat(
        "library not found: ", override_variable, " names ", override_path));
  }
  return absl::NotFoundError(absl::StrCat(
      "library not found: tried ", absl::StrJoin(candidates, ", "),
      " (bare names in LD_LIBRARY_PATH and the system's library directories)"));
}

absl::Status VendorLibrary::CheckRequired() const {
  if (missing_symbols_.empty()) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat(name_, " lacks ", absl::StrJoin(missing_symbols_, ", ")));
}

void* VendorLibrary::FindSymbol(const char* symbol) const {
  return dlsym(handle_, symbol);
}

std::string DescribeVariables(std::span<const char* const> variables) {
  std::vector<std::string> assignments;
  for (const char* variable : variables) {
    if (const char* value = std::getenv(variable)) {
      assignments.push_back(
          absl::StrCat(variable, "=\"", absl::Utf8SafeCEscape(value), "\""));
    }
  }
  return absl::StrJoin(assignments, ", ");
}

}  // namespace accel::backend
