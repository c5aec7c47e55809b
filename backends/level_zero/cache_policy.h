// Implements access policy windows with a cache reservation and cache advice.

#ifndef BACKENDS_LEVEL_ZERO_CACHE_POLICY_H_
#define BACKENDS_LEVEL_ZERO_CACHE_POLICY_H_

#include <cstddef>
#include <map>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "backends/level_zero/gpu.h"
#include "backends/level_zero/ze_types.h"

namespace accel::level_zero {

// Advice applies to an entire allocation and to every stream, so an allocation
// uses the reserved cache while any stream has a window on it. Thread-safe.
class CachePolicy {
 public:
  struct Allocation {
    void* base = nullptr;
    size_t size = 0;

    bool operator==(const Allocation&) const = default;
  };

  explicit CachePolicy(const Gpu& gpu) : gpu_(gpu) {}

  // Reserves up to `size` bytes of cache, and returns the size granted.
  absl::StatusOr<size_t> Reserve(size_t size);

  absl::Status SetWindow(const void* stream, Allocation allocation);
  absl::Status ClearWindow(const void* stream);

  // Removes the windows in the `size` bytes at `base`, which are about to be
  // freed.
  void RemoveWindowsInRange(void* base, size_t size);

 private:
  absl::Status SetAdvice(Allocation allocation, ze_cache_ext_region_t region)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status SetAdviceForAllWindows(ze_cache_ext_region_t region)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status ClearWindowLocked(const void* stream)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Gpu& gpu_;
  core::Mutex mutex_;
  size_t reserved_size_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<const void*, Allocation> windows_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_CACHE_POLICY_H_
