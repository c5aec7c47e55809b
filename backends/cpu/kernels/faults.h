// What the plugin does for a kernel that traps, fails an assertion or checks
// its accesses.

#ifndef BACKENDS_CPU_KERNELS_FAULTS_H_
#define BACKENDS_CPU_KERNELS_FAULTS_H_

#include <span>

#include "absl/status/status.h"
#include "accel/cpu_abi.h"
#include "accel/types.h"

namespace accel::cpu {

// Returns the kInternal error for `fault` in the block at `block_index`.
absl::Status MakeFaultError(const accel_cpu_fault& fault,
                            std::span<const unsigned, 3> block_index);

// Sets the function with which FindBufferBounds() looks up a pointer. It
// returns a span with null data for memory that it does not know.
void SetBufferFinder(accel_memory_span (*find)(const void* pointer));

// Returns the addresses of the buffer that `pointer` points to. A null pointer
// has none. Unknown memory may be the host's, so it has all addresses.
accel_cpu_range FindBufferBounds(const void* pointer);

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_KERNELS_FAULTS_H_
