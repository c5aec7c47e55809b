// The state behind the Python classes that refer to one another. The GIL guards
// all of it.

#ifndef INTEGRATIONS_PYTHON_NATIVE_OBJECTS_H_
#define INTEGRATIONS_PYTHON_NATIVE_OBJECTS_H_

#include <dlpack/dlpack.h>

#include <cstddef>
#include <future>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "integrations/python/native/binding.h"
#include "integrations/python/native/closable.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/mappings.h"
#include "integrations/python/native/torch_tensor.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

class StreamObject;

inline constexpr DLDevice kHost = {kDLCPU, 0};

// There is one for each open device, so they compare by address.
struct DeviceObject : Instance {
  DeviceObject(nb::handle self, Device opened, void* context);
  ~DeviceObject();

  bool is_cpu() const { return dlpack.device_type == kDLCPU; }
  // Whether DLPack specifies how other libraries share its memory and streams.
  bool is_cuda_like() const {
    return dlpack.device_type == kDLCUDA || dlpack.device_type == kDLROCM;
  }
  // Throws in a forked child, where other threads' calls never finish.
  void CheckNotForked() const { device.location(); }

  const Device device;
  void* const context;
  const Location location;
  const DLDevice dlpack;
  // The streams that have not been released.
  std::vector<StreamObject*> streams;
  // The vendor's default stream, borrowed once memory has been exported.
  Stream default_stream;
  // Whether a stream that is no longer in `streams` may have unfinished work.
  bool has_released_streams = false;
  // A synchronization that was interrupted, whose error is yet to be reported.
  std::shared_future<void> pending_synchronization;
};

// Waits for `event` of `device`, and runs signal handlers meanwhile. Returns
// false if `timeout` expires.
bool AwaitEvent(const Event& event, const DeviceObject& device,
                std::chrono::nanoseconds timeout = kForever);

// Waits for the commands that `stream` has now, as AwaitEvent() does.
void AwaitStream(const Stream& stream, const DeviceObject& device);

// A reference to a stream that Python code cannot obtain.
class InternalStreamRef : public Ref<StreamObject> {
 public:
  InternalStreamRef() = default;
  explicit InternalStreamRef(StreamObject& stream);

 private:
  std::shared_ptr<const void> token_;
};

struct EventObject : Instance {
  EventObject(nb::handle self, DeviceObject& device, Event event)
      : Instance(self), device(device), event(std::move(event)) {}

  const Ref<DeviceObject> device;
  const Event event;
  // The stream of the latest recording, if it had deferred commands then.
  InternalStreamRef deferring_stream;
};

struct SemaphoreObject : Instance, Closable<SemaphoreObject> {
  static constexpr const char* kDisplayName = "semaphore";

  SemaphoreObject(nb::handle self, Semaphore semaphore)
      : Instance(self), semaphore(std::move(semaphore)) {}
  ~SemaphoreObject() { Release(); }

  void Release() {
    Destroy(semaphore);
    std::exchange(functions, {}).clear();
    std::exchange(uncollectable_callables, {}).clear();
  }
  // Keeps `functions` reachable for the garbage collector until Release(). Call
  // before a use by the runtime whose end cannot be observed.
  void DisableCollection() {
    uncollectable_callables = GetCallables(functions);
  }

  Semaphore semaphore;
  // The callbacks of a wrapped timeline.
  std::vector<CollectableFunction> functions;
  // References that tp_traverse does not visit.
  std::vector<nb::object> uncollectable_callables;
};

// Converts an integer, or an object with __cuda_stream__.
void* ToNativeStream(nb::handle value);

class StreamObject : public Instance, public Closable<StreamObject> {
 public:
  static constexpr const char* kDisplayName = "stream";

  // `native_owner` keeps a borrowed stream's `native` handle valid.
  StreamObject(nb::handle self, DeviceObject& device, Stream stream,
               std::optional<void*> native = {}, nb::object native_owner = {});
  ~StreamObject() { Release(); }

  DeviceObject& device() const { return *device_; }
  // The caller has a lease. Only get() raises if the stream has been closed
  // since.
  const Stream& handle() const { return stream_; }
  const Stream& get() const {
    CheckOpen();
    return stream_;
  }
  // Records an event after the stream's work, and then closes the stream.
  void Close();  // NOLINT(bugprone-derived-method-shadowing-base-method)
  void Release();

