#ifndef BACKENDS_CUDA_GRAPH_H_
#define BACKENDS_CUDA_GRAPH_H_

#include <cuda.h>

#include <cstddef>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/support/status.h"
#include "backends/common/backend.h"
#include "backends/common/cuda_like/graph.h"
#include "backends/cuda/api.h"
#include "backends/cuda/copies.h"
#include "backends/cuda/kernel.h"
#include "backends/cuda/launch_config.h"

namespace accel::cuda {

class Graph final : public cuda_like::Graph<Api> {
  using Base = cuda_like::Graph<Api>;

 public:
  using Base::Base;

  // `attributes` is empty if no node has any.
  absl::Status BuildWithAttributes(const accel_graph_desc& desc,
                                   backend::NodeAttributes attributes) {
    attributes_ = attributes;
    return Build(desc);
  }

 private:
  absl::StatusOr<Node> AddNodeAt(size_t index, const accel_graph_node& desc,
                                 Nodes dependencies) override {
    if (attributes_.empty() || desc.kind != ACCEL_NODE_LAUNCH) {
      return Base::AddNodeAt(index, desc, dependencies);
    }
    const accel_launch_attributes attributes = attributes_[index] == nullptr
                                                   ? accel_launch_attributes()
                                                   : *attributes_[index];
    // Only the shape that capturing a stream produces: one earlier kernel.
    const bool starts_early =
        MayStartEarly(Kernel::FromHandle(desc.kernel), attributes) &&
        api_.add_edges && dependencies.size() == 1 &&
        kernel_nodes_.contains(dependencies[0]);
    ACCEL_ASSIGN_OR_RETURN(
        Node node,
        Base::AddNodeAt(index, desc, starts_early ? Nodes() : dependencies));
    kernel_nodes_.insert(node);
    if (starts_early) {
      ACCEL_RETURN_IF_ERROR(AddProgrammaticEdge(dependencies[0], node));
    }
    if (CountClusterBlocks(attributes) > 1) {
      const CUlaunchAttributeValue value = ToClusterValue(attributes.cluster);
      ACCEL_RETURN_IF_ERROR(context_.Call(api_.set_kernel_attribute, node,
                                          CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                          &value));
    }
    return node;
  }

  absl::Status AddProgrammaticEdge(Node from, Node to) {
    CUgraphEdgeData edge = {};
    edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    return context_.Call(api_.add_edges, graph_, &from, &to, &edge,
                         /*count=*/size_t{1});
  }

  static CUDA_MEMCPY3D ToCopyParams(const accel_copy_desc& desc) {
    auto copy = ToPitchedCopy<CUDA_MEMCPY3D>(desc);
    copy.Depth = 1;
    // One row may be longer than any pitch.
    if (desc.height == 1) copy.srcPitch = copy.dstPitch = 0;
    return copy;
  }

  absl::StatusOr<Node> AddFill(const accel_memset_desc& desc,
                               Nodes dependencies) override {
    const auto params = ToFillParams(desc);
    return CreateNode(api_.add_fill, dependencies, &params, context_.handle());
  }
  absl::StatusOr<Node> AddCopy(const accel_copy_desc& desc,
                               Nodes dependencies) override {
    const auto params = ToCopyParams(desc);
    return CreateNode(api_.add_copy, dependencies, &params, context_.handle());
  }

  absl::Status SetFill(Node node, const accel_memset_desc& desc) override {
    const auto params = ToFillParams(desc);
    return context_.Call(api_.set_fill, executable_, node, &params,
                         context_.handle());
  }
  absl::Status SetCopy(Node node, const accel_copy_desc& desc) override {
    const auto params = ToCopyParams(desc);
    return context_.Call(api_.set_copy, executable_, node, &params,
                         context_.handle());
  }

  // Only BuildWithAttributes() uses these.
  backend::NodeAttributes attributes_;
  absl::flat_hash_set<Node> kernel_nodes_;
};

}  // namespace accel::cuda

#endif  // BACKENDS_CUDA_GRAPH_H_
