// The fake driver's allocations and mappings.

#ifndef TESTS_LEVEL_ZERO_DRIVER_MEMORY_H_
#define TESTS_LEVEL_ZERO_DRIVER_MEMORY_H_

#include <cstddef>

#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {

// An allocation or one mapping.
struct Allocation : Object {
  std::byte* base = nullptr;
  size_t size = 0;
  // Null for host memory.
  Device* device = nullptr;
  // Null unless it is a mapping.
  Object* physical = nullptr;
  ze_memory_access_attribute_t access = ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE;
  // The memory is the application's.
  bool is_external = false;
  bool resident = false;
  bool in_reserved_cache = false;
};

// Returns the allocation that contains `address`, or null.
Allocation* FindAllocation(const void* address);

Allocation& AddAllocation(void* base, size_t size, Device* device);
void RemoveAllocation(Allocation& allocation);

}  // namespace accel::level_zero::fake_driver

#endif  // TESTS_LEVEL_ZERO_DRIVER_MEMORY_H_
