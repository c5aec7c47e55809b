// Opens a vendor's runtime and looks up its functions.

#ifndef BACKENDS_COMMON_VENDOR_LIBRARY_H_
#define BACKENDS_COMMON_VENDOR_LIBRARY_H_

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace accel::backend {

// The library is never closed.
class VendorLibrary {
 public:
  // Opens the file that the environment variable `override_variable` names or,
  // if that is unset, the first of `candidates` (sonames or absolute paths)
  // that loads. Skips a candidate that an empty element of LD_LIBRARY_PATH
  // could resolve to the working directory. The error lists each path tried and
  // why it failed.
  static absl::StatusOr<VendorLibrary> Open(
      const char* override_variable, std::span<const std::string> candidates);

  const std::string& name() const { return name_; }

  // Sets `function` to the address of `symbol`, or to null if it is missing.
  template <typename Function>
  void LoadOptional(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(FindSymbol(symbol));
  }

  // Like LoadOptional(), but a missing `symbol` makes CheckRequired() fail.
  template <typename Function>
  void LoadRequired(const char* symbol, Function*& function) {
    LoadOptional(symbol, function);
    if (function == nullptr) missing_symbols_.emplace_back(symbol);
  }

  absl::Status CheckRequired() const;

 private:
  VendorLibrary(void* handle, std::string name)
      : handle_(handle), name_(std::move(name)) {}

  void* FindSymbol(const char* symbol) const;

  void* handle_;
  std::string name_;
  std::vector<std::string> missing_symbols_;
};

// Formats the environment `variables` that are set as `A="1", B=""`, to explain
// why a driver reports no device.
std::string DescribeVariables(std::span<const char* const> variables);

}  // namespace accel::backend

#endif  // BACKENDS_COMMON_VENDOR_LIBRARY_H_
