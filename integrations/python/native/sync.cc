// Events and semaphores.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "integrations/python/native/binding.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/retention.h"

namespace accel::python {

using std::chrono::nanoseconds;

bool AwaitEvent(const Event& event, const DeviceObject& device,
                nanoseconds timeout) {
  // A long wait sleeps, which adds wake-up latency. Short ones spin, as a GPU
  // driver's wait does.
  constexpr std::chrono::microseconds kSpinTime(100);
  constexpr int kSpinCount = 100;
  const auto spin = [&] {
    for (int i = 0; i < kSpinCount; ++i) {
      if (event.Wait(kSpinTime)) return true;
    }
    return false;
  };
  if (!device.is_cpu() && timeout == kForever && CallWithoutGil(spin)) {
    return true;
  }
  return Await([&](nanoseconds slice) { return event.Wait(slice); }, timeout);
}

namespace {

double ToSeconds(nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

bool IsComplete(const EventObject& self) {
  return CallReleasingGilIfNeeded([&] { return self.event.IsComplete(); });
}

uintptr_t GetNative(const EventObject& self) {
  // The runtime waits for a deferred recording without running signal handlers.
  // In a callback, it rejects a wait that would deadlock.
  if (const Ref<StreamObject> deferring_stream = self.deferring_stream;
      deferring_stream.get() != nullptr && !Function::IsRunning()) {
    constexpr std::chrono::milliseconds kPollInterval(10);
    while (deferring_stream->HasDeferredCommands()) {
      if (AwaitEvent(self.event, *self.device, kPollInterval)) break;
    }
  }
  return ToAddress(CallWithoutGil([&] { return self.event.native(); }));
}

void BindEvent(ModuleBinder& module) {
  ClassBinder<EventObject> type(module, "Event", nb::is_final());
  DefineNaming(type, [](const auto& self) { return self.event.handle(); });
  type.def("__repr__",
           [](const EventObject& self) {
             return ToPythonStr(absl::StrFormat(
                 "<accel.Event on %s>", self.device->device.info().id()));
           })
      .def("is_complete", IsComplete)
      .def(
          "wait",
          [](const EventObject& self, nb::handle timeout) {
            const bool is_complete =
                AwaitEvent(self.event, *self.device, ToTimeout(timeout));
            ReleaseRetainedObjects();
            return is_complete;
          },
          "timeout"_a = nb::none())
      .def("native", GetNative)
      .def(
          "elapsed_since",
          [](const EventObject& self, const EventObject& start) {
            AwaitEvent(start.event, *start.device);
            AwaitEvent(self.event, *self.device);
            return ToSeconds(CallWithoutGil(
                [&] { return self.event.ElapsedSince(start.event); }));
          },
          "start"_a);
}

uint64_t GetValue(const SemaphoreObject& self) {
  const auto lease = self.AcquireLease();
  return CallReleasingGilIfNeeded([&] { return self.semaphore.value(); });
}

void BindSemaphore(ModuleBinder& module) {
  static const auto slots = GetCollectableSlots<SemaphoreObject>();
  ClassBinder<SemaphoreObject> type(module, "Semaphore", nb::is_final(),
                                    nb::type_slots(slots.data()));
  DefineClosing(type);
  DefineNaming(type, [](const auto& self) { return self.semaphore.handle(); });
  type.def("__repr__",
           [](const SemaphoreObject& self) {
             if (self.is_closed()) return nb::str("<accel.Semaphore, closed>");
             try {
               return nb::str("<accel.Semaphore at {}>").format(GetValue(self));
             } catch (const Error&) {
               return nb::str("<accel.Semaphore>");
             }
           })
      .def_prop_ro("value", GetValue)
      .def(
          "signal",
          [](const SemaphoreObject& self, nb::handle value) {
            const uint64_t number = ToUnsigned(value, "value");
            // This submits the commands that the signal unblocks.
            self.CallWithLease([&] { self.semaphore.Signal(number); });
          },
          "value"_a)
      .def(
          "wait",
          [](const SemaphoreObject& self, nb::handle value,
             nb::handle timeout) {
            const uint64_t number = ToUnsigned(value, "value");
            const auto lease = self.AcquireLease();
            return Await(
                [&](auto slice) { return self.semaphore.Wait(number, slice); },
                ToTimeout(timeout));
          },
          "value"_a, "timeout"_a = nb::none())
      .def("export", [](const SemaphoreObject& self) {
        return self.CallWithLease([&] { return self.semaphore.Export(); });
      });
}

// Leases its semaphores, so that it is never their last owner.
struct LeasedPoints {
  explicit LeasedPoints(nb::handle iterable) {
    for (const nb::handle item : ToList(iterable, "points")) {
      const nb::list pair = ToList(item, "each of points");
      if (pair.size() != 2) {
        RaiseMessage(PyExc_TypeError,
                     "each of points must be a pair of a timeline and a value");
      }
      auto& timeline =
          CastOrRaise<SemaphoreObject>(pair[0], "a point's timeline");
      leases.push_back(timeline.AcquireLease());
      points.push_back({timeline.semaphore, ToUnsigned(pair[1], "value")});
    }
  }

  std::vector<Lease<SemaphoreObject>> leases;
  std::vector<TimelinePoint> points;
};

bool AwaitAll(nb::handle points, nb::handle timeout) {
  const LeasedPoints leased(points);
  return Await([&](auto slice) { return WaitAll(leased.points, slice); },
               ToTimeout(timeout));
}

nb::object AwaitAny(nb::handle points, nb::handle timeout) {
  const LeasedPoints leased(points);
  std::optional<size_t> index;
  const auto wait = [&](nanoseconds slice) {
    index = WaitAny(leased.points, slice);
    return index.has_value();
  };
  return Await(wait, ToTimeout(timeout)) ? nb::cast(*index) : nb::none();
}

nb::object WrapPythonTimeline(nb::handle query, nb::handle wait,
                              nb::handle signal) {
  std::vector<CollectableFunction> owned;
  const auto add_function = [&](nb::handle callable, ArgumentName name) {
    return owned.emplace_back(callable, name, Function::Context::kUnderLock)
        .function();
  };
  TimelineFunctions functions;
  functions.query = [function = add_function(query, "query")] {
    uint64_t value = 0;
    function.Call([&](nb::handle callable) {
      value = ToUnsigned(callable(), "the result of query");
    });
    return value;
  };
  functions.wait = [function = add_function(wait, "wait")](
                       uint64_t value, nanoseconds timeout) {
    function.Call(
        [&](nb::handle callable) { callable(value, ToSeconds(timeout)); });
  };
  if (!signal.is_none()) {
    functions.signal = [function =
                            add_function(signal, "signal")](uint64_t value) {
      function.Call([&](nb::handle callable) { callable(value); });
    };
  }
  nb::object timeline = MakeInstance<SemaphoreObject>(
      CallWithoutGil([&] { return WrapTimeline(std::move(functions)); }));
  nb::inst_ptr<SemaphoreObject>(timeline)->functions = std::move(owned);
  return timeline;
}

}  // namespace

void BindSync(ModuleBinder& module) {
  BindEvent(module);
  BindSemaphore(module);
  module
      .def(
          "create_timeline",
          [](nb::handle value) {
            return MakeInstance<SemaphoreObject>(
                CreateTimeline(ToUnsigned(value, "value")));
          },
          "value"_a = 0)
      .def(
          "create_keyed_mutex",
          [](nb::handle key) {
            return MakeInstance<SemaphoreObject>(
                CreateKeyedMutex(ToUnsigned(key, "key")));
          },
          "key"_a = 0)
      .def(
          "open_semaphore",
          [](nb::handle fd) {
            return MakeInstance<SemaphoreObject>(
                OpenSemaphore(ToFileDescriptor(fd)));
          },
          "fd"_a)
      .def(
          "timeline_from_fd",
          [](nb::handle fd) {
            return MakeInstance<SemaphoreObject>(
                TimelineFromFd(ToFileDescriptor(fd)));
          },
          "fd"_a)
      .def("wrap_timeline", WrapPythonTimeline, nb::kw_only(), "query"_a,
           "wait"_a, "signal"_a = nb::none())
      .def("wait_all", AwaitAll, "points"_a, "timeout"_a = nb::none())
      .def("wait_any", AwaitAny, "points"_a, "timeout"_a = nb::none());
}

}  // namespace accel::python
