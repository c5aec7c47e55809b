#include "backends/level_zero/cache_policy.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/retry.h"
#include "accel/support/status.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {
namespace {

// Intel's name for the last level, and the only one that it reserves.
constexpr size_t kCacheLevel = 3;

constexpr auto kReserved = ZE_CACHE_EXT_REGION_ZE_CACHE_RESERVE_REGION;
constexpr auto kDefault = ZE_CACHE_EXT_REGION_ZE_CACHE_REGION_DEFAULT;

}  // namespace

absl::StatusOr<size_t> CachePolicy::Reserve(size_t size) {
  size = std::min(size, gpu_.description.properties.max_persisting_size);
  const core::MutexLock lock(mutex_);
  if (size == reserved_size_) return size;

  // There is one reservation at a time, and advice refers to it.
  if (reserved_size_ > 0) {
    ACCEL_RETURN_IF_ERROR(SetAdviceForAllWindows(kDefault));
    ACCEL_RETURN_IF_ERROR(
        ACCEL_ZE(zeDeviceReserveCacheExt, gpu_.handle, kCacheLevel, 0));
    reserved_size_ = 0;
  }
  if (size == 0) return 0;
  const ze_result_t result =
      ze.zeDeviceReserveCacheExt(gpu_.handle, kCacheLevel, size);
  // This result means that the cache is already reserved. A window is only a
  // hint, so it is not an error.
  if (result == ZE_RESULT_ERROR_UNINITIALIZED) return 0;
  ACCEL_RETURN_IF_ERROR(ToStatus("zeDeviceReserveCacheExt", result));
  reserved_size_ = size;
  ACCEL_RETURN_IF_ERROR(SetAdviceForAllWindows(kReserved));
  return size;
}

absl::Status CachePolicy::SetWindow(const void* stream, Allocation allocation) {
  const core::MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(ClearWindowLocked(stream));
  ACCEL_RETURN_IF_ERROR(SetAdvice(allocation, kReserved));
  windows_[stream] = allocation;
  return absl::OkStatus();
}

absl::Status CachePolicy::ClearWindow(const void* stream) {
  const core::MutexLock lock(mutex_);
  return ClearWindowLocked(stream);
}

void CachePolicy::RemoveWindowsInRange(void* base, size_t size) {
  const core::MutexLock lock(mutex_);
  std::erase_if(windows_, [&](const auto& window) {
    mutex_.AssertHeld();
    const Allocation& allocation = window.second;
    const uintptr_t offset = reinterpret_cast<uintptr_t>(allocation.base) -
                             reinterpret_cast<uintptr_t>(base);
    if (offset >= size) return false;
    // The driver pools memory, and the advice would pass to its next user.
    SetAdvice(allocation, kDefault).IgnoreError();
    return true;
  });
}

absl::Status CachePolicy::SetAdvice(Allocation allocation,
                                    ze_cache_ext_region_t region) {
  if (reserved_size_ == 0) return absl::OkStatus();
  return RetryOnce([&] {
    return ACCEL_ZE(zeDeviceSetCacheAdviceExt, gpu_.handle, allocation.base,
                    allocation.size, region);
  });
}

absl::Status CachePolicy::SetAdviceForAllWindows(ze_cache_ext_region_t region) {
  for (const auto& [stream, allocation] : windows_) {
    ACCEL_RETURN_IF_ERROR(SetAdvice(allocation, region));
  }
  return absl::OkStatus();
}

absl::Status CachePolicy::ClearWindowLocked(const void* stream) {
  const auto window = windows_.extract(stream);
  if (window.empty()) return absl::OkStatus();
  const bool is_shared = std::ranges::any_of(windows_, [&](const auto& other) {
    return other.second == window.mapped();
  });
  return is_shared ? absl::OkStatus() : SetAdvice(window.mapped(), kDefault);
}

}  // namespace accel::level_zero
