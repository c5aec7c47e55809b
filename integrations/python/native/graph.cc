// Command lists and graphs. Unlike those of C++, they keep their memory alive.

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "integrations/common/mutex.h"
#include "integrations/python/native/binding.h"
#include "integrations/python/native/commands.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/operands.h"
#include "integrations/python/native/retention.h"
#include "integrations/python/native/strided_copy.h"

namespace accel::python {
namespace {

// The runtime's command indices: one for each entry of a strided fill or copy.
using CommandIndices = absl::InlinedVector<size_t, 1>;

struct Command {
  CommandIndices indices;
  RecordedOperands operands;
  // Of a launch.
  Ref<KernelObject> kernel;
};

// Keyed by the first of each command's indices.
using Commands = std::map<size_t, Command>;

// Returns the operands of all `commands`, without duplicates.
RecordedOperands MergeOperands(const Commands& commands) {
  RecordedOperands merged;
  std::map<std::tuple<Allocation*, Extent, bool, bool, bool>, size_t> indices;
  std::set<std::pair<PyObject*, bool>> arrays;
  for (const auto& [index, command] : commands) {
    for (const MemoryUse& memory : command.operands.memory) {
      const Usage usage = memory.usage;
      // A range may have holes between the bytes that kernels use.
      const bool is_exact =
          usage.is_dereferenced && memory.allocation->is_range();
      const auto [found, is_new] = indices.try_emplace(
          {memory.allocation.get(), is_exact ? memory.bytes : Extent(),
           usage.writes, usage.is_dereferenced, memory.is_whole},
          merged.memory.size());
      if (is_new) {
        merged.memory.emplace_back(memory).name = "memory of the graph";
      }
      Extent& bytes = merged.memory[found->second].bytes;
      bytes = bytes.GetHull(memory.bytes);
    }
    for (const ArrayUse& array : command.operands.arrays) {
      if (arrays.emplace(array.array.ptr(), array.usage.writes).second) {
        merged.arrays.push_back(array);
      }
    }
  }
  return merged;
}

size_t RecordEntry(const CommandList& list, const MemsetDesc& entry) {
  return list.Memset(entry);
}
size_t RecordEntry(const CommandList& list, const CopyDesc& entry) {
  return list.Copy(entry);
}
void UpdateEntry(const Graph& graph, size_t index, const MemsetDesc& entry) {
  graph.UpdateMemset(index, entry);
}
void UpdateEntry(const Graph& graph, size_t index, const CopyDesc& entry) {
  graph.UpdateCopy(index, entry);
}

// Throws if the runtime rejects one of several `entries`, before any is
// applied.
void ValidateEntries(const Device& device, const auto& entries) {
  if (entries.size() <= 1) return;
  const CommandList scratch = device.CreateCommandList();
  for (const auto& entry : entries) RecordEntry(scratch, entry);
}

using integrations::SharedTimedMutex;

// Locks `mutex` with a `Lock`, waiting as Await() does.
template <typename Lock>
Lock AcquireLock(SharedTimedMutex& mutex, const DeviceObject& device) {
  Lock lock(mutex, std::try_to_lock);
  if (lock.owns_lock()) return lock;
  device.CheckNotForked();
  Await([&](auto slice) { return lock.try_lock_for(slice); });
  return lock;
}

class ACCEL_SCOPED_CAPABILITY WriterLock {
 public:
  WriterLock(SharedTimedMutex& mutex, const DeviceObject& device)
      ACCEL_ACQUIRE(mutex)
      : lock_(AcquireLock<decltype(lock_)>(mutex, device)) {}
  ~WriterLock() ACCEL_RELEASE() = default;

 private:
  std::unique_lock<std::shared_timed_mutex> lock_;
};

class ACCEL_SCOPED_CAPABILITY ReaderLock {
 public:
  ReaderLock(SharedTimedMutex& mutex, const DeviceObject& device)
      ACCEL_ACQUIRE_SHARED(mutex)
      : lock_(AcquireLock<decltype(lock_)>(mutex, device)) {}
  ~ReaderLock() ACCEL_RELEASE() = default;

 private:
  std::shared_lock<std::shared_timed_mutex> lock_;
};

// The state of a command list or a graph.
template <typename Handle>
struct Recording : Instance, Closable<Recording<Handle>> {
  static constexpr const char* kDisplayName =
      std::is_same_v<Handle, Graph> ? "graph" : "command list";

  Recording(nb::handle self, DeviceObject& device, Handle handle,
            Commands commands = {},
            std::vector<CollectableFunction> functions = {})
      : Instance(self),
        device(device),
        handle(std::move(handle)),
        commands(std::move(commands)),
        functions(std::move(functions)) {}
  ~Recording() { Destroy(handle); }

