// Derives the memory that a recorded launch uses from its pointer arguments.

#ifndef ACCEL_RUNTIME_GRAPH_ARGUMENT_USES_H_
#define ACCEL_RUNTIME_GRAPH_ARGUMENT_USES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/graph/recorded_command.h"
#include "accel/types.h"

namespace accel::core {

// Adds a use to `launch` for each pointer in `args` that its declared uses do
// not account for. Marks it as undeclared if the extent of one is unknown.
// Fails if one points into paused memory.
absl::Status AddArgumentUses(Device& device, ExtentCache& cache,
                             const accel_launch_args& args,
                             RecordedCommand& launch);

// Returns the use of `pointer`, which is in `allocation` or just past its end.
// Fails if the allocation is paused.
absl::StatusOr<RecordedCommand::Use> MakeArgumentUse(
    Device& device, ExtentCache& cache, uintptr_t pointer,
    const Allocation& allocation);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_GRAPH_ARGUMENT_USES_H_
