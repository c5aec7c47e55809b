// Part of accel/accel.hpp: command lists, and the graphs that they compile to.

#ifndef ACCEL_CPP_GRAPH_HPP_
#define ACCEL_CPP_GRAPH_HPP_

#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "accel/accel.h"
#include "accel/cpp/descriptors.hpp"
#include "accel/cpp/error.hpp"
#include "accel/cpp/launch.hpp"
#include "accel/cpp/module.hpp"

namespace accel {

// The options of CommandList::EnqueueNative().
struct NativeCallOptions {
  // The memory that the call's work reads and writes; see accel_footprint.
  MemorySpans reads = {};
  MemorySpans writes = {};
  // Whether to capture the work into the graph, if the backend supports it.
  bool capture = true;
};

// A compiled CommandList, which Stream::Submit() runs. It keeps its kernels
// alive, but not its memory.
//
// `command` is an index that the list returned. A method that takes one throws
// kOutOfRange if it does not exist, and kInvalidArgument if it is a command of
// another kind. Updates do not affect earlier submissions.
class Graph : public internal::Unique<accel_graph, accel_graph_destroy> {
 public:
  using Unique::Unique;

  // Replaces the fill at index `command` with `desc`. Validates `desc` as
  // Stream::Memset() does.
  void UpdateMemset(size_t command, const MemsetDesc& desc) const {
    internal::Check(
        accel_graph_update_memset(handle(), command,
                                  internal::NormalizedDesc(desc).data()),
        __func__);
  }

  // Replaces the copy at index `command` with `desc`. Validates `desc` as
  // Stream::Copy() does.
  void UpdateCopy(size_t command, const CopyDesc& desc) const {
    internal::Check(
        accel_graph_update_copy(handle(), command,
                                internal::NormalizedDesc(desc).data()),
        __func__);
  }

  // Replaces the copy at index `command` with one of `size` bytes from `src` to
  // `dst`.
  void UpdateCopy(size_t command, void* dst, const void* src,
                  size_t size) const {
    UpdateCopy(command, {.dst = dst, .src = src, .width = size});
  }

  // Replaces `config` and `args` of the launch at index `command`, and keeps
  // its kernel. Validates them as CommandList::Launch() does.
  template <typename... Args>
  void UpdateLaunch(size_t command, const LaunchConfig& config,
                    Args... args) const {
    ReplaceLaunch(command, {config, internal::Arguments<Args...>(args...)});
  }
  void UpdateLaunch(size_t command, const LaunchConfig& config,
                    const ArgumentList& args) const {
    ReplaceLaunch(command, {config, args});
  }

  // Returns the statistics of the graph as its next submission would run.
  // Throws as Stream::Submit() does for memory that is no longer valid.
  GraphInfo GetInfo() const {
    return internal::GetOutput<GraphInfo>(__func__, accel_graph_get_info,
                                          handle());
  }

  // Returns the effective access policy window of the launch at index
  // `command`. Its size is 0 if there is none.
  AccessPolicyWindow GetWindow(size_t command) const {
    return internal::GetOutput<AccessPolicyWindow>(
        __func__, accel_graph_get_window, handle(), command);
  }

  // Returns the nodes and edges in Graphviz's DOT language. Throws as GetInfo()
  // does.
  std::string ToDot() const {
    return internal::GetOutput<const char*>(__func__, accel_graph_to_dot,
                                            handle());
  }

 private:
  void ReplaceLaunch(size_t command, const internal::LaunchDesc& desc) const {
    internal::Check(
        accel_graph_update_launch_with_desc(handle(), command, desc.data()),
        "UpdateLaunch");
  }
};

// Validates and records commands for a Graph. Each recording method returns the
// index of its command, starting from 0.
class CommandList
    : public internal::Unique<accel_command_list, accel_command_list_destroy> {
 public:
  using Unique::Unique;

  // Appends the fill `desc`. Validates it as Stream::Memset() does.
  size_t Memset(const MemsetDesc& desc) const {
    return internal::GetOutput<size_t>(__func__, accel_command_list_memset,
                                       handle(),
                                       internal::NormalizedDesc(desc).data());
  }

  // Appends the copy `desc`. Validates it as Stream::Copy() does. Pageable
  // memory is accessed when a submission runs, and must remain valid until
  // then.
  size_t Copy(const CopyDesc& desc) const {
    return internal::GetOutput<size_t>(__func__, accel_command_list_copy,
                                       handle(),
                                       internal::NormalizedDesc(desc).data());
  }

  // Appends a copy of `size` bytes from `src` to `dst`.
  size_t Copy(void* dst, const void* src, size_t size) const {
    return Copy({.dst = dst, .src = src, .width = size});
  }

  // Appends a launch of `kernel` with `config` and a copy of `args`. Validates
  // them as Stream::Launch() does, and the spans in `config` as
  // Stream::Memset() validates a region.
  template <typename... Args>
  size_t Launch(const Kernel& kernel, const LaunchConfig& config,
                Args... args) const {
    return AppendLaunch(kernel,
                        {config, internal::Arguments<Args...>(args...)});
  }
  size_t Launch(const Kernel& kernel, const LaunchConfig& config,
                const ArgumentList& args) const {
    return AppendLaunch(kernel, {config, args});
  }

  // Appends a call of `function`, which submits work to the native stream that
  // it is given, and accesses the memory in `options`. Compile() calls it once
  // if its work can be captured; otherwise each submission calls it. `function`
  // is destroyed once no list, graph or submission refers to it. Validates the
  // spans as Launch() does.
  template <std::invocable<const NativeHandles&> Function>
  size_t EnqueueNative(const NativeCallOptions& options,
                       Function function) const {
    auto owned = std::make_unique<Function>(std::move(function));
    const accel_native_call call = {
        [](void* self, Code, const NativeHandles* handles,
           const char** message) {
          return internal::Catch(
              [&] { (*static_cast<Function*>(self))(*handles); }, message);
        },
        [](void* self) { delete static_cast<Function*>(self); }, owned.get(),
        internal::GetFootprint(options), options.capture};
    const auto command = internal::GetOutput<size_t>(
        __func__, accel_command_list_enqueue_native, handle(), &call);
    std::ignore = owned.release();
    return command;
  }

  // Appends a call of `function` that is ordered against every other command.
  template <std::invocable<const NativeHandles&> Function>
  size_t EnqueueNative(Function function) const {
    return EnqueueNative({}, std::move(function));
  }

  // Compiles the recorded commands into a graph, which has the same result as
  // running them in order and is independent of this list. Throws as
  // Stream::Submit() does for memory that is no longer valid.
  Graph Compile() const {
    return Graph(internal::GetOutput<accel_graph>(
        __func__, accel_command_list_compile, handle()));
  }

 private:
  size_t AppendLaunch(const Kernel& kernel,
                      const internal::LaunchDesc& desc) const {
    return internal::GetOutput<size_t>("Launch",
                                       accel_command_list_launch_with_desc,
                                       handle(), kernel.handle(), desc.data());
  }
};

}  // namespace accel

#endif  // ACCEL_CPP_GRAPH_HPP_
