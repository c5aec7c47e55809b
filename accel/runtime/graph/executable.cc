#include "accel/runtime/graph/executable.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/plugin.h"
#include "accel/runtime/access_policy/access_policy.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/graph/capture.h"
#include "accel/runtime/graph/layout.h"
#include "accel/runtime/graph/recorded_command.h"
#include "accel/runtime/module/launch.h"
#include "accel/runtime/queue/callback.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/trace/trace.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/plan.h"
#include "accel/runtime/transfer/route.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Drivers take more than linear time, or stack, for a larger graph. None of
// them times the nodes of one, so tracing needs a graph for each node.
size_t GetMaxNativeNodes() { return trace::IsOn() ? 1 : 4096; }

absl::Status Replay(TransferContext& context, const StreamWindows& windows,
                    const Nodes& nodes) {
  for (const auto& node : nodes) {
    const accel_graph_node& native = node->native;
    ACCEL_RETURN_IF_ERROR(
        native.kind == ACCEL_NODE_LAUNCH
            ? context.RecordIfOk(SubmitCheckedLaunch(
                  context.stream(), windows, native.kernel, native.config,
                  native.args, native.window, node->attributes()))
            : SubmitPlanned(context, native));
  }
  return absl::OkStatus();
}

bool HasKind(const Nodes& nodes, accel_node_kind kind) {
  return std::ranges::any_of(
      nodes, [&](const auto& node) { return node->native.kind == kind; });
}

}  // namespace

// One of the plugin's graphs. Each submission brings its own version of the
// nodes, and the graph is updated to that first. Thread-safe.
class NativeGraph {
 public:
  NativeGraph(std::shared_ptr<Device> device,
              std::vector<accel_graph_edge> edges, const Nodes& nodes)
      : device_(std::move(device)),
        edges_(std::move(edges)),
        can_replay_(!HasKind(nodes, ACCEL_NODE_CAPTURE)),
        always_replays_(can_replay_ &&
                        (nodes.size() == 1 ||
                         !device_->Has(&accel_plugin::create_graph) ||
                         (!device_->traits().graph_fills &&
                          HasKind(nodes, ACCEL_NODE_FILL)))) {}

  absl::Status Prepare(const std::shared_ptr<const Nodes>& nodes) {
    const MutexLock lock(mutex_);
    return UpdateTo(nodes);
  }

  absl::Status Submit(TransferContext& context, const StreamWindows& windows,
                      const std::shared_ptr<const Nodes>& nodes) {
    StreamLock& stream = context.stream();
    // A stream that is being captured takes commands, but no graph.
    if (can_replay_ && stream.native().IsCapturing()) {
      return Replay(context, windows, *nodes);
    }
    MutexLock lock(mutex_);
    ACCEL_RETURN_IF_ERROR(UpdateTo(nodes));
    if (!always_replays_) {
      absl::Status status =
          stream.Submit(&accel_plugin::launch_graph, native_.get());
      if (!can_replay_ || !absl::IsUnimplemented(status)) return status;
    }
    lock.unlock();
    return Replay(context, windows, *nodes);
  }

 private:
  absl::Status UpdateTo(const std::shared_ptr<const Nodes>& nodes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (always_replays_ || nodes == current_) return absl::OkStatus();
    const std::shared_ptr<const Nodes> old = std::exchange(current_, nullptr);
    if (old == nullptr || !TryUpdateNodes(*old, *nodes)) {
      native_ = nullptr;
      absl::Status status = CreateNative(*nodes);
      always_replays_ = can_replay_ && absl::IsUnimplemented(status);
      if (!status.ok()) return always_replays_ ? absl::OkStatus() : status;
    }
    current_ = nodes;
    return absl::OkStatus();
  }

