// Validated commands, as command lists and graphs store them.

#ifndef ACCEL_RUNTIME_GRAPH_RECORDED_COMMAND_H_
#define ACCEL_RUNTIME_GRAPH_RECORDED_COMMAND_H_

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/accel.h"
#include "accel/plugin.h"
#include "accel/runtime/address/extent_cache.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/module/launch_attributes.h"
#include "accel/runtime/module/module.h"
#include "accel/runtime/module/saved_arguments.h"
#include "accel/runtime/transfer/copy.h"
#include "accel/runtime/transfer/pattern.h"
#include "accel/runtime/transfer/transfer.h"

namespace accel::core {

// Keeps its kernel and the user's function alive, but not its memory.
struct RecordedCommand {
  struct Fill {
    static constexpr const char* kName = "fill";
    Pattern pattern;
  };
  struct Copy {
    static constexpr const char* kName = "copy";
    // As in Transfer.
    bool may_overlap = false;
  };
  struct Launch {
    static constexpr const char* kName = "launch";
    std::shared_ptr<const Kernel> kernel;
    accel_launch_config config;
    std::shared_ptr<const SavedArguments> arguments;
    // In a graph, it has been fitted to the cache claim.
    accel_access_policy_window window;
    LaunchAttributes attributes;
  };
  struct Call {
    static constexpr const char* kName = "native call";
    // Its footprint is in `uses` instead.
    std::shared_ptr<const accel_native_call> user;
    // In a graph, what the call submitted, if that could be recorded.
    std::shared_ptr<accel_native_capture_s> capture = nullptr;
  };

  struct Use {
    // Its `keep_alive` is null.
    Operand operand;
    // None for a launch's pointer argument.
    accel_access access = ACCEL_ACCESS_NONE;
    // For a pointer argument: the allocation, which the launch may write.
    Interval allocation = {};
    // Set for a pointer that may only mark the end of the previous argument's
    // allocation. Freeing its own is then no error, so the memory stays valid.
    std::shared_ptr<const void> keep_alive = nullptr;
  };

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&action);
  }
  // Returns whether each submission has to call the user's function.
  bool is_uncaptured_call() const {
    return As<Call>() != nullptr && As<Call>()->capture == nullptr;
  }
  // Returns whether it is a fill or copy that needs the host or a scratch
  // buffer.
  bool IsIndirectTransfer() const;
  // Returns whether it cannot be part of a native graph.
  bool runs_between_segments() const {
    return is_uncaptured_call() || IsIndirectTransfer();
  }
  bool IsEmpty() const;
  // Requires a fill or copy that is not empty.
  Transfer ToTransfer() const;
  const char* kind_name() const {
    return std::visit([]<typename T>(const T&) { return T::kName; }, action);
  }
  bool IsStale() const;

  std::variant<Fill, Copy, Launch, Call> action;
  // For a fill or copy: the destination and any source, unless it is empty.
  std::vector<Use> uses = {};
  // It may use any memory.
  bool is_undeclared = false;
};

// Validates commands for one device. Not thread-safe.
class CommandRecorder {
 public:
  explicit CommandRecorder(Device& device) : device_(device) {}

  absl::StatusOr<RecordedCommand> RecordFill(const accel_memset_desc& desc);
  absl::StatusOr<RecordedCommand> RecordCopy(const accel_copy_desc& desc);
  absl::StatusOr<RecordedCommand> RecordLaunch(
      std::shared_ptr<const Kernel> kernel, const accel_launch_config& config,
      const accel_launch_args& args, const accel_launch_options& options,
      const accel_launch_attributes* attributes);
  // The result releases the user's data.
  absl::StatusOr<RecordedCommand> RecordCall(const accel_native_call& call);

  // Validates `command` again after its memory has changed.
  absl::StatusOr<RecordedCommand> Revalidate(RecordedCommand command);

  // Returns a reference to the allocation at `address`, or null.
  std::shared_ptr<const void> RetainAllocation(uintptr_t address);

 private:
  absl::StatusOr<RecordedCommand::Use> ResolveUse(accel_memory_span bytes,
                                                  accel_access access);
  absl::Status AddDeclaredUses(const accel_footprint& footprint,
                               RecordedCommand& command);
  absl::StatusOr<RecordedCommand::Use> RevalidateUse(
      const RecordedCommand::Use& use);

  Device& device_;
  // It belongs to no stream, which tells the pool that any may use the memory.
  ExtentCache cache_{device_};
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_GRAPH_RECORDED_COMMAND_H_
