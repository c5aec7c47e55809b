// Implements graphs with regular command lists.

#ifndef BACKENDS_LEVEL_ZERO_GRAPH_H_
#define BACKENDS_LEVEL_ZERO_GRAPH_H_

#include <memory>

#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "backends/common/backend.h"
#include "backends/level_zero/context.h"
#include "backends/level_zero/gpu.h"

namespace accel::level_zero {

// Records `desc`, with the nodes sorted by their longest path from a root and a
// barrier between depths. The engine overlaps nodes of equal depth.
absl::StatusOr<std::unique_ptr<backend::Graph>> CreateGraph(
    const Gpu& gpu, Context& context, const accel_graph_desc& desc);

}  // namespace accel::level_zero

#endif  // BACKENDS_LEVEL_ZERO_GRAPH_H_
