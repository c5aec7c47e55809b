#ifndef ACCEL_RUNTIME_MEMORY_BUFFER_H_
#define ACCEL_RUNTIME_MEMORY_BUFFER_H_

#include <cstddef>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/device/device.h"
#include "accel/types.h"

namespace accel::core {

absl::Status CheckAllocationSize(const Device& device, accel_memory_kind kind,
                                 size_t size);

// One allocation of device, pinned or managed memory.
class Buffer final : public MemoryObject {
 public:
  static absl::StatusOr<std::shared_ptr<Buffer>> Allocate(
      std::shared_ptr<Device> device, accel_memory_kind kind, size_t size);

  Buffer(std::shared_ptr<Device> device, accel_memory_kind kind, void* data,
         size_t size, size_t padded_size);
  ~Buffer();
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MEMORY_BUFFER_H_
