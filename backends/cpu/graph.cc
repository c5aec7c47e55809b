#include "backends/cpu/graph.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/host_memory.h"
#include "accel/support/status.h"

namespace accel::cpu {
namespace {

class Graph final : public backend::Graph {
 public:
  Graph(const accel_graph_desc& desc, NodeTranslator translate, bool shuffle)
      : translate_(std::move(translate)),
        shuffle_(shuffle),
        nodes_(desc.node_count) {
    for (const auto [from, to] : std::span(desc.edges, desc.edge_count)) {
      nodes_[from].successors.push_back(to);
      ++nodes_[to].predecessor_count;
    }
  }

  absl::Status Update(size_t index, const accel_graph_node& node) override {
    ACCEL_RETURN_IF_ERROR(CheckHostMemory());
    ACCEL_ASSIGN_OR_RETURN(Stream::Work work, translate_(node));
    nodes_[index].work = std::make_shared<Stream::Work>(std::move(work));
    schedule_ = nullptr;
    return absl::OkStatus();
  }

  absl::Status Launch(accel_native_stream stream) override {
    ACCEL_RETURN_IF_ERROR(CheckHostMemory());
    if (schedule_ == nullptr || shuffle_) schedule_ = MakeSchedule();
    reinterpret_cast<Stream*>(stream)->Submit([schedule = schedule_] {
      for (const auto& work : *schedule) ACCEL_RETURN_IF_ERROR((*work)());
      return absl::OkStatus();
    });
    return absl::OkStatus();
  }

 private:
  using Schedule = std::vector<std::shared_ptr<Stream::Work>>;

  struct Node {
    std::shared_ptr<Stream::Work> work;
    std::vector<uint32_t> successors;
    uint32_t predecessor_count = 0;
  };

  std::shared_ptr<const Schedule> MakeSchedule() {
    std::vector<uint32_t> ready;
    for (uint32_t i = 0; i < nodes_.size(); ++i) {
      if (nodes_[i].predecessor_count == 0) ready.push_back(i);
    }
    auto schedule = std::make_shared<Schedule>();
    schedule->reserve(nodes_.size());
    std::vector<uint32_t> finished_predecessors(nodes_.size());
    while (!ready.empty()) {
      if (shuffle_) {
        std::swap(ready.back(), ready[rand_r(&seed_) % ready.size()]);
      }
      const Node& node = nodes_[ready.back()];
      ready.pop_back();
      schedule->push_back(node.work);
      for (const uint32_t next : node.successors) {
        if (++finished_predecessors[next] == nodes_[next].predecessor_count) {
          ready.push_back(next);
        }
      }
    }
    return schedule;
  }

  const NodeTranslator translate_;
  const bool shuffle_;
  unsigned seed_ = 1;
  std::vector<Node> nodes_;
  // Launches share it, so it is replaced and never changed.
  std::shared_ptr<const Schedule> schedule_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<backend::Graph>> CreateGraph(
    const accel_graph_desc& desc, NodeTranslator translate, bool shuffle) {
  auto graph = std::make_unique<Graph>(desc, std::move(translate), shuffle);
  for (size_t i = 0; i < desc.node_count; ++i) {
    ACCEL_RETURN_IF_ERROR(graph->Update(i, *desc.nodes[i]));
  }
  return graph;
}

}  // namespace accel::cpu
