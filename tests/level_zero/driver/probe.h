// The test interface of the fake driver.

#ifndef TESTS_LEVEL_ZERO_DRIVER_PROBE_H_
#define TESTS_LEVEL_ZERO_DRIVER_PROBE_H_

#include <cstddef>
#include <cstdint>

#include "backends/level_zero/ze_types.h"

namespace accel::level_zero::fake_driver {

// The driver exports `accel_fake_driver_probe`, a pointer to one of these.
class Probe {
 public:
  // Returns how often this thread has called `function`, or any function if
  // that is "".
  virtual int GetCallCount(const char* function) = 0;
  // Makes one object creation run out of memory: `call_number` counts from 1
  // for the next.
  virtual void FailCreation(int call_number) = 0;
  // Cancels FailCreation(). Returns whether its failure was still pending.
  virtual bool CancelFailure() = 0;
  // Makes one call of `function` return `result`: `call_number` counts from 1
  // for the next.
  virtual void FailCall(const char* function, int call_number,
                        ze_result_t result) = 0;
  // Makes zeMemAllocHost run out of memory beyond `size` more bytes than are
  // allocated now. SIZE_MAX removes the limit.
  virtual void LimitHostMemory(size_t size) = 0;
  // Stops or resumes the engines of one GPU.
  virtual void Pause(uint32_t gpu, bool paused) = 0;
  // Makes an idle GPU drop all commands from now on, as after a kernel's fault.
  virtual void LoseDevice(uint32_t gpu) = 0;

  // Returns the number of barriers that immediate lists have submitted to an
  // engine.
  virtual int GetBarrierCount() = 0;
  virtual int GetCopyEngineCommandCount() = 0;
  virtual size_t GetReservedCacheSize() = 0;
  virtual bool IsInReservedCache(const void* address) = 0;
  virtual ze_memory_access_attribute_t GetAccess(const void* address) = 0;
  virtual const char* GetLastBuildFlags() = 0;

 protected:
  ~Probe() = default;
};

}  // namespace accel::level_zero::fake_driver

#endif  // TESTS_LEVEL_ZERO_DRIVER_PROBE_H_
