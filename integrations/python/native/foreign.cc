#include "integrations/python/native/foreign.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/torch_tensor.h"

namespace accel::python {
namespace {

// The protocols that an array's type implements. Cached for each type, because
// attribute lookups are slow, especially those that fail.
struct Protocols {
  static Protocols Get(nb::handle type);

  nb::handle type;
  // DLPack's table of C functions, which PyTorch has.
  const DLPackExchangeAPI* exchange = nullptr;
  bool has_cuda_interface = false;
  bool has_dlpack = false;
  bool is_cupy = false;
  bool is_torch = false;
};

const DLPackExchangeAPI* FindExchangeApi(nb::handle type) {
  constexpr char kName[] = "dlpack_exchange_api";
  const nb::object capsule =
      nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* header = static_cast<const DLPackExchangeAPIHeader*>(
      PyCapsule_GetPointer(capsule.ptr(), kName));
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) {
    header = header->prev_api;
  }
  const auto* api = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return api && api->dltensor_from_py_object_no_sync ? api : nullptr;
}

Protocols Protocols::Get(nb::handle type) {
  static Protocols cache[8];
  static size_t count = 0;
  for (const Protocols& known : cache) {
    if (known.type.is(type)) return known;
  }
  const Protocols found = {type.inc_ref(),
                           FindExchangeApi(type),
                           nb::hasattr(type, "__cuda_array_interface__"),
                           nb::hasattr(type, "__dlpack__"),
                           nb::type_name(type).equal(nb::str("cupy.ndarray")),
                           IsTensorType(type)};
  std::exchange(cache[count++ % std::size(cache)], found).type.dec_ref();
  return found;
}

constexpr char kData[] = "data", kDeviceId[] = "device_id", kDtype[] = "dtype",
               kItemsize[] = "itemsize", kPtr[] = "ptr", kShape[] = "shape",
               kStrides[] = "strides";

// Caches its results, because NumPy is slow to format a dtype.
const Dtype& FindNumpyDtype(nb::handle dtype) {
  static const nb::handle known = nb::dict().release();
  if (PyObject* found = PyDict_GetItem(known.ptr(), dtype.ptr())) {
    return *static_cast<const Dtype*>(PyLong_AsVoidPtr(found));
  }
  const Dtype& named = FindDtypeByName(nb::str(dtype).c_str());
  known[dtype] = ToAddress(&named);
  return named;
}

std::string FormatDevice(DLDevice device) {
  switch (device.device_type) {
    case kDLCUDA:
    case kDLCUDAManaged:
      return absl::StrFormat("cuda:%d", device.device_id);
    case kDLROCM:
      return absl::StrFormat("hip:%d", device.device_id);
    default:
      return absl::StrFormat("device %d of DLPack type %d", device.device_id,
                             static_cast<int>(device.device_type));
  }
}

class ArrayReader {
 public:
  ArrayReader(nb::handle value, ArgumentName name, const DeviceObject& device)
      : value_(value), name_(name), device_(device) {}

  ForeignArray Read(StreamObject* stream) && {
    const Protocols protocols = Protocols::Get(value_.type());
    if (protocols.exchange != nullptr) {
      ReadExchange(*protocols.exchange);
    } else if (protocols.is_cupy) {
      ReadCupy();
    } else if (!protocols.has_cuda_interface &&
               PyObject_CheckBuffer(value_.ptr()) != 0) {
      ReadBuffer(protocols.has_dlpack);
    } else if (!ReadCudaInterface(protocols.has_dlpack)) {
      if (!protocols.has_dlpack) {
        Raise(PyExc_TypeError,
              "%s is a %s, which has neither DLPack, the buffer protocol nor "
              "the CUDA array interface",
              name_.str(), GetTypeName(value_));
      }
      ReadDlpack(stream);
    }
    const Layout& layout = array_.layout;
    if (layout.nbytes() != 0 &&
        (layout.data == nullptr ||
         (protocols.is_torch && IsStorageFreed(value_, layout.data)))) {
      Raise(PyExc_ValueError, "%s has %d bytes of elements, and no storage",
            name_.str(), layout.nbytes());
    }
    if (protocols.is_torch) array_.tensor = nb::borrow(value_);
    return std::move(array_);
  }

