#ifndef BACKENDS_HIP_GRAPH_H_
#define BACKENDS_HIP_GRAPH_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/support/status.h"
#include "backends/common/cuda_like/context.h"
#include "backends/common/cuda_like/graph.h"
#include "backends/hip/api.h"
#include "backends/hip/mapping_delay.h"

namespace accel::hip {

class Graph final : public cuda_like::Graph<Api> {
  using Base = cuda_like::Graph<Api>;

 public:
  Graph(const Api& api, const cuda_like::Context<Api>& context,
        const MappingDelay& mapping_delay)
      : Base(api, context), mapping_delay_(mapping_delay) {}

  // Like Build(), but serializes the nodes if HIP might ignore an edge.
  absl::Status BuildPreservingOrder(accel_graph_desc desc) {
    std::vector<accel_graph_edge> chain;
    if (MayIgnoreEdges(desc)) {
      for (uint32_t i = 1; i < desc.node_count; ++i) {
        chain.push_back({i - 1, i});
      }
      desc.edges = chain.data();
      desc.edge_count = chain.size();
    }
    return Build(desc);
  }

  absl::Status Launch(accel_native_stream stream) override {
    mapping_delay_.Wait();
    return Base::Launch(stream);
  }

  absl::Status Update(size_t index, const accel_graph_node& node) override {
    return ++update_count_ > kMaxUpdates ? MakeRebuildRequiredError()
                                         : Base::Update(index, node);
  }

 private:
  // Each update takes device memory for arguments until the graph is destroyed.
  static constexpr size_t kMaxUpdates = size_t{1} << 16;
  // The runtime spreads a graph's branches over this many streams.
  static constexpr uint32_t kStreamCount = 4;

  static absl::Status MakeRebuildRequiredError() {
    return absl::UnimplementedError("the node cannot be updated in place");
  }

  // Returns whether HIP might ignore an edge of `desc`. From 6.3, a node on
  // another stream does not wait for a child graph, and a node's fifth
  // successor assumes that a sibling has already waited.
  static bool MayIgnoreEdges(const accel_graph_desc& desc) {
    std::vector<uint32_t> successor_counts(desc.node_count);
    for (const auto [from, to] : std::span(desc.edges, desc.edge_count)) {
      if (++successor_counts[from] > kStreamCount) return true;
    }
    return std::ranges::any_of(
        std::span(desc.nodes, desc.node_count),
        [](const auto* node) { return node->kind == ACCEL_NODE_CAPTURE; });
  }

  // HIP validates pitch times height against the allocation, which need not
  // include padding after the last row. So that row is a separate node.
  absl::StatusOr<Node> AddFill(const accel_memset_desc& desc,
                               Nodes dependencies) override {
    hipMemsetParams params = ToFillParams(desc);
    if (desc.height == 1) {
      return CreateNode(api_.add_fill, dependencies, &params);
    }
    --params.height;
    ACCEL_ASSIGN_OR_RETURN(Node rows,
                           CreateNode(api_.add_fill, dependencies, &params));
    params.dst = static_cast<std::byte*>(desc.dst) + params.height * desc.pitch;
    params.height = 1;
    params.pitch = 0;
    return MarkPitched(CreateNode(api_.add_fill, {&rows, 1}, &params));
  }

  absl::StatusOr<Node> AddCopy(const accel_copy_desc& desc,
                               Nodes dependencies) override {
    if (desc.height == 1) {
      return CreateNode(api_.add_copy, dependencies, desc.dst, desc.src,
                        desc.width, hipMemcpyDefault);
    }
    hipMemcpy3DParms params = {};
    params.srcPtr = {const_cast<void*>(desc.src), desc.src_pitch, desc.width,
                     desc.height};
    params.dstPtr = {desc.dst, desc.dst_pitch, desc.width, desc.height};
    params.extent = {desc.width, desc.height, 1};
    params.kind = hipMemcpyDefault;
    return MarkPitched(CreateNode(api_.add_copy_rows, dependencies, &params));
  }

  absl::Status SetFill(Node node, const accel_memset_desc& desc) override {
    if (desc.height > 1 || pitched_nodes_.contains(node)) {
      return MakeRebuildRequiredError();
    }
    const hipMemsetParams params = ToFillParams(desc);
    return context_.Call(api_.set_fill, executable_, node, &params);
  }

  absl::Status SetCopy(Node node, const accel_copy_desc& desc) override {
    if (desc.height > 1 || pitched_nodes_.contains(node)) {
      return MakeRebuildRequiredError();
    }
    return context_.Call(api_.set_copy, executable_, node, desc.dst, desc.src,
                         desc.width, hipMemcpyDefault);
  }

  absl::StatusOr<Node> MarkPitched(absl::StatusOr<Node> node) {
    if (node.ok()) pitched_nodes_.insert(*node);
    return node;
  }

  const MappingDelay& mapping_delay_;
  std::set<Node> pitched_nodes_;
  size_t update_count_ = 0;
};

}  // namespace accel::hip

#endif  // BACKENDS_HIP_GRAPH_H_
