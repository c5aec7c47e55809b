// HIP's graph API: its types under AMD's names, and its functions in the form
// that backends/common/cuda_like/graph.h requires.

#ifndef BACKENDS_HIP_GRAPH_API_H_
#define BACKENDS_HIP_GRAPH_API_H_

#include <cstddef>

#include "accel/plugin.h"
#include "backends/common/cuda_like/function.h"
#include "backends/common/vendor_library.h"
#include "backends/hip/hip_types.h"
#include "backends/hip/kernel.h"

namespace accel::hip {

// NOLINTBEGIN(*-identifier-naming,*-runtime-int)

using hipGraph_t = struct ihipGraph*;
using hipGraphNode_t = struct hipGraphNode*;
using hipGraphExec_t = struct hipGraphExec*;

struct hipKernelNodeParams {
  accel_dim3 blockDim;
  void** extra;
  void* func;
  accel_dim3 gridDim;
  void** kernelParams;
  unsigned sharedMemBytes;
};

// See HasKnownMemsetParamsLayout().
struct hipMemsetParams {
  void* dst;
  unsigned elementSize;
  size_t height;
  size_t pitch;
  unsigned value;
  size_t width;
};

struct hipPitchedPtr {
  void* ptr;
  size_t pitch;
  size_t xsize;
  size_t ysize;
};

struct hipPos {
  size_t x;
  size_t y;
  size_t z;
};

struct hipExtent {
  size_t width;
  size_t height;
  size_t depth;
};

struct hipMemcpy3DParms {
  void* srcArray;
  hipPos srcPos;
  hipPitchedPtr srcPtr;
  void* dstArray;
  hipPos dstPos;
  hipPitchedPtr dstPtr;
  hipExtent extent;
  hipMemcpyKind kind;
};

struct GraphApi {
  template <typename... Parameters>
  using Function = cuda_like::Function<hipError_t(Parameters...)>;

  using Graph = hipGraph_t;
  using Node = hipGraphNode_t;
  using Executable = hipGraphExec_t;
  using FillParams = hipMemsetParams;

  template <typename... Parameters>
  using Adder = Function<Node*, Graph, const Node*, size_t, Parameters...>;
  template <typename... Parameters>
  using Setter = Function<Executable, Node, Parameters...>;

  static constexpr auto kCaptureThisThread = hipStreamCaptureModeThreadLocal;

  // HIP interprets a `func` that is not a host function as a hipFunction_t.
  static hipKernelNodeParams ToKernelParams(const accel_graph_node& node) {
    return {.blockDim = node.config.block,
            .extra = nullptr,
            .func = KernelHandle::FromNative(node.kernel).function,
            .gridDim = node.config.grid,
            .kernelParams = const_cast<void**>(node.args.values),
            .sharedMemBytes = static_cast<unsigned>(node.config.shared_memory)};
  }

  backend::VendorLibrary& library;

  Function<Graph*, unsigned> create{library, "hipGraphCreate"};
  Function<Graph> destroy{library, "hipGraphDestroy"};
  Function<Graph, Node*, size_t*> get_nodes{library, "hipGraphGetNodes"};
  Adder<const hipKernelNodeParams*> add_kernel{library,
                                               "hipGraphAddKernelNode"};
  Adder<const hipMemsetParams*> add_fill{library, "hipGraphAddMemsetNode"};
  Adder<void*, const void*, size_t, hipMemcpyKind> add_copy{
      library, "hipGraphAddMemcpyNode1D"};
  Adder<const hipMemcpy3DParms*> add_copy_rows{library,
                                               "hipGraphAddMemcpyNode"};
  Adder<Graph> add_child{library, "hipGraphAddChildGraphNode"};
  Function<Node, hipLaunchAttributeID, const hipLaunchAttributeValue*>
      set_kernel_attribute{library, "hipGraphKernelNodeSetAttribute"};

  Function<Executable*, Graph, unsigned long long> instantiate{
      library, "hipGraphInstantiateWithFlags"};
  Function<Executable> destroy_executable{library, "hipGraphExecDestroy"};
  Function<Executable, hipStream_t> launch{library, "hipGraphLaunch"};
  Setter<const hipKernelNodeParams*> set_kernel{
      library, "hipGraphExecKernelNodeSetParams"};
  Setter<const hipMemsetParams*> set_fill{library,
                                          "hipGraphExecMemsetNodeSetParams"};
  Setter<void*, const void*, size_t, hipMemcpyKind> set_copy{
      library, "hipGraphExecMemcpyNodeSetParams1D"};

  Function<hipStream_t, hipStreamCaptureMode> begin_capture{
      library, "hipStreamBeginCapture"};
  Function<hipStream_t, Graph*> end_capture{library, "hipStreamEndCapture"};
};

// NOLINTEND(*-identifier-naming,*-runtime-int)

}  // namespace accel::hip

#endif  // BACKENDS_HIP_GRAPH_API_H_
