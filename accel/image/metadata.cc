#include "accel/image/metadata.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "accel/c/module_types.h"
#include "accel/support/status.h"
#include "nlohmann/json.hpp"

namespace {

// Indexed by accel_value_kind.
constexpr std::array kValueKindNames = {"unknown",  "bool",    "signed",
                                        "unsigned", "float",   "half",
                                        "bfloat16", "pointer", "struct"};

}  // namespace

template <>
struct nlohmann::adl_serializer<accel_value_kind> {
  static void to_json(json& value, accel_value_kind kind) {
    value = accel::GetValueKindName(kind);
  }

  // A later release may add kinds.
  static void from_json(const json& value, accel_value_kind& kind) {
    const auto* const name =
        std::ranges::find(kValueKindNames, value.get_ref<const std::string&>());
    kind = name == kValueKindNames.end()
               ? ACCEL_VALUE_UNKNOWN
               : static_cast<accel_value_kind>(name - kValueKindNames.begin());
  }
};

namespace accel {

// NOLINTBEGIN(misc-use-internal-linkage,readability-identifier-naming)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ParameterMetadata, name,
                                                type_name, kind, size,
                                                element_kind, element_size,
                                                is_const, may_read, may_write,
                                                may_escape, pointer_offsets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KernelMetadata, name,
                                                static_shared_memory,
                                                parameters, synchronizes_grid,
                                                waits_for_previous_launch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(VariableMetadata, name, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ModuleMetadata, kernels,
                                                variables, enumerators)
// NOLINTEND(misc-use-internal-linkage,readability-identifier-naming)

absl::StatusOr<ModuleMetadata> ParseMetadata(std::string_view text) {
  if (text.empty()) return ModuleMetadata();
  try {
    return nlohmann::json::parse(text).get<ModuleMetadata>();
  } catch (const nlohmann::json::exception& error) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "invalid image: its metadata is malformed: %s",
                     error.what());
  }
}

std::string SerializeMetadata(const ModuleMetadata& metadata) {
  return nlohmann::json(metadata).dump(
      /*indent=*/-1, ' ', /*ensure_ascii=*/false,
      nlohmann::json::error_handler_t::replace);
}

const char* GetValueKindName(accel_value_kind kind) {
  return kValueKindNames.at(static_cast<size_t>(kind));
}

}  // namespace accel
