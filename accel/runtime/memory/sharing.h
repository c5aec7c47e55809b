#ifndef ACCEL_RUNTIME_MEMORY_SHARING_H_
#define ACCEL_RUNTIME_MEMORY_SHARING_H_

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/physical_memory.h"

namespace accel::core {

// Returns physical memory that can be exported. It is zeroed, since drivers
// reuse a process's memory without clearing it.
absl::StatusOr<std::shared_ptr<PhysicalMemory>> CreateShareableMemory(
    const std::shared_ptr<Device>& device, size_t size);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_MEMORY_SHARING_H_
