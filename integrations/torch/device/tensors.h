// Tensor creation and resizing. Once the storage is large enough, PyTorch's CPU
// code does the rest, since it then changes only sizes and strides.

#ifndef INTEGRATIONS_TORCH_DEVICE_TENSORS_H_
#define INTEGRATIONS_TORCH_DEVICE_TENSORS_H_

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/resize_native.h>
#include <ATen/ops/set_native.h>
#include <c10/core/DeviceGuard.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "allocators.h"
#include "runtime.h"

namespace accel::pytorch {

inline constexpr c10::DispatchKeySet kDispatchKeys(
    c10::DispatchKey::PrivateUse1);

inline at::Tensor Empty(at::IntArrayRef sizes,
                        std::optional<at::ScalarType> dtype,
                        std::optional<at::Layout>,
                        std::optional<at::Device> device,
                        std::optional<bool> pin_memory,
                        std::optional<at::MemoryFormat> format) {
  TORCH_CHECK(pin_memory != true, "only CPU tensors can be pinned");
  const c10::OptionalDeviceGuard guard(device);
  return at::detail::empty_generic(sizes, &DeviceAllocator::Get(),
                                   kDispatchKeys, c10::dtype_or_default(dtype),
                                   format);
}

inline at::Tensor EmptyStrided(at::IntArrayRef sizes, at::IntArrayRef strides,
                               std::optional<at::ScalarType> dtype,
                               std::optional<at::Layout>,
                               std::optional<at::Device> device,
                               std::optional<bool> pin_memory) {
  TORCH_CHECK(pin_memory != true, "only CPU tensors can be pinned");
  const c10::OptionalDeviceGuard guard(device);
  return at::detail::empty_strided_generic(
      sizes, strides, &DeviceAllocator::Get(), kDispatchKeys,
      c10::dtype_or_default(dtype));
}

// Python calls this with the GIL, which a host callback on the stream may need.
// Nothing here waits for the stream.
inline void ResizeStorage(const c10::Storage& storage, size_t size) {
  TORCH_CHECK(storage.resizable(), "this storage cannot be resized");
  const c10::DeviceGuard guard(storage.device());
  c10::DataPtr data = DeviceAllocator::Get().allocate(size);
  if (const size_t copy_size = std::min(size, storage.nbytes());
      copy_size > 0) {
    GetCurrentStream().Copy(data.get(), storage.data(), copy_size);
  }
  storage.set_data_ptr_noswap(std::move(data));
  storage.set_nbytes(size);
}

// Grows `storage` to hold a view. No strides means a contiguous one.
inline void EnsureStorageSize(const c10::Storage& storage, size_t element_size,
                              int64_t offset, at::IntArrayRef sizes,
                              at::IntArrayRef strides = {}) {
  at::detail::check_size_nonnegative(sizes);
  TORCH_CHECK(offset >= 0, "the storage offset is negative: ", offset);
  if (std::ranges::count(sizes, 0) > 0) return;
  const size_t size = strides.empty()
                          ? at::detail::computeStorageNbytesContiguous(
                                sizes, element_size, offset)
                          : at::detail::computeStorageNbytes(
                                sizes, strides, element_size, offset);
  if (size > storage.nbytes()) ResizeStorage(storage, size);
}

inline const at::Tensor& Resize(const at::Tensor& self, at::IntArrayRef sizes,
                                std::optional<at::MemoryFormat> format) {
  if (self.sizes() != sizes || format.has_value()) {
    EnsureStorageSize(self.storage(), self.itemsize(), self.storage_offset(),
                      sizes);
  }
  return at::native::resize_(self, sizes, format);
}

inline at::Tensor& SetStorage(at::Tensor& self, c10::Storage storage,
                              int64_t offset, at::IntArrayRef sizes,
                              at::IntArrayRef strides) {
  TORCH_CHECK(storage.device() == self.device(), "a tensor on ", self.device(),
              " cannot be given a storage on ", storage.device());
  EnsureStorageSize(storage, self.itemsize(), offset, sizes, strides);
  return at::native::set_storage_cpu_(self, std::move(storage), offset, sizes,
                                      strides);
}

inline at::Tensor& SetEmpty(at::Tensor& self) {
  return SetStorage(self, self.new_empty({0}).storage(), 0, {0}, {1});
}

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_DEVICE_TENSORS_H_