 private:
  void SetLocation(DLDevice location) {
    const DLDeviceType type =
        location.device_type == kDLCUDAManaged ? kDLCUDA : location.device_type;
    array_.is_on_host =
        type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost;
    if (array_.is_on_host) return;
    if (type == kDLOneAPI) {
      Raise(PyExc_ValueError,
            "%s is a oneAPI array, whose context and queue DLPack does not "
            "carry; use borrow_device and Device.borrow with its address",
            name_.str());
    }
    if (type != device_.dlpack.device_type ||
        location.device_id != device_.dlpack.device_id) {
      RaiseDeviceMismatch(name_, FormatDevice(location), device_);
    }
  }

  void ReadTensor(const DLTensor& tensor) {
    SetLocation(tensor.device);
    const size_t bits = size_t{tensor.dtype.bits} * tensor.dtype.lanes;
    if (bits == 0 || bits % 8 != 0) {
      Raise(PyExc_TypeError, "%s has elements of %d bits, not whole bytes",
            name_.str(), bits);
    }
    Layout& layout = array_.layout;
    layout.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
    layout.itemsize = bits / 8;
    layout.dtype =
        tensor.dtype.lanes != 1
            ? &kOpaque
            : &FindDtype(static_cast<DLDataTypeCode>(tensor.dtype.code),
                         layout.itemsize);
    if (layout.dtype == &kOpaque) {
      layout.opaque_format = absl::StrFormat(
          "%d lanes of DLPack type %d", tensor.dtype.lanes, tensor.dtype.code);
    }
    SetAxes(tensor.ndim, tensor.shape, tensor.strides, layout.itemsize);
  }

  void SetAxes(int ndim, const int64_t* shape, const int64_t* strides,
               int64_t unit) {
    for (int i = 0; i < ndim; ++i) {
      array_.layout.axes.push_back({shape[i], strides ? strides[i] * unit : 0});
    }
    if (strides == nullptr) array_.layout.MakeContiguous();
  }

  void ReadExchange(const DLPackExchangeAPI& api) {
    DLTensor tensor;
    if (api.dltensor_from_py_object_no_sync(value_.ptr(), &tensor) != 0) {
      throw nb::python_error();
    }
    ReadTensor(tensor);
    array_.owner = nb::borrow(value_);
    if (array_.is_on_host) return;
    void* stream = nullptr;
    if (api.current_work_stream(tensor.device.device_type,
                                tensor.device.device_id, &stream) != 0) {
      throw nb::python_error();
    }
    array_.producer = stream;
  }

  // Reads CuPy's attributes, which are much faster than its CUDA array
  // interface and also work on ROCm.
  void ReadCupy() {
    static const nb::handle cuda = nb::module_::import_("cupy.cuda").release();
    static const DLDeviceType type =
        nb::bool_(cuda.attr("runtime").attr("is_hip")) ? kDLROCM : kDLCUDA;
    static const nb::handle current_stream =
        nb::object(cuda.attr("get_current_stream")).release();
    const nb::object data = value_.attr(GetInternedString<kData>());
    const nb::object index = data.attr(GetInternedString<kDeviceId>());
    SetLocation({type, nb::cast<int32_t>(index)});
    const nb::object dtype = value_.attr(GetInternedString<kDtype>());
    Layout& layout = array_.layout;
    layout.data = static_cast<std::byte*>(
        ToPointer(data.attr(GetInternedString<kPtr>()), "ptr"));
    layout.itemsize =
        ToUnsigned(dtype.attr(GetInternedString<kItemsize>()), "itemsize");
    layout.dtype = &FindNumpyDtype(dtype);
    layout.SetShape(value_.attr(GetInternedString<kShape>()));
    layout.SetStrides(value_.attr(GetInternedString<kStrides>()));
    array_.producer =
        ToNativeStream(current_stream(index).attr(GetInternedString<kPtr>()));
    array_.owner = nb::borrow(value_);
  }

