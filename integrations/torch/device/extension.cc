// Registers accel as PyTorch's PrivateUse1 device. Every user compiles this,
// and PyTorch's headers are slow to parse, so the device is one translation
// unit.

#include <ATen/ops/_native_batch_norm_legit.h>
#include <torch/library.h>

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

#include "allocators.h"
#include "arithmetic.h"
#include "guard.h"
#include "hooks.h"
#include "matrices.h"
#include "runtime.h"
#include "tensors.h"
#include "transfers.h"

namespace accel::pytorch {
namespace {

// For operators whose CPU code never touches an element.
void RedispatchToCpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

// native_batch_norm does not declare that it writes the running statistics, so
// the fallback would not copy them back. _native_batch_norm_legit declares it.
std::tuple<at::Tensor, at::Tensor, at::Tensor> BatchNorm(
    const at::Tensor& input, const std::optional<at::Tensor>& weight,
    const std::optional<at::Tensor>& bias,
    const std::optional<at::Tensor>& running_mean,
    const std::optional<at::Tensor>& running_variance, bool training,
    double momentum, double epsilon) {
  at::Tensor mean = running_mean.value_or(at::Tensor());
  at::Tensor variance = running_variance.value_or(at::Tensor());
  return mean.defined()
             ? at::_native_batch_norm_legit(input, weight, bias, mean, variance,
                                            training, momentum, epsilon)
             : at::_native_batch_norm_legit(input, weight, bias, training,
                                            momentum, epsilon);
}

void RecordStream(at::Tensor& self, c10::Stream stream) {
  DeviceAllocator::Get().recordStream(self.storage().data_ptr(), stream);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", &Empty);
  library.impl("empty_strided", &EmptyStrided);
  library.impl("resize_", &Resize);
  library.impl("set_", &SetEmpty);
  library.impl("set_.source_Storage_storage_offset", &SetStorage);
  library.impl("record_stream", &RecordStream);
  for (const char* name :
       {"_reshape_alias", "as_strided", "is_set_to", "set_.source_Storage",
        "set_.source_Tensor", "unfold", "view", "view_as_complex",
        "view_as_real"}) {
    library.impl(name,
                 torch::CppFunction::makeFromBoxedFunction<&RedispatchToCpu>());
  }

  library.impl("_copy_from", &CopyFrom);
  library.impl("_copy_from_and_resize", &CopyFromAndResize);
  library.impl("fill_.Scalar", &Fill);
  library.impl("zero_", &Zero);

  library.impl("add.out", &Add);
  library.impl("sub.out", &Subtract);
  library.impl("mul.out", &Multiply);
  library.impl("div.out", &Divide);
  library.impl("sum.IntList_out", &Sum);
  library.impl("mm.out", &MatrixMultiply);
  library.impl("bmm.out", &BatchMultiply);
  library.impl("addmm.out", &AddMatrixProduct);

  library.impl("native_batch_norm", &BatchNorm);
  // These have default code that never reaches the fallback.
  for (const char* name : {"_convolution", "convolution",
                           "convolution_backward", "native_layer_norm"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&RunOnCpu>());
  }
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&RunOnCpu>());
}

// PyTorch resolves a conjugated or negated view by copying it, so a copy has to
// accept such a view unresolved.
TORCH_LIBRARY_IMPL(aten, Conjugate, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}
TORCH_LIBRARY_IMPL(aten, Negative, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

// The runtime's classes, and what the module torch.accel needs.
TORCH_LIBRARY(accel, library) {
  c10::SetAllocator(kAccel, &DeviceAllocator::Get());
  at::setHostAllocator(kAccel, &PinnedAllocator::Get());
  c10::impl::registerDeviceGuard(kAccel, new DeviceGuardImpl);
  at::RegisterPrivateUse1HooksInterface(new Hooks);

  library.def("set_kernel_bundle", [](const at::Tensor& bytes) {
    GetKernelBundle().assign(static_cast<const char*>(bytes.const_data_ptr()),
                             bytes.nbytes());
  });
  library.def("device_count",
              [] { return int64_t{DeviceGuardImpl().deviceCount()}; });
  library.def("device_id", [](c10::Device device) {
    return GetDeviceState(device.index()).device().info().id();
  });
  library.def("stream_handle", [](c10::Stream stream) {
    return reinterpret_cast<int64_t>(ToAccelStream(stream).handle());
  });
}

}  // namespace
}  // namespace accel::pytorch
