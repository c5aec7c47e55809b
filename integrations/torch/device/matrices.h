// Matrix products in float32, float16 and bfloat16, through accel::Gemm.

#ifndef INTEGRATIONS_TORCH_DEVICE_MATRICES_H_
#define INTEGRATIONS_TORCH_DEVICE_MATRICES_H_

#include <ATen/ExpandUtils.h>
#include <ATen/core/Tensor.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "accel/gemm.hpp"
#include "arithmetic.h"
#include "runtime.h"

namespace accel::pytorch {

inline std::optional<ElementType> FindElementType(const at::Tensor& tensor) {
  if (tensor.dtype() == at::kFloat) return ElementType::kFloat32;
  if (tensor.dtype() == at::kHalf) return ElementType::kFloat16;
  if (tensor.dtype() == at::kBFloat16) return ElementType::kBfloat16;
  return std::nullopt;
}

inline bool IsGemmOperand(const at::Tensor& tensor, const at::Tensor& out) {
  return out.is_privateuseone() && tensor.device() == out.device() &&
         tensor.dtype() == out.dtype() && FindElementType(out).has_value();
}

// Returns whether Gemm can multiply `a` and `b`, which should have `rank`
// dimensions. If not, the CPU fallback also reports invalid arguments.
inline bool CanMultiply(const at::Tensor& a, const at::Tensor& b, int64_t rank,
                        const at::Tensor& out) {
  return IsGemmOperand(a, out) && IsGemmOperand(b, out) && a.dim() == rank &&
         b.dim() == rank && a.size(-1) == b.size(-2) &&
         (rank == 2 || a.size(0) == b.size(0));
}

// Returns a contiguous tensor for the product of `a` and `b`: `out` if Gemm can
// write it directly, and otherwise a new one.
inline at::Tensor GetResultTensor(const at::Tensor& a, const at::Tensor& b,
                                  const at::Tensor& out) {
  at::DimVector sizes(a.sizes());
  sizes.back() = b.size(-1);
  const bool is_usable = out.sizes().equals(sizes) && out.is_contiguous() &&
                         !out.is_alias_of(a) && !out.is_alias_of(b);
  return is_usable ? out : a.new_empty(sizes);
}

// Describes `tensor` in `operand`, a GemmInput or a GemmOutput. Returns the
// tensor that it refers to, which is a copy if Gemm cannot take the strides.
inline at::Tensor Describe(const at::Tensor& tensor, auto& operand) {
  const auto get_axis = [&](int64_t dim) {
    return MatrixAxis{tensor.size(dim), tensor.stride(dim)};
  };
  if (!SetLayout(operand, get_axis(-2), get_axis(-1),
                 tensor.dim() == 3 ? get_axis(0) : MatrixAxis())) {
    return Describe(tensor.contiguous(), operand);
  }
  operand.data = const_cast<void*>(tensor.const_data_ptr());
  operand.type = *FindElementType(tensor);
  return tensor;
}

// Computes `result` = `alpha` * `a` * `b` + `beta` * `result`, and returns it.
// `result` is from GetResultTensor().
inline at::Tensor Accumulate(const at::Tensor& a, const at::Tensor& b,
                             const at::Tensor& result, double alpha = 1,
                             double beta = 0) {
  GemmDesc desc = {
      .m = static_cast<size_t>(a.size(-2)),
      .n = static_cast<size_t>(b.size(-1)),
      .k = static_cast<size_t>(a.size(-1)),
      .batch_count = static_cast<size_t>(a.dim() == 3 ? a.size(0) : 1),
      .alpha = alpha,
      .beta = beta};
  const at::Tensor operands[] = {Describe(a, desc.a), Describe(b, desc.b),
                                 Describe(result, desc.c)};
  const c10::DeviceIndex index = result.device().index();
  GetDeviceState(index).gemm().Enqueue(GetCurrentStream(index), desc);
  return operands[2];
}

inline at::Tensor& MatrixMultiply(const at::Tensor& a, const at::Tensor& b,
                                  at::Tensor& out) {
  if (!CanMultiply(a, b, 2, out)) {
    return CpuFallback<at::_ops::mm_out>::call(a, b, out);
  }
  return CopyToOutput(Accumulate(a, b, GetResultTensor(a, b, out)), out);
}

inline at::Tensor& BatchMultiply(const at::Tensor& a, const at::Tensor& b,
                                 at::Tensor& out) {
  if (!CanMultiply(a, b, 3, out)) {
    return CpuFallback<at::_ops::bmm_out>::call(a, b, out);
  }
  return CopyToOutput(Accumulate(a, b, GetResultTensor(a, b, out)), out);
}

inline at::Tensor& AddMatrixProduct(const at::Tensor& self, const at::Tensor& a,
                                    const at::Tensor& b, const at::Scalar& beta,
                                    const at::Scalar& alpha, at::Tensor& out) {
  if (!CanMultiply(a, b, 2, out) || !IsGemmOperand(self, out) ||
      !at::is_expandable_to(self.sizes(), {a.size(0), b.size(1)})) {
    return CpuFallback<at::_ops::addmm_out>::call(self, a, b, beta, alpha, out);
  }
  const at::Tensor result = GetResultTensor(a, b, out);
  if (beta.toDouble() != 0) result.copy_(self);
  return CopyToOutput(
      Accumulate(a, b, result, alpha.toDouble(), beta.toDouble()), out);
}

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_DEVICE_MATRICES_H_
