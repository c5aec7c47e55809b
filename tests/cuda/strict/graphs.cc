// Graphs and stream capture.

#include <bit>
#include <cstddef>
#include <functional>

#include "tests/cuda/strict/driver.h"
#include "tests/fake_gpu/driver/graph.h"
#include "tests/fake_gpu/memory.h"

namespace accel::fake_gpu {
namespace {

// Identifies the kind of the memory at `address`, and its device. An update
// cannot change either.
size_t GetMemoryClass(CUdeviceptr address) {
  const auto region = Memory::Get().Find(ToPointer(address));
  Require(region.has_value(), "a node is given the driver's memory");
  return region->kind == ACCEL_MEMORY_PINNED ? 0 : region->device + 1;
}

void RequireCurrent(CUcontext context) {
  Require(static_cast<void*>(context) == GetCurrentContext(),
          "a node is made for the current context");
}

NodeParams MakeKernelNode(const CUDA_KERNEL_NODE_PARAMS& params) {
  const accel_launch_config config = {
      {params.gridDimX, params.gridDimY, params.gridDimZ},
      {params.blockDimX, params.blockDimY, params.blockDimZ},
      params.sharedMemBytes};
  return {.kind = NodeKind::kKernel,
          .command = MakeKernelLaunch(params.func, config, params.kernelParams),
          .check_attributes =
              std::bind_front(CheckLaunchAttributes, params.func, config)};
}

const Node& GetNode(CUgraphNode handle) {
  return *reinterpret_cast<const Node*>(handle);
}

CUresult AddEdges(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                  const CUgraphEdgeData* edges, size_t count) {
  RETURN_IF_FAILED(BeginCall("cuGraphAddDependencies_v2"));
  Require(count == 1 && edges->type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC,
          "the fake driver takes one programmatic edge at a time");
  RETURN_IF_FAILED(
      Validate(GetNode(*from).params.kind == NodeKind::kKernel &&
               GetNode(*to).params.kind == NodeKind::kKernel &&
               edges->from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC &&
               edges->to_port == 0));
  RETURN_IF_FAILED(GetNode(*to).params.check_attributes({.dependent = true}));
  Handles<Graph>::Get(graph)->AddEdge(GetNode(*from).index, GetNode(*to).index);
  return kSuccess;
}

// The driver may reject any change of shape, so this one always does.
NodeParams MakeFillNode(const CUDA_MEMSET_NODE_PARAMS& fill,
                        CUcontext context) {
  RequireCurrent(context);
  return {NodeKind::kFill,
          MakeFill({.dst = ToPointer(fill.dst),
                    .element_size = fill.elementSize,
                    .width = fill.width,
                    .height = fill.height,
                    .pitch = fill.pitch,
                    .value = fill.value}),
          {GetMemoryClass(fill.dst), fill.elementSize, fill.width, fill.height,
           fill.pitch}};
}

NodeParams MakeCopyNode(const CUDA_MEMCPY3D& copy, CUcontext context) {
  RequireCurrent(context);
  Require(copy.Depth == 1, "the fake driver copies one slice");
  return {NodeKind::kCopy,
          MakePitchedCopy(copy),
          {GetMemoryClass(copy.dstDevice), GetMemoryClass(copy.srcDevice),
           copy.Height}};
}

}  // namespace

// NOLINTBEGIN(*-identifier-naming,*-internal-linkage,*-parameter-name)
extern "C" {

CUresult cuGraphCreate(CUgraph* graph, unsigned) {
  BEGIN_CALL();
  return Handles<Graph>::Create(graph);
}

CUresult cuGraphDestroy(CUgraph graph) {
  BEGIN_CALL();
  return Handles<Graph>::Destroy(graph);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  BEGIN_CALL();
  return GetNodes(graph, nodes, count);
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph,
                              const CUgraphNode* dependencies, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* params) {
  BEGIN_CONTEXT_CALL();
  return AddNode(node, graph, dependencies, count, MakeKernelNode(*params));
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph,
                              const CUgraphNode* dependencies, size_t count,
                              const CUDA_MEMSET_NODE_PARAMS* params,
                              CUcontext context) {
  BEGIN_CONTEXT_CALL();
  return AddNode(node, graph, dependencies, count,
                 MakeFillNode(*params, context));
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph,
                              const CUgraphNode* dependencies, size_t count,
                              const CUDA_MEMCPY3D* params, CUcontext context) {
  BEGIN_CONTEXT_CALL();
  return AddNode(node, graph, dependencies, count,
                 MakeCopyNode(*params, context));
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph,
                                  const CUgraphNode* dependencies, size_t count,
                                  CUgraph child) {
  BEGIN_CONTEXT_CALL();
  return AddNode(node, graph, dependencies, count, MakeChildNode(child));
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  BEGIN_CONTEXT_CALL();
  if (id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
    return CheckWindow(id, *value);
  }
  RETURN_IF_FAILED(Validate(GetNode(node).params.kind == NodeKind::kKernel));
  return GetNode(node).params.check_attributes(
      {.cluster = std::bit_cast<accel_dim3>(value->clusterDim)});
}

EXPORT_IF(GetDriverVersion() >= 12030, cuGraphAddDependencies_v2, AddEdges);

//===--- Executable graphs ------------------------------------------------===//

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long) {
  BEGIN_UNSAFE_CALL();
  return Handles<ExecutableGraph>::Create(executable,
                                          *Handles<Graph>::Get(graph));
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  BEGIN_UNSAFE_CALL();
  return Handles<ExecutableGraph>::Destroy(executable);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable,
                                        CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* params) {
  BEGIN_CONTEXT_CALL();
  return UpdateNode(executable, node, MakeKernelNode(*params));
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable,
                                        CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* params,
                                        CUcontext context) {
  BEGIN_CONTEXT_CALL();
  return UpdateNode(executable, node, MakeFillNode(*params, context));
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable,
                                        CUgraphNode node,
                                        const CUDA_MEMCPY3D* params,
                                        CUcontext context) {
  BEGIN_CONTEXT_CALL();
  RETURN_IF_FAILED(Validate(params->Height == 1));
  return UpdateNode(executable, node, MakeCopyNode(*params, context));
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return LaunchGraph(executable, *GetStream(stream));
}

//===--- Capture ----------------------------------------------------------===//

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  BEGIN_STREAM_CALL(stream);
  return BeginCapture(*GetStream(stream), static_cast<CaptureMode>(mode));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return EndCapture(*GetStream(stream), reinterpret_cast<void**>(graph));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  BEGIN_STREAM_CALL(stream);
  *status =
      static_cast<CUstreamCaptureStatus>(GetCaptureStatus(*GetStream(stream)));
  return kSuccess;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  BEGIN_CALL();
  *mode = static_cast<CUstreamCaptureMode>(
      ExchangeCaptureMode(static_cast<CaptureMode>(*mode)));
  return kSuccess;
}

}  // extern "C"
// NOLINTEND(*-identifier-naming,*-internal-linkage,*-parameter-name)

}  // namespace accel::fake_gpu
