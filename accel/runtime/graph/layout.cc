#include "accel/runtime/graph/layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "accel/plugin.h"
#include "accel/runtime/address/hazards.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/graph/dependency_graph.h"
#include "accel/runtime/graph/recorded_command.h"
#include "accel/runtime/memory/aliases.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/module/saved_arguments.h"
#include "accel/runtime/trace/trace.h"
#include "accel/runtime/transfer/batch_entry.h"
#include "accel/runtime/transfer/kernel_params.h"
#include "accel/runtime/transfer/kernel_plan.h"
#include "accel/runtime/transfer/plan.h"
#include "accel/runtime/transfer/transfer.h"
#include "accel/support/host_memory.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Stands for a library's own state, such as a workspace. No memory is here.
constexpr Interval kLibraryState = {0, 1};

// See HazardTracker::Coarsen().
constexpr size_t kCoarseningLimit = 64;

constexpr ptrdiff_t kProofStepsPerCommand = 128;

bool IsTransfer(const RecordedCommand& command) {
  return command.As<RecordedCommand::Fill>() != nullptr ||
         command.As<RecordedCommand::Copy>() != nullptr;
}

bool IsBarrier(const RecordedCommand& command) {
  return command.is_undeclared || command.runs_between_segments();
}

bool UsesMappings(const RecordedCommand& command) {
  return std::ranges::any_of(
      command.uses, [](const auto& use) { return use.operand.is_mapped; });
}

bool IsSmall(const accel_device_traits& traits, const Transfer& transfer) {
  return transfer.dst.region.volume() <= (transfer.is_fill()
                                              ? traits.small_graph_fill_bytes
                                              : traits.small_graph_copy_bytes);
}

bool ShouldMerge(TransferKernels& kernels, const RecordedCommand& command) {
  if (!IsTransfer(command) || command.IsEmpty() ||
      command.IsIndirectTransfer()) {
    return false;
  }
  const Transfer transfer = command.ToTransfer();
  const accel_device_traits& traits = kernels.device().traits();
  return IsSmall(traits, transfer) &&
         CanLaunch(GetMergeMode(traits, transfer)) && kernels.Load().ok();
}

// Returns whether the plugin's update_graph can replace `a` with `b`.
bool CanUpdateInPlace(const std::shared_ptr<const Node>& a,
                      const std::shared_ptr<const Node>& b) {
  const auto get_key = [](const Node& node) {
    const auto& [base, size, ratio, hit, miss] = node.native.window;
    const auto [struct_size, cluster, cooperative, dependent, reserved] =
        node.attributes().value_or(accel_launch_attributes());
    return std::tuple(node.native.kind, base, size, ratio, hit, miss, cluster.x,
                      cluster.y, cluster.z, cooperative, dependent);
  };
  return get_key(*a) == get_key(*b);
}

void SortAndUnique(std::vector<uint32_t>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

std::string Describe(const Node& node, bool is_merged) {
  const RecordedCommand& command = *node.command;
  if (const auto* launch = command.As<RecordedCommand::Launch>()) {
    return absl::CEscape(launch->kernel->name);
  }
  if (!IsTransfer(command)) {
    return command.is_uncaptured_call() ? "native call" : "captured call";
  }
  if (is_merged) return "fills and copies, in one kernel";
  return absl::StrCat(
      command.kind_name(), " of ", command.uses[0].operand.region.volume(),
      " bytes", node.native.kind == ACCEL_NODE_LAUNCH ? ", by a kernel" : "");
}

}  // namespace

const LaunchAttributes& Node::attributes() const {
  static constexpr LaunchAttributes kNone;
  const auto* const launch = command->As<RecordedCommand::Launch>();
  return launch == nullptr ? kNone : launch->attributes;
}

absl::StatusOr<Layout> Layout::Make(TransferKernels& kernels,
                                    const Commands& commands) {
  Layout layout;
  ACCEL_RETURN_IF_ERROR(layout.OrderCommands(commands));
  ACCEL_ASSIGN_OR_RETURN(const DependencyGraph dependencies,
                         layout.GroupCommands(kernels, commands));
  for (uint32_t i = 0; i < layout.groups_.size(); ++i) {
    Group& group = layout.groups_[i];
    group.first_node = static_cast<uint32_t>(layout.nodes_.size());
    ACCEL_RETURN_IF_ERROR(Lower(kernels, commands, group, layout.nodes_));
    const auto end = static_cast<uint32_t>(layout.nodes_.size());
    group.node_count = end - group.first_node;
    for (const uint32_t earlier : dependencies.GetPredecessors(i)) {
      const Group& from = layout.groups_[earlier];
      layout.edges_.push_back(
          {from.first_node + from.node_count - 1, group.first_node});
    }
    for (uint32_t node = group.first_node + 1; node < end; ++node) {
      layout.edges_.push_back({node - 1, node});
    }
  }
  return layout;
}

