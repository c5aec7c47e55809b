// What the compiler records about a module's kernels and variables.
//
// The serialized form is JSON with the field names of the structs below. A
// reader ignores unknown keys, and a missing key has the field's default.
// accel/compiler/passes/module_info.cc writes it.

#ifndef ACCEL_IMAGE_METADATA_H_
#define ACCEL_IMAGE_METADATA_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "accel/c/module_types.h"

namespace accel {

// accel_parameter_info describes the fields.
struct ParameterMetadata {
  std::string name = {};
  std::string type_name = {};
  accel_value_kind kind = ACCEL_VALUE_UNKNOWN;
  size_t size = 0;
  accel_value_kind element_kind = ACCEL_VALUE_UNKNOWN;
  size_t element_size = 0;
  bool is_const = false;
  bool may_read = true;
  bool may_write = true;
  bool may_escape = true;
  std::vector<size_t> pointer_offsets = {};

  bool operator==(const ParameterMetadata&) const = default;
};

struct KernelMetadata {
  // The qualified name with template arguments, such as "math::scale<float>".
  std::string name = {};
  // Bytes of `__shared__` variables that the kernel can reach; -1 if unknown.
  int64_t static_shared_memory = -1;
  std::vector<ParameterMetadata> parameters = {};
  // The kernel can reach a call of `grid.sync()`.
  bool synchronizes_grid = false;
  // The kernel can reach an instruction that waits for the previous launch.
  bool waits_for_previous_launch = false;

  bool operator==(const KernelMetadata&) const = default;
};

// A `__device__` or `__constant__` variable.
struct VariableMetadata {
  // The qualified name.
  std::string name = {};
  size_t size = 0;

  bool operator==(const VariableMetadata&) const = default;
};

// The values of enumerators, by qualified name.
using Enumerators = std::map<std::string, int64_t>;

struct ModuleMetadata {
  // By symbol. It may lack some kernels unless Clang compiled the module.
  std::map<std::string, KernelMetadata> kernels = {};
  std::map<std::string, VariableMetadata> variables = {};
  // Those that are template arguments of kernels or variables.
  Enumerators enumerators = {};

  bool operator==(const ModuleMetadata&) const = default;
};

// Parses `text`; an empty one describes nothing. Returns kInvalidArgument if it
// is malformed.
absl::StatusOr<ModuleMetadata> ParseMetadata(std::string_view text);

std::string SerializeMetadata(const ModuleMetadata& metadata);

// Returns the name of `kind` in the serialized form, such as "unsigned".
const char* GetValueKindName(accel_value_kind kind);

}  // namespace accel

#endif  // ACCEL_IMAGE_METADATA_H_
