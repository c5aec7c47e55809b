#include "accel/runtime/module/kernel.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/image/metadata.h"
#include "accel/plugin.h"
#include "accel/runtime/device/device.h"
#include "accel/support/status.h"
#include "accel/types.h"

namespace accel::core {
namespace {

bool IsInteger(accel_value_kind kind) {
  return kind == ACCEL_VALUE_BOOL || kind == ACCEL_VALUE_SIGNED ||
         kind == ACCEL_VALUE_UNSIGNED;
}

// Returns whether a parameter of kind `expected` accepts an argument of the
// same size and of kind `actual`.
bool IsCompatible(accel_value_kind expected, accel_value_kind actual) {
  if (actual == expected || expected == ACCEL_VALUE_UNKNOWN ||
      actual == ACCEL_VALUE_UNKNOWN || actual == ACCEL_VALUE_STRUCT) {
    return true;
  }
  if (IsInteger(expected)) return IsInteger(actual);
  // An unsigned integer is an address, or the bits of a type that the host
  // compiler lacks.
  return actual == ACCEL_VALUE_UNSIGNED && expected != ACCEL_VALUE_FLOAT;
}

bool Accepts(const ParameterMetadata& parameter, accel_value_kind kind) {
  return IsCompatible(parameter.kind, kind) ||
         (parameter.kind == ACCEL_VALUE_STRUCT &&
          parameter.element_kind != ACCEL_VALUE_UNKNOWN &&
          IsCompatible(parameter.element_kind, kind));
}

// C++ gives NULL the type `long`.
bool IsNullMacro(accel_value_kind kind, const void* value, size_t size) {
  constexpr intptr_t kNull = 0;
  return kind == ACCEL_VALUE_SIGNED && size == sizeof(kNull) &&
         std::memcmp(value, &kNull, size) == 0;
}

std::string FormatDeclaration(const ParameterMetadata& parameter) {
  return absl::StrCat(parameter.type_name, parameter.name.empty() ? "" : " ",
                      parameter.name);
}

accel_parameter_info MakeParameterInfo(const ParameterMetadata& parameter) {
  return {.name = parameter.name.c_str(),
          .type_name = parameter.type_name.c_str(),
          .kind = parameter.kind,
          .size = parameter.size,
          .element_kind = parameter.element_kind,
          .element_size = parameter.element_size,
          .is_const = parameter.is_const,
          .may_read = parameter.may_read,
          .may_write = parameter.may_write,
          .may_escape = parameter.may_escape,
          .pointer_count = parameter.pointer_offsets.size(),
          .pointer_offsets = parameter.pointer_offsets.data()};
}

}  // namespace

Kernel::Kernel(const Device* device, accel_native_kernel native,
               const accel_kernel_info& info, std::string name)
    : device(device), native(native), info(info), name(std::move(name)) {
  this->info.parameters = nullptr;
}

void Kernel::SetParameters(std::vector<ParameterMetadata> parameters) {
  if (info.parameters_are_known && parameters.size() != info.parameter_count) {
    return;
  }
  parameters_ = std::move(parameters);
  infos_.reserve(parameters_.size());
  // So that `info.parameters` is not null for a kernel without parameters.
  info_pointers_.reserve(parameters_.size() + 1);
  for (size_t i = 0; i < parameters_.size(); ++i) {
    ParameterMetadata& parameter = parameters_[i];
    if (info.parameters_are_known) parameter.size = info.parameter_sizes[i];
    kinds_.push_back(parameter.kind);
    sizes_.push_back(parameter.size);
    info_pointers_.push_back(
        &infos_.emplace_back(MakeParameterInfo(parameter)));
  }
  info.parameter_count = parameters_.size();
  info.parameters = info_pointers_.data();
  if (!info.parameters_are_known && !std::ranges::contains(sizes_, 0U)) {
    info.parameters_are_known = true;
    info.parameter_sizes = sizes_.data();
  }
}

absl::StatusOr<Kernel> Kernel::Redeclare(
    std::vector<ParameterMetadata> declared) const {
  const bool has_types = info.parameters != nullptr;
  if ((info.parameters_are_known || has_types) &&
      declared.size() != info.parameter_count) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "the signature has %d parameters, and the kernel has %d",
                     declared.size(), info.parameter_count);
  }
  for (size_t i = 0; i < declared.size(); ++i) {
    ParameterMetadata& parameter = declared[i];
    if (parameter.kind == ACCEL_VALUE_UNKNOWN) {
      if (has_types) parameter = parameters_[i];
      continue;
    }
    if (info.parameters_are_known &&
        parameter.size != info.parameter_sizes[i]) {
      return MakeError(
          ACCEL_INVALID_ARGUMENT,
          "the signature has %d bytes for parameter %d, and the kernel has %d",
          parameter.size, i, info.parameter_sizes[i]);
    }
    if (has_types && !Accepts(parameters_[i], parameter.kind)) {
      return MakeError(
          ACCEL_INVALID_ARGUMENT,
          "the signature has `%s` for parameter %d, and the kernel has `%s`",
          FormatDeclaration(parameter), i, FormatDeclaration(parameters_[i]));
    }
  }
  Kernel kernel(device, native, info, name);
  kernel.may_wait_for_previous_launch = may_wait_for_previous_launch;
  kernel.SetParameters(std::move(declared));
  return kernel;
}

absl::Status Kernel::CheckConversion(const accel_launch_args& args,
                                     size_t index,
                                     accel_value_kind kind) const {
  if (ABSL_PREDICT_FALSE(kind < ACCEL_VALUE_UNKNOWN ||
                         kind > ACCEL_VALUE_STRUCT)) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "argument_kinds[%d] is %d, which is not a value kind",
                     index, static_cast<int>(kind));
  }
  const ParameterMetadata& parameter = parameters_[index];
  if (Accepts(parameter, kind)) return absl::OkStatus();
  if (args.values == nullptr || args.values[index] == nullptr ||
      args.sizes == nullptr ||
      (info.parameters_are_known && args.sizes[index] != parameter.size)) {
    return absl::OkStatus();
  }
  if (parameter.kind == ACCEL_VALUE_POINTER &&
      IsNullMacro(kind, args.values[index], args.sizes[index])) {
    return absl::OkStatus();
  }
  const bool is_sign =
      kind == ACCEL_VALUE_SIGNED || kind == ACCEL_VALUE_UNSIGNED;
  return MakeError(
      ACCEL_INVALID_ARGUMENT, "argument %d is %s %s%s, and %s takes `%s` there",
      index, kind == ACCEL_VALUE_UNSIGNED ? "an" : "a", GetValueKindName(kind),
      is_sign ? " integer" : "", name, FormatDeclaration(parameter));
}

}  // namespace accel::core
