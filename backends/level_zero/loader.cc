#include "backends/level_zero/loader.h"

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "accel/support/status.h"
#include "accel/types.h"
#include "backends/common/vendor_library.h"

namespace accel::level_zero {
namespace {

std::string GetResultName(ze_result_t result) {
  switch (result) {
#define ACCEL_ZE_NAME(name, value) \
  case name:                       \
    return #name;
    ACCEL_ZE_RESULTS(ACCEL_ZE_NAME)
#undef ACCEL_ZE_NAME
  }
  return absl::StrFormat("ze_result_t %#x", static_cast<uint32_t>(result));
}

accel_code ToCanonicalCode(ze_result_t result) {
  switch (result) {
    case ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY:
    case ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY:
    // Sizes are already aligned, so this means that the size exceeds the
    // device's memory.
    case ZE_RESULT_ERROR_UNSUPPORTED_SIZE:
      return ACCEL_RESOURCE_EXHAUSTED;
    case ZE_RESULT_ERROR_MODULE_BUILD_FAILURE:
    case ZE_RESULT_ERROR_MODULE_LINK_FAILURE:
    case ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED:
    case ZE_RESULT_ERROR_INVALID_NATIVE_BINARY:
    case ZE_RESULT_ERROR_INVALID_ARGUMENT:
    case ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION:
    case ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX:
    case ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE:
      return ACCEL_INVALID_ARGUMENT;
    case ZE_RESULT_ERROR_INVALID_GLOBAL_NAME:
    case ZE_RESULT_ERROR_INVALID_KERNEL_NAME:
      return ACCEL_NOT_FOUND;
    case ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS:
      return ACCEL_PERMISSION_DENIED;
    case ZE_RESULT_ERROR_UNSUPPORTED_FEATURE:
    case ZE_RESULT_ERROR_UNSUPPORTED_VERSION:
      return ACCEL_UNIMPLEMENTED;
    case ZE_RESULT_ERROR_DEVICE_LOST:
    case ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET:
    case ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE:
    case ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE:
    case ZE_RESULT_ERROR_NOT_AVAILABLE:
    case ZE_RESULT_ERROR_UNINITIALIZED:
      return ACCEL_UNAVAILABLE;
    default:
      return ACCEL_INTERNAL;
  }
}

}  // namespace

constinit Loader ze;

absl::Status OpenLoader() {
  const std::string candidates[] = {"libze_loader.so.1"};
  ACCEL_ASSIGN_OR_RETURN(
      backend::VendorLibrary library,
      backend::VendorLibrary::Open("ACCEL_LEVEL_ZERO_LIBRARY", candidates));
#define ACCEL_ZE_REQUIRE(name, ...) library.LoadRequired(#name, ze.name);
#define ACCEL_ZE_OPTIONAL(name, ...) library.LoadOptional(#name, ze.name);
  ACCEL_ZE_REQUIRED_FUNCTIONS(ACCEL_ZE_REQUIRE)
  ACCEL_ZE_OPTIONAL_FUNCTIONS(ACCEL_ZE_OPTIONAL)
#undef ACCEL_ZE_REQUIRE
#undef ACCEL_ZE_OPTIONAL
  return library.CheckRequired();
}

absl::Status MakeDriverError(const char* function, ze_result_t result) {
  return MakeError(ToCanonicalCode(result), "%s: %s", function,
                   GetResultName(result));
}

}  // namespace accel::level_zero
