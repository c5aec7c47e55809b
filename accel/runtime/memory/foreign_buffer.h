#ifndef ACCEL_RUNTIME_MEMORY_FOREIGN_BUFFER_H_
#define ACCEL_RUNTIME_MEMORY_FOREIGN_BUFFER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/device/device.h"

namespace accel::core {

// Implement accel_buffer_register_host and accel_buffer_borrow.
absl::StatusOr<std::shared_ptr<MemoryObject>> RegisterHostMemory(
    const std::shared_ptr<Device>& device, const accel_foreign_memory& memory);
absl::StatusOr<std::shared_ptr<MemoryObject>> BorrowMemory(
    const std::shared_ptr<Device>& device, const accel_foreign_memory& memory);

// Asks the driver of `device` about `pointer`, which is in no memory object.
// Memory that is pinned only through accel's registrations counts as pageable:
// the rest of their pages, and what has been destroyed but not yet unpinned.
absl::StatusOr<accel_pointer_info> QueryForeignPointer(Device& device,
                                                       const void* pointer);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MEMORY_FOREIGN_BUFFER_H_