  void ReadBuffer(bool is_typed) {
    auto owned = std::make_unique<Py_buffer>();
    const Py_buffer& view = *owned;
    array_.owner = nb::capsule(owned.release(), [](void* pointer) noexcept {
      const std::unique_ptr<Py_buffer> buffer(static_cast<Py_buffer*>(pointer));
      PyBuffer_Release(buffer.get());
    });
    if (PyObject_GetBuffer(value_.ptr(), const_cast<Py_buffer*>(&view),
                           PyBUF_RECORDS_RO) != 0) {
      throw nb::python_error();
    }
    const std::string_view format = view.format ? view.format : "B";
    if (HasObjects(format)) {
      Raise(PyExc_TypeError, "%s holds Python objects, which cannot be moved",
            name_.str());
    }
    // ctypes reports a union as "B".
    const bool is_record =
        format.starts_with("T{") || (format == "B" && view.itemsize > 1);
    if (view.ndim == 0 && !is_typed && !is_record) {
      Raise(PyExc_TypeError,
            "%s is a %s, which is a scalar and not an array; where an address "
            "will do, it is an int, a pointer or an 8-byte integer",
            name_.str(), GetTypeName(value_));
    }
    Layout& layout = array_.layout;
    layout.data = static_cast<std::byte*>(view.buf);
    layout.itemsize = view.itemsize;
    layout.dtype = !is_typed && format == "B"
                       ? &kBytes
                       : &FindDtypeByFormat(format, view.itemsize);
    if (layout.dtype == &kOpaque) layout.opaque_format = format;
    SetAxes(view.ndim, view.shape, view.strides, 1);
    array_.is_on_host = true;
    array_.is_read_only = view.readonly != 0;
  }

  // Whether `format` has a Python object. Field names are enclosed in colons.
  static bool HasObjects(std::string_view format) {
    bool is_name = false;
    return std::ranges::any_of(format, [&](char letter) {
      is_name ^= letter == ':';
      return !is_name && letter == 'O';
    });
  }

  // Returns false if the array has no such interface, or if that names no
  // stream and DLPack is available.
  bool ReadCudaInterface(bool has_dlpack) {
    const nb::object found =
        nb::getattr(value_, "__cuda_array_interface__", nb::none());
    if (!nb::isinstance<nb::dict>(found)) return false;
    const auto optional = [&](const char* key) {
      PyObject* const item = PyDict_GetItemString(found.ptr(), key);
      return item == Py_None ? nb::object() : nb::borrow(item);
    };
    if (const nb::object stream = optional("stream")) {
      array_.producer = ToNativeStream(stream);
    } else if (has_dlpack) {
      return false;
    }
    if (optional("mask")) {
      Raise(PyExc_ValueError, "%s has a mask, which accel cannot apply",
            name_.str());
    }
    const nb::object data = found["data"];
    const nb::object typestr = found["typestr"];
    const std::string_view type = ToStringView(typestr, "typestr");
    Layout& layout = array_.layout;
    layout.data = static_cast<std::byte*>(ToPointer(data[0], "data"));
    layout.dtype = &FindDtypeByTypestr(type);
    if (layout.dtype == &kOpaque) layout.opaque_format = type;
    layout.itemsize = type.size() > 2 ? std::strtoul(&type[2], nullptr, 10) : 0;
    layout.SetShape(found["shape"]);
    if (const nb::object strides = optional("strides")) {
      layout.SetStrides(strides);
    }
    array_.is_read_only = static_cast<bool>(nb::bool_(data[1]));
    array_.owner = nb::borrow(value_);
    CheckCudaPointerDevice(layout.data);
    return true;
  }

