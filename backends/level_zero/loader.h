// The Level Zero loader's entry points, and its results as statuses.

#ifndef BACKENDS_LEVEL_ZERO_LOADER_H_
#define BACKENDS_LEVEL_ZERO_LOADER_H_

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/status.h"
#include "backends/level_zero/ze_functions.h"

// Calls the entry point `function`, and returns a status that names it and its
// error.
#define ACCEL_ZE(function, ...) \
  ::accel::level_zero::ToStatus(#function, ze.function(__VA_ARGS__))

namespace accel::level_zero {

struct Loader {
#define ACCEL_ZE_POINTER(name, ...) ze_result_t (*name)(__VA_ARGS__) = nullptr;
  ACCEL_ZE_REQUIRED_FUNCTIONS(ACCEL_ZE_POINTER)
  ACCEL_ZE_OPTIONAL_FUNCTIONS(ACCEL_ZE_POINTER)
#undef ACCEL_ZE_POINTER
};

// Written once, by OpenLoader().
extern Loader ze;

absl::Status OpenLoader();

// A handle, with the entry point that destroys it.
template <typename Handle>
using UniqueHandle =
    std::unique_ptr<std::remove_pointer_t<Handle>, ze_result_t (*)(Handle)>;

absl::Status MakeDriverError(const char* function, ze_result_t result);

inline absl::Status ToStatus(const char* function, ze_result_t result) {
  if (ABSL_PREDICT_TRUE(result == ZE_RESULT_SUCCESS)) return absl::OkStatus();
  return MakeDriverError(function, result);
}

// Converts the `result` of a query, which may be ZE_RESULT_NOT_READY.
inline absl::StatusOr<bool> IsReady(const char* function, ze_result_t result) {
  if (result == ZE_RESULT_NOT_READY) return false;
  ACCEL_RETURN_IF_ERROR(ToStatus(function, result));
  return true;
}

// Calls `query(&count, nullptr)` and then `query(&count, items)`, and returns
// the items.
template <typename T, typename Query>
absl::StatusOr<std::vector<T>> Enumerate(Query query) {
  uint32_t count = 0;
  ACCEL_RETURN_IF_ERROR(query(&count, static_cast<T*>(nullptr)));
  std::vector<T> items(count);
  if (count > 0) ACCEL_RETURN_IF_ERROR(query(&count, items.data()));
  items.resize(count);
  return items;
}

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_LOADER_H_
