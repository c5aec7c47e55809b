// The functions that each vendor's layer defines for the shared code.

#ifndef TESTS_FAKE_GPU_DRIVER_VENDOR_H_
#define TESTS_FAKE_GPU_DRIVER_VENDOR_H_

#include "tests/fake_gpu/driver/probe.h"

namespace accel::fake_gpu {

struct Context;

DriverProbe& GetDriverProbe();

// Returns the context that is current on a new thread, or null.
Context* GetInitialContext();

// Called when a kernel of `context` has faulted. That kernel never finishes.
void OnKernelFault(Context& context);

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_VENDOR_H_
