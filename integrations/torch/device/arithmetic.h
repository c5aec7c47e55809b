// The operators that have kernels, for float32. PyTorch derives the functional
// and in-place forms of each from the one that takes `out`.

#ifndef INTEGRATIONS_TORCH_DEVICE_ARITHMETIC_H_
#define INTEGRATIONS_TORCH_DEVICE_ARITHMETIC_H_

#include <ATen/TensorIterator.h>
#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/native/Resize.h>

#include <cstdint>
#include <optional>

#include "kernels.h"
#include "launch.h"
#include "runtime.h"

namespace accel::pytorch {

// Copies the arguments to the CPU, runs the operator there, and copies back.
inline void RunOnCpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
}

template <typename Op>
using CpuFallback = at::native::call_fallback_fn<&RunOnCpu, Op>;

inline bool IsKernelOperand(const at::Tensor& tensor, const at::Tensor& out) {
  return out.is_privateuseone() && tensor.device() == out.device() &&
         tensor.dtype() == at::kFloat && out.dtype() == at::kFloat;
}

// A Python number arrives as a CPU tensor with no dimensions.
inline at::Tensor UploadScalar(const at::Tensor& tensor,
                               const at::Tensor& out) {
  const bool is_scalar =
      tensor.is_cpu() && tensor.dim() == 0 && !tensor.is_complex();
  return is_scalar && IsKernelOperand(out, out)
             ? out.new_empty({}).fill_(tensor.to(at::kFloat).item())
             : tensor;
}

// Returns false if the kernel does not support these operands.
inline bool TryBinary(BinaryOp op, const at::Tensor& self,
                      const at::Tensor& other, const at::Scalar& scale,
                      at::Tensor& out) {
  const at::Tensor a = UploadScalar(self, out);
  const at::Tensor b = UploadScalar(other, out);
  if (!IsKernelOperand(a, out) || !IsKernelOperand(b, out)) return false;
  at::TensorIterator iterator = at::TensorIterator::binary_op(out, a, b);
  LaunchElementwise<0, 1, 2>(iterator, &Kernels::binary, op, scale.toFloat());
  return true;
}

inline at::Tensor& Add(const at::Tensor& self, const at::Tensor& other,
                       const at::Scalar& alpha, at::Tensor& out) {
  if (TryBinary(BinaryOp::kAdd, self, other, alpha, out)) return out;
  return CpuFallback<at::_ops::add_out>::call(self, other, alpha, out);
}

inline at::Tensor& Subtract(const at::Tensor& self, const at::Tensor& other,
                            const at::Scalar& alpha, at::Tensor& out) {
  if (TryBinary(BinaryOp::kAdd, self, other, -alpha, out)) return out;
  return CpuFallback<at::_ops::sub_out>::call(self, other, alpha, out);
}

inline at::Tensor& Multiply(const at::Tensor& self, const at::Tensor& other,
                            at::Tensor& out) {
  if (TryBinary(BinaryOp::kMultiply, self, other, 1, out)) return out;
  return CpuFallback<at::_ops::mul_out>::call(self, other, out);
}

inline at::Tensor& Divide(const at::Tensor& self, const at::Tensor& other,
                          at::Tensor& out) {
  if (TryBinary(BinaryOp::kDivide, self, other, 1, out)) return out;
  return CpuFallback<at::_ops::div_out>::call(self, other, out);
}

// Copies a contiguous `result` to `out`, which need not be contiguous.
inline at::Tensor& CopyToOutput(const at::Tensor& result, at::Tensor& out) {
  at::native::resize_output(out, result.sizes());
  return out.copy_(result);
}

inline at::Tensor& Sum(const at::Tensor& self, at::OptionalIntArrayRef dims,
                       bool keep_dims, std::optional<at::ScalarType> dtype,
                       at::Tensor& out) {
  if (!IsKernelOperand(self, out) || dtype.value_or(at::kFloat) != at::kFloat ||
      self.numel() == 0) {
    return CpuFallback<at::_ops::sum_IntList_out>::call(self, dims, keep_dims,
                                                        dtype, out);
  }
  auto is_summed = at::dim_list_to_bitset(dims, self.dim());
  if (is_summed.none()) is_summed.set();
  at::DimVector order, summed, sizes;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    (is_summed[dim] ? summed : order).push_back(dim);
    if (!is_summed[dim]) sizes.push_back(self.size(dim));
    if (is_summed[dim] && keep_dims) sizes.push_back(1);
  }
  order.append(summed);
  const at::Tensor rows = self.permute(order).contiguous();
  const at::Tensor result = self.new_empty(sizes);
  Launch(self.device(), &Kernels::sum_rows, result.numel(),
         result.mutable_data_ptr(), rows.const_data_ptr(), result.numel(),
         rows.numel() / result.numel());
  return CopyToOutput(result, out);
}

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_DEVICE_ARITHMETIC_H_
