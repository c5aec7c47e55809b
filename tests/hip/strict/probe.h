// The test interface of the strict HIP fake.

#ifndef TESTS_HIP_STRICT_PROBE_H_
#define TESTS_HIP_STRICT_PROBE_H_

#include <atomic>

#include "backends/hip/hip_types.h"
#include "tests/fake_gpu/driver/probe.h"

namespace accel::fake_gpu {

// The fake's `hipFakeProbe()` returns it.
struct Probe : DriverProbe {
  // hipMemMap maps nothing, and reports success.
  std::atomic<bool> map_fails_silently = false;

  // The arguments of the latest calls.
  std::atomic<int> stream_priority = 0;
  std::atomic<unsigned> launch_shared_memory = 0;
  hip::hipAccessPolicyWindow window = {};
  hip::hipExternalSemaphoreHandleDesc import = {};
  hip::hipExternalSemaphoreWaitParams wait = {};
  hip::hipExternalSemaphoreSignalParams signal = {};
};

}  // namespace accel::fake_gpu

#endif  // TESTS_HIP_STRICT_PROBE_H_