  bool TryUpdateNodes(const Nodes& from, const Nodes& to)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!device_->Has(&accel_plugin::update_graph)) return false;
    for (size_t i = 0; i < to.size(); ++i) {
      if (from[i] == to[i]) continue;
      const absl::Status status = device_->Call(
          &accel_plugin::update_graph, native_.get(), i, &to[i]->native);
      if (!status.ok()) return false;
    }
    return true;
  }

  absl::Status CreateNative(const Nodes& nodes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    std::vector<const accel_graph_node*> natives;
    std::vector<const accel_launch_attributes*> attributes;
    natives.reserve(nodes.size());
    for (const auto& node : nodes) {
      if (node->attributes().has_value()) {
        attributes.resize(nodes.size());
        attributes[natives.size()] = &*node->attributes();
      }
      natives.push_back(&node->native);
    }
    const accel_graph_desc desc = {natives.data(), natives.size(),
                                   edges_.data(), edges_.size()};
    accel_native_graph graph = nullptr;
    ACCEL_RETURN_IF_ERROR(
        attributes.empty()
            ? device_->Call(&accel_plugin::create_graph, &desc, &graph)
            : device_->Call(&accel_plugin::create_graph_with_attributes, &desc,
                            attributes.data(), &graph));
    native_ = AdoptNative(*device_, graph, &accel_plugin::destroy_graph);
    return absl::OkStatus();
  }

  const std::shared_ptr<Device> device_;
  const std::vector<accel_graph_edge> edges_;
  const bool can_replay_;

  Mutex mutex_;
  bool always_replays_ ABSL_GUARDED_BY(mutex_);
  // The nodes that `native_` has, or null if those are unknown.
  std::shared_ptr<const Nodes> current_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<accel_native_graph_s> native_ ABSL_GUARDED_BY(mutex_);
};

namespace {

// Returns the command for a node that runs between segments.
absl::StatusOr<std::unique_ptr<Command>> MakeHostCommand(
    TransferContext& context, const Node& node,
    std::shared_ptr<const void> keep_alive) {
  if (node.command->IsIndirectTransfer()) {
    Transfer transfer = node.command->ToTransfer();
    transfer.dst.keep_alive = std::move(keep_alive);
    return MakeTransferCommand(context, std::move(transfer));
  }
  return MakeNativeCall(
      context.stream(),
      [call = node.command->As<RecordedCommand::Call>()->user,
       keep_alive = std::move(keep_alive)](accel_code status,
                                           const accel_native_handles* handles,
                                           const char** message) {
        return status == ACCEL_OK
                   ? call->function(call->user_data, status, handles, message)
                   : status;
      });
}

}  // namespace

absl::StatusOr<Executable> Executable::Build(
    const std::shared_ptr<Device>& device, const Nodes& nodes,
    std::span<const accel_graph_edge> edges) {
  const auto is_host_stage = [&](uint32_t index) {
    return nodes[index]->command->runs_between_segments();
  };
  // Not every driver's graphs honor the attribute, so a cooperative launch is a
  // stage of its own, which is submitted as a launch.
  const auto can_share_stage = [&](uint32_t index) {
    const LaunchAttributes& attributes = nodes[index]->attributes();
    return !is_host_stage(index) &&
           !(attributes.has_value() && attributes->cooperative);
  };
  Executable executable;
  for (uint32_t begin = 0, end = 0; begin < nodes.size(); begin = end) {
    ++end;
    while (can_share_stage(begin) && end < nodes.size() &&
           can_share_stage(end) && end - begin < GetMaxNativeNodes()) {
      ++end;
    }
    // The stream keeps the stages in order, which covers edges between them.
    std::vector<accel_graph_edge> inner;
    for (; !edges.empty() && edges[0].to < end; edges = edges.subspan(1)) {
      const auto [from, to] = edges[0];
      if (from >= begin) inner.push_back({from - begin, to - begin});
    }
    Stage& stage = executable.stages_.emplace_back(Stage{
        begin,
        std::make_shared<Nodes>(nodes.begin() + begin, nodes.begin() + end)});
    if (is_host_stage(begin)) continue;
    stage.graph =
        std::make_shared<NativeGraph>(device, std::move(inner), *stage.nodes);
    ACCEL_RETURN_IF_ERROR(stage.graph->Prepare(stage.nodes));
  }
  return executable;
}

