// What PyTorch's tensors need beyond DLPack.

#ifndef INTEGRATIONS_PYTHON_NATIVE_TORCH_TENSOR_H_
#define INTEGRATIONS_PYTHON_NATIVE_TORCH_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "integrations/python/native/binding.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

// Whether `type` is torch.Tensor or a subclass. Does not import PyTorch.
bool IsTensorType(nb::handle type);

// PyTorch negates and conjugates by setting a flag, which DLPack does not
// carry. Returns the name of the method that reports one that `tensor` has set,
// or null if its memory holds its values.
const char* FindSignFlag(nb::handle tensor, bool is_complex);
// Returns a copy of `tensor` whose memory holds its values.
nb::object ResolveSignFlags(nb::handle tensor);

// Whether the storage of `tensor`, whose first element is at `data`, has been
// resized to 0 bytes, as FSDP does.
bool IsStorageFreed(nb::handle tensor, const void* data);

// Tells autograd that `tensors` were modified in place, so that a backward pass
// that saved one raises instead of computing a wrong gradient.
void IncrementVersions(std::span<const nb::object> tensors);

// Keeps the storage of a tensor alive even if the tensor gets another, as in
// Module.half().
class TensorStorage {
 public:
  explicit TensorStorage(nb::handle tensor);

  // Shares the storage and the version counter with the original.
  const nb::object& tensor() const { return tensor_; }

  // Makes host storage non-resizable. This cannot be undone, so call it once
  // the operation that needs it has succeeded.
  void DisableResizing() const;

  // Raises ValueError if PyTorch has freed or reallocated the memory.
  void CheckNotReallocated(ArgumentName name) const;

 private:
  uintptr_t GetAddress() const;
  size_t GetSize() const;

  const nb::object tensor_;
  const nb::object storage_;
  const uintptr_t address_;
  const size_t size_;
};

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_TORCH_TENSOR_H_
