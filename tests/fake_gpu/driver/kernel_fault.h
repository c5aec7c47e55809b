// Simulates kernel faults. With FAKE_GPU_KERNEL_FAULTS=1, a segmentation fault
// calls OnKernelFault() and suspends the thread permanently.

#ifndef TESTS_FAKE_GPU_DRIVER_KERNEL_FAULT_H_
#define TESTS_FAKE_GPU_DRIVER_KERNEL_FAULT_H_

#include "tests/fake_gpu/driver/context.h"

namespace accel::fake_gpu {

bool AreKernelFaultsCaught();

// Attributes subsequent faults to `context`. Called before each launch.
void AttributeKernelFaultsTo(Context& context);

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_KERNEL_FAULT_H_
