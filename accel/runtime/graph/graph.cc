#include "accel/runtime/graph/graph.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/runtime/access_policy/access_policy.h"
#include "accel/runtime/access_policy/cache_claim.h"
#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/hazards.h"
#include "accel/runtime/graph/executable.h"
#include "accel/runtime/graph/layout.h"
#include "accel/runtime/graph/recorded_command.h"
#include "accel/runtime/queue/out_of_memory.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/transfer/context.h"
#include "accel/support/host_memory.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

constexpr size_t kMaxCommands = size_t{1} << 24;

bool HasWindow(const RecordedCommand& command) {
  const auto* launch = command.As<RecordedCommand::Launch>();
  return launch != nullptr && launch->window.size != 0;
}

// Returns a claim that keeps its device open, and is released in the
// background.
std::shared_ptr<CacheClaim> MakeClaim(const GraphResources& resources) {
  struct Owner {
    GraphResources resources;
    CacheClaim claim{resources.cache_budget};
  };
  const auto owner = MakeReclaimed<Owner>(*resources.device, resources);
  return {owner, &owner->claim};
}

}  // namespace

absl::StatusOr<std::shared_ptr<Graph>> Graph::Compile(GraphResources resources,
                                                      Commands commands) {
  std::shared_ptr<Graph> graph(new Graph(std::move(resources)));
  ACCEL_RETURN_IF_ERROR(graph->Initialize(std::move(commands)));
  return graph;
}

// No other thread has the graph yet. Its mutex stays unlocked, since capturing
// calls the user's code and reclaiming locks streams.
absl::Status Graph::Initialize(Commands commands) {
  mutex_.AssertHeld();
  commands_ = std::move(commands);
  for (const auto& command : commands_) {
    ACCEL_RETURN_IF_ERROR(CheckHostMemory());
    AddReferences(*command);
  }
  ACCEL_RETURN_IF_ERROR(RevalidateCommands());

  for (Step step = 0; step < commands_.size(); ++step) {
    const RecordedCommand& listed = *commands_[step];
    if (!HasWindow(listed) && listed.As<RecordedCommand::Call>() == nullptr) {
      continue;
    }
    ACCEL_RETURN_IF_ERROR(CheckHostMemory());
    RecordedCommand command = listed;
    FitWindow(command);
    if (auto* call = std::get_if<RecordedCommand::Call>(&command.action)) {
      call->capture = resources_.capture_streams.TryCapture(*call->user);
    }
    Replace(step, std::move(command));
  }
  return AllocateOrReclaim(*resources_.device, [&] {
    mutex_.AssertHeld();
    return Refresh();
  });
}

absl::Status Graph::Submit(TransferContext& context,
                           const StreamWindows& windows) {
  StreamLock& stream = context.stream();
  if (&stream.device() != resources_.device.get()) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "graph device (%s) does not match stream device (%s)",
                     resources_.device->id(), stream.device().id());
  }
  absl::StatusOr<Submission> submission =
      PrepareSubmission(stream.submits_directly());
  if (absl::IsResourceExhausted(submission.status())) {
    stream.Unlocked([&] { Reclaim(*resources_.device); });
    submission = PrepareSubmission(stream.submits_directly());
  }
  ACCEL_RETURN_IF_ERROR(submission.status());
  return submission->executable->Submit(context, windows, name_,
                                        std::move(submission->keep_alives),
                                        submission->new_bytes);
}

absl::StatusOr<Graph::Submission> Graph::PrepareSubmission(
    bool submits_directly) {
  const MutexLock lock(mutex_);
  // Work that is submitted under the stream's lock needs no keep-alives. They
  // are taken before validation, so that nothing can be freed in between.
  Submission submission;
  if (!submits_directly || executable_->has_host_stages()) {
    for (const auto& [generation, allocation] : allocations_) {
      submission.keep_alives.push_back(
          recorder_.RetainAllocation(allocation.address));
    }
    submission.keep_alives.push_back(claim_);
  }
  ACCEL_RETURN_IF_ERROR(Refresh());
  if (submits_directly) ACCEL_RETURN_IF_ERROR(executable_->Prepare());
  submission.executable = executable_;
  submission.new_bytes = std::exchange(unsubmitted_bytes_, 0);
  return submission;
}

absl::StatusOr<accel_graph_info> Graph::GetInfo() {
  const MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(Refresh());
  const auto is_captured = [](const auto& command) {
    return command->template As<RecordedCommand::Call>() != nullptr &&
           !command->is_uncaptured_call();
  };
  return accel_graph_info{.commands = commands_.size(),
                          .nodes = layout_->nodes().size(),
                          .edges = layout_->edges().size(),
                          .segments = executable_->CountSegments(),
                          .captured_calls = static_cast<size_t>(
                              std::ranges::count_if(commands_, is_captured)),
                          .plans = plan_count_};
}

absl::StatusOr<accel_access_policy_window> Graph::GetWindow(size_t command) {
  const MutexLock lock(mutex_);
  ACCEL_ASSIGN_OR_RETURN(const auto* launch,
                         Find<RecordedCommand::Launch>(command));
  return launch->window;
}

