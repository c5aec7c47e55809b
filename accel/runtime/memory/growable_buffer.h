#ifndef ACCEL_RUNTIME_MEMORY_GROWABLE_BUFFER_H_
#define ACCEL_RUNTIME_MEMORY_GROWABLE_BUFFER_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/address_range.h"
#include "accel/support/mutex.h"
#include "accel/types.h"

namespace accel::core {

// An address range whose mappings follow a size. The methods implement the
// accel_growable functions.
class GrowableBuffer {
 public:
  struct Sizes {
    size_t size;
    size_t committed;
  };

  static absl::StatusOr<std::shared_ptr<GrowableBuffer>> Create(
      std::shared_ptr<Device> device, size_t capacity);

  GrowableBuffer(std::shared_ptr<AddressRange> range, size_t capacity);

  AddressRange& range() const { return *range_; }
  Sizes sizes() const;

  absl::Status Resize(size_t size);
  absl::Status Pause(accel_pause_mode mode);
  absl::Status Resume();

 private:
  absl::Status Grow(size_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Shrink(size_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Commits up to at least `size` and at most `limit`.
  absl::Status Commit(size_t size, size_t limit)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetSize(size_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<AddressRange> range_;
  const size_t capacity_;

  Mutex mutex_;
  // 0, and then where each mapping ends.
  std::vector<size_t> ends_ ABSL_GUARDED_BY(mutex_) = {0};
  // The last of those, guarded by the address space's lock.
  size_t committed_ = 0;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MEMORY_GROWABLE_BUFFER_H_