  void CheckCudaPointerDevice(const void* pointer) const {
    if (device_.dlpack.device_type != kDLCUDA) {
      RaiseDeviceMismatch(name_, "a CUDA device", device_);
    }
    const PointerInfo info =
        CallReleasingGilIfNeeded([&] { return QueryPointer(pointer); });
    const bool belongs_to_device =
        info.kind == MemoryKind::kDevice || info.kind == MemoryKind::kManaged;
    if (belongs_to_device && info.location != device_.location) {
      RaiseDeviceMismatch(
          name_, absl::StrFormat("cuda:%d", info.location.index), device_);
    }
  }

  void ReadDlpack(StreamObject* stream) {
    const nb::object location = value_.attr("__dlpack_device__")();
    SetLocation(
        {static_cast<DLDeviceType>(ToSigned(location[0], "the device type")),
         static_cast<int32_t>(ToSigned(location[1], "the device number"))});
    nb::object consumer = nb::none();
    if (stream != nullptr && !array_.is_on_host) {
      // None is the default stream.
      const uintptr_t native = ToAddress(stream->native());
      if (native != 0) consumer = nb::int_(native);
    }
    // The capsule stays unused, so that dropping it calls the deleter.
    array_.owner = RequestCapsule(consumer);
    if (const auto* managed = GetCapsulePointer<DLManagedTensorVersioned>()) {
      if (managed->version.major != DLPACK_MAJOR_VERSION ||
          (managed->flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0) {
        Raise(PyExc_BufferError,
              "%s was exported as a copy, or not as DLPack %d", name_.str(),
              DLPACK_MAJOR_VERSION);
      }
      array_.is_read_only = managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY;
      ReadTensor(managed->dl_tensor);
    } else if (const auto* legacy = GetCapsulePointer<DLManagedTensor>()) {
      ReadTensor(legacy->dl_tensor);
    } else {
      Raise(PyExc_TypeError,
            "__dlpack__ of %s returned no unused DLPack capsule", name_.str());
    }
  }

  nb::object RequestCapsule(nb::handle consumer) const {
    const nb::object dlpack = value_.attr("__dlpack__");
    try {
      return dlpack("stream"_a = consumer,
                    "max_version"_a = nb::make_tuple(DLPACK_MAJOR_VERSION,
                                                     DLPACK_MINOR_VERSION));
    } catch (const nb::python_error& error) {
      // This is how the standard says to recognize a producer before 1.0.
      if (!error.matches(PyExc_TypeError)) throw;
    }
    return dlpack("stream"_a = consumer);
  }

  template <typename Managed>
  const Managed* GetCapsulePointer() const {
    PyObject* const capsule = array_.owner.ptr();
    if (PyCapsule_IsValid(capsule, kCapsuleName<Managed>) == 0) return nullptr;
    return static_cast<const Managed*>(
        PyCapsule_GetPointer(capsule, kCapsuleName<Managed>));
  }

  const nb::handle value_;
  const ArgumentName name_;
  const DeviceObject& device_;
  ForeignArray array_;
};

}  // namespace

void RaiseDeviceMismatch(ArgumentName name, std::string_view location,
                         const DeviceObject& device, std::string_view detail) {
  Raise(PyExc_ValueError, "%s is on %s, and the command is for %s%s",
        name.str(), location, device.device.info().id(), detail);
}

ForeignArray ReadForeignArray(nb::handle value, ArgumentName name,
                              const DeviceObject& device, ReadOptions options) {
  ForeignArray array = ArrayReader(value, name, device).Read(options.stream);
  if (!array.tensor.is_valid()) return array;
  const char* const flag =
      FindSignFlag(value, array.layout.dtype->code == kDLComplex);
  if (flag == nullptr) return array;
  if (!options.may_copy) {
    Raise(PyExc_ValueError,
          "%s has %s() set, so its memory does not hold its values", name.str(),
          flag);
  }
  return ReadForeignArray(ResolveSignFlags(value), name, device,
                          {.stream = options.stream});
}

}  // namespace accel::python