  // Each waits, while running signal handlers, until the commands so far have
  // finished or (for Flush) reached the driver. Only Synchronize() clears a
  // failure.
  void Finish() const;
  // Leaves a failure for a later call to report.
  void FinishIgnoringErrors() const;
  void Synchronize() const;
  bool Flush(std::chrono::nanoseconds timeout = kForever) const;
  // Returns an event that follows the commands so far. The caller has a lease.
  Event RecordEnd() const;
  // Whether Finish() would return at once.
  bool HasFinished() const;
  // Whether a command may not have reached the driver yet.
  bool HasDeferredCommands() const;
  // Whether a vendor's graph is recording the stream. The caller has a lease.
  bool IsCapturing() const;
  // Throws if it is. `operation` names a command that frees a temporary buffer
  // on return, whose address the graph would keep.
  void CheckNotCapturing(const char* operation) const;

  // Whether every reference to it is an InternalStreamRef.
  bool IsUnreachable() const {
    return Py_REFCNT(self().ptr()) == token_.use_count() - 1;
  }

  // Call before another library can enqueue work that blocks this stream.
  void MarkShared() const {
    if (!gil_user_.has_value()) gil_user_.emplace();
  }

  // Flushes, and returns the vendor's stream.
  void* native();
  // Each flushes, and orders this stream with the native stream `other`.
  void FollowNative(void* other) const;
  void PrecedeNative(void* other) const;

 private:
  friend class InternalStreamRef;

  // Each InternalStreamRef has a copy.
  const std::shared_ptr<const void> token_ = std::make_shared<char>();
  const Ref<DeviceObject> device_;
  Stream stream_;
  // Known once another library may have it.
  std::optional<void*> native_;
  mutable std::optional<GilUser> gil_user_;
  nb::object native_owner_;
  // Completes after the work of a closed stream.
  Event end_event_;
};

class Allocation;

// An allocation, or a view of one.
struct Memory : Instance {
  Memory(nb::handle self, Allocation& allocation, Layout layout)
      : Instance(self), allocation(allocation), layout(std::move(layout)) {}

  // Raises ValueError if the allocation is closed or paused, or has shrunk so
  // that it no longer contains this view.
  inline void CheckUsable(ArgumentName name) const;

  Allocation& allocation;
  Layout layout;
};

class Allocation : public Memory, public Closable<Allocation> {
 public:
  static constexpr const char* kDisplayName = "memory";

  using Handle = std::variant<Buffer, GrowableBuffer, AddressRange, Global>;

  template <typename Owned>
  Allocation(nb::handle self, DeviceObject& device, MemoryKind kind,
             size_t size, Owned owned)
      : Memory(self, *this, Layout::FromBytes(owned.data(), size)),
        device(device),
        kind(kind),
        mappings(CreateMappings(owned)),
        handle_(std::move(owned)) {}
  ~Allocation() { Destroy(handle_); }

  // Using the result without the GIL requires a lease.
  template <typename Owned>
  const Owned& get() const {
    CheckOpen();
    return std::get<Owned>(handle_);
  }
  void* c_handle() const {
    return std::visit([](auto& owned) { return GetHandle(owned); }, handle_);
  }
  bool is_range() const {
    return std::holds_alternative<AddressRange>(handle_);
  }
  bool is_on_host() const {
    return kind != MemoryKind::kDevice || device->is_cpu();
  }
  // Whether a command only has to check that it is open.
  bool needs_no_checks() const {
    return mappings == nullptr && tensor_storage == nullptr && !is_read_only;
  }
  void Release();
  // Raises ValueError if the memory is closed or paused, or ends before `end`.
  void CheckUsableUpTo(uintptr_t end, ArgumentName name) const;
  // Like CheckUsableUpTo(), but accepts closed memory. The caller has a lease.
  void CheckMappedUpTo(uintptr_t end, ArgumentName name) const;
  // Raises ValueError if the memory is a tensor's that PyTorch has reallocated.
  void CheckNotReallocated(ArgumentName name) const {
    if (tensor_storage != nullptr) tensor_storage->CheckNotReallocated(name);
  }

