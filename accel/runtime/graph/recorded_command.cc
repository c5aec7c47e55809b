#include "accel/runtime/graph/recorded_command.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/runtime/access_policy/access_policy.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/graph/argument_uses.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/module/launch.h"
#include "accel/runtime/module/module.h"
#include "accel/runtime/module/saved_arguments.h"
#include "accel/runtime/queue/callback.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/runtime/transfer/copy.h"
#include "accel/runtime/transfer/memset.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

RecordedCommand::Use MakeUnownedUse(Operand operand, accel_access access) {
  operand.keep_alive = nullptr;
  return {std::move(operand), access};
}

// The user's data may own what the call's work uses.
struct OwnedCall {
  explicit OwnedCall(const accel_native_call& user) : call(user) {
    call.footprint = {};
  }
  OwnedCall(const OwnedCall&) = delete;
  OwnedCall& operator=(const OwnedCall&) = delete;
  ~OwnedCall() {
    if (call.release == nullptr) return;
    // Not on the cleanup thread, which the user's code may wait for.
    GetCallbackThreadPool().Post(
        [call = call] { call.release(call.user_data); });
  }

  accel_native_call call;
};

}  // namespace

bool RecordedCommand::IsStale() const {
  return std::ranges::any_of(
      uses, [](const Use& use) { return !use.operand.generation.IsCurrent(); });
}

bool RecordedCommand::IsEmpty() const {
  if (const auto* launch = As<Launch>()) return IsEmptyLaunch(launch->config);
  return As<Call>() == nullptr && uses.empty();
}

bool RecordedCommand::IsIndirectTransfer() const {
  const auto* copy = As<Copy>();
  if (copy == nullptr && As<Fill>() == nullptr) return false;
  return (copy != nullptr && copy->may_overlap) ||
         !std::ranges::all_of(uses, &Operand::is_direct, &Use::operand);
}

Transfer RecordedCommand::ToTransfer() const {
  if (const auto* fill = As<Fill>()) {
    return {.dst = uses[0].operand, .pattern = fill->pattern};
  }
  return {.dst = uses[0].operand,
          .src = uses[1].operand,
          .may_overlap = As<Copy>()->may_overlap};
}

absl::StatusOr<RecordedCommand> CommandRecorder::RecordFill(
    const accel_memset_desc& desc) {
  ACCEL_ASSIGN_OR_RETURN(Transfer fill, CheckFill(device_, desc, cache_));
  RecordedCommand command = {RecordedCommand::Fill{fill.pattern}};
  if (fill.is_empty()) return command;
  command.uses = {MakeUnownedUse(std::move(fill.dst), ACCEL_ACCESS_READ_WRITE)};
  return command;
}

absl::StatusOr<RecordedCommand> CommandRecorder::RecordCopy(
    const accel_copy_desc& desc) {
  ACCEL_ASSIGN_OR_RETURN(Transfer copy, CheckCopy(device_, desc, cache_));
  RecordedCommand command = {RecordedCommand::Copy{copy.may_overlap}};
  if (copy.is_empty()) return command;
  command.uses = {MakeUnownedUse(std::move(copy.dst), ACCEL_ACCESS_READ_WRITE),
                  MakeUnownedUse(std::move(copy.src), ACCEL_ACCESS_READ)};
  return command;
}

absl::StatusOr<RecordedCommand> CommandRecorder::RecordLaunch(
    std::shared_ptr<const Kernel> kernel, const accel_launch_config& config,
    const accel_launch_args& args, const accel_launch_options& options,
    const accel_launch_attributes* attributes) {
  ACCEL_ASSIGN_OR_RETURN(
      const LaunchAttributes effective,
      CheckLaunch(device_, *kernel, config, args, attributes));
  ACCEL_ASSIGN_OR_RETURN(const accel_access_policy_window window,
                         CheckLaunchWindow(device_, options.window, cache_));
  RecordedCommand command = {RecordedCommand::Launch{
      std::move(kernel), config, std::make_shared<SavedArguments>(args), window,
      effective}};
  if (command.IsEmpty()) {
    std::get<RecordedCommand::Launch>(command.action).window = {};
    return command;
  }
  ACCEL_RETURN_IF_ERROR(AddDeclaredUses(options.footprint, command));
  ACCEL_RETURN_IF_ERROR(AddArgumentUses(device_, cache_, args, command));
  return command;
}

