// Lists that record their commands, for an immediate list to run.

#include <cstdint>
#include <ranges>
#include <span>
#include <utility>

#include "tests/level_zero/driver/engine.h"
#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {

ze_result_t Recording::Add(Command command) {
  Require(!is_closed, "a command is appended to a closed list");
  if (command.run == nullptr) {
    batches.emplace_back();
  } else {
    batches.back().push_back(std::move(command));
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreate(ze_context_handle_t context,
                                ze_device_handle_t device,
                                const ze_command_list_desc_t* desc,
                                ze_command_list_handle_t* created) {
  RequireType(*desc, 0xf);
  CommandList& list = Create<CommandList>(created);
  list.context = context;
  list.device = &GetDevice(device);
  list.group = desc->commandQueueGroupOrdinal;
  list.recording.emplace();
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListClose(ze_command_list_handle_t list) {
  Get<CommandList>(list).recording.value().is_closed = true;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListImmediateAppendCommandListsExp(
    ze_command_list_handle_t immediate, uint32_t count,
    ze_command_list_handle_t* lists, ze_event_handle_t signal,
    uint32_t wait_count, ze_event_handle_t* waits) {
  Require(count == 1, "the fake driver takes one list at a time");
  CommandList& list = Get<CommandList>(*lists);
  Require(list.recording.has_value() && list.recording->is_closed,
          "a list that is run is a regular one, and closed");
  Require(list.use_count == 0,
          "a list is run, and so patched, while it is running");
  const CommandList& immediate_list = Get<CommandList>(immediate);
  Require(list.device == immediate_list.device &&
              list.group == immediate_list.group,
          "a list runs on the queue group that it was made for");

  const auto& batches = list.recording->batches;
  // Nothing orders the commands between two barriers.
  Command combined = {[&batches] {
                        for (const auto& batch : batches) {
                          for (auto i = batch.size(); i > 0; --i) {
                            batch[i - 1].run();
                          }
                        }
                      },
                      {&list}};
  for (const Command& command : batches | std::views::join) {
    combined.used_objects.insert(combined.used_objects.end(),
                                 command.used_objects.begin(),
                                 command.used_objects.end());
  }
  return Append(immediate, std::move(combined), signal, {waits, wait_count});
}

}  // namespace accel::level_zero::fake_driver
