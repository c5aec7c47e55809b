// Exports accel's memory to other libraries: the buffer protocol, DLPack and
// the CUDA array interface. Each export is ordered after the work that streams
// have on the memory.

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "integrations/python/native/binding.h"
#include "integrations/python/native/foreign.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/operands.h"
#include "integrations/python/native/strided_copy.h"

namespace accel::python {
namespace {

// Keeps memory valid for another library, even past close().
class ExportLease {
 public:
  explicit ExportLease(const Memory& memory)
      : allocation_(memory.allocation), bytes_(memory.layout.extent()) {
    memory.CheckUsable("the memory");
    allocation_->BeginExport(bytes_);
  }
  ExportLease(const ExportLease&) = delete;
  ExportLease& operator=(const ExportLease&) = delete;
  ~ExportLease() { allocation_->EndExport(bytes_); }

 private:
  const Lease<Allocation> allocation_;
  const Extent bytes_;
};

// What a consumer's descriptor points to. Destroyed with the GIL.
struct ExportedArray {
  // Counts strides in units of `unit` bytes.
  ExportedArray(const Layout& layout, int64_t unit,
                std::shared_ptr<const void> owner)
      : layout(layout), owner(std::move(owner)) {
    for (const Axis& axis : layout.axes) {
      if (axis.size > 1 && axis.stride % unit != 0) {
        Raise(PyExc_BufferError, "strides %s are not all multiples of %d",
              nb::repr(layout.strides()).c_str(), unit);
      }
      shape.push_back(axis.size);
      strides.push_back(axis.stride / unit);
    }
  }

  const Layout layout;
  // Keeps the elements valid.
  const std::shared_ptr<const void> owner;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

std::unique_ptr<ExportedArray> CreateExport(const Memory& memory,
                                            int64_t unit) {
  // Copied first, since another thread may resize it while the lease is taken.
  const Layout layout = memory.layout;
  return std::make_unique<ExportedArray>(layout, unit,
                                         std::make_shared<ExportLease>(memory));
}

// Raises BufferError for holes, which would fault in the other library. The
// result is valid for the lifetime of an ExportLease created before the call.
bool IsReadOnly(const Memory& memory) {
  const Allocation& allocation = memory.allocation;
  if (!allocation.is_range()) return allocation.is_read_only;
  const auto find_denied = [&](Access required) {
    return allocation.mappings->access.FindDenied(
        allocation.device->location, memory.layout.extent(), required);
  };
  if (const auto hole = find_denied(Access::kRead)) {
    Raise(PyExc_BufferError,
          "byte %d of the range is not mapped or not accessible; export a "
          "slice that is",
          *hole - ToAddress(allocation.layout.data));
  }
  return find_denied(Access::kReadWrite).has_value();
}

// A callback is itself in stream order, and waiting there could never end.
std::vector<Ref<StreamObject>> GetStreamsToAwait(const Memory& memory) {
  if (Function::IsRunning()) return {};
  return memory.allocation.GetUserStreams();
}

void FinishUsers(const Memory& memory) {
  for (const Ref<StreamObject>& user : GetStreamsToAwait(memory)) {
    user->Finish();
  }
}

// Copies the elements `src` of `memory` to `dst`, after the work on them, and
// waits for the copy.
void CopyAndWait(const Memory& memory, const Layout& src, const Operand& dst) {
  memory.CheckUsable("the memory");
  const Lease<Allocation> lease(memory.allocation);
  FinishUsers(memory);
  DeviceObject& device = *memory.allocation.device;
  const nb::object object = MakeInstance<StreamObject>(
      device, CallWithoutGil([&] { return device.device.CreateStream(); }));
  const StreamObject& stream = *nb::inst_ptr<StreamObject>(object);
  memory.allocation.CheckNotReallocated("the memory");
  EnqueueArrayCopy(stream, dst, {src});
  stream.Synchronize();
}

//===----------------------------------------------------------------------===//
// The buffer protocol
//===----------------------------------------------------------------------===//

// NumPy discards any exception of the buffer protocol, even KeyboardInterrupt,
// and then tries again or calls __array__. This carries it to that call.
class SavedException {
 public:
  static void Save(const nb::python_error& error) {
    Clear(nullptr);
    exception_ = error.value().inc_ref();
    traceback_ = error.traceback().ptr();
    Py_AddPendingCall(Clear, nullptr);
  }

  static void RaiseIfDiscarded() {
    if (!exception_.is_valid()) return;
    nb::object exception = nb::steal(std::exchange(exception_, {}));
    // The traceback grows when the exception reaches Python code.
    if (!nb::steal(PyException_GetTraceback(exception.ptr())).is(traceback_)) {
      return;
    }
    PyErr_SetRaisedException(exception.release().ptr());
    throw nb::python_error();
  }

