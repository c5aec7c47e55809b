// How ROCr and HIP handle a kernel's memory fault.

#include <sys/resource.h>

#include <mutex>
#include <vector>

#include "backends/hip/rocr.h"
#include "tests/fake_gpu/driver/vendor.h"
#include "tests/hip/strict/runtime.h"

namespace accel::fake_gpu {
namespace {

// Changed only while the runtime starts.
int rocr_user_count = 0;
std::vector<SystemEventHandler*>& GetHandlers() {
  static auto* const handlers = new std::vector<SystemEventHandler*>;
  return *handlers;
}

// HIP's own handler. The error is the whole process's.
hsa_status_t HandleFault(const hsa_amd_event_t*, void*) {
  rlimit limit = {};
  getrlimit(RLIMIT_CORE, &limit);
  if (limit.rlim_cur != 0) return HSA_STATUS_ERROR;
  for (int device = 0; IsValidDevice(device); ++device) {
    GetPrimaryContext(device).sticky_error = kIllegalAddress;
  }
  return HSA_STATUS_SUCCESS;
}

}  // namespace

void StartRuntime() {
  static std::once_flag once;
  std::call_once(once, [] {
    ++rocr_user_count;
    if (GetRuntimeVersion() >= Version{7, 0}) {
      GetHandlers().push_back(HandleFault);
    }
  });
}

void OnKernelFault(Context&) {
  bool is_handled = false;
  for (SystemEventHandler* handler : GetHandlers()) {
    is_handled |= handler(nullptr, nullptr) == HSA_STATUS_SUCCESS;
  }
  Require(is_handled, "a handler accepts a fault: else ROCr aborts");
}

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

hsa_status_t hsa_init() {
  ++rocr_user_count;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_shut_down() {
  if (--rocr_user_count == 0) GetHandlers().clear();
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_register_system_event_handler(SystemEventHandler* handler,
                                                   void*) {
  if (rocr_user_count == 0) return HSA_STATUS_ERROR;
  GetHandlers().push_back(handler);
  return HSA_STATUS_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)

}  // namespace accel::fake_gpu
