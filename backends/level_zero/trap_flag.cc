#include "backends/level_zero/trap_flag.h"

#include <atomic>
#include <cstdint>
#include <new>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {

TrapFlag::~TrapFlag() {
  if (address_ != nullptr) ze.zeMemFree(context_, address_);
}

absl::StatusOr<uint32_t*> TrapFlag::GetAddress() {
  const core::MutexLock lock(mutex_);
  if (address_ == nullptr) {
    const ze_host_mem_alloc_desc_t desc;
    void* data = nullptr;
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeMemAllocHost, context_, &desc,
                                   sizeof(uint32_t), alignof(uint32_t), &data));
    address_ = new (data) uint32_t{0};
  }
  return address_.load();
}

absl::Status TrapFlag::Check() const {
  uint32_t* const address = address_;
  if (address == nullptr || std::atomic_ref(*address) == 0) {
    return absl::OkStatus();
  }
  return absl::InternalError("a kernel failed an assertion or called __trap()");
}

}  // namespace accel::level_zero
