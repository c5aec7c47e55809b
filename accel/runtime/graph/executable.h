#ifndef ACCEL_RUNTIME_GRAPH_EXECUTABLE_H_
#define ACCEL_RUNTIME_GRAPH_EXECUTABLE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/access_policy/access_policy.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/graph/layout.h"
#include "accel/runtime/transfer/context.h"

namespace accel::core {

class NativeGraph;

// What one submission runs: the plugin's graphs, and the native calls and
// indirect copies between them. A copy is cheap, shares those graphs, and does
// not see later replacements.
class Executable : public std::enable_shared_from_this<Executable> {
 public:
  using KeepAlives = std::vector<std::shared_ptr<const void>>;

  static absl::StatusOr<Executable> Build(
      const std::shared_ptr<Device>& device, const Nodes& nodes,
      std::span<const accel_graph_edge> edges);

  // Replaces the nodes at `indices`, which ascend, with those of `nodes`.
  void Replace(std::span<const uint32_t> indices, const Nodes& nodes);

  size_t CountSegments() const;
  bool has_host_stages() const;

  // Brings the plugin's graphs up to date, so that none fails in
  // mid-submission.
  absl::Status Prepare() const;

  // Enqueues the graph named `graph`. `keep_alives` last until the last stage
  // has reached the driver. `new_bytes` is the host memory that deferring this
  // executable retains beyond the previously submitted one.
  absl::Status Submit(TransferContext& context, const StreamWindows& windows,
                      const ObjectName& graph, KeepAlives keep_alives,
                      size_t new_bytes) const;

 private:
  class SegmentCommand;

  // One command that runs between segments, or nodes for one of the plugin's
  // graphs.
  struct Stage {
    uint32_t first_node = 0;
    std::shared_ptr<const Nodes> nodes;
    // Null for a command that runs between segments.
    std::shared_ptr<NativeGraph> graph = nullptr;
  };

  std::vector<Stage> stages_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_GRAPH_EXECUTABLE_H_
