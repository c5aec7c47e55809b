// The part of graphs that is the same on CUDA and HIP.
//
// `Api::graphs` has the vendor's types and functions for them. See
// backends/cuda/graph_api.h and backends/hip/graph_api.h.

#ifndef BACKENDS_COMMON_CUDA_LIKE_GRAPH_H_
#define BACKENDS_COMMON_CUDA_LIKE_GRAPH_H_

#include <bit>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/support/status.h"
#include "backends/common/backend.h"
#include "backends/common/cuda_like/context.h"
#include "backends/common/cuda_like/descriptors.h"

namespace accel::cuda_like {

// Each vendor's subclass implements the fill and copy nodes.
template <typename Api>
class Graph : public backend::Graph {
 public:
  Graph(const Api& api, const Context<Api>& context)
      : api_(api.graphs), context_(context) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() override {
    if (executable_ != nullptr) {
      context_.Release(api_.destroy_executable, executable_);
    }
    if (graph_ != nullptr) context_.Release(api_.destroy, graph_);
  }

  absl::Status Build(const accel_graph_desc& desc) {
    ACCEL_RETURN_IF_ERROR(context_.Call(api_.create, &graph_, /*flags=*/0));
    std::span edges(desc.edges, desc.edge_count);
    std::vector<Node> dependencies;
    for (size_t i = 0; i < desc.node_count; ++i) {
      for (dependencies.clear(); !edges.empty() && edges[0].to == i;
           edges = edges.subspan(1)) {
        dependencies.push_back(nodes_[edges[0].from]);
      }
      ACCEL_ASSIGN_OR_RETURN(nodes_.emplace_back(),
                             AddNodeAt(i, *desc.nodes[i], dependencies));
    }
    return context_.Call(api_.instantiate, &executable_, graph_, /*flags=*/0);
  }

  absl::Status Launch(accel_native_stream stream) override {
    return context_.Enqueue(api_.launch, executable_, ToStream<Api>(stream));
  }

  absl::Status Update(size_t index, const accel_graph_node& node) override {
    if (node.kind == ACCEL_NODE_FILL) return SetFill(nodes_[index], node.fill);
    if (node.kind == ACCEL_NODE_COPY) return SetCopy(nodes_[index], node.copy);
    if (node.kind == ACCEL_NODE_CAPTURE) return absl::OkStatus();
    const auto params = GraphApi::ToKernelParams(node);
    return context_.Call(api_.set_kernel, executable_, nodes_[index], &params);
  }

 protected:
  using GraphApi = decltype(Api::graphs);
  using Node = GraphApi::Node;
  using Nodes = std::span<const Node>;

  // Adds `node`, which is at `index` in the descriptor.
  virtual absl::StatusOr<Node> AddNodeAt(size_t /*index*/,
                                         const accel_graph_node& node,
                                         Nodes dependencies) {
    if (node.kind == ACCEL_NODE_LAUNCH) return AddLaunch(node, dependencies);
    if (node.kind == ACCEL_NODE_FILL) return AddFill(node.fill, dependencies);
    if (node.kind == ACCEL_NODE_COPY) return AddCopy(node.copy, dependencies);
    return CreateNode(api_.add_child, dependencies,
                      std::bit_cast<typename GraphApi::Graph>(node.capture));
  }

  virtual absl::StatusOr<Node> AddFill(const accel_memset_desc& desc,
                                       Nodes dependencies) = 0;
  virtual absl::StatusOr<Node> AddCopy(const accel_copy_desc& desc,
                                       Nodes dependencies) = 0;
  virtual absl::Status SetFill(Node node, const accel_memset_desc& desc) = 0;
  virtual absl::Status SetCopy(Node node, const accel_copy_desc& desc) = 0;

  // Converts a `desc` of one slice. Both vendors count the width in elements.
  static auto ToFillParams(const accel_memset_desc& desc) {
    typename GraphApi::FillParams params = {};
    params.dst = std::bit_cast<typename Api::Pointer>(desc.dst);
    params.elementSize = static_cast<unsigned>(desc.element_size);
    params.value = static_cast<unsigned>(desc.value);
    params.width = desc.width;
    params.height = desc.height;
    params.pitch = desc.height == 1 ? 0 : desc.pitch;
    return params;
  }

  // Calls `function`, one of the vendor's functions that add a node.
  absl::StatusOr<Node> CreateNode(const auto& function, Nodes dependencies,
                                  auto... args) {
    Node node = nullptr;
    ACCEL_RETURN_IF_ERROR(
        context_.Call(function, &node, graph_,
                      dependencies.empty() ? nullptr : dependencies.data(),
                      dependencies.size(), args...));
    return node;
  }

  const GraphApi& api_;
  const Context<Api>& context_;
  // Kept after instantiation, because an update refers to its nodes.
  GraphApi::Graph graph_ = nullptr;
  GraphApi::Executable executable_ = nullptr;

 private:
  absl::StatusOr<Node> AddLaunch(const accel_graph_node& launch,
                                 Nodes dependencies) {
    const auto params = GraphApi::ToKernelParams(launch);
    ACCEL_ASSIGN_OR_RETURN(Node node,
                           CreateNode(api_.add_kernel, dependencies, &params));
    if (launch.window.size != 0) {
      const auto window = ToStreamAttribute<Api>(launch.window);
      ACCEL_RETURN_IF_ERROR(context_.Call(api_.set_kernel_attribute, node,
                                          Api::kWindowAttribute, &window));
    }
    return node;
  }

  std::vector<Node> nodes_;
};

// Captures the commands that `call` submits to `stream` as a vendor graph.
template <typename Api>
absl::StatusOr<accel_native_capture> Capture(
    const Api& api, const Context<Api>& context, typename Api::Stream stream,
    absl::FunctionRef<absl::Status()> call) {
  using GraphApi = decltype(Api::graphs);
  const GraphApi& graphs = api.graphs;
  typename GraphApi::Graph captured = nullptr;
  typename GraphApi::Graph parent = nullptr;
  const absl::Cleanup destroy = [&] {
    if (parent != nullptr) context.Release(graphs.destroy, parent);
    if (captured != nullptr) context.Release(graphs.destroy, captured);
  };

  ACCEL_RETURN_IF_ERROR(
      context.Call(graphs.begin_capture, stream, GraphApi::kCaptureThisThread));
  absl::Status status = call();
  status.Update(context.Call(graphs.end_capture, stream, &captured));
  ACCEL_RETURN_IF_ERROR(status);

  size_t count = 0;
  ACCEL_RETURN_IF_ERROR(
      context.Call(graphs.get_nodes, captured, /*nodes=*/nullptr, &count));
  if (count == 0) {
    return absl::UnimplementedError(
        "the call submitted no command to the stream");
  }
  // Check that the graph is valid as a child. One that allocates memory, for
  // example, is not.
  typename GraphApi::Node node = nullptr;
  ACCEL_RETURN_IF_ERROR(context.Call(graphs.create, &parent, /*flags=*/0));
  ACCEL_RETURN_IF_ERROR(
      context.Call(graphs.add_child, &node, parent, nullptr, 0, captured));
  return std::bit_cast<accel_native_capture>(std::exchange(captured, nullptr));
}

}  // namespace accel::cuda_like

#endif  // BACKENDS_COMMON_CUDA_LIKE_GRAPH_H_