// Aliased memory is listed under its address too, so that one address always
// conflicts with itself, however the block's mappings change.
Layout::Accesses Layout::ListAccesses(const Commands& commands, Step step) {
  const RecordedCommand& command = *commands[step];
  Accesses accesses;
  if (command.As<RecordedCommand::Call>() != nullptr) {
    accesses.push_back({kLibraryState, /*is_write=*/true, step});
  }
  for (const RecordedCommand::Use& use : command.uses) {
    if (use.access == ACCEL_ACCESS_NONE) {
      accesses.push_back({use.allocation, /*is_write=*/true, step});
      continue;
    }
    const Operand& operand = use.operand;
    const Interval span = operand.region.span();
    const bool is_write = use.access == ACCEL_ACCESS_READ_WRITE;
    accesses.push_back({span, is_write, step});
    if (!operand.is_mapped || !AnyMemoryIsAliased()) continue;
    ForEachUnaliased(span, [&](Interval part) {
      if (!span.Contains(part)) accesses.push_back({part, is_write, step});
    });
  }
  return accesses;
}

absl::Status Layout::OrderCommands(const Commands& commands) {
  infos_.resize(commands.size());
  HazardTracker hazards;
  std::optional<Step> barrier;
  std::vector<Step> earlier;
  for (Step step = 0; step < commands.size(); ++step) {
    ACCEL_RETURN_IF_ERROR(CheckHostMemory());
    const RecordedCommand& command = *commands[step];
    CommandInfo& info = infos_[step];
    if (command.IsEmpty()) {
      dependencies_.AppendIsolated();
    } else if (IsBarrier(command)) {
      info.is_barrier = true;
      dependencies_.AppendBarrier();
      barrier = step;
    } else {
      info.accesses = ListAccesses(commands, step);
      earlier.clear();
      if (barrier.has_value()) earlier.push_back(*barrier);
      for (const Access& access : info.accesses) {
        const Access coarse = hazards.Coarsen(access, kCoarseningLimit);
        hazards.ForEachConflict(coarse, [&](Step other) {
          if (other != step) earlier.push_back(other);
        });
        hazards.Record(coarse);
      }
      dependencies_.Append(earlier);
    }
  }
  return absl::OkStatus();
}

// Small fills and copies that wait for the same groups are independent, and can
// start together. Returns the order of the groups.
absl::StatusOr<DependencyGraph> Layout::GroupCommands(
    TransferKernels& kernels, const Commands& commands) {
  DependencyGraph dependencies;
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> open_groups;
  std::vector<uint32_t> earlier;
  for (Step step = 0; step < commands.size(); ++step) {
    ACCEL_RETURN_IF_ERROR(CheckHostMemory());
    earlier.clear();
    for (const Step from : dependencies_.GetPredecessors(step)) {
      earlier.push_back(infos_[from].group);
    }
    const auto new_group = static_cast<uint32_t>(groups_.size());
    uint32_t group = new_group;
    if (ShouldMerge(kernels, *commands[step])) {
      SortAndUnique(earlier);
      uint32_t& open =
          open_groups.try_emplace(earlier, new_group).first->second;
      if (open != new_group &&
          groups_[open].members.size() == kMaxInlineEntries) {
        open = new_group;
      }
      group = open;
    }
    if (group == new_group) {
      groups_.emplace_back();
      commands[step]->IsEmpty() ? dependencies.AppendIsolated()
                                : dependencies.Append(earlier);
    }
    groups_[group].members.push_back(step);
    infos_[step].group = group;
  }
  return dependencies;
}

absl::Status Layout::Lower(TransferKernels& kernels, const Commands& commands,
                           const Group& group, Nodes& nodes) {
  ACCEL_RETURN_IF_ERROR(CheckHostMemory());
  const std::shared_ptr<const RecordedCommand>& first =
      commands[group.members[0]];
  const auto append = [&](std::shared_ptr<Node> node) {
    if (trace::IsOn()) {
      const bool is_merged = group.members.size() > 1;
      node->caption = absl::StrCat(is_merged ? "commands " : "command ",
                                   absl::StrJoin(group.members, ", "), ": ",
                                   Describe(*node, is_merged));
    }
    nodes.push_back(std::move(node));
    return absl::OkStatus();
  };
  const auto add = [&](const accel_graph_node& native) {
    return append(std::make_shared<Node>(Node{native, first}));
  };
  if (first->IsEmpty()) return absl::OkStatus();
  if (const auto* launch = first->As<RecordedCommand::Launch>()) {
    return add({.kind = ACCEL_NODE_LAUNCH,
                .kernel = launch->kernel->native,
                .config = launch->config,
                .args = launch->arguments->get(),
                .window = launch->window});
  }
  if (const auto* call = first->As<RecordedCommand::Call>()) {
    return add({.kind = ACCEL_NODE_CAPTURE, .capture = call->capture.get()});
  }
  if (first->IsIndirectTransfer()) return add({.kind = ACCEL_NODE_CAPTURE});

  const auto add_planned = [&](const accel_graph_node& native) {
    auto node = std::make_shared<Node>(
        Node{native, first, SavedArguments(native.args)});
    node->native.args = node->arguments.get();
    return append(std::move(node));
  };
  if (group.members.size() == 1) {
    const Transfer transfer = first->ToTransfer();
    const bool prefers_kernel =
        IsSmall(kernels.device().traits(), transfer) ||
        (transfer.is_fill() && !kernels.device().traits().graph_fills &&
         kernels.device().Has(&accel_plugin::create_graph));
    return PlanTransfer(
        kernels, transfer,
        prefers_kernel ? TransferMethod::kKernel : TransferMethod::kFastest,
        add_planned);
  }
  std::vector<BatchEntry> entries;
  entries.reserve(group.members.size());
  for (const Step step : group.members) {
    entries.push_back(ToBatchEntry(commands[step]->ToTransfer()));
  }
  return kernels.PlanInlineEntries(entries, add_planned);
}