 private:
  static int Clear(void*) {
    std::exchange(exception_, {}).dec_ref();
    return 0;
  }

  static inline thread_local nb::handle exception_;
  static inline thread_local nb::handle traceback_;
};

bool HasFlags(int flags, int required) {
  return (flags & required) == required;
}

// Returns the memory order that `flags` require, or 0 for any.
char GetRequiredOrder(int flags) {
  if (HasFlags(flags, PyBUF_ANY_CONTIGUOUS)) return 'A';
  if (HasFlags(flags, PyBUF_F_CONTIGUOUS)) return 'F';
  return HasFlags(flags, PyBUF_C_CONTIGUOUS) || !HasFlags(flags, PyBUF_STRIDES)
             ? 'C'
             : 0;
}

void CheckHasFormat(const Dtype& dtype) {
  if (dtype.format != nullptr) return;
  Raise(PyExc_BufferError, "the buffer protocol has no %s; use DLPack",
        dtype.name);
}

// numpy.ndarray(buffer=memory) releases the buffer at once, and keeps only
// `memory`. It requests any contiguous order, and no format.
bool MayOutliveRelease(int flags) {
  return (flags & ~PyBUF_WRITABLE) == PyBUF_ANY_CONTIGUOUS;
}

// Keeps `memory` valid for as long as its Python object lives.
void ExportForLifetime(const Memory& memory) {
  if (auto* view = TryCast<ViewObject>(memory.self())) {
    if (view->export_owner == nullptr) {
      view->export_owner = std::make_shared<ExportLease>(memory);
    }
    return;
  }
  Allocation& allocation = memory.allocation;
  allocation.DeferRelease();
  if (allocation.mappings != nullptr) {
    allocation.mappings->ExportPermanently(memory.layout.extent());
  }
}

void FillBuffer(const Memory& memory, int flags, Py_buffer& view) {
  SavedException::RaiseIfDiscarded();
  if (!memory.allocation.is_on_host()) {
    Raise(PyExc_BufferError,
          "the memory is on %s, where the host cannot read it; use Stream.copy",
          memory.allocation.device->device.info().id());
  }
  CheckHasFormat(*memory.layout.dtype);
  std::unique_ptr<ExportedArray> array = CreateExport(memory, 1);
  const Layout& layout = array->layout;
  view.readonly = IsReadOnly(memory);
  if (view.readonly != 0 && HasFlags(flags, PyBUF_WRITABLE)) {
    RaiseMessage(PyExc_BufferError, "the memory is read-only");
  }
  view.buf = layout.data;
  view.len = layout.nbytes();
  view.itemsize = layout.itemsize;
  view.ndim = layout.axes.size();
  view.shape = array->shape.data();
  view.strides = array->strides.data();
  const char order = GetRequiredOrder(flags);
  if (order != 0 && PyBuffer_IsContiguous(&view, order) == 0) {
    RaiseMessage(PyExc_BufferError, "the view is not contiguous");
  }
  if (HasFlags(flags, PyBUF_FORMAT)) {
    view.format = const_cast<char*>(layout.dtype->format);
  }
  if (!HasFlags(flags, PyBUF_STRIDES)) view.strides = nullptr;
  if (!HasFlags(flags, PyBUF_ND)) {
    view.ndim = 1;
    view.shape = nullptr;
  }
  try {
    FinishUsers(memory);
  } catch (const nb::python_error& error) {
    SavedException::Save(error);
    throw;
  }
  if (MayOutliveRelease(flags)) ExportForLifetime(memory);
  // Consumers such as torch.frombuffer release the buffer at once and keep
  // `view.obj`, so the lease belongs to an object of its own.
  nb::object exporter = MakeInstance<ViewObject>(memory.allocation, layout);
  nb::inst_ptr<ViewObject>(exporter)->export_owner = std::move(array);
  view.obj = exporter.release().ptr();
}

int GetBuffer(PyObject* self, Py_buffer* view, int flags) {
  try {
    *view = {};
    FillBuffer(nb::cast<const Memory&>(nb::handle(self)), flags, *view);
    return 0;
  } catch (...) {
    SetPythonError("__buffer__");
    return -1;
  }
}

// Without this slot, numpy.frombuffer would not keep the buffer.
void ReleaseBuffer(PyObject*, Py_buffer*) {}

nb::object ExportNumpy(const Memory& memory, nb::handle dtype,
                       nb::handle copy) {
  SavedException::RaiseIfDiscarded();
  const nb::module_ numpy = nb::module_::import_("numpy");
  if (memory.allocation.is_on_host()) {
    const nb::object view =
        StealOrThrow(PyMemoryView_FromObject(memory.self().ptr()));
    return numpy.attr("array")(view, dtype, "copy"_a = copy);
  }
  if (!copy.is_none() && !nb::bool_(copy)) {
    Raise(PyExc_ValueError, "copy is False, and the memory is on %s",
          memory.allocation.device->device.info().id());
  }
  const Layout src = memory.layout;
  CheckHasFormat(*src.dtype);
  nb::object array = numpy.attr("empty")(src.shape(), src.dtype->typestr);
  CopyAndWait(
      memory, src,
      {ReadForeignArray(array, "the copy", *memory.allocation.device).layout,
       /*is_host_array=*/true});
  array = numpy.attr("asarray")(array, dtype);
  // The caller may have expected a view, so writes must not be lost silently.
  if (copy.is_none()) array.attr("flags").attr("writeable") = false;
  return array;
}

//===----------------------------------------------------------------------===//
// DLPack
//===----------------------------------------------------------------------===//

DLDevice GetDlpackDevice(const Memory& memory) {
  return memory.allocation.is_on_host() ? kHost
                                        : memory.allocation.device->dlpack;
}

nb::tuple ToTuple(DLDevice device) {
  return nb::make_tuple(static_cast<int>(device.device_type), device.device_id);
}

// Converts `dl_device`, which may name the host or the memory's own device.
DLDevice ToTargetDevice(const Memory& memory, nb::handle dl_device) {
  const DeviceObject& owner = *memory.allocation.device;
  const nb::tuple requested = dl_device.is_none()
                                  ? ToTuple(GetDlpackDevice(memory))
                                  : nb::tuple(dl_device);
  if (requested.equal(ToTuple(kHost))) return kHost;
  if (!requested.equal(ToTuple(owner.dlpack))) {
    Raise(PyExc_BufferError,
          "dl_device is %s; expected the CPU or %s. Use Stream.copy",
          nb::repr(requested).c_str(), owner.device.info().id());
  }
  if (!owner.is_cuda_like()) {
    Raise(PyExc_BufferError,
          "DLPack cannot carry the context that memory of %s belongs to; "
          "request a copy on the CPU",
          owner.device.info().id());
  }
  return owner.dlpack;
}

// Returns a C-contiguous copy of `memory`, on the host or on its device.
std::unique_ptr<ExportedArray> ExportCopy(const Memory& memory,
                                          bool is_on_host) {
  const Layout src = memory.layout;
  Layout dst = src;
  dst.MakeContiguous();
  if (is_on_host) {
    auto bytes = std::make_unique_for_overwrite<std::byte[]>(src.nbytes());
    dst.data = bytes.get();
    CopyAndWait(memory, src, {dst, /*is_host_array=*/true});
    return std::make_unique<ExportedArray>(dst, dst.itemsize, std::move(bytes));
  }
  const nb::object buffer =
      memory.allocation.device->self().attr("allocate")(src.nbytes());
  const Memory& copy = *AsMemory(buffer);
  dst.data = copy.layout.data;
  CopyAndWait(memory, src, {dst});
  return std::make_unique<ExportedArray>(dst, dst.itemsize,
                                         std::make_shared<ExportLease>(copy));
}

void OrderBeforeConsumer(const Memory& memory, nb::handle consumer) {
  if (memory.allocation.is_on_host()) {
    FinishUsers(memory);
    return;
  }
  if (consumer.equal(nb::int_(-1))) return;
  void* const native = consumer.is_none() ? nullptr : ToNativeStream(consumer);
  for (const Ref<StreamObject>& user : GetStreamsToAwait(memory)) {
    if (!user->is_closed() &&
        &user->device() == memory.allocation.device.get()) {
      user->PrecedeNative(native);
    } else {
      user->Finish();
    }
  }
}

template <typename Managed>
void DeleteManaged(Managed* managed) {
  CallWithGil(
      [&] { delete static_cast<ExportedArray*>(managed->manager_ctx); });
  delete managed;
}

template <typename Managed>
void DeleteIfUnused(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kCapsuleName<Managed>) == 0) return;
  const nb::error_scope pending_error;
  DeleteManaged(static_cast<Managed*>(
      PyCapsule_GetPointer(capsule, kCapsuleName<Managed>)));
}

template <typename Managed>
nb::object MakeCapsule(std::unique_ptr<ExportedArray> array, DLDevice device,
                       Managed header) {
  const Layout& layout = array->layout;
  auto managed = std::make_unique<Managed>(header);
  managed->deleter = DeleteManaged<Managed>;
  managed->dl_tensor = {layout.data,
                        device,
                        static_cast<int32_t>(layout.axes.size()),
                        {static_cast<uint8_t>(layout.dtype->code),
                         static_cast<uint8_t>(8 * layout.itemsize), 1},
                        array->shape.data(),
                        array->strides.data(),
                        0};
  nb::object capsule = StealOrThrow(PyCapsule_New(
      managed.get(), kCapsuleName<Managed>, DeleteIfUnused<Managed>));
  managed.release()->manager_ctx = array.release();
  return capsule;
}

nb::object ExportDlpack(const Memory& memory, nb::handle stream,
                        nb::handle max_version, nb::handle dl_device,
                        nb::handle copy) {
  if (memory.layout.dtype == &kOpaque) {
    Raise(PyExc_BufferError, "DLPack has no %s",
          memory.layout.GetElementName());
  }
  const DLDevice target = ToTargetDevice(memory, dl_device);
  const bool is_moved =
      target.device_type != GetDlpackDevice(memory).device_type;
  const bool is_copied = copy.is_none() ? is_moved : bool{nb::bool_(copy)};
  if (is_moved && !is_copied) {
    Raise(PyExc_BufferError, "copy is False, and the memory is not on %s",
          nb::repr(dl_device).c_str());
  }
  const bool is_versioned =
      !max_version.is_none() && ToSigned(max_version[0], "max_version") >= 1;
  DLManagedTensorVersioned header = {};
  header.version = {DLPACK_MAJOR_VERSION, 0};
  std::unique_ptr<ExportedArray> array;
  if (is_copied) {
    array = ExportCopy(memory, /*is_on_host=*/target.device_type == kDLCPU);
    header.flags = DLPACK_FLAG_BITMASK_IS_COPIED;
  } else {
    array = CreateExport(memory, memory.layout.itemsize);
    if (IsReadOnly(memory)) {
      if (!is_versioned) {
        RaiseMessage(
            PyExc_BufferError,
            "the memory is read-only, which DLPack before 1.0 cannot express");
      }
      header.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    }
    OrderBeforeConsumer(memory, stream);
  }
  return is_versioned
             ? MakeCapsule(std::move(array), target, header)
             : MakeCapsule(std::move(array), target, DLManagedTensor());
}

//===----------------------------------------------------------------------===//
// The CUDA array interface
//===----------------------------------------------------------------------===//

nb::dict GetCudaArrayInterface(const Memory& memory) {
  const Layout& layout = memory.layout;
  if (GetDlpackDevice(memory).device_type != kDLCUDA ||
      layout.dtype->typestr == nullptr) {
    RaiseMessage(PyExc_AttributeError,
                 "__cuda_array_interface__ is for CUDA device memory of a type "
                 "that NumPy has");
  }
  const ExportLease lease(memory);
  nb::dict interface;
  interface["version"] = 3;
  interface["data"] = nb::make_tuple(
      layout.nbytes() == 0 ? 0 : ToAddress(layout.data), IsReadOnly(memory));
  interface["typestr"] = layout.dtype->typestr;
  interface["shape"] = layout.shape();
  interface["strides"] = nb::none();
  if (!layout.IsContiguous()) interface["strides"] = layout.strides();
  // Some consumers ignore a stream, so the work is finished instead.
  interface["stream"] = nb::none();
  FinishUsers(memory);
  // A consumer keeps the object, and never reports the end of its use.
  if (auto* view = TryCast<ViewObject>(memory.self())) {
    view->export_owner = std::make_shared<Lease<Allocation>>(memory.allocation);
  } else {
    memory.allocation.DeferRelease();
  }
  return interface;
}

}  // namespace

ClassBinder<Memory> BindExportable(ModuleBinder& module) {
  static PyType_Slot slots[] = {
      {Py_bf_getbuffer, reinterpret_cast<void*>(GetBuffer)},
      {Py_bf_releasebuffer, reinterpret_cast<void*>(ReleaseBuffer)},
      {0, nullptr}};
  return ClassBinder<Memory>(module, "Memory", nb::type_slots(slots))
      .def("__dlpack__", ExportDlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(),
           "copy"_a = nb::none())
      .def("__dlpack_device__",
           [](const Memory& self) { return ToTuple(GetDlpackDevice(self)); })
      .def_prop_ro("__cuda_array_interface__", GetCudaArrayInterface)
      // NumPy hides why the buffer protocol failed, and then calls this.
      .def("__array__", ExportNumpy, "dtype"_a = nb::none(),
           "copy"_a = nb::none());
}

}  // namespace accel::python
