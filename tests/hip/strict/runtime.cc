#include "tests/hip/strict/runtime.h"

#include "accel/support/environment.h"
#include "tests/fake_gpu/driver/context.h"
#include "tests/fake_gpu/driver/vendor.h"

namespace accel::fake_gpu {

const char* const kVisibleDevicesVariable = "ROCR_VISIBLE_DEVICES";

Version GetRuntimeVersion() {
  static const int number =
      CheckOk(GetEnvironmentNumber("FAKE_GPU_HIP_VERSION", 604, 100, 9999));
  return {number / 100, number % 100};
}

bool IsFutureDevice() {
  static const bool future =
      CheckOk(GetEnvironmentNumber("FAKE_GPU_FUTURE_DEVICE", 0, 0, 1)) == 1;
  return future;
}

Probe& GetProbe() {
  static Probe probe;
  return probe;
}

DriverProbe& GetDriverProbe() { return GetProbe(); }

Context* GetInitialContext() { return &GetPrimaryContext(0); }

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" Probe* hipFakeProbe() { return &GetProbe(); }

}  // namespace accel::fake_gpu
