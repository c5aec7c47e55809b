// Device discovery, and the methods of Device.

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "integrations/python/native/binding.h"
#include "integrations/python/native/commands.h"
#include "integrations/python/native/foreign.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/retention.h"

namespace accel::python {
namespace {

std::vector<DeviceObject*>& GetOpenDevices() {
  static auto* const devices = new std::vector<DeviceObject*>;
  return *devices;
}

DLDevice ToDlpack(const DeviceInfo& info) {
  const auto index = static_cast<int32_t>(info.index);
  if (info.backend == "cpu") return kHost;
  if (info.backend == "cuda") return {kDLCUDA, index};
  if (info.backend == "hip") return {kDLROCM, index};
  return {info.backend == "level_zero" ? kDLOneAPI : kDLExtDev, index};
}

nb::object InternDevice(Device device) {
  void* const context = device.native().context;
  const Location location = device.location();
  for (const DeviceObject* open : GetOpenDevices()) {
    if (open->location == location && open->context == context) {
      return nb::borrow(open->self());
    }
  }
  return MakeInstance<DeviceObject>(std::move(device), context);
}

nb::tuple ToTuple(Dim3 size) { return nb::make_tuple(size.x, size.y, size.z); }

nb::object ToRecord(const DeviceInfo& info) {
#define ACCEL_INFO_FIELD(name) \
  {                            \
    #name, info.name           \
  }
  return MakeRecord("DeviceInfo",
                    {ACCEL_INFO_FIELD(backend),
                     ACCEL_INFO_FIELD(index),
                     ACCEL_INFO_FIELD(name),
                     ACCEL_INFO_FIELD(architecture),
                     ACCEL_INFO_FIELD(pci_address),
                     ACCEL_INFO_FIELD(kind),
                     {"uuid", nb::bytes(info.uuid, sizeof(info.uuid))},
                     ACCEL_INFO_FIELD(compute_units),
                     ACCEL_INFO_FIELD(warp_size),
                     ACCEL_INFO_FIELD(total_memory),
                     ACCEL_INFO_FIELD(max_allocation_size),
                     {"max_grid", ToTuple(info.max_grid)},
                     {"max_block", ToTuple(info.max_block)},
                     ACCEL_INFO_FIELD(max_block_threads),
                     ACCEL_INFO_FIELD(max_grid_threads),
                     ACCEL_INFO_FIELD(max_shared_memory),
                     ACCEL_INFO_FIELD(max_stream_priority),
                     ACCEL_INFO_FIELD(granularity),
                     ACCEL_INFO_FIELD(virtual_memory),
                     ACCEL_INFO_FIELD(aliased_mappings),
                     ACCEL_INFO_FIELD(peer_mappings),
                     ACCEL_INFO_FIELD(host_mappings),
                     ACCEL_INFO_FIELD(enforces_access),
                     ACCEL_INFO_FIELD(l2_cache_size),
                     ACCEL_INFO_FIELD(max_window_size),
                     ACCEL_INFO_FIELD(max_persisting_size),
                     ACCEL_INFO_FIELD(imports_binary_semaphores),
                     ACCEL_INFO_FIELD(imports_timelines),
                     ACCEL_INFO_FIELD(imports_keyed_mutexes),
                     ACCEL_INFO_FIELD(shares_memory),
                     ACCEL_INFO_FIELD(registers_host_memory),
                     ACCEL_INFO_FIELD(native_streams),
                     ACCEL_INFO_FIELD(max_cluster_blocks),
                     ACCEL_INFO_FIELD(cooperative_launch),
                     ACCEL_INFO_FIELD(overlaps_dependent_launches),
                     ACCEL_INFO_FIELD(managed_memory)});
}

nb::object ToRecord(const BackendInfo& info) {
  return MakeRecord(
      "BackendInfo",
      {ACCEL_INFO_FIELD(name), ACCEL_INFO_FIELD(plugin_path),
       ACCEL_INFO_FIELD(driver_version), ACCEL_INFO_FIELD(device_count),
       ACCEL_INFO_FIELD(reason), ACCEL_INFO_FIELD(remedy)});
}

nb::object GetPoolStats(const DeviceObject& self) {
  const PoolStats info =
      CallWithoutGil([&] { return self.device.GetPoolStats(); });
  return MakeRecord(
      "PoolStats",
      {ACCEL_INFO_FIELD(used), ACCEL_INFO_FIELD(reserved),
       ACCEL_INFO_FIELD(peak_reserved), ACCEL_INFO_FIELD(buffers)});
#undef ACCEL_INFO_FIELD
}

nb::object GetMemoryUsage(const DeviceObject& self) {
  const MemoryUsage usage =
      CallWithoutGil([&] { return self.device.GetMemoryUsage(); });
  return MakeRecord(
      "MemoryUsage",
      {{"total", usage.total},
       {"free", usage.free_is_known ? nb::cast(usage.free) : nb::none()}});
}

template <auto kList>
nb::list ListRecords() {
  nb::list records;
  for (const auto& info : CallWithoutGil(kList)) records.append(ToRecord(info));
  return records;
}

// Waits for the pending synchronization, if there is one, and raises its error.
void FinishPendingSynchronization(DeviceObject& self) {
  const std::shared_future<void> pending = self.pending_synchronization;
  if (!pending.valid()) return;
  self.CheckNotForked();
  AwaitFuture(pending);
  self.pending_synchronization = {};
  pending.get();
}

void Synchronize(DeviceObject& self) {
  const absl::Cleanup release = ReleaseRetainedObjects;
  // Device::Synchronize does not run signal handlers, so each stream is awaited
  // first.
  std::vector<InternalStreamRef> streams;
  streams.reserve(self.streams.size());
  for (StreamObject* stream : self.streams) streams.emplace_back(*stream);
  for (const InternalStreamRef& stream : streams) {
    stream->FinishIgnoringErrors();
    // No call could clear its failure. A closed stream's is reported once.
    if (stream->IsUnreachable()) stream->Close();
  }
  streams.clear();
  if (self.default_stream) {
    CallIgnoringErrors([&] { AwaitStream(self.default_stream, self); });
  }
  if (IsInterruptible()) {
    FinishPendingSynchronization(self);
    // Only Device::Synchronize waits for released streams. It is not
    // interruptible, so it runs on another thread.
    if (std::exchange(self.has_released_streams, false)) {
      self.pending_synchronization =
          StartCall([device = self.device] { device.Synchronize(); });
      FinishPendingSynchronization(self);
      return;
    }
  }
  CallWithoutGil([&] { self.device.Synchronize(); });
}

template <MemoryKind kKind>
nb::object Allocate(DeviceObject& self, nb::handle bytes) {
  // Allocations from this size on are interruptible: pinning them is slow, and
  // they may wait for pending frees if memory is exhausted.
  constexpr size_t kMinBlockingSize = size_t{64} << 20;
  const size_t size = ToUnsigned(bytes, "size");
  const auto allocate = [device = self.device, size] {
    return kKind == MemoryKind::kDevice   ? device.Allocate(size)
           : kKind == MemoryKind::kPinned ? device.AllocateHost(size)
                                          : device.AllocateManaged(size);
  };
  return MakeInstance<BufferObject>(self, kKind, size,
                                    size >= kMinBlockingSize
                                        ? CallInterruptibly(allocate)
                                        : CallWithoutGil(allocate));
}

// Reads an array, or `size` bytes at an address.
ForeignArray ReadBorrowedArray(const DeviceObject& self, nb::handle array,
                               nb::handle size) {
  const auto address = AsAddress(array, "array");
  if (address.has_value() == size.is_none()) {
    RaiseMessage(PyExc_TypeError,
                 "expected either an array, or an address and a size");
  }
  if (!address.has_value()) return ReadForeignArray(array, "the array", self);
  return {.layout =
              Layout::FromBytes(*address, ToUnsigned(size, "size", INT64_MAX)),
          .owner = nb::none()};
}

template <Buffer (Device::*kWrap)(void*, size_t, std::shared_ptr<const void>)
              const>
nb::object WrapArray(DeviceObject& self, nb::handle array, nb::handle size) {
  const ForeignArray borrowed = ReadBorrowedArray(self, array, size);
  const Extent bytes = borrowed.layout.extent();
  void* const data = reinterpret_cast<void*>(bytes.begin);
  auto storage = borrowed.tensor.is_valid()
                     ? std::make_unique<TensorStorage>(borrowed.tensor)
                     : nullptr;
  const std::shared_ptr<const void> owner =
      Retain(storage != nullptr ? storage->tensor() : borrowed.owner);
  Buffer buffer = CallWithoutGil(
      [&] { return (self.device.*kWrap)(data, bytes.size(), owner); });
  const MemoryKind kind =
      CallWithoutGil([&] { return QueryPointer(data); }).kind;
  nb::object object = MakeInstance<BufferObject>(
      self, kind == MemoryKind::kOrdinary ? MemoryKind::kPinned : kind,
      bytes.size(), std::move(buffer));
  BufferObject& wrapped = *nb::inst_ptr<BufferObject>(object);
  wrapped.is_read_only = borrowed.is_read_only;
  if (storage != nullptr) storage->DisableResizing();
  wrapped.tensor_storage = std::move(storage);
  // As plain bytes, the elements would be in another order than the array's.
  if (!borrowed.layout.IsContiguous()) wrapped.layout = borrowed.layout;
  return object;
}

void DefineMemory(ClassBinder<DeviceObject>& type) {
  type.def("allocate", Allocate<MemoryKind::kDevice>, "size"_a)
      .def("allocate_host", Allocate<MemoryKind::kPinned>, "size"_a)
      .def("allocate_managed", Allocate<MemoryKind::kManaged>, "size"_a)
      .def("register_host", WrapArray<&Device::RegisterHost>, "array"_a,
           "size"_a = nb::none())
      .def("borrow", WrapArray<&Device::Borrow>, "array"_a,
           "size"_a = nb::none())
      .def(
          "create_growable_buffer",
          [](DeviceObject& self, nb::handle capacity) {
            const size_t bytes = ToUnsigned(capacity, "capacity");
            return MakeInstance<GrowableObject>(
                self, MemoryKind::kDevice, 0, CallWithoutGil([&] {
                  return self.device.CreateGrowableBuffer(bytes);
                }));
          },
          "capacity"_a)
      .def(
          "reserve",
          [](DeviceObject& self, nb::handle size, nb::handle address,
             nb::handle alignment) {
            const size_t bytes = ToUnsigned(size, "size");
            const ReserveOptions options = {ToPointer(address, "address"),
                                            ToUnsigned(alignment, "alignment")};
            return MakeInstance<RangeObject>(
                self, MemoryKind::kDevice, bytes, CallWithoutGil([&] {
                  return self.device.Reserve(bytes, options);
                }));
          },
          "size"_a, nb::kw_only(), "address"_a = 0, "alignment"_a = 0)
      .def(
          "create_physical_memory",
          [](const DeviceObject& self, nb::handle size, bool shareable) {
            const size_t bytes = ToUnsigned(size, "size");
            return MakeInstance<PhysicalMemoryObject>(
                self.location, CallWithoutGil([&] {
                  return self.device.CreatePhysicalMemory(bytes, {shareable});
                }));
          },
          "size"_a, nb::kw_only(), "shareable"_a = false)
      .def(
          "import_physical_memory",
          [](const DeviceObject& self, nb::handle fd, nb::handle size,
             Access access) {
            const int descriptor = ToFileDescriptor(fd);
            const size_t bytes = ToUnsigned(size, "size");
            return MakeInstance<PhysicalMemoryObject>(
                self.location, CallWithoutGil([&] {
                  return self.device.ImportPhysicalMemory(descriptor, bytes,
                                                          access);
                }));
          },
          "fd"_a, "size"_a, "access"_a = Access::kReadWrite)
      .def("get_memory_usage", GetMemoryUsage);
}

template <void (Device::*kSet)(size_t) const>
void CallWithKeepSize(const DeviceObject& self, nb::handle keep) {
  const size_t bytes = ToUnsigned(keep, "keep");
  CallWithoutGil([&] { (self.device.*kSet)(bytes); });
}

void DefinePool(ClassBinder<DeviceObject>& type) {
  type.def("get_pool_stats", GetPoolStats)
      .def("reset_pool_peak",
           [](const DeviceObject& self) {
             CallWithoutGil([&] { self.device.ResetPoolPeak(); });
           })
      .def("trim_pool", CallWithKeepSize<&Device::TrimPool>, "keep"_a = 0)
      .def("set_pool_release_threshold",
           CallWithKeepSize<&Device::SetPoolReleaseThreshold>, "keep"_a);
}

void DefineOrdering(ClassBinder<DeviceObject>& type) {
  type.def(
          "create_stream",
          [](DeviceObject& self, nb::handle priority) {
            const StreamOptions options = {static_cast<int32_t>(
                ToInteger(priority, "priority", INT32_MIN, INT32_MAX))};
            return MakeInstance<StreamObject>(
                self, CallWithoutGil(
                          [&] { return self.device.CreateStream(options); }));
          },
          nb::kw_only(), "priority"_a = 0)
      .def(
          "borrow_stream",
          [](DeviceObject& self, nb::handle stream) {
            void* const native = ToNativeStream(stream);
            return MakeInstance<StreamObject>(
                self, CallWithoutGil([&] {
                  return self.device.BorrowStream(native);
                }),
                native, nb::borrow(stream));
          },
          "stream"_a)
      .def(
          "create_event",
          [](DeviceObject& self, bool timed) {
            return MakeInstance<EventObject>(self,
                                             self.device.CreateEvent({timed}));
          },
          nb::kw_only(), "timed"_a = true)
      .def(
          "import_semaphore",
          [](const DeviceObject& self, SemaphoreKind kind, nb::handle fd) {
            const int descriptor = ToFileDescriptor(fd);
            return MakeInstance<SemaphoreObject>(CallWithoutGil(
                [&] { return self.device.ImportSemaphore(kind, descriptor); }));
          },
          "kind"_a, "fd"_a)
      .def("create_command_list", CreateCommandList)
      .def("create_gemm", CreateGemm, nb::kw_only(), "builtin_only"_a = false)
      .def("synchronize", Synchronize);
}

}  // namespace

DeviceObject::DeviceObject(nb::handle self, Device opened, void* context)
    : Instance(self),
      device(std::move(opened)),
      context(context),
      location(device.location()),
      dlpack(ToDlpack(device.info())) {
  GetOpenDevices().push_back(this);
}

DeviceObject::~DeviceObject() {
  std::erase(GetOpenDevices(), this);
  Destroy(default_stream);
}

void BindDevices(ModuleBinder& module) {
  ClassBinder<DeviceObject> type(module, "Device", nb::is_final());
  type.def("__repr__",
           [](const DeviceObject& self) {
             const DeviceInfo& info = self.device.info();
             return ToPythonStr(absl::StrFormat("<accel.Device %s, %s>",
                                                info.id(), info.name));
           })
      .def_prop_ro(
          "info",
          [](const DeviceObject& self) { return ToRecord(self.device.info()); })
      .def_prop_ro(
          "location",
          [](const DeviceObject& self) { return ToPython(self.location); })
      .def("native",
           [](const DeviceObject& self) {
             return ToPython(self.device.native());
           })
      .def("load_module", LoadModule, "image"_a, nb::kw_only(),
           "format"_a = ModuleFormat::kAuto, "build_flags"_a = "",
           "constants"_a = nb::none());
  DefineNaming(type, [](const auto& self) { return self.device.handle(); });
  DefineMemory(type);
  DefinePool(type);
  DefineOrdering(type);

  module.def("list_devices", ListRecords<ListDevices>)
      .def("list_backends", ListRecords<ListBackends>)
      .def(
          "open_device",
          [](nb::handle name) {
            const std::string_view text =
                name.is_none() ? "" : ToStringView(name, "name");
            return InternDevice(
                CallWithoutGil([&] { return OpenDevice(text); }));
          },
          "name"_a = nb::none())
      .def(
          "borrow_device",
          [](nb::handle name, nb::handle context) {
            const std::string_view text = ToStringView(name, "name");
            void* const native = ToPointer(context, "context");
            return InternDevice(
                CallWithoutGil([&] { return BorrowDevice(text, native); }));
          },
          "name"_a, "context"_a);
}

}  // namespace accel::python
