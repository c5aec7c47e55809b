#include "tests/fake_gpu/driver/graph.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "tests/fake_gpu/driver/capture.h"
#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {

Result Graph::Add(NodeParams params, const std::vector<size_t>& dependencies) {
  const std::set distinct(dependencies.begin(), dependencies.end());
  RETURN_IF_FAILED(Validate(params.command != nullptr &&
                            distinct.size() == dependencies.size()));
  const size_t index = nodes_.size();
  for (const size_t dependency : dependencies) {
    nodes_[dependency].successors.push_back(index);
  }
  nodes_.push_back({std::move(params), index, dependencies.size()});
  return kSuccess;
}

void Graph::AddEdge(size_t from, size_t to) {
  Require(!std::ranges::contains(nodes_[from].successors, to),
          "an edge is added once");
  nodes_[from].successors.push_back(to);
  ++nodes_[to].dependency_count;
}

void Graph::Append(NodeParams params) {
  std::vector<size_t> dependencies;
  if (!nodes_.empty()) dependencies.push_back(nodes_.size() - 1);
  Add(std::move(params), dependencies);
}

Result Graph::Update(size_t index, NodeParams params) {
  NodeParams& current = nodes_.at(index).params;
  Require(params.kind == current.kind,
          "an update is of its node's kind: HIP casts the node");
  RETURN_IF_FAILED(Validate(params.command != nullptr &&
                            params.invariants == current.invariants));
  current = std::move(params);
  return kSuccess;
}

Result Graph::Run(Stream& stream) const {
  std::vector<const Node*> ready;
  for (const Node& node : nodes_) {
    if (node.dependency_count == 0) ready.push_back(&node);
  }
  std::vector<size_t> finished_counts(nodes_.size());
  while (!ready.empty()) {
    const Node& node = *ready.back();
    ready.pop_back();
    Require(node.params.command(stream).ok(),
            "a node is still valid when it is launched: the driver does not "
            "check");
    for (const size_t index : node.successors) {
      if (++finished_counts[index] == nodes_[index].dependency_count) {
        ready.push_back(&nodes_[index]);
      }
    }
  }
  return kSuccess;
}

NodeParams MakeChildNode(const void* graph) {
  return {NodeKind::kChild,
          std::bind_front(&Graph::Run, *Handles<Graph>::Get(graph))};
}

Result GetNodes(const void* graph, const void* nodes, size_t* count) {
  Require(nodes == nullptr, "the fake driver only counts a graph's nodes");
  *count = Handles<Graph>::Get(graph)->nodes().size();
  return kSuccess;
}

Result UpdateNode(const void* executable, const void* node, NodeParams params) {
  return Handles<ExecutableGraph>::Get(executable)
      ->graph.Update(static_cast<const Node*>(node)->index, std::move(params));
}

Result LaunchGraph(const void* handle, Stream& stream) {
  const auto executable = Handles<ExecutableGraph>::Get(handle);
  Require(executable->context == &stream.context(),
          "a graph is launched in the context that it was made for");
  if (InvalidateCapture(stream)) return kCaptureUnsupported;
  return executable->graph.Run(stream);
}

}  // namespace accel::fake_gpu
