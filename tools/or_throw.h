// Statuses as exceptions, for programs that otherwise use the C++ interface.

#ifndef TOOLS_OR_THROW_H_
#define TOOLS_OR_THROW_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/accel.hpp"

namespace accel {

inline void OrThrow(const absl::Status& status) {
  if (status.ok()) return;
  throw Error(static_cast<Code>(status.code()), std::string(status.message()));
}

template <typename T>
T OrThrow(absl::StatusOr<T> result) {
  OrThrow(result.status());
  return *std::move(result);
}

}  // namespace accel

#endif  // TOOLS_OR_THROW_H_
