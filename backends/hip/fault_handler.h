// Makes HIP 7 report a kernel's memory fault as an error, whatever the core
// file size limit is.
//
// ROCr calls its system event handlers in the order of their registration, and
// aborts unless one of them accepts the fault. HIP's handler accepts it, fails
// every later call and ends the waits in progress, but only if RLIMIT_CORE is
// 0. Containers and several distributions raise that limit by default. A
// handler of our own cannot accept the fault instead: the faulting queue never
// completes its signals, so every wait inside HIP would last forever.

#ifndef BACKENDS_HIP_FAULT_HANDLER_H_
#define BACKENDS_HIP_FAULT_HANDLER_H_

#include "absl/functional/function_ref.h"
#include "backends/common/vendor_library.h"

namespace accel::hip {

// Calls `start_hip`, which makes the first call to the HIP runtime `library`.
// Registers one handler before HIP's, which sets RLIMIT_CORE to 0, and one
// after it, which restores the limit. They change nothing if HIP has already
// started, or has no handler (HIP 6).
void StartWithFaultHandlers(const backend::VendorLibrary& library,
                            absl::FunctionRef<void()> start_hip);

}  // namespace accel::hip

#endif  // BACKENDS_HIP_FAULT_HANDLER_H_
