#include "backends/hip/fault_handler.h"

#include <sys/resource.h>

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "backends/hip/rocr.h"

namespace accel::hip {
namespace {

// The soft limit that this thread has replaced with 0.
thread_local rlim_t saved_core_limit = 0;

// Sets the soft RLIMIT_CORE to `size`, and returns its previous value.
rlim_t ExchangeCoreLimit(rlim_t size) {
  rlimit limit = {};
  getrlimit(RLIMIT_CORE, &limit);
  std::swap(limit.rlim_cur, size);
  setrlimit(RLIMIT_CORE, &limit);
  return size;
}

// Both return an error, which leaves the decision to HIP's handler.
hsa_status_t DisableCoreFiles(const hsa_amd_event_t*, void*) {
  saved_core_limit = ExchangeCoreLimit(0);
  return HSA_STATUS_ERROR;
}

hsa_status_t RestoreCoreFiles(const hsa_amd_event_t*, void*) {
  if (saved_core_limit != 0) ExchangeCoreLimit(saved_core_limit);
  return HSA_STATUS_ERROR;
}

}  // namespace

void StartWithFaultHandlers(const backend::VendorLibrary& library,
                            absl::FunctionRef<void()> start_hip) {
  LifetimeFunction* init = nullptr;
  LifetimeFunction* shut_down = nullptr;
  RegisterHandlerFunction* register_handler = nullptr;
  library.LoadOptional("hsa_init", init);
  library.LoadOptional("hsa_shut_down", shut_down);
  library.LoadOptional("hsa_amd_register_system_event_handler",
                       register_handler);
  if (init == nullptr || shut_down == nullptr || register_handler == nullptr ||
      init() != HSA_STATUS_SUCCESS) {
    return start_hip();
  }
  // ROCr counts its users, and stays up for HIP.
  const absl::Cleanup release = [shut_down] { shut_down(); };
  register_handler(DisableCoreFiles, nullptr);
  start_hip();
  register_handler(RestoreCoreFiles, nullptr);
}

}  // namespace accel::hip
