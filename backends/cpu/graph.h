#ifndef BACKENDS_CPU_GRAPH_H_
#define BACKENDS_CPU_GRAPH_H_

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "backends/common/backend.h"
#include "backends/cpu/stream.h"

namespace accel::cpu {

// Returns the work of a node, which several threads may run at once.
using NodeTranslator =
    std::function<absl::StatusOr<Stream::Work>(const accel_graph_node&)>;

// Creates a graph that runs as one stream command. Of the ready nodes it runs
// the most recent, whose data is likely cached, or with `shuffle` a random one.
absl::StatusOr<std::unique_ptr<backend::Graph>> CreateGraph(
    const accel_graph_desc& desc, NodeTranslator translate, bool shuffle);

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_GRAPH_H_