bool Layout::PreservesOrder(const Commands& commands,
                            std::span<const Step> changed) {
  // A new alias renumbers memory that other commands have used all along.
  std::vector<Step> candidates(changed.begin(), changed.end());
  const auto uses_alias = [&](Step step) {
    return UsesMappings(*commands[step]) &&
           ListAccesses(commands, step).size() > commands[step]->uses.size();
  };
  if (AnyMemoryIsAliased() && std::ranges::any_of(changed, uses_alias)) {
    for (Step step = 0; step < commands.size(); ++step) {
      if (UsesMappings(*commands[step])) candidates.push_back(step);
    }
  }

  // Past this much work, planning again is cheaper.
  ptrdiff_t budget = kProofStepsPerCommand * (std::ssize(commands) + 16);
  std::vector<Access> unproven;
  for (const Step step : candidates) {
    CommandInfo& info = infos_[step];
    if (info.is_barrier) continue;
    if (IsBarrier(*commands[step])) return false;
    Accesses accesses = ListAccesses(commands, step);
    budget -= std::ssize(accesses) * std::ssize(info.accesses);
    if (budget < 0) return false;
    const size_t known = unproven.size();
    for (const Access& access : accesses) {
      const auto covers = [&](const Access& old) { return old.Covers(access); };
      if (std::ranges::none_of(info.accesses, covers)) {
        unproven.push_back(access);
      }
    }
    if (unproven.size() == known) continue;
    if (!index_.has_value()) {
      index_.emplace();
      for (const CommandInfo& other : infos_) {
        if (!CheckHostMemory().ok()) return false;
        index_->Insert(other.accesses);
      }
    }
    index_->Erase(info.accesses);
    index_->Insert(accesses);
    info.accesses = std::move(accesses);
  }

  return std::ranges::all_of(unproven, [&](const Access& access) {
    const Step step = access.step;
    return index_->TestAllConflicts(access, budget, [&](Step other) {
      return other == step || dependencies_.Precedes(std::min(other, step),
                                                     std::max(other, step));
    });
  });
}

std::optional<std::vector<uint32_t>> Layout::ApplyUpdates(
    TransferKernels& kernels, const Commands& commands,
    std::span<const Step> changed) {
  std::vector<uint32_t> groups;
  for (const Step step : changed) {
    groups.push_back(infos_[step].group);
    if (groups_[groups.back()].members.size() > 1 &&
        !ShouldMerge(kernels, *commands[step])) {
      return std::nullopt;
    }
  }
  SortAndUnique(groups);

  std::vector<uint32_t> replaced;
  Nodes nodes;
  for (const uint32_t index : groups) {
    const Group& group = groups_[index];
    const auto old =
        std::span(nodes_).subspan(group.first_node, group.node_count);
    nodes.clear();
    if (!Lower(kernels, commands, group, nodes).ok() ||
        !std::ranges::equal(old, nodes, CanUpdateInPlace)) {
      return std::nullopt;
    }
    for (uint32_t i = 0; i < group.node_count; ++i) {
      old[i] = std::move(nodes[i]);
      replaced.push_back(group.first_node + i);
    }
  }
  if (!PreservesOrder(commands, changed)) return std::nullopt;
  return replaced;
}

std::string Layout::ToDot() const {
  std::string text = "digraph accel {\n  node [shape=box];\n";
  for (const Group& group : groups_) {
    for (uint32_t i = 0; i < group.node_count; ++i) {
      const uint32_t node = group.first_node + i;
      absl::StrAppendFormat(&text, "  n%d [label=\"%s: %s\"];\n", node,
                            absl::StrJoin(group.members, ", "),
                            Describe(*nodes_[node], group.members.size() > 1));
    }
  }
  for (const auto [from, to] : edges_) {
    absl::StrAppendFormat(&text, "  n%d -> n%d;\n", from, to);
  }
  return text + "}\n";
}

}  // namespace accel::core
