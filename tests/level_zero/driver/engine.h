// Command lists, events and the threads that run commands.

#ifndef TESTS_LEVEL_ZERO_DRIVER_ENGINE_H_
#define TESTS_LEVEL_ZERO_DRIVER_ENGINE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {

struct Command {
  // Runs without the driver's lock. Null for a barrier.
  std::function<void()> run = nullptr;
  // The objects that must stay alive until the command completes.
  std::vector<Object*> used_objects = {};
};

// The commands recorded in a regular list.
struct Recording {
  ze_result_t Add(Command command);

  // The commands between consecutive barriers.
  std::vector<std::vector<Command>> batches{1};
  bool is_closed = false;
};

// `use_count` counts its unfinished commands.
struct CommandList : Object {
  ze_context_handle_t context = nullptr;
  Device* device = nullptr;
  uint32_t group = 0;
  bool low_priority = false;
  bool in_order = false;
  // No barrier has followed the latest command.
  bool needs_barrier = false;
  // Whether it has submitted a barrier or a wait to its engine.
  bool has_dependencies = false;
  // Empty for an immediate list.
  std::optional<Recording> recording;
};

struct Event : Object {
  // Null if it is counter-based.
  Object* pool = nullptr;
  // The device and queue group of the latest signal. Null before the first.
  const Device* device = nullptr;
  uint32_t group = 0;
  bool timed = false;
  bool host_scope = false;
  bool is_signal_pending = false;
  bool signalled = false;
  uint64_t timestamp = 0;
};

// Appends `command` to the list `handle`. The lists of a queue group share one
// FIFO engine, except that those of low priority share another.
ze_result_t Append(ze_command_list_handle_t handle, Command command,
                   ze_event_handle_t signal,
                   std::span<const ze_event_handle_t> waits);

}  // namespace accel::level_zero::fake_driver

#endif  // TESTS_LEVEL_ZERO_DRIVER_ENGINE_H_
