#ifndef ACCEL_RUNTIME_GRAPH_LAYOUT_H_
#define ACCEL_RUNTIME_GRAPH_LAYOUT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/address/hazards.h"
#include "accel/runtime/graph/dependency_graph.h"
#include "accel/runtime/graph/recorded_command.h"
#include "accel/runtime/module/launch_attributes.h"
#include "accel/runtime/module/saved_arguments.h"
#include "accel/runtime/transfer/kernel_plan.h"

namespace accel::core {

using Commands = std::vector<std::shared_ptr<const RecordedCommand>>;

// One native operation that commands are lowered to.
struct Node {
  // Returns the attributes of a launch, and none for another node.
  const LaunchAttributes& attributes() const;

  // For a command that runs between segments, this is a null capture.
  accel_graph_node native;
  // These own what `native` points to. The command is the first of those that
  // the node stands for.
  std::shared_ptr<const RecordedCommand> command;
  SavedArguments arguments = {};
  // Such as "command 3: saxpy". Empty unless tracing is on.
  std::string caption = {};
};

// A node never changes, so a submission can share it with its graph.
using Nodes = std::vector<std::shared_ptr<const Node>>;

// The nodes and edges that give the result of running commands in order.
class Layout {
 public:
  static absl::StatusOr<Layout> Make(TransferKernels& kernels,
                                     const Commands& commands);

  // Updates the layout for the `changed` commands, and returns the indices of
  // the nodes that it replaces. Returns nullopt, and leaves the layout
  // unusable, if they need other nodes or more edges.
  std::optional<std::vector<uint32_t>> ApplyUpdates(
      TransferKernels& kernels, const Commands& commands,
      std::span<const Step> changed);

  const Nodes& nodes() const { return nodes_; }
  // In ascending order of `to`.
  const std::vector<accel_graph_edge>& edges() const { return edges_; }

  // Returns the graph in Graphviz's DOT language.
  std::string ToDot() const;

 private:
  using Accesses = absl::InlinedVector<Access, 3>;

  // Independent commands that become one chain of nodes.
  struct Group {
    absl::InlinedVector<Step, 2> members;
    uint32_t first_node = 0;
    uint32_t node_count = 0;
  };

  struct CommandInfo {
    uint32_t group = 0;
    // It is ordered against every other command.
    bool is_barrier = false;
    // Otherwise, it is ordered against those whose accesses conflict.
    Accesses accesses = {};
  };

  static Accesses ListAccesses(const Commands& commands, Step step);
  static absl::Status Lower(TransferKernels& kernels, const Commands& commands,
                            const Group& group, Nodes& nodes);

  absl::Status OrderCommands(const Commands& commands);
  absl::StatusOr<DependencyGraph> GroupCommands(TransferKernels& kernels,
                                                const Commands& commands);
  bool PreservesOrder(const Commands& commands, std::span<const Step> changed);

  // These two are indexed by command.
  DependencyGraph dependencies_;
  std::vector<CommandInfo> infos_;
  // Indexes the commands' accesses. Built when an update first needs it.
  std::optional<AccessIndex> index_;

  std::vector<Group> groups_;
  Nodes nodes_;
  std::vector<accel_graph_edge> edges_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_GRAPH_LAYOUT_H_