  void Release() {
    Destroy(handle);
    std::exchange(GetCommandsWithGil(), {}).clear();
    std::exchange(functions, {}).clear();
    std::exchange(merged_operands, nullptr).reset();
  }
  // Returns `commands` to a caller that holds only the GIL. That excludes the
  // writers too, but a call that `handle` has accepted may still be missing.
  template <typename Self>
  auto& GetCommandsWithGil(this Self& self) ACCEL_NO_THREAD_SAFETY_ANALYSIS {
    return self.commands;
  }

  const Ref<DeviceObject> device;
  Handle handle;
  // Keeps `commands` consistent with `handle` while the GIL is released.
  mutable SharedTimedMutex mutex;
  Commands commands ACCEL_GUARDED_BY(mutex);
  std::vector<CollectableFunction> functions;
  // Null until a submission has needed it.
  std::unique_ptr<const RecordedOperands> merged_operands;
};

struct ListObject : Recording<CommandList> {
  using Recording::Recording;

  // Calls `record` without the GIL, and returns the first index of its result.
  template <typename Record>
  size_t Add(Operands& operands, Record record, Ref<KernelObject> kernel = {}) {
    const auto lease = AcquireLease();
    const WriterLock lock(mutex, *device);
    const CommandIndices indices = CallWithoutGil(record);
    commands[indices.front()] = {indices, std::move(operands.recorded()),
                                 std::move(kernel)};
    operands.FinishRecording();
    return indices.front();
  }

  template <typename Entries>
  size_t AddEntries(Operands& operands, Entries entries) {
    // An empty array needs no entry, but its command still gets an index.
    if (entries.empty()) entries.emplace_back();
    return Add(operands, [&] {
      ValidateEntries(device->device, entries);
      CommandIndices indices;
      for (const auto& entry : entries) {
        indices.push_back(RecordEntry(handle, entry));
      }
      return indices;
    });
  }
};

struct GraphObject : Recording<Graph> {
  using Recording::Recording;

  // The caller has a lease.
  Command& GetCommand(nb::handle index) {
    Commands& all_commands = GetCommandsWithGil();
    const auto found = all_commands.find(ToUnsigned(index, "command"));
    if (found != all_commands.end()) return found->second;
    throw Error(Code::kOutOfRange,
                absl::StrFormat("command is %s; expected a number that the "
                                "graph's command list returned",
                                nb::repr(index).c_str()));
  }

  // Calls `update` without the GIL.
  template <typename Update>
  void Replace(Command& command, Operands& operands, Update update) {
    const WriterLock lock(mutex, *device);
    CallWithoutGil(update);
    std::swap(command.operands, operands.recorded());
    std::exchange(merged_operands, nullptr).reset();
    operands.FinishRecording();
  }

  template <typename Entries>
  void ReplaceEntries(nb::handle index, Operands& operands, Entries entries) {
    const auto lease = AcquireLease();
    Command& command = GetCommand(index);
    const CommandIndices& indices = command.indices;
    if (entries.size() > indices.size()) {
      Raise(PyExc_ValueError,
            "these strides take %d pitched commands, and command %d was "
            "recorded with %d",
            entries.size(), indices.front(), indices.size());
    }
    entries.resize(indices.size());
    Replace(command, operands, [&] {
      ValidateEntries(device->device, entries);
      for (size_t i = 0; i < entries.size(); ++i) {
        UpdateEntry(handle, indices[i], entries[i]);
      }
    });
  }
};

Fills ReadFillEntries(Operands& operands, nb::handle dst, nb::handle value) {
  return PlanFill(operands.AddOperand(dst, "dst", {.writes = true}).layout,
                  value);
}

Copies ReadCopyEntries(Operands& operands, nb::handle dst, nb::handle src,
                       nb::handle size) {
  const auto copy = ReadCopy(operands, dst, src, size);
  if (const auto* desc = std::get_if<CopyDesc>(&copy)) return {*desc};
  const Layout& dst_layout = std::get<ArrayCopy>(copy).dst.layout;
  const Layout& src_layout = std::get<ArrayCopy>(copy).src.layout;
  if (dst_layout.nbytes() == 0 || dst_layout.IsSameView(src_layout)) return {};
  const StridedCopy plan(dst_layout, src_layout);
  if (plan.entry_count() > StridedCopy::kMaxEntryCount) {
    Raise(PyExc_ValueError,
          "shape %s with strides %s from %s takes %d pitched commands, and the "
          "limit in a graph is %d",
          nb::repr(dst_layout.shape()).c_str(),
          nb::repr(dst_layout.strides()).c_str(),
          nb::repr(src_layout.strides()).c_str(), plan.entry_count(),
          StridedCopy::kMaxEntryCount);
  }
  // The runtime compares the dst and src of each entry, but not those of
  // different ones.
  if (plan.entry_count() > 1 && dst_layout.MayOverlap(src_layout)) {
    RaiseMessage(PyExc_ValueError, "dst and src overlap");
  }
  return plan.GetEntries();
}

struct RecordedLaunch {
  RecordedLaunch(DeviceObject& device, const KernelObject& kernel,
                 FastArguments arguments)
      : operands(device),
        launch(kernel, arguments, operands, &footprint),
        options{footprint.get(), launch.window},
        desc(launch.MakeDesc(&options)) {}

