#include "backends/hip/rocr.h"

#include <cstddef>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "backends/common/cuda_like/context.h"

namespace accel::hip {
namespace {

using Context = cuda_like::Context<Api>;

absl::Status ToStatus(const char* call, hsa_status_t result) {
  if (result == HSA_STATUS_SUCCESS) return absl::OkStatus();
  return MakeError(ACCEL_INTERNAL, "%s: HSA status %#x", call, int{result});
}

hsa_access_permission_t ToPermission(accel_access access) {
  return access == ACCEL_ACCESS_READ_WRITE ? HSA_ACCESS_PERMISSION_RW
         : access == ACCEL_ACCESS_READ     ? HSA_ACCESS_PERMISSION_RO
                                           : HSA_ACCESS_PERMISSION_NONE;
}

}  // namespace

// A lookup through HIP's handle finds the ROCr instance that HIP uses.
RocrAccess::RocrAccess(const Api& api) : api_(api) {
  api.library.LoadOptional("hsa_amd_pointer_info", pointer_info_);
  api.library.LoadOptional("hsa_amd_vmem_set_access", set_access_);
}

RocrAccess::~RocrAccess() {
  for (const auto [device, data] : probe_allocations_) {
    if (data == nullptr) continue;
    Context(api_, device, /*always_current=*/false).Release(api_.free, data);
  }
}

absl::Status RocrAccess::Set(void* address, size_t size,
                             std::span<const accel_mem_access_desc> descs) {
  if (pointer_info_ == nullptr || set_access_ == nullptr) {
    return absl::UnimplementedError(
        "hipMemSetAccess: hipErrorInvalidValue, a defect of this HIP version "
        "with mappings of unequal sizes; it is fixed in HIP 7.14");
  }
  for (const accel_mem_access_desc& desc : descs) {
    if (desc.location.type != ACCEL_LOCATION_DEVICE) continue;
    ACCEL_ASSIGN_OR_RETURN(const hsa_agent_t agent,
                           GetAgent(desc.location.index));
    const hsa_amd_memory_access_desc_t native = {ToPermission(desc.flags),
                                                 agent};
    ACCEL_RETURN_IF_ERROR(ToStatus("hsa_amd_vmem_set_access",
                                   set_access_(address, size, &native, 1)));
  }
  return absl::OkStatus();
}

// Queries the owner of a small allocation on `device`. HIP and ROCr number
// devices differently, and the partitions of a GPU share a PCI address.
absl::StatusOr<hsa_agent_t> RocrAccess::GetAgent(int device) {
  const core::MutexLock lock(mutex_);
  void*& data = probe_allocations_[device];
  if (data == nullptr) {
    ACCEL_RETURN_IF_ERROR(Context(api_, device, /*always_current=*/false)
                              .Call(api_.allocate, &data, 1));
  }
  hsa_amd_pointer_info_t info = {};
  info.size = sizeof(info);
  ACCEL_RETURN_IF_ERROR(
      ToStatus("hsa_amd_pointer_info",
               pointer_info_(data, &info, nullptr, nullptr, nullptr)));
  return info.agentOwner;
}

}  // namespace accel::hip
