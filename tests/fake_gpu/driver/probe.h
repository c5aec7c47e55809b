// The test interface of the strict CUDA and HIP fakes.

#ifndef TESTS_FAKE_GPU_DRIVER_PROBE_H_
#define TESTS_FAKE_GPU_DRIVER_PROBE_H_

#include <atomic>
#include <cstddef>

#include "accel/types.h"

namespace accel::fake_gpu {

struct DriverProbe {
  // Defined only in the driver.
  DriverProbe();

  // Returns and clears this thread's call log, formatted as "cuA cuB".
  const char* (*take_calls)();
  // Returns the number of live objects of all kinds.
  size_t (*count_objects)();
  // Returns the access that `device` has to the mapping at `address`.
  accel_access (*get_access)(const void* address, int device);

  // If not negative, the number of objects that can be created before out of
  // memory.
  std::atomic<int> creation_budget = -1;
};

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_PROBE_H_
