// Graphs and stream capture.

#include <algorithm>
#include <cstddef>

#include "backends/hip/graph_api.h"
#include "tests/fake_gpu/driver/graph.h"
#include "tests/fake_gpu/memory.h"
#include "tests/hip/strict/runtime.h"

namespace accel::fake_gpu {
namespace {

NodeParams MakeKernelNode(const hipKernelNodeParams& params) {
  return {
      NodeKind::kKernel,
      MakeKernelLaunch(static_cast<hipFunction_t>(params.func),
                       {params.gridDim, params.blockDim, params.sharedMemBytes},
                       params.kernelParams)};
}

NodeParams MakeFillNode(const hipMemsetParams& fill) {
  Require(GetRuntimeVersion() < Version{7, 0} ||
              GetRuntimeVersion() > Version{7, 13},
          "hipMemsetParams goes only to versions whose layout is known");
  const auto region = Memory::Get().Find(fill.dst);
  if (!region.has_value() || fill.width == 0 || fill.height == 0 ||
      fill.pitch * fill.height > region->size) {
    return {NodeKind::kFill, nullptr};
  }
  Require(fill.height == 1 || fill.elementSize == 1,
          "the fake fills several rows only with bytes");
  return {NodeKind::kFill, MakeFill({.dst = fill.dst,
                                     .element_size = fill.elementSize,
                                     .width = fill.width,
                                     .height = fill.height,
                                     .pitch = fill.pitch,
                                     .value = fill.value})};
}

NodeParams MakeCopyNode(void* dst, const void* src, size_t size) {
  return {NodeKind::kCopy, MakeCopy({dst, size}, {src, size})};
}

// The graphs that HIP's scheduler runs in the right order.
void RequireSchedulable(const Graph& graph) {
  const bool has_child = std::ranges::any_of(
      graph.nodes(),
      [](const Node& node) { return node.params.kind == NodeKind::kChild; });
  for (const Node& node : graph.nodes()) {
    Require(node.successors.size() <= 4,
            "a node has at most four successors: a fifth may not wait");
    Require(!has_child || node.successors.size() <= 1,
            "a graph with a child graph is a chain: no other branch waits for "
            "the child");
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned) {
  BEGIN_CONTEXT_CALL();
  return Handles<Graph>::Create(graph);
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  BEGIN_CONTEXT_CALL();
  return Handles<Graph>::Destroy(graph);
}

hipError_t hipGraphAddKernelNode(hipGraphNode_t* node, hipGraph_t graph,
                                 const hipGraphNode_t* dependencies,
                                 size_t count,
                                 const hipKernelNodeParams* params) {
  BEGIN_CONTEXT_CALL();
  return AddNode(node, graph, dependencies, count, MakeKernelNode(*params));
}

hipError_t hipGraphAddMemsetNode(hipGraphNode_t* node, hipGraph_t graph,
                                 const hipGraphNode_t* dependencies,
                                 size_t count, const hipMemsetParams* params) {
  BEGIN_CONTEXT_CALL();
  return AddNode(node, graph, dependencies, count, MakeFillNode(*params));
}

hipError_t hipGraphAddMemcpyNode1D(hipGraphNode_t* node, hipGraph_t graph,
                                   const hipGraphNode_t* dependencies,
                                   size_t count, void* dst, const void* src,
                                   size_t size, hipMemcpyKind) {
  BEGIN_CONTEXT_CALL();
  return AddNode(node, graph, dependencies, count,
                 MakeCopyNode(dst, src, size));
}

hipError_t hipGraphAddMemcpyNode(hipGraphNode_t* node, hipGraph_t graph,
                                 const hipGraphNode_t* dependencies,
                                 size_t count, const hipMemcpy3DParms* copy) {
  BEGIN_CONTEXT_CALL();
  const auto [width, height, depth] = copy->extent;
  Require(depth == 1, "the fake copies one slice");
  return AddNode(
      node, graph, dependencies, count,
      {NodeKind::kPitchedCopy,
       MakeCopy({copy->dstPtr.ptr, width, height, copy->dstPtr.pitch},
                {copy->srcPtr.ptr, width, height, copy->srcPtr.pitch})});
}

hipError_t hipGraphKernelNodeSetAttribute(
    hipGraphNode_t, hipLaunchAttributeID id,
    const hipLaunchAttributeValue* value) {
  BEGIN_CONTEXT_CALL();
  return SetWindow(id, *value);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable,
                                        hipGraph_t graph, unsigned long long) {
  BEGIN_CONTEXT_CALL();
  RequireSchedulable(*Handles<Graph>::Get(graph));
  return Handles<ExecutableGraph>::Create(executable,
                                          *Handles<Graph>::Get(graph));
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  BEGIN_CONTEXT_CALL();
  return Handles<ExecutableGraph>::Destroy(executable);
}

hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t executable,
                                           hipGraphNode_t node,
                                           const hipKernelNodeParams* params) {
  BEGIN_CONTEXT_CALL();
  return UpdateNode(executable, node, MakeKernelNode(*params));
}

hipError_t hipGraphExecMemsetNodeSetParams(hipGraphExec_t executable,
                                           hipGraphNode_t node,
                                           const hipMemsetParams* params) {
  BEGIN_CONTEXT_CALL();
  return UpdateNode(executable, node, MakeFillNode(*params));
}

hipError_t hipGraphExecMemcpyNodeSetParams1D(hipGraphExec_t executable,
                                             hipGraphNode_t node, void* dst,
                                             const void* src, size_t size,
                                             hipMemcpyKind) {
  BEGIN_CONTEXT_CALL();
  return UpdateNode(executable, node, MakeCopyNode(dst, src, size));
}

hipError_t hipGraphLaunch(hipGraphExec_t handle, hipStream_t stream) {
  BEGIN_CONTEXT_CALL();
  return LaunchGraph(handle, *GetStream(stream));
}

hipError_t hipStreamBeginCapture(hipStream_t stream,
                                 hipStreamCaptureMode mode) {
  BEGIN_CONTEXT_CALL();
  return BeginCapture(*GetStream(stream), static_cast<CaptureMode>(mode));
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  return EndCapture(*GetStream(stream), reinterpret_cast<void**>(graph));
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes,
                            size_t* count) {
  BEGIN_CONTEXT_CALL();
  return GetNodes(graph, nodes, count);
}

hipError_t hipGraphAddChildGraphNode(hipGraphNode_t* node, hipGraph_t graph,
                                     const hipGraphNode_t* dependencies,
                                     size_t count, hipGraph_t child) {
  BEGIN_CONTEXT_CALL();
  return AddNode(node, graph, dependencies, count, MakeChildNode(child));
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)

}  // namespace accel::fake_gpu
