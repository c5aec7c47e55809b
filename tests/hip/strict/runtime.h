// A fake HIP runtime that models each version after AMD's sources. Where the
// real one would abort, corrupt memory or hang, it aborts and prints the rule.
//
//   FAKE_GPU_HIP_VERSION    such as 604 for 6.4
//   FAKE_GPU_FUTURE_DEVICE  1 for windows and semaphore import, which no Linux
//                           runtime has
//
// tests/fake_gpu has the shared implementation, and more variables.

#ifndef TESTS_HIP_STRICT_RUNTIME_H_
#define TESTS_HIP_STRICT_RUNTIME_H_

#include "accel/types.h"
#include "backends/hip/hip_types.h"
#include "backends/hip/version.h"
#include "tests/fake_gpu/driver/call.h"
#include "tests/fake_gpu/driver/commands.h"
#include "tests/fake_gpu/driver/result.h"
#include "tests/fake_gpu/driver/stream.h"
#include "tests/fake_gpu/machine.h"
#include "tests/hip/strict/probe.h"

// Exports `function` as `name` from version `major`.`minor` on.
#define EXPORT_SINCE(major, minor, name, function) \
  EXPORT_IF((GetRuntimeVersion() >= Version{major, minor}), name, function)

namespace accel::fake_gpu {

using namespace ::accel::hip;  // NOLINT(google-build-using-namespace)

Version GetRuntimeVersion();
bool IsFutureDevice();
Probe& GetProbe();

// Does what the first call to HIP does: from 7.0, registers its fault handler.
void StartRuntime();

// These add HIP's rules to the commands of commands.h.
Command MakeFill(const accel_memset_desc& desc);
Command MakeCopy(const Rows& dst, const Rows& src);
Command MakeKernelLaunch(hipFunction_t function,
                         const accel_launch_config& config, void** arguments,
                         bool cooperative = false);

// Validates the window of a stream or node, and records it in the probe.
Result SetWindow(hipLaunchAttributeID id, const hipLaunchAttributeValue& value);

}  // namespace accel::fake_gpu

#endif  // TESTS_HIP_STRICT_RUNTIME_H_
