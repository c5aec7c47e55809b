// CUDA's graph API, in the form that backends/common/cuda_like/graph.h
// requires.

#ifndef BACKENDS_CUDA_GRAPH_API_H_
#define BACKENDS_CUDA_GRAPH_API_H_

#include <cuda.h>

#include "accel/plugin.h"
#include "backends/common/cuda_like/function.h"
#include "backends/common/vendor_library.h"
#include "backends/cuda/kernel.h"

namespace accel::cuda {

#define ACCEL_CUDA_FUNCTION(member, symbol) \
  cuda_like::Function<decltype(symbol)> member { library, #symbol }

struct GraphApi {
  using Graph = CUgraph;
  using Node = CUgraphNode;
  using Executable = CUgraphExec;
  using FillParams = CUDA_MEMSET_NODE_PARAMS;

  static constexpr auto kCaptureThisThread =
      CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;

  static CUDA_KERNEL_NODE_PARAMS ToKernelParams(const accel_graph_node& node) {
    const auto& [grid, block, shared_memory] = node.config;
    CUDA_KERNEL_NODE_PARAMS params = {};
    params.func = Kernel::FromHandle(node.kernel).function;
    params.gridDimX = grid.x;
    params.gridDimY = grid.y;
    params.gridDimZ = grid.z;
    params.blockDimX = block.x;
    params.blockDimY = block.y;
    params.blockDimZ = block.z;
    params.sharedMemBytes = static_cast<unsigned>(shared_memory);
    params.kernelParams = const_cast<void**>(node.args.values);
    return params;
  }

  backend::VendorLibrary& library;

  ACCEL_CUDA_FUNCTION(create, cuGraphCreate);
  ACCEL_CUDA_FUNCTION(destroy, cuGraphDestroy);
  ACCEL_CUDA_FUNCTION(get_nodes, cuGraphGetNodes);
  ACCEL_CUDA_FUNCTION(add_kernel, cuGraphAddKernelNode_v2);
  ACCEL_CUDA_FUNCTION(add_fill, cuGraphAddMemsetNode);
  ACCEL_CUDA_FUNCTION(add_copy, cuGraphAddMemcpyNode);
  ACCEL_CUDA_FUNCTION(add_child, cuGraphAddChildGraphNode);
  ACCEL_CUDA_FUNCTION(set_kernel_attribute, cuGraphKernelNodeSetAttribute);
  // From CUDA 12.3.
  cuda_like::Function<decltype(cuGraphAddDependencies_v2)> add_edges{
      library, "cuGraphAddDependencies_v2", cuda_like::Requirement::kOptional};

  ACCEL_CUDA_FUNCTION(instantiate, cuGraphInstantiateWithFlags);
  ACCEL_CUDA_FUNCTION(destroy_executable, cuGraphExecDestroy);
  ACCEL_CUDA_FUNCTION(launch, cuGraphLaunch);
  ACCEL_CUDA_FUNCTION(set_kernel, cuGraphExecKernelNodeSetParams_v2);
  ACCEL_CUDA_FUNCTION(set_fill, cuGraphExecMemsetNodeSetParams);
  ACCEL_CUDA_FUNCTION(set_copy, cuGraphExecMemcpyNodeSetParams);

  ACCEL_CUDA_FUNCTION(begin_capture, cuStreamBeginCapture_v2);
  ACCEL_CUDA_FUNCTION(end_capture, cuStreamEndCapture);
};

#undef ACCEL_CUDA_FUNCTION

}  // namespace accel::cuda

#endif  // BACKENDS_CUDA_GRAPH_API_H_
