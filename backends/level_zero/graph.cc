#include "backends/level_zero/graph.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/status.h"
#include "backends/level_zero/event_pool.h"
#include "backends/level_zero/kernel.h"
#include "backends/level_zero/loader.h"
#include "backends/level_zero/stream.h"
#include "backends/level_zero/transfers.h"

namespace accel::level_zero {
namespace {

// With this many launches in progress the device is the bottleneck, so the host
// has time to submit the nodes one by one.
constexpr size_t kMaxListCount = 8;

// A node with a copy of its arguments.
class OwnedNode {
 public:
  explicit OwnedNode(const accel_graph_node& node) : node_(node) {
    if (node.kind != ACCEL_NODE_LAUNCH) return;
    for (size_t i = 0; i < node.args.count; ++i) {
      sizes_.push_back(node.args.sizes[i]);
      bytes_.append(static_cast<const char*>(node.args.values[i]), sizes_[i]);
    }
  }

  absl::Status Submit(CommandSink& sink) const {
    if (node_.kind == ACCEL_NODE_FILL) return SubmitFill(sink, node_.fill);
    if (node_.kind == ACCEL_NODE_COPY) {
      return SubmitCopy(sink, node_.copy,
                        node_.dst_kind == node_.src_kind
                            ? CopyPath::kSameMemoryKind
                            : CopyPath::kHostAndDevice);
    }
    std::vector<const void*> values;
    values.reserve(sizes_.size());
    const char* next = bytes_.data();
    for (const size_t size : sizes_) {
      values.push_back(std::exchange(next, next + size));
    }
    return reinterpret_cast<Kernel*>(node_.kernel)
        ->Launch(sink, node_.config,
                 {sizes_.size(), values.data(), sizes_.data()});
  }

 private:
  accel_graph_node node_;
  std::vector<size_t> sizes_;
  std::string bytes_;
};

// Nodes grouped by the length of their longest path from a root.
using Levels = std::vector<std::vector<OwnedNode>>;

Levels SortByDepth(const accel_graph_desc& desc) {
  std::vector<uint32_t> depths(desc.node_count);
  for (const auto [from, to] : std::span(desc.edges, desc.edge_count)) {
    depths[to] = std::max(depths[to], depths[from] + 1);
  }
  Levels levels(std::ranges::max(depths) + 1);
  for (uint32_t i = 0; i < desc.node_count; ++i) {
    levels[depths[i]].emplace_back(*desc.nodes[i]);
  }
  return levels;
}

// One recording of a graph. The driver patches a list for each launch, so it
// runs one launch at a time.
class RegularList final : private CommandSink {
 public:
  static absl::StatusOr<std::unique_ptr<RegularList>> Create(
      const Gpu& gpu, Context& context, const Levels& levels) {
    const ze_command_list_desc_t desc = {.commandQueueGroupOrdinal =
                                             gpu.compute_group};
    ze_command_list_handle_t handle = nullptr;
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeCommandListCreate, context.handle(),
                                   gpu.handle, &desc, &handle));
    std::unique_ptr<RegularList> list(new RegularList(context, handle));
    for (const std::vector<OwnedNode>& level : levels) {
      for (const OwnedNode& node : level) {
        ACCEL_RETURN_IF_ERROR(node.Submit(*list));
      }
      ACCEL_RETURN_IF_ERROR(
          ACCEL_ZE(zeCommandListAppendBarrier, handle, nullptr, 0, nullptr));
    }
    ACCEL_RETURN_IF_ERROR(ACCEL_ZE(zeCommandListClose, handle));
    return list;
  }

  RegularList(const RegularList&) = delete;
  RegularList& operator=(const RegularList&) = delete;
  ~RegularList() { ReleaseLaunchEvent(); }

  bool IsIdle() const {
    return launch_event_ == nullptr ||
           launch_event_->IsComplete().value_or(false);
  }

  // Requires IsIdle().
  absl::Status Launch(Stream& stream) {
    ReleaseLaunchEvent();
    ze_command_list_handle_t list = list_.get();
    ACCEL_RETURN_IF_ERROR(stream.Submit(Engine::kCompute, [&](auto immediate) {
      return ACCEL_ZE(zeCommandListImmediateAppendCommandListsExp, immediate, 1,
                      &list, nullptr, 0, nullptr);
    }));
    const absl::StatusOr<Event*> launch = stream.Record(/*timed=*/false);
    // The list is running, and without an event only a wait can detect its
    // completion.
    if (!launch.ok()) return stream.Synchronize();
    launch_event_ = *launch;
    return absl::OkStatus();
  }

 private:
  RegularList(Context& context, ze_command_list_handle_t list)
      : context_(context), list_(list, ze.zeCommandListDestroy) {}

  Context& context() const override { return context_; }
  absl::Status Submit(Engine, Append append) override {
    return append(list_.get());
  }
  // Only an immediate list copies on the calling thread.
  absl::Status PrepareSmallCopy(Engine) override { return absl::OkStatus(); }

  void ReleaseLaunchEvent() {
    if (launch_event_ == nullptr) return;
    context_.events().Release(*std::exchange(launch_event_, nullptr));
  }

  Context& context_;
  const UniqueHandle<ze_command_list_handle_t> list_;
  // Completes with the latest launch.
  Event* launch_event_ = nullptr;
};

class Graph final : public backend::Graph {
 public:
  Graph(const Gpu& gpu, Context& context, Levels levels)
      : gpu_(gpu), context_(context), levels_(std::move(levels)) {}

  absl::Status AddList() {
    ACCEL_ASSIGN_OR_RETURN(std::unique_ptr<RegularList> list,
                           RegularList::Create(gpu_, context_, levels_));
    lists_.push_back(std::move(list));
    return absl::OkStatus();
  }

  absl::Status Launch(accel_native_stream handle) override {
    Stream& stream = *reinterpret_cast<Stream*>(handle);
    const auto idle = std::ranges::find_if(lists_, &RegularList::IsIdle);
    if (idle != lists_.end()) return (*idle)->Launch(stream);
    if (lists_.size() == kMaxListCount || !AddList().ok()) {
      return absl::UnimplementedError("every list of the graph is running");
    }
    return lists_.back()->Launch(stream);
  }

  absl::Status Update(size_t, const accel_graph_node&) override {
    return absl::UnimplementedError("a closed list cannot be changed");
  }

 private:
  const Gpu& gpu_;
  Context& context_;
  const Levels levels_;
  std::vector<std::unique_ptr<RegularList>> lists_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<backend::Graph>> CreateGraph(
    const Gpu& gpu, Context& context, const accel_graph_desc& desc) {
  if (!gpu.driver.appends_lists) {
    return absl::UnimplementedError("an immediate list cannot run another");
  }
  auto graph = std::make_unique<Graph>(gpu, context, SortByDepth(desc));
  ACCEL_RETURN_IF_ERROR(graph->AddList());
  return graph;
}

}  // namespace accel::level_zero
