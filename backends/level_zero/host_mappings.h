// Host memory that the user has registered.

#ifndef BACKENDS_LEVEL_ZERO_HOST_MAPPINGS_H_
#define BACKENDS_LEVEL_ZERO_HOST_MAPPINGS_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "accel/support/mutex.h"
#include "backends/level_zero/ze_types.h"

namespace accel::level_zero {

// The driver maps whole pages, and freeing one mapping invalidates any other
// that overlaps it. So a partly registered page is a separate mapping, which
// adjacent registrations share. Thread-safe.
class HostMappings {
 public:
  explicit HostMappings(ze_context_handle_t context) : context_(context) {}

  absl::Status Register(void* data, size_t size);
  void Unregister(void* data, size_t size);

  bool Contains(const void* address) const;
  // Returns how many of the `size` bytes at `address` precede the end of a
  // mapping. The driver treats each mapping as an allocation, which a command
  // must not cross.
  size_t GetContiguousSize(const void* address, size_t size) const;

 private:
  struct Mapping {
    uintptr_t begin = 0;
    int reference_count = 0;
  };

  // Returns the end of the mapping that contains `address`, or 0.
  uintptr_t FindMappingEnd(const void* address) const;
  absl::Status Retain(uintptr_t begin, uintptr_t end)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Release(uintptr_t end) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ze_context_handle_t context_;
  mutable core::Mutex mutex_;
  // Keyed by end address.
  std::map<uintptr_t, Mapping> mappings_ ABSL_GUARDED_BY(mutex_);
  // Lets commands skip the lock when nothing is registered.
  std::atomic<bool> is_empty_ = true;
};

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_HOST_MAPPINGS_H_
