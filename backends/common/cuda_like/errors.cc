#include "backends/common/cuda_like/errors.h"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <cerrno>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "accel/support/status.h"
#include "accel/support/unique_fd.h"
#include "accel/types.h"

namespace accel::cuda_like {
namespace {

accel_code ToCanonicalCode(int result) {
  switch (result) {
    case 1:    // Invalid value.
    case 9:    // Invalid launch configuration.
    case 200:  // Invalid image.
    case 209:  // No binary for this GPU.
    case 218:  // Invalid PTX, or invalid kernel file.
    case 222:  // PTX newer than the driver.
    case 300:  // Invalid source.
    case 302:  // Unresolved symbol.
    case 303:  // The image failed to initialise.
    case 720:  // The cooperative grid is too large.
    case 912:  // Invalid cluster size.
      return ACCEL_INVALID_ARGUMENT;
    case 2:    // Out of memory.
    case 701:  // Out of resources for a launch.
      return ACCEL_RESOURCE_EXHAUSTED;
    case 3:    // Not initialised.
    case 4:    // Shutting down.
    case 34:   // A stub library.
    case 35:   // Insufficient driver.
    case 46:   // The device is busy.
    case 100:  // No device.
    case 101:  // Invalid device.
      return ACCEL_UNAVAILABLE;
    case 712:  // The host memory is already registered.
      return ACCEL_ALREADY_EXISTS;
    case 900:  // Not permitted during a capture.
    case 901:  // The capture has been invalidated.
    case 905:  // A dependency would cross the edge of a capture.
    case 906:  // The default stream would depend on a capturing one.
    case 907:  // The event was recorded in a capture.
      return ACCEL_FAILED_PRECONDITION;
    case 500:  // No such symbol.
      return ACCEL_NOT_FOUND;
    case 800:  // Not permitted.
      return ACCEL_PERMISSION_DENIED;
    case 215:  // Unsupported limit.
    case 217:  // No peer access.
    case 801:  // Not supported.
      return ACCEL_UNIMPLEMENTED;
    default:
      return ACCEL_INTERNAL;
  }
}

// Returns a suffix for the error message if the process has run out of file
// descriptors, which drivers report as out of memory or as an invalid value.
std::string DescribeFdExhaustion() {
  const core::UniqueFd probe(eventfd(0, EFD_CLOEXEC));
  if (probe.get() >= 0 || errno != EMFILE) return "";
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return absl::StrCat(
      "; the process has run out of file descriptors (ulimit -n is ",
      limit.rlim_cur, ")");
}

}  // namespace

absl::Status MakeVendorError(const char* call, int result,
                             const char* error_name) {
  const accel_code code = ToCanonicalCode(result);
  const bool may_be_fd_exhaustion =
      code == ACCEL_RESOURCE_EXHAUSTED || code == ACCEL_INVALID_ARGUMENT;
  return MakeError(code, "%s: %s (%d)%s", call,
                   error_name == nullptr ? "error" : error_name, result,
                   may_be_fd_exhaustion ? DescribeFdExhaustion() : "");
}

}  // namespace accel::cuda_like