void Executable::Replace(std::span<const uint32_t> indices,
                         const Nodes& nodes) {
  for (Stage& stage : stages_) {
    const auto begin = nodes.begin() + stage.first_node;
    const auto count = static_cast<uint32_t>(stage.nodes->size());
    const auto next = std::ranges::lower_bound(indices, stage.first_node);
    if (next != indices.end() && *next < stage.first_node + count) {
      stage.nodes = std::make_shared<Nodes>(begin, begin + count);
    }
  }
}

size_t Executable::CountSegments() const {
  size_t count = 0;
  bool was_graph = false;
  for (const Stage& stage : stages_) {
    const bool is_graph = stage.graph != nullptr;
    if (is_graph && !was_graph) ++count;
    was_graph = is_graph;
  }
  return count;
}

bool Executable::has_host_stages() const {
  return std::ranges::any_of(
      stages_, [](const Stage& stage) { return stage.graph == nullptr; });
}

absl::Status Executable::Prepare() const {
  for (const Stage& stage : stages_) {
    if (stage.graph != nullptr) {
      ACCEL_RETURN_IF_ERROR(stage.graph->Prepare(stage.nodes));
    }
  }
  return absl::OkStatus();
}

// Consecutive stages that are native graphs.
class Executable::SegmentCommand final : public Command {
 public:
  // What the commands of one submission share.
  struct Submission {
    std::shared_ptr<const Executable> executable;
    KeepAlives keep_alives;
    // Such as `graph "step"`.
    std::string description;
    StreamTransfers& transfers;
    const StreamWindows& windows;
  };

  SegmentCommand(std::shared_ptr<const Submission> submission,
                 std::span<const Stage> stages, size_t host_bytes)
      : Command({.host_bytes = host_bytes, .may_use_any_memory = true}),
        submission_(std::move(submission)),
        stages_(stages) {}

  // An error fails the stream, which ends the slices.
  absl::StatusOr<Progress> Advance(StreamLock& stream) override {
    TransferContext context(stream, submission_->transfers);
    trace::Track* const track = stream.track();
    if (track != nullptr) track->Begin({submission_->description});
    for (const Stage& stage : stages_) {
      if (track != nullptr) track->Begin({stage.nodes->front()->caption});
      ACCEL_RETURN_IF_ERROR(
          stage.graph->Submit(context, submission_->windows, stage.nodes));
      if (track != nullptr) track->End();
    }
    if (track != nullptr) track->End();
    return Progress::kSubmitted;
  }
  std::string Describe() const override {
    return "commands of " + submission_->description;
  }

 private:
  const std::shared_ptr<const Submission> submission_;
  const std::span<const Stage> stages_;
};

absl::Status Executable::Submit(TransferContext& context,
                                const StreamWindows& windows,
                                const ObjectName& graph, KeepAlives keep_alives,
                                size_t new_bytes) const {
  StreamLock& stream = context.stream();
  if (stream.submits_directly() && !has_host_stages() &&
      stream.track() == nullptr) {
    return context.RunTransaction([&] {
      for (const Stage& stage : stages_) {
        ACCEL_RETURN_IF_ERROR(context.RecordIfOk(
            stage.graph->Submit(context, windows, stage.nodes)));
      }
      return absl::OkStatus();
    });
  }
  size_t host_bytes = new_bytes + keep_alives.size() * sizeof(keep_alives[0]);
  const auto submission = std::make_shared<const SegmentCommand::Submission>(
      shared_from_this(), std::move(keep_alives), graph.Describe("a", "graph"),
      context.state(), windows);
  std::vector<std::unique_ptr<Command>> commands;
  for (auto stage = stages_.begin(); stage != stages_.end();) {
    if (stage->graph == nullptr) {
      ACCEL_ASSIGN_OR_RETURN(
          commands.emplace_back(),
          MakeHostCommand(context, *stage->nodes->front(), submission));
      ++stage;
      continue;
    }
    const auto end = std::find_if(stage, stages_.end(), [](const Stage& next) {
      return next.graph == nullptr;
    });
    commands.push_back(std::make_unique<SegmentCommand>(
        submission, std::span(stage, end), std::exchange(host_bytes, 0)));
    stage = end;
  }
  return stream.EnqueueAll(commands);
}

}  // namespace accel::core
