// Finds the symbol of a kernel or variable from its C++ name.

#ifndef ACCEL_RUNTIME_MODULE_NAME_INDEX_H_
#define ACCEL_RUNTIME_MODULE_NAME_INDEX_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/image/cpp_name.h"
#include "accel/image/metadata.h"

namespace accel::core {

class NameIndex {
 public:
  // `noun`, such as "kernel", is what errors call the `symbols`. It and
  // `metadata` must outlive the index.
  NameIndex(const char* noun, std::span<const std::string> symbols,
            const ModuleMetadata& metadata);

  // Returns the symbol that `text` names. Unless that is ambiguous, `text` may
  // omit trailing template arguments, and the namespaces within the others.
  //
  // Returns kNotFound, with the nearest names, if nothing matches; and
  // kInvalidArgument, with the candidates, if several symbols do.
  absl::StatusOr<std::string> FindSymbol(std::string_view text) const;

 private:
  struct Entry {
    std::string symbol;
    std::string source_name;
    CanonicalName name;
    CanonicalName parameter_types;
  };

  absl::Status MakeNotFoundError(std::string_view text) const;

  const char* const noun_;
  const Enumerators& enumerators_;
  std::vector<Entry> entries_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MODULE_NAME_INDEX_H_
