#include "integrations/python/native/torch_tensor.h"

#include <cstddef>
#include <cstdint>
#include <span>

namespace accel::python {
namespace {

constexpr char kDataPtr[] = "data_ptr", kIsConj[] = "is_conj",
               kIsNeg[] = "is_neg", kNbytes[] = "nbytes";

// Returns a callable that increments the version of each tensor in a tuple.
nb::object FindIncrementFunction() {
  const nb::object torch = nb::module_::import_("torch");
  try {
    // The public function calls this one, and takes twice as long.
    nb::object increment = torch.attr("_C").attr("_increment_version");
    increment(nb::tuple());
    return increment;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
  }
  const nb::object graph = torch.attr("autograd").attr("graph");
  return nb::cpp_function([graph](const nb::tuple& tensors) {
    for (const nb::handle tensor : tensors) {
      graph.attr("increment_version")(tensor);
    }
  });
}

}  // namespace

bool IsTensorType(nb::handle type) {
  PyObject* const torch =
      PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (torch == nullptr) return false;
  const nb::object base = nb::getattr(torch, "Tensor", nb::none());
  return base.is_type() && nb::issubclass(type, base);
}

const char* FindSignFlag(nb::handle tensor, bool is_complex) {
  if (nb::bool_(tensor.attr(GetInternedString<kIsNeg>())())) return kIsNeg;
  if (is_complex && nb::bool_(tensor.attr(GetInternedString<kIsConj>())())) {
    return kIsConj;
  }
  return nullptr;
}

nb::object ResolveSignFlags(nb::handle tensor) {
  return tensor.attr("detach")().attr("resolve_conj")().attr("resolve_neg")();
}

bool IsStorageFreed(nb::handle tensor, const void* data) {
  // `data` would be an offset from null. Querying the storage is slow, so it is
  // skipped for addresses from kMaxOffset on, where most memory is mapped.
  constexpr uintptr_t kMaxOffset = uintptr_t{1} << 40;
  return ToAddress(data) < kMaxOffset &&
         !nb::bool_(tensor.attr("untyped_storage")().attr(kNbytes)());
}

void IncrementVersions(std::span<const nb::object> tensors) {
  if (tensors.empty()) return;
  static const nb::handle increment = FindIncrementFunction().release();
  const nb::object tuple = StealOrThrow(PyTuple_New(tensors.size()));
  for (size_t i = 0; i < tensors.size(); ++i) {
    PyTuple_SetItem(tuple.ptr(), i, tensors[i].inc_ref().ptr());
  }
  increment(tuple);
}

TensorStorage::TensorStorage(nb::handle tensor)
    : tensor_(tensor.attr("detach")()),
      storage_(tensor_.attr("untyped_storage")()),
      address_(GetAddress()),
      size_(GetSize()) {}

void TensorStorage::DisableResizing() const {
  if (!nb::bool_(tensor_.attr("is_cpu"))) return;
  // Exporting to NumPy is PyTorch's only way to make storage non-resizable.
  const nb::object bytes = tensor_.attr("new_empty")(
      0, "dtype"_a = nb::module_::import_("torch").attr("uint8"));
  bytes.attr("set_")(storage_).attr("numpy")();
}

void TensorStorage::CheckNotReallocated(ArgumentName name) const {
  if (GetAddress() == address_ && GetSize() >= size_) return;
  Raise(PyExc_ValueError,
        "%s was %d bytes of a tensor's storage at %#x, which PyTorch has "
        "reallocated",
        name.str(), size_, address_);
}

uintptr_t TensorStorage::GetAddress() const {
  return ToUnsigned(storage_.attr(GetInternedString<kDataPtr>())(), kDataPtr);
}

size_t TensorStorage::GetSize() const {
  return ToUnsigned(storage_.attr(GetInternedString<kNbytes>())(), kNbytes);
}

}  // namespace accel::python