absl::StatusOr<std::string> Graph::ToDot() {
  const MutexLock lock(mutex_);
  ACCEL_RETURN_IF_ERROR(Refresh());
  return layout_->ToDot();
}

void Graph::FitWindow(RecordedCommand& command) {
  if (!HasWindow(command)) return;
  if (claim_ == nullptr) claim_ = MakeClaim(resources_);
  auto& window = std::get<RecordedCommand::Launch>(command.action).window;
  window = claim_->Widen(window);
}

void Graph::AddReferences(const RecordedCommand& command) {
  if (HasWindow(command)) ++window_count_;
  for (const RecordedCommand::Use& use : command.uses) {
    if (use.operand.generation == GenerationSnapshot()) continue;
    TrackedAllocation& allocation = allocations_[use.operand.generation];
    allocation = {use.operand.region.base, allocation.uses + 1};
  }
}

void Graph::RemoveReferences(const RecordedCommand& command) {
  if (HasWindow(command) && --window_count_ == 0) claim_ = nullptr;
  for (const RecordedCommand::Use& use : command.uses) {
    const auto allocation = allocations_.find(use.operand.generation);
    if (allocation != allocations_.end() && --allocation->second.uses == 0) {
      allocations_.erase(allocation);
    }
  }
}

void Graph::Replace(Step step, RecordedCommand command) {
  auto replacement =
      std::make_shared<const RecordedCommand>(std::move(command));
  changed_.insert(step);
  AddReferences(*replacement);
  RemoveReferences(*std::exchange(commands_[step], std::move(replacement)));
}

absl::Status Graph::RevalidateCommands() {
  const auto is_current = [](const auto& allocation) {
    return allocation.first.IsCurrent();
  };
  if (std::ranges::all_of(allocations_, is_current)) return absl::OkStatus();
  for (Step step = 0; step < commands_.size(); ++step) {
    if (!commands_[step]->IsStale()) continue;
    ACCEL_RETURN_IF_ERROR(CheckHostMemory());
    absl::StatusOr<RecordedCommand> revalidated =
        recorder_.Revalidate(*commands_[step]);
    if (!revalidated.ok()) {
      return Annotate(
          revalidated.status(),
          absl::StrCat("command ", step, ", a ", commands_[step]->kind_name()));
    }
    // A driver may have recorded more of the memory than its address.
    Replace(step, *std::move(revalidated));
  }
  return absl::OkStatus();
}

absl::Status Graph::Refresh() {
  ACCEL_RETURN_IF_ERROR(RevalidateCommands());
  if (layout_.has_value() && changed_.empty()) return absl::OkStatus();

  // Whatever fails below, the next use plans again.
  std::optional<Layout> layout = std::exchange(layout_, std::nullopt);
  const std::vector<Step> changed(changed_.begin(), changed_.end());
  changed_.clear();
  Executable executable;
  if (const auto replaced =
          layout.has_value()
              ? layout->ApplyUpdates(resources_.kernels, commands_, changed)
              : std::nullopt) {
    executable = *executable_;
    executable.Replace(*replaced, layout->nodes());
    unsubmitted_bytes_ = layout->nodes().size() * sizeof(Nodes::value_type) +
                         replaced->size() * sizeof(Node);
  } else {
    ACCEL_ASSIGN_OR_RETURN(layout, Layout::Make(resources_.kernels, commands_));
    ACCEL_ASSIGN_OR_RETURN(
        executable,
        Executable::Build(resources_.device, layout->nodes(), layout->edges()));
    if (plan_count_++ > 0) {
      unsubmitted_bytes_ = layout->nodes().size() * sizeof(Node);
    }
  }
  executable_ = std::make_shared<Executable>(std::move(executable));
  layout_ = std::move(layout);
  return absl::OkStatus();
}

absl::StatusOr<size_t> CommandList::Append(
    absl::FunctionRef<absl::StatusOr<RecordedCommand>(CommandRecorder&)>
        record) {
  const MutexLock lock(mutex_);
  if (commands_.size() == kMaxCommands) {
    return MakeError(ACCEL_RESOURCE_EXHAUSTED,
                     "the command list has %d commands, which is the limit",
                     kMaxCommands);
  }
  ACCEL_RETURN_IF_ERROR(CheckHostMemory());
  // Reserves first, since destroying a recorded call releases the user's data.
  commands_.reserve(std::bit_ceil(commands_.size() + 1));
  ACCEL_ASSIGN_OR_RETURN(RecordedCommand command, record(recorder_));
  commands_.push_back(std::make_shared<RecordedCommand>(std::move(command)));
  return commands_.size() - 1;
}

absl::StatusOr<std::shared_ptr<Graph>> CommandList::Compile() {
  MutexLock lock(mutex_);
  Commands commands = commands_;
  // Capturing calls the user's code.
  lock.unlock();
  return Graph::Compile(resources_, std::move(commands));
}

}  // namespace accel::core
