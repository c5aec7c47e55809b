// Copies and fills.

#ifndef INTEGRATIONS_TORCH_DEVICE_TRANSFERS_H_
#define INTEGRATIONS_TORCH_DEVICE_TRANSFERS_H_

#include <ATen/MemoryOverlap.h>
#include <ATen/TensorIterator.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>

#include <array>
#include <cstdint>
#include <cstring>

#include "accel/accel.hpp"
#include "allocators.h"
#include "launch.h"
#include "runtime.h"

namespace accel::pytorch {

// Whether the same bytes mean the same value in both.
inline bool HaveSameEncoding(const at::Tensor& a, const at::Tensor& b) {
  return a.dtype() == b.dtype() && a.is_conj() == b.is_conj() &&
         a.is_neg() == b.is_neg();
}

// Whether both, which have one shape, are dense, with their elements in the
// same order.
inline bool HaveSameDenseLayout(const at::Tensor& a, const at::Tensor& b) {
  return (a.is_contiguous() && b.is_contiguous()) ||
         (a.strides() == b.strides() && a.is_non_overlapping_and_dense());
}

// Returns an uninitialized tensor on `device` with the encoding of `tensor`,
// and with its layout if that is dense.
inline at::Tensor MakeDenseLike(const at::Tensor& tensor, c10::Device device) {
  at::Tensor result = at::empty_like(tensor, tensor.options().device(device));
  result._set_conj(tensor.is_conj());
  result._set_neg(tensor.is_neg());
  return result;
}

// A copy between two devices is ordered with the current stream of each.
inline void CopyBetweenDevices(const at::Tensor& src, const at::Tensor& dst) {
  const auto order = [](const at::Tensor& first, const at::Tensor& then) {
    const Event event = GetDeviceState(first.get_device())
                            .device()
                            .CreateEvent({.timed = false});
    GetCurrentStream(first.get_device()).Record(event);
    GetCurrentStream(then.get_device()).WaitEvent(event);
  };
  const bool is_one_device = src.device() == dst.device();
  if (!is_one_device) order(dst, src);
  GetCurrentStream(src.get_device())
      .Copy(dst.mutable_data_ptr(), src.const_data_ptr(), src.nbytes());
  if (!is_one_device) order(src, dst);
}

// accel has finished with pageable memory when a copy returns, and keeps its
// own pinned memory for as long as it needs to. Another allocator's pinned
// memory could be freed during the copy, so such a copy blocks.
inline void CopyWithHost(const at::Tensor& src, const at::Tensor& dst,
                         bool non_blocking) {
  const at::Tensor& host = src.is_cpu() ? src : dst;
  const Stream& stream =
      GetCurrentStream((src.is_cpu() ? dst : src).get_device());
  stream.Copy(dst.mutable_data_ptr(), src.const_data_ptr(), src.nbytes());
  if (!non_blocking ||
      (Allocation::FindBuffer(host.storage().data_ptr()) == nullptr &&
       QueryPointer(host.const_data_ptr()).kind != MemoryKind::kOrdinary)) {
    stream.Synchronize();
  }
}

// Both are on one device and have one encoding. `src` is broadcast.
inline void CopyStrided(const at::Tensor& src, const at::Tensor& dst) {
  at::TensorIterator iterator = at::TensorIteratorConfig()
                                    .set_check_mem_overlap(false)
                                    .resize_outputs(false)
                                    .add_output(dst)
                                    .add_const_input(src)
                                    .build();
  LaunchElementwise<0, 1>(iterator, &Kernels::copy, dst.element_size());
}

// Copies directly if possible, and otherwise through an intermediate tensor
// that removes one difference between the two.
inline at::Tensor CopyFrom(const at::Tensor& source, const at::Tensor& dst,
                           bool non_blocking) {
  const at::Tensor src = source.expand_as(dst);
  at::assert_no_internal_overlap(dst);
  at::assert_no_partial_overlap(dst, src);
  if (dst.numel() == 0) return dst;
  const auto copy_via = [&](const at::Tensor& intermediate) {
    // The host reads a CPU intermediate immediately.
    intermediate.copy_(src, non_blocking && !intermediate.is_cpu());
    return dst.copy_(intermediate, non_blocking);
  };
  const at::Tensor& accel_tensor = src.is_privateuseone() ? src : dst;
  const at::Tensor& other = src.is_privateuseone() ? dst : src;

  // Conversions and copies to or from another backend go through the CPU.
  if (!HaveSameEncoding(src, dst) ||
      !(other.is_cpu() || other.is_privateuseone())) {
    return copy_via(MakeDenseLike(accel_tensor, c10::kCPU));
  }
  if (HaveSameDenseLayout(src, dst)) {
    if (other.is_cpu()) {
      CopyWithHost(src, dst, non_blocking);
    } else if (src.const_data_ptr() != dst.const_data_ptr()) {
      CopyBetweenDevices(src, dst);
    }
    return dst;
  }
  if (src.device() == dst.device()) {
    CopyStrided(src, dst);
    return dst;
  }
  // Permutes the elements on one device, and transfers them contiguously.
  return copy_via(src.is_non_overlapping_and_dense()
                      ? MakeDenseLike(src, dst.device())
                      : MakeDenseLike(dst, src.device()));
}

// The CPU fallback writes to an argument with this.
inline at::Tensor CopyFromAndResize(const at::Tensor& src,
                                    const at::Tensor& dst) {
  return dst.resize_(src.sizes()).copy_(src);
}

// Every dtype is a pattern of 1 to 16 bytes, so a dense fill needs no kernel.
inline at::Tensor& Fill(at::Tensor& self, const at::Scalar& value) {
  if (self.numel() == 0) return self;
  if (!self.is_non_overlapping_and_dense()) {
    CopyStrided(self.new_empty({}).fill_(value), self);
    return self;
  }
  const at::Tensor element =
      self.new_empty({}, self.options().device(c10::kCPU)).fill_(value);
  std::array<uint64_t, 2> pattern = {};
  std::memcpy(pattern.data(), element.const_data_ptr(), element.itemsize());
  GetCurrentStream(self.get_device())
      .Memset({.dst = self.mutable_data_ptr(),
               .element_size = self.itemsize(),
               .width = static_cast<size_t>(self.numel()),
               .value = pattern[0],
               .value_high = pattern[1]});
  return self;
}

inline at::Tensor& Zero(at::Tensor& self) { return Fill(self, 0); }

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_DEVICE_TRANSFERS_H_