  // Marks memory of the pool, which `stream` allocated.
  void SetAllocatingStream(StreamObject& stream) {
    is_pooled_ = true;
    last_user_ = InternalStreamRef(stream);
  }
  // Call, with a lease of each, before a command of `stream` uses the memory.
  void RecordUse(StreamObject& stream) {
    if (last_user_.get() != &stream) SetLastUser(stream);
  }
  // Keeps the pool from reusing the memory before the work of `stream` ends,
  // for work whose arguments do not show it. The caller has a lease.
  void DeclareUse(const Stream& stream) const;
  // Returns the streams that may have unfinished work on this memory.
  std::vector<Ref<StreamObject>> GetUserStreams() const;

  void BeginExport(Extent bytes);
  void EndExport(Extent bytes);

  const Ref<DeviceObject> device;
  const MemoryKind kind;
  // Null for a Buffer or a Global.
  const std::unique_ptr<Mappings> mappings;
  // Null unless the memory is borrowed from a PyTorch tensor.
  std::unique_ptr<const TensorStorage> tensor_storage;
  bool is_read_only = false;
  bool is_paused = false;
  bool has_shrunk = false;

 private:
  static void* GetHandle(const auto& owned) { return owned.handle(); }
  static void* GetHandle(const Global&) {
    Raise(PyExc_TypeError, "a module's variable cannot be renamed");
  }

  static std::unique_ptr<Mappings> CreateMappings(const auto&) {
    return nullptr;
  }
  static std::unique_ptr<Mappings> CreateMappings(
      const GrowableBuffer& buffer) {
    return std::make_unique<Mappings>(
        Extent::FromSpan(buffer.data(), buffer.capacity()));
  }
  static std::unique_ptr<Mappings> CreateMappings(const AddressRange& range) {
    return std::make_unique<Mappings>(
        Extent::FromSpan(range.data(), range.size()));
  }

  void SetLastUser(StreamObject& stream);

  bool is_pooled_ = false;
  Handle handle_;
  InternalStreamRef last_user_;
  std::vector<InternalStreamRef> other_users_;
};

void Memory::CheckUsable(ArgumentName name) const {
  if (allocation.is_closed() || allocation.is_paused || allocation.has_shrunk) {
    allocation.CheckUsableUpTo(layout.extent().end, name);
  }
}

struct BufferObject : Allocation {
  using Allocation::Allocation;
};
struct GrowableObject : Allocation {
  using Allocation::Allocation;
};
struct RangeObject : Allocation {
  using Allocation::Allocation;
};

struct ViewObject : Memory {
  ViewObject(nb::handle self, Allocation& allocation, Layout layout)
      : Memory(self, allocation, std::move(layout)), owner(allocation) {}

  const Ref<Allocation> owner;
  // Null, or what keeps an export valid for as long as this view exists.
  std::shared_ptr<const void> export_owner;
};

// Returns null unless `value` is an allocation or a view.
inline Memory* AsMemory(nb::handle value) {
  if (Memory* memory = TryCast<BufferObject>(value)) return memory;
  if (Memory* memory = TryCast<ViewObject>(value)) return memory;
  if (Memory* memory = TryCast<GrowableObject>(value)) return memory;
  return TryCast<RangeObject>(value);
}

struct PhysicalMemoryObject : Instance, Closable<PhysicalMemoryObject> {
  static constexpr const char* kDisplayName = "memory";

  PhysicalMemoryObject(nb::handle self, Location location,
                       PhysicalMemory memory)
      : Instance(self), location(location), memory(std::move(memory)) {}

  void Release() { Destroy(memory); }

  // The location of the device that owns the memory.
  const Location location;
  PhysicalMemory memory;
};

// Each is a method of Device that another file implements.
nb::object LoadModule(DeviceObject& device, nb::handle image,
                      ModuleFormat format, nb::handle build_flags,
                      nb::handle constants);
nb::object CreateCommandList(DeviceObject& device);
nb::object CreateGemm(DeviceObject& device, bool builtin_only);

// Binds Memory, with the protocols through which other libraries import it.
ClassBinder<Memory> BindExportable(ModuleBinder& module);

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_OBJECTS_H_
