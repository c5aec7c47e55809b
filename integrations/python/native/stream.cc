// Streams.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "integrations/python/native/binding.h"
#include "integrations/python/native/commands.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/operands.h"
#include "integrations/python/native/retention.h"

namespace accel::python {
namespace {

Event RecordEvent(const Stream& stream, const Device& device) {
  return CallReleasingGilIfNeeded([&] {
    Event end = device.CreateEvent({.timed = false});
    stream.Record(end);
    return end;
  });
}

}  // namespace

void AwaitStream(const Stream& stream, const DeviceObject& device) {
  AwaitEvent(RecordEvent(stream, device.device), device);
}

void* ToNativeStream(nb::handle value) {
  nb::object handle = nb::borrow(value);
  if (PyIndex_Check(value.ptr()) == 0) {
    if (!nb::hasattr(value, "__cuda_stream__")) {
      Raise(PyExc_TypeError,
            "a native stream must be an int or have __cuda_stream__, not %s",
            GetTypeName(value));
    }
    handle = nb::object(value.attr("__cuda_stream__")()[1]);
  }
  void* const native = ToPointer(handle, "the stream");
  // The protocols represent the default stream as 1.
  return ToAddress(native) == 1 ? nullptr : native;
}

InternalStreamRef::InternalStreamRef(StreamObject& stream)
    : Ref(stream), token_(stream.token_) {}

StreamObject::StreamObject(nb::handle self, DeviceObject& device, Stream stream,
                           std::optional<void*> native, nb::object native_owner)
    : Instance(self),
      device_(device),
      stream_(std::move(stream)),
      native_(native),
      native_owner_(std::move(native_owner)) {
  device.streams.push_back(this);
  if (native.has_value()) MarkShared();
}

void StreamObject::Release() {
  if (std::erase(device_->streams, this) == 0) return;
  device_->has_released_streams = true;
  if (native_owner_.is_valid()) {
    // Deferred commands need the native stream for an unknown time, so its
    // owner is never released.
    CallIgnoringErrors([&] {
      if (!CallReleasingGilIfNeeded([&] { return stream_.Flush({}); })) {
        native_owner_.release();
      }
    });
  }
  Destroy(stream_);
  gil_user_.reset();
  native_owner_.reset();
}

Event StreamObject::RecordEnd() const {
  return RecordEvent(stream_, device_->device);
}

void StreamObject::Close() {
  if (is_closed()) return;
  const auto lease = AcquireLease();
  Event end;
  CallIgnoringErrors([&] { end = RecordEnd(); });
  if (is_closed()) return;  // By another thread, meanwhile.
  end_event_ = std::move(end);
  Closable::Close();
}

void StreamObject::Finish() const {
  if (is_released()) {
    if (end_event_) {
      CallIgnoringErrors([&] { AwaitEvent(end_event_, *device_); });
    }
    return;
  }
  const Lease<StreamObject> lease(*this);
  if (Function::IsRunning()) {
    // Throws if the stream is waiting for this thread.
    CallWithoutGil([&] { stream_.Flush(std::chrono::nanoseconds(1)); });
  }
  AwaitStream(stream_, *device_);
}

void StreamObject::FinishIgnoringErrors() const {
  CallIgnoringErrors([&] { Finish(); });
}

void StreamObject::Synchronize() const {
  const auto lease = AcquireLease();
  FinishIgnoringErrors();
  ReleaseRetainedObjects();
  CallWithoutGil([&] { stream_.Synchronize(); });
}

bool StreamObject::Flush(std::chrono::nanoseconds timeout) const {
  const auto lease = AcquireLease();
  if (CallReleasingGilIfNeeded([&] { return stream_.Flush({}); })) return true;
  return Await([&](auto slice) { return stream_.Flush(slice); }, timeout);
}

bool StreamObject::HasFinished() const {
  bool has_finished = is_released();
  CallIgnoringErrors([&] {
    if (is_released()) {
      has_finished = !end_event_ || CallReleasingGilIfNeeded([&] {
        return end_event_.IsComplete();
      });
    } else {
      const Lease<StreamObject> lease(*this);
      has_finished = CallReleasingGilIfNeeded([&] { return stream_.IsIdle(); });
    }
  });
  return has_finished;
}

bool StreamObject::HasDeferredCommands() const {
  if (is_closed()) return !HasFinished();
  const auto lease = AcquireLease();
  bool has_deferred = false;
  CallIgnoringErrors([&] {
    has_deferred = !CallReleasingGilIfNeeded([&] { return stream_.Flush({}); });
  });
  return has_deferred;
}

bool StreamObject::IsCapturing() const {
  return CallReleasingGilIfNeeded([&] { return stream_.IsCapturing(); });
}

void StreamObject::CheckNotCapturing(const char* operation) const {
  if (!IsCapturing()) return;
  throw Error(Code::kFailedPrecondition,
              absl::StrFormat("%s needs a temporary buffer, so it cannot run "
                              "while the stream is being captured",
                              operation));
}

void* StreamObject::native() {
  const auto lease = AcquireLease();
  // A native call of this stream may have the handle without waiting.
  if (!Function::IsRunning()) Flush();
  MarkShared();
  native_ = CallWithoutGil([&] { return stream_.native().stream; });
  return *native_;
}

void StreamObject::FollowNative(void* other) const {
  const auto lease = AcquireLease();
  Flush();
  MarkShared();
  if (native_ != other) CallWithoutGil([&] { stream_.FollowNative(other); });
}

void StreamObject::PrecedeNative(void* other) const {
  const auto lease = AcquireLease();
  Flush();
  if (native_ != other) CallWithoutGil([&] { stream_.PrecedeNative(other); });
}

namespace {

// Calls `command` with the stream, as CallReleasingGilIfNeeded() does.
template <typename Command>
auto CallWithStream(const StreamObject& self, Command command) {
  const auto lease = self.AcquireLease();
  return CallReleasingGilIfNeeded([&] { return command(self.handle()); });
}

nb::object Allocate(StreamObject& self, nb::handle bytes) {
  const size_t size = ToUnsigned(bytes, "size");
  nb::object buffer = MakeInstance<BufferObject>(
      self.device(), MemoryKind::kDevice, size,
      CallWithStream(
          self, [&](const Stream& stream) { return stream.Allocate(size); }));
  nb::inst_ptr<BufferObject>(buffer)->SetAllocatingStream(self);
  return buffer;
}

void Wait(const StreamObject& self, const SemaphoreObject& semaphore,
          nb::handle value, nb::handle key, nb::handle timeout) {
  const auto lease = semaphore.AcquireLease();
  const WaitDesc desc = {semaphore.semaphore, ToUnsigned(value, "value"),
                         ToUnsigned(key, "key"), ToTimeout(timeout)};
  const auto stream_lease = self.AcquireLease();
  CallWithStream(self, [&](const Stream& stream) { stream.Wait(desc); });
  if (semaphore.functions.empty()) return;
  RetainUntilComplete(self, GetCallables(semaphore.functions));
  ReleaseRetainedObjects();
}

nb::object Record(StreamObject& self, nb::handle event_or_none) {
  nb::object object = event_or_none.is_none()
                          ? self.device().self().attr("create_event")()
                          : nb::borrow(event_or_none);
  auto& event = CastOrRaise<EventObject>(object, "event");
  CallWithStream(self,
                 [&](const Stream& stream) { stream.Record(event.event); });
  event.deferring_stream = self.HasDeferredCommands() ? InternalStreamRef(self)
                                                      : InternalStreamRef();
  return object;
}

nb::object SetAccessPolicy(StreamObject& self, nb::handle window) {
  Operands operands(self);
  const AccessPolicyWindow requested = operands.ReadWindow(window);
  const Stream& stream = self.get();
  return ToPython(
      CallWithoutGil([&] { return stream.SetAccessPolicy(requested); }));
}

void Exit(StreamObject& self, const nb::args& exception) {
  try {
    if (!self.is_closed() && (exception.empty() || exception[0].is_none())) {
      self.Synchronize();
    }
  } catch (...) {
    self.Close();
    throw;
  }
  self.Close();
}

void DefineOrdering(ClassBinder<StreamObject>& type) {
  type.def("wait", Wait, "semaphore"_a, "value"_a = 0, nb::kw_only(),
           "key"_a = 0, "timeout"_a = nb::none())
      .def(
          "signal",
          [](const StreamObject& self, SemaphoreObject& semaphore,
             nb::handle value) {
            const uint64_t number = ToUnsigned(value, "value");
            const auto lease = semaphore.AcquireLease();
            // The stream's later commands do not wait for the signal function.
            semaphore.DisableCollection();
            CallWithStream(self, [&](const Stream& stream) {
              stream.Signal(semaphore.semaphore, number);
            });
          },
          "semaphore"_a, "value"_a)
      .def("record", Record, "event"_a = nb::none())
      .def(
          "wait_event",
          [](const StreamObject& self, const EventObject& event) {
            CallWithStream(self, [&](const Stream& stream) {
              stream.WaitEvent(event.event);
            });
          },
          "event"_a)
      .def(
          "call",
          [](const StreamObject& self, nb::handle callable) {
            const Function function(callable, "function");
            CallWithStream(
                self, [&](const Stream& stream) { stream.Call(function); });
          },
          "function"_a)
      .def("is_idle",
           [](const StreamObject& self) {
             return CallWithStream(
                 self, [](const Stream& stream) { return stream.IsIdle(); });
           })
      .def("synchronize", [](const StreamObject& self) { self.Synchronize(); });
}

void DefineNativeUse(ClassBinder<StreamObject>& type) {
  type.def("native",
           [](StreamObject& self) {
             NativeHandles handles = self.device().device.native();
             handles.stream = self.native();
             return ToPython(handles);
           })
      .def("__cuda_stream__",
           [](StreamObject& self) {
             if (!self.device().is_cuda_like()) {
               Raise(PyExc_TypeError, "a stream of %s is not a CUDA stream",
                     self.device().device.info().id());
             }
             return nb::make_tuple(0, ToAddress(self.native()));
           })
      .def(
          "flush",
          [](const StreamObject& self, nb::handle timeout) {
            return self.Flush(ToTimeout(timeout));
          },
          "timeout"_a = nb::none())
      .def(
          "follow_native",
          [](const StreamObject& self, nb::handle other) {
            self.FollowNative(ToNativeStream(other));
          },
          "other"_a)
      .def(
          "precede_native",
          [](const StreamObject& self, nb::handle other) {
            self.PrecedeNative(ToNativeStream(other));
          },
          "other"_a)
      .def(
          "enqueue_native",
          [](const StreamObject& self, nb::handle callable) {
            const std::function<void(const NativeHandles&)> function =
                Function(callable, "function");
            const auto lease = self.AcquireLease();
            self.MarkShared();
            CallWithStream(self, [&](const Stream& stream) {
              stream.EnqueueNative(function);
            });
          },
          "function"_a)
      .def("is_capturing", [](const StreamObject& self) {
        const auto lease = self.AcquireLease();
        return self.IsCapturing();
      });
}

}  // namespace

void BindStreams(ModuleBinder& module) {
  static PyMethodDef methods[] = {
      MakeFastMethod<LaunchOnStream>(
          "launch",
          "launch($self, kernel, /, *args, grid=1, block=1, shared_memory=0, "
          "window=None, cluster=1, cooperative=False, "
          "dependent=False)\n--\n\n"),
      {}};
  static PyType_Slot slots[] = {{Py_tp_methods, methods}, {}};
  ClassBinder<StreamObject> type(module, "Stream", nb::is_final(),
                                 nb::type_slots(slots));
  type.def("__repr__",
           [](const StreamObject& self) {
             return ToPythonStr(absl::StrFormat(
                 "<accel.Stream on %s%s>", self.device().device.info().id(),
                 self.is_closed() ? ", closed" : ""));
           })
      .def_prop_ro(
          "device",
          [](const StreamObject& self) { return self.device().self(); })
      .def_prop_ro("closed",
                   [](const StreamObject& self) { return self.is_closed(); })
      .def("close", [](StreamObject& self) { self.Close(); })
      .def("__enter__", [](nb::object self) { return self; })
      .def("__exit__", Exit)
      .def("allocate", Allocate, "size"_a)
      .def(
          "declare_use",
          [](StreamObject& self, const Memory& memory) {
            Operands operands(self);
            operands.AddOwnedMemory(memory, "memory", {});
            memory.allocation.DeclareUse(self.handle());
          },
          "memory"_a)
      .def("submit", SubmitGraph, "graph"_a)
      .def("set_access_policy", SetAccessPolicy, "window"_a.none());
  DefineNaming(type, [](const auto& self) { return self.handle().handle(); });
  DefineTransfers(type);
  DefineOrdering(type);
  DefineNativeUse(type);
  module.def("explain_waits",
             [] { return ToPythonStr(CallWithoutGil(ExplainWaits)); });
}

}  // namespace accel::python