  Operands operands;
  Footprint footprint;
  const Launch launch;
  const accel_launch_options options;
  const accel_launch_desc desc;
};

nb::object AddLaunch(nb::handle list, FastArguments arguments) {
  auto& self = CastOrRaise<ListObject>(list, "self");
  auto& kernel =
      CastOrRaise<KernelObject>(arguments.PopFront("kernel"), "kernel");
  RecordedLaunch call(*self.device, kernel, arguments);
  const auto record = [&] {
    return CommandIndices{internal::GetOutput<size_t>(
        "launch", accel_command_list_launch_with_desc, self.handle.handle(),
        kernel.kernel.handle(), &call.desc)};
  };
  return nb::int_(self.Add(call.operands, record, Ref(kernel)));
}

nb::object ReplaceLaunch(nb::handle graph, FastArguments arguments) {
  auto& self = CastOrRaise<GraphObject>(graph, "self");
  const auto lease = self.AcquireLease();
  Command& command = self.GetCommand(arguments.PopFront("command"));
  const size_t index = command.indices.front();
  if (command.kernel.get() == nullptr) {
    Raise(PyExc_ValueError, "command %d of the graph is not a launch", index);
  }
  RecordedLaunch call(*self.device, *command.kernel, arguments);
  self.Replace(command, call.operands, [&] {
    internal::Check(accel_graph_update_launch_with_desc(self.handle.handle(),
                                                        index, &call.desc));
  });
  return nb::none();
}

size_t AddNative(ListObject& self, nb::handle callable, nb::handle reads,
                 nb::handle writes, bool capture) {
  const auto lease = self.AcquireLease();
  const CollectableFunction function(callable, "function");
  Operands operands(*self.device);
  Footprint footprint;
  operands.AddSpans(reads, "reads", Footprint::kRead, footprint.reads);
  operands.AddSpans(writes, "writes", Footprint::kWritten, footprint.writes);
  const size_t index = self.Add(operands, [&] {
    return CommandIndices{self.handle.EnqueueNative(
        {footprint.reads, footprint.writes, capture}, function.function())};
  });
  self.functions.push_back(function);
  return index;
}

nb::object Compile(const ListObject& self) {
  const auto lease = self.AcquireLease();
  const ReaderLock lock(self.mutex, *self.device);
  Graph graph = CallWithoutGil([&] { return self.handle.Compile(); });
  return MakeInstance<GraphObject>(*self.device, std::move(graph),
                                   self.commands, self.functions);
}

template <typename Handle>
nb::str GetRepr(const Recording<Handle>& self, const char* type) {
  return ToPythonStr(absl::StrFormat("<accel.%s of %d commands on %s%s>", type,
                                     self.GetCommandsWithGil().size(),
                                     self.device->device.info().id(),
                                     self.is_closed() ? ", closed" : ""));
}

void BindList(ModuleBinder& module) {
  static PyMethodDef methods[] = {
      MakeFastMethod<AddLaunch>(
          "launch",
          "launch($self, kernel, /, *args, grid=1, block=1, shared_memory=0, "
          "window=None, reads=(), writes=(), "
          "cluster=1, cooperative=False, dependent=False)\n--\n\n"),
      {}};
  static const auto slots = GetCollectableSlots<ListObject>(methods);
  ClassBinder<ListObject> type(module, "CommandList", nb::is_final(),
                               nb::type_slots(slots.data()));
  DefineClosing(type);
  DefineNaming(type, [](const auto& self) { return self.handle.handle(); });
  type.def("__repr__",
           [](const ListObject& self) { return GetRepr(self, "CommandList"); })
      .def(
          "fill",
          [](ListObject& self, nb::handle dst, nb::handle value) {
            Operands operands(*self.device);
            return self.AddEntries(operands,
                                   ReadFillEntries(operands, dst, value));
          },
          "dst"_a, "value"_a)
      .def(
          "memset",
          [](ListObject& self, nb::handle desc) {
            Operands operands(*self.device);
            return self.AddEntries(operands,
                                   Fills{ReadMemsetDesc(operands, desc)});
          },
          "desc"_a)
      .def(
          "copy",
          [](ListObject& self, nb::handle dst, nb::handle src,
             nb::handle size) {
            Operands operands(*self.device);
            return self.AddEntries(operands,
                                   ReadCopyEntries(operands, dst, src, size));
          },
          "dst"_a, "src"_a = nb::none(), "size"_a = nb::none())
      .def("enqueue_native", AddNative, "function"_a, nb::kw_only(),
           "reads"_a = nb::tuple(), "writes"_a = nb::tuple(),
           "capture"_a = true)
      .def("compile", Compile);
}

nb::object GetInfo(const GraphObject& self) {
  const GraphInfo info =
      self.CallWithLease([&] { return self.handle.GetInfo(); });
  return MakeRecord("GraphInfo", {{"commands", info.commands},
                                  {"nodes", info.nodes},
                                  {"edges", info.edges},
                                  {"segments", info.segments},
                                  {"captured_calls", info.captured_calls},
                                  {"plans", info.plans}});
}

void BindGraph(ModuleBinder& module) {
  static PyMethodDef methods[] = {
      MakeFastMethod<ReplaceLaunch>(
          "update_launch",
          "update_launch($self, command, /, *args, grid=1, block=1, "
          "shared_memory=0, window=None, reads=(), writes=(), "
          "cluster=1, cooperative=False, dependent=False)\n--\n\n"),
      {}};
  static const auto slots = GetCollectableSlots<GraphObject>(methods);
  ClassBinder<GraphObject> type(module, "Graph", nb::is_final(),
                                nb::type_slots(slots.data()));
  DefineClosing(type);
  DefineNaming(type, [](const auto& self) { return self.handle.handle(); });
  type.def("__repr__",
           [](const GraphObject& self) { return GetRepr(self, "Graph"); })
      .def(
          "update_fill",
          [](GraphObject& self, nb::handle command, nb::handle dst,
             nb::handle value) {
            Operands operands(*self.device);
            self.ReplaceEntries(command, operands,
                                ReadFillEntries(operands, dst, value));
          },
          "command"_a, "dst"_a, "value"_a)
      .def(
          "update_memset",
          [](GraphObject& self, nb::handle command, nb::handle desc) {
            Operands operands(*self.device);
            self.ReplaceEntries(command, operands,
                                Fills{ReadMemsetDesc(operands, desc)});
          },
          "command"_a, "desc"_a)
      .def(
          "update_copy",
          [](GraphObject& self, nb::handle command, nb::handle dst,
             nb::handle src, nb::handle size) {
            Operands operands(*self.device);
            self.ReplaceEntries(command, operands,
                                ReadCopyEntries(operands, dst, src, size));
          },
          "command"_a, "dst"_a, "src"_a = nb::none(), "size"_a = nb::none())
      .def("get_info", GetInfo)
      .def(
          "get_window",
          [](const GraphObject& self, nb::handle command) {
            const size_t index = ToUnsigned(command, "command");
            return ToPython(self.CallWithLease(
                [&] { return self.handle.GetWindow(index); }));
          },
          "command"_a)
      .def("to_dot", [](const GraphObject& self) {
        return ToPythonStr(
            self.CallWithLease([&] { return self.handle.ToDot(); }));
      });
}

}  // namespace

nb::object CreateCommandList(DeviceObject& device) {
  return MakeInstance<ListObject>(device, device.device.CreateCommandList());
}

DeviceObject& GetListDevice(nb::handle list) {
  return *CastOrRaise<ListObject>(list, "commands").device;
}

size_t AddCommand(nb::handle list, Operands& operands,
                  absl::FunctionRef<size_t(const CommandList&)> record) {
  auto& self = CastOrRaise<ListObject>(list, "commands");
  return self.Add(operands,
                  [&] { return CommandIndices{record(self.handle)}; });
}

void SubmitGraph(StreamObject& owner, nb::handle graph) {
  ReleaseRetainedObjects();
  auto& self = CastOrRaise<GraphObject>(graph, "graph");
  const auto lease = self.AcquireLease();
  const ReaderLock lock(self.mutex, *self.device);
  if (self.merged_operands == nullptr) {
    self.merged_operands =
        std::make_unique<RecordedOperands>(MergeOperands(self.commands));
  }
  Operands operands(owner);
  operands.AddRecorded(*self.merged_operands);
  for (const CollectableFunction& function : self.functions) {
    operands.AddRetained(function.callable());
  }
  operands.Run(
      [&] { CallWithoutGil([&] { owner.handle().Submit(self.handle); }); });
}

void BindGraphs(ModuleBinder& module) {
  BindGraph(module);
  BindList(module);
}

}  // namespace accel::python
