#ifndef ACCEL_RUNTIME_MEMORY_BACKUP_H_
#define ACCEL_RUNTIME_MEMORY_BACKUP_H_

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/buffer.h"

namespace accel::core {

// Pinned memory that holds the contents of a paused range.
class Backup {
 public:
  enum class Direction { kSave, kRestore };

  // Grows the capacity to at least `size` bytes, or changes nothing.
  absl::Status Reserve(const std::shared_ptr<Device>& device, size_t size);
  void Clear() { chunks_.clear(); }

  // Copies `intervals` of device memory, packed in order, and waits for that.
  absl::Status Copy(Device& device, std::span<const Interval> intervals,
                    Direction direction) const;

 private:
  std::vector<std::shared_ptr<Buffer>> chunks_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MEMORY_BACKUP_H_
