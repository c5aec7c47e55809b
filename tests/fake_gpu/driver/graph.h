// Graphs of commands.

#ifndef TESTS_FAKE_GPU_DRIVER_GRAPH_H_
#define TESTS_FAKE_GPU_DRIVER_GRAPH_H_

#include <cstddef>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include "accel/types.h"
#include "tests/fake_gpu/driver/context.h"
#include "tests/fake_gpu/driver/handles.h"
#include "tests/fake_gpu/driver/result.h"
#include "tests/fake_gpu/driver/stream.h"

namespace accel::fake_gpu {

enum class NodeKind { kKernel, kFill, kCopy, kPitchedCopy, kChild, kCaptured };

struct NodeParams {
  NodeKind kind;
  // Null if the driver rejects the parameters.
  Command command;
  // The values that an update cannot change.
  std::vector<size_t> invariants = {};
  // For a kernel node on CUDA: checks that the launch allows these attributes.
  std::function<Result(const accel_launch_attributes&)> check_attributes =
      nullptr;
};

// A node's handle is its address.
struct Node {
  NodeParams params;
  size_t index = 0;
  size_t dependency_count = 0;
  std::vector<size_t> successors = {};
};

class Graph {
 public:
  const std::deque<Node>& nodes() const { return nodes_; }

  // Adds a node that runs after the nodes at the indices `dependencies`.
  Result Add(NodeParams params, const std::vector<size_t>& dependencies);
  // Makes the node at index `to` run after the node at index `from`.
  void AddEdge(size_t from, size_t to);
  // Adds a node that runs after the last one.
  void Append(NodeParams params);
  Result Update(size_t index, NodeParams params);

  // Submits the nodes one by one, always the last that became ready, so that a
  // missing edge changes the order.
  Result Run(Stream& stream) const;

 private:
  std::deque<Node> nodes_;
};

struct ExecutableGraph {
  Graph graph;
  const Context* context = GetCurrentContext();
};

// The functions below take the vendor's handles, and implement the vendor's
// functions of the same names.

NodeParams MakeChildNode(const void* graph);

template <typename NodeHandle>
Result AddNode(NodeHandle* node, const void* graph_handle,
               const NodeHandle* dependencies, size_t dependency_count,
               NodeParams params) {
  std::vector<size_t> indices(dependency_count);
  for (size_t i = 0; i < dependency_count; ++i) {
    indices[i] = reinterpret_cast<const Node*>(dependencies[i])->index;
  }
  const auto graph = Handles<Graph>::Get(graph_handle);
  RETURN_IF_FAILED(graph->Add(std::move(params), indices));
  *node =
      reinterpret_cast<NodeHandle>(const_cast<Node*>(&graph->nodes().back()));
  return kSuccess;
}

// `nodes` must be null: only the count is supported.
Result GetNodes(const void* graph, const void* nodes, size_t* count);
Result UpdateNode(const void* executable, const void* node, NodeParams params);
Result LaunchGraph(const void* handle, Stream& stream);

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_GRAPH_H_
