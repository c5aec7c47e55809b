#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/runtime/api/entry.h"
#include "accel/runtime/api/state.h"
#include "accel/runtime/graph/graph.h"
#include "accel/runtime/graph/recorded_command.h"
#include "accel/runtime/module/module.h"
#include "accel/support/status.h"
#include "accel/support/thread_local_string.h"

namespace accel::core {
namespace {

using Result = absl::StatusOr<RecordedCommand>;

template <typename Record>
accel_code Append(CallName call, accel_command_list list, size_t* command,
                  Record record) {
  return EnterWith(call, command_lists, list, [&](const auto& self) {
    return OptionalOutput(command, [&] { return self->Append(record); });
  });
}

template <typename Kind, typename Record>
accel_code Update(CallName call, accel_graph graph, size_t command,
                  Record record) {
  return EnterWith(call, graphs, graph,
                   [&](const std::shared_ptr<Graph>& self) {
                     return self->Update<Kind>(command, record);
                   });
}

// These return the `record` function for Append() or Update().
auto BindFill(const accel_memset_desc* desc) {
  return [=](CommandRecorder& recorder, const auto&...) -> Result {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(desc, "desc"));
    return recorder.RecordFill(*desc);
  };
}

auto BindCopy(const accel_copy_desc* desc) {
  return [=](CommandRecorder& recorder, const auto&...) -> Result {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(desc, "desc"));
    return recorder.RecordCopy(*desc);
  };
}

Result RecordLaunch(CommandRecorder& recorder,
                    std::shared_ptr<const Kernel> kernel,
                    const accel_launch_config* config,
                    const accel_launch_args* args,
                    const accel_launch_options* options,
                    const accel_launch_attributes* attributes = nullptr) {
  ACCEL_RETURN_IF_ERROR(CheckNotNull(config, "config"));
  ACCEL_RETURN_IF_ERROR(CheckNotNull(args, "args"));
  return recorder.RecordLaunch(
      std::move(kernel), *config, *args,
      options == nullptr ? accel_launch_options() : *options, attributes);
}

Result RecordLaunch(CommandRecorder& recorder,
                    std::shared_ptr<const Kernel> kernel,
                    const accel_launch_desc* desc) {
  ACCEL_RETURN_IF_ERROR(CheckLaunchDesc(desc));
  ACCEL_RETURN_IF_ERROR(
      kernel->CheckArgumentKinds(desc->args, desc->argument_kinds));
  return RecordLaunch(recorder, std::move(kernel), &desc->config, &desc->args,
                      desc->options, GetAttributes(*desc));
}

}  // namespace

extern "C" {

accel_code accel_command_list_create(accel_device device,
                                     accel_command_list* list) {
  return EnterWith("CreateCommandList", devices, device, [&](const auto& self) {
    DeviceState& state = GetState(*self);
    const GraphResources resources = {self, state.transfers.kernels,
                                      state.cache_budget,
                                      state.capture_streams};
    return command_lists.Insert(
        list, [&] { return std::make_shared<CommandList>(resources); });
  });
}

accel_code accel_command_list_destroy(accel_command_list list) {
  return Destroy(command_lists, list);
}

accel_code accel_command_list_memset(accel_command_list list,
                                     const accel_memset_desc* desc,
                                     size_t* command) {
  return Append("Memset", list, command, BindFill(desc));
}

accel_code accel_command_list_copy(accel_command_list list,
                                   const accel_copy_desc* desc,
                                   size_t* command) {
  return Append("Copy", list, command, BindCopy(desc));
}

accel_code accel_command_list_launch(accel_command_list list,
                                     accel_kernel kernel,
                                     const accel_launch_config* config,
                                     const accel_launch_args* args,
                                     const accel_launch_options* options,
                                     size_t* command) {
  return Append(
      "Launch", list, command, [&](CommandRecorder& recorder) -> Result {
        ACCEL_ASSIGN_OR_RETURN(auto found, kernels.Find(kernel));
        return RecordLaunch(recorder, std::move(found), config, args, options);
      });
}

accel_code accel_command_list_launch_with_desc(accel_command_list list,
                                               accel_kernel kernel,
                                               const accel_launch_desc* desc,
                                               size_t* command) {
  return Append("Launch", list, command,
                [&](CommandRecorder& recorder) -> Result {
                  ACCEL_ASSIGN_OR_RETURN(auto found, kernels.Find(kernel));
                  return RecordLaunch(recorder, std::move(found), desc);
                });
}

accel_code accel_command_list_enqueue_native(accel_command_list list,
                                             const accel_native_call* call,
                                             size_t* command) {
  return Append("EnqueueNative", list, command,
                [&](CommandRecorder& recorder) -> Result {
                  ACCEL_RETURN_IF_ERROR(CheckNotNull(call, "call"));
                  return recorder.RecordCall(*call);
                });
}

accel_code accel_command_list_compile(accel_command_list list,
                                      accel_graph* graph) {
  return EnterWith("Compile", command_lists, list, [&](const auto& self) {
    return graphs.Insert(graph, [&] { return self->Compile(); });
  });
}

accel_code accel_graph_destroy(accel_graph graph) {
  return Destroy(graphs, graph);
}

accel_code accel_graph_update_memset(accel_graph graph, size_t command,
                                     const accel_memset_desc* desc) {
  return Update<RecordedCommand::Fill>("UpdateMemset", graph, command,
                                       BindFill(desc));
}

accel_code accel_graph_update_copy(accel_graph graph, size_t command,
                                   const accel_copy_desc* desc) {
  return Update<RecordedCommand::Copy>("UpdateCopy", graph, command,
                                       BindCopy(desc));
}

accel_code accel_graph_update_launch(accel_graph graph, size_t command,
                                     const accel_launch_config* config,
                                     const accel_launch_args* args,
                                     const accel_launch_options* options) {
  return Update<RecordedCommand::Launch>(
      "UpdateLaunch", graph, command,
      [&](CommandRecorder& recorder, const RecordedCommand::Launch& old) {
        return RecordLaunch(recorder, old.kernel, config, args, options);
      });
}

accel_code accel_graph_update_launch_with_desc(accel_graph graph,
                                               size_t command,
                                               const accel_launch_desc* desc) {
  return Update<RecordedCommand::Launch>(
      "UpdateLaunch", graph, command,
      [&](CommandRecorder& recorder, const RecordedCommand::Launch& old) {
        return RecordLaunch(recorder, old.kernel, desc);
      });
}

accel_code accel_graph_get_info(accel_graph graph, accel_graph_info* info) {
  return EnterWith("GetInfo", graphs, graph, [&](const auto& self) {
    return Output(info, [&] { return self->GetInfo(); });
  });
}

accel_code accel_graph_get_window(accel_graph graph, size_t command,
                                  accel_access_policy_window* applied) {
  return EnterWith("GetWindow", graphs, graph, [&](const auto& self) {
    return Output(applied, [&] { return self->GetWindow(command); });
  });
}

accel_code accel_graph_to_dot(accel_graph graph, const char** text) {
  return EnterWith("ToDot", graphs, graph, [&](const auto& self) {
    return Output(text, [&]() -> absl::StatusOr<const char*> {
      static const ThreadLocalString latest;
      ACCEL_ASSIGN_OR_RETURN(std::string dot, self->ToDot());
      return latest.Set(std::move(dot));
    });
  });
}

}  // extern "C"
}  // namespace accel::core
