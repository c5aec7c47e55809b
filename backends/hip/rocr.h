// ROCr, the runtime below HIP, which the plugin calls only to work around HIP's
// defects. See MayRejectValidAccessSize() and fault_handler.h.

#ifndef BACKENDS_HIP_ROCR_H_
#define BACKENDS_HIP_ROCR_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/types.h"
#include "backends/hip/api.h"

namespace accel::hip {

// NOLINTBEGIN(readability-identifier-naming): AMD's names.

enum hsa_status_t : int { HSA_STATUS_SUCCESS = 0, HSA_STATUS_ERROR = 0x1000 };

enum hsa_access_permission_t : int {
  HSA_ACCESS_PERMISSION_NONE = 0,
  HSA_ACCESS_PERMISSION_RO = 1,
  HSA_ACCESS_PERMISSION_RW = 3,
};

struct hsa_agent_t {
  uint64_t handle;
};

struct hsa_amd_memory_access_desc_t {
  hsa_access_permission_t permissions;
  hsa_agent_t agent_handle;
};

// A prefix of AMD's struct. ROCr fills in `size` bytes.
struct hsa_amd_pointer_info_t {
  uint32_t size;
  char unused[36];
  hsa_agent_t agentOwner;
};

struct hsa_amd_event_t;

// NOLINTEND(readability-identifier-naming)

// hsa_amd_pointer_info and hsa_amd_vmem_set_access.
using PointerInfoFunction = hsa_status_t(const void*, hsa_amd_pointer_info_t*,
                                         void* (*)(size_t), uint32_t*,
                                         hsa_agent_t**);
using SetAccessFunction = hsa_status_t(void*, size_t,
                                       const hsa_amd_memory_access_desc_t*,
                                       size_t);

// hsa_init and hsa_shut_down.
using LifetimeFunction = hsa_status_t();
// hsa_amd_register_system_event_handler.
using SystemEventHandler = hsa_status_t(const hsa_amd_event_t*, void*);
using RegisterHandlerFunction = hsa_status_t(SystemEventHandler*, void*);

// Sets access through ROCr, as hipMemSetAccess does after its validation.
// Thread-safe.
class RocrAccess {
 public:
  explicit RocrAccess(const Api& api);
  ~RocrAccess();

  absl::Status Set(void* address, size_t size,
                   std::span<const accel_mem_access_desc> descs);

 private:
  absl::StatusOr<hsa_agent_t> GetAgent(int device);

  const Api& api_;
  PointerInfoFunction* pointer_info_ = nullptr;
  SetAccessFunction* set_access_ = nullptr;

  core::Mutex mutex_;
  // A small allocation on each device. Freeing it would wait for the device.
  std::map<int, void*> probe_allocations_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::hip

#endif  // BACKENDS_HIP_ROCR_H_