absl::StatusOr<RecordedCommand> CommandRecorder::RecordCall(
    const accel_native_call& call) {
  if (call.function == nullptr) {
    return absl::InvalidArgumentError("function is null");
  }
  RecordedCommand command;
  ACCEL_RETURN_IF_ERROR(AddDeclaredUses(call.footprint, command));
  ACCEL_RETURN_IF_ERROR(GetCallbackThreadPool().Start());
  const auto owned = MakeReclaimed<OwnedCall>(device_, call);
  command.action = RecordedCommand::Call{{owned, &owned->call}};
  return command;
}

absl::StatusOr<RecordedCommand::Use> CommandRecorder::RevalidateUse(
    const RecordedCommand::Use& use) {
  const StridedRegion& region = use.operand.region;
  absl::StatusOr<RecordedCommand::Use> revalidated = use;
  // A pointer argument that had no memory behind it still needs none.
  if (region.row_bytes != 0) {
    if (auto operand = Resolve(device_, region, use.access, cache_);
        operand.ok()) {
      revalidated = MakeUnownedUse(*std::move(operand), use.access);
    } else {
      revalidated = operand.status();
    }
  }
  if (revalidated.ok() && use.access == ACCEL_ACCESS_NONE) {
    if (const auto allocation = FindAllocation(region.base, cache_)) {
      revalidated = MakeArgumentUse(device_, cache_, region.base, *allocation);
    }
  }
  // Checked last, or the address could be reused in between.
  if (use.operand.generation.IsFreed()) {
    if (use.keep_alive == nullptr) {
      return MakeError(ACCEL_FAILED_PRECONDITION,
                       "the memory at %p has been freed",
                       ToPointer(region.base));
    }
    revalidated = use;
    revalidated->operand.generation = {};
  }
  if (revalidated.ok()) revalidated->keep_alive = use.keep_alive;
  return revalidated;
}

absl::StatusOr<RecordedCommand> CommandRecorder::Revalidate(
    RecordedCommand command) {
  for (RecordedCommand::Use& use : command.uses) {
    if (use.operand.generation.IsCurrent()) continue;
    ACCEL_ASSIGN_OR_RETURN(use, RevalidateUse(use));
  }
  auto* const copy = std::get_if<RecordedCommand::Copy>(&command.action);
  if (copy != nullptr && !command.uses.empty()) {
    ACCEL_ASSIGN_OR_RETURN(
        copy->may_overlap,
        CheckAliasing(command.uses[0].operand, command.uses[1].operand));
  }
  return command;
}

std::shared_ptr<const void> CommandRecorder::RetainAllocation(
    uintptr_t address) {
  return FindAllocation(address, cache_).value_or(Allocation()).keep_alive;
}

absl::StatusOr<RecordedCommand::Use> CommandRecorder::ResolveUse(
    accel_memory_span bytes, accel_access access) {
  StridedRegion region = {ToAddress(bytes.data), bytes.size};
  ACCEL_RETURN_IF_ERROR(region.Normalize());
  ACCEL_ASSIGN_OR_RETURN(Operand operand,
                         Resolve(device_, region, access, cache_));
  return MakeUnownedUse(std::move(operand), access);
}

absl::Status CommandRecorder::AddDeclaredUses(const accel_footprint& footprint,
                                              RecordedCommand& command) {
  const auto add = [&](const char* name, const accel_memory_span* spans,
                       size_t count, accel_access access) {
    if (count != 0 && spans == nullptr) {
      return MakeError(ACCEL_INVALID_ARGUMENT, "%s is null", name);
    }
    for (size_t i = 0; i < count; ++i) {
      if (spans[i].size == 0) continue;
      absl::StatusOr<RecordedCommand::Use> use = ResolveUse(spans[i], access);
      if (!use.ok()) {
        return Annotate(use.status(), absl::StrCat(name, "[", i, "]"));
      }
      command.uses.push_back(*std::move(use));
    }
    return absl::OkStatus();
  };
  command.is_undeclared =
      footprint.read_count == 0 && footprint.write_count == 0;
  ACCEL_RETURN_IF_ERROR(
      add("reads", footprint.reads, footprint.read_count, ACCEL_ACCESS_READ));
  return add("writes", footprint.writes, footprint.write_count,
             ACCEL_ACCESS_READ_WRITE);
}

}  // namespace accel::core
