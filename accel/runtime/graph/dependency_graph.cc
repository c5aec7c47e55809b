#include "accel/runtime/graph/dependency_graph.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "accel/runtime/address/hazards.h"
#include "accel/runtime/address/interval.h"

namespace accel::core {
namespace {

int GetSizeClass(Interval bytes) {
  return static_cast<int>(std::bit_width(bytes.size()));
}

}  // namespace

void DependencyGraph::Append(std::vector<Step>& earlier) {
  const auto step = static_cast<Step>(steps_.size());
  Entry entry = {.first_edge = edges_.size()};
  // A step can only be implied by a later one, so those come first.
  std::ranges::sort(earlier, std::greater());
  earlier.erase(std::unique(earlier.begin(), earlier.end()), earlier.end());
  for (const Step from : earlier) {
    if (IsAncestor(from, entry)) continue;
    edges_.push_back(from);
    ++entry.edge_count;
    Entry& parent = steps_[from];
    if (!parent.has_successor) --leaf_count_;
    parent.has_successor = true;
    entry.floor = std::max(entry.floor, parent.floor);
    for (size_t slot = 0; slot < kSlotCount; ++slot) {
      entry.reach[slot] = std::max(entry.reach[slot], parent.reach[slot]);
    }
  }
  std::reverse(edges_.end() - entry.edge_count, edges_.end());
  if (leaf_count_++ == 0) entry.floor = first_leaf_ = step;
  AssignChain(step, entry);
  steps_.push_back(entry);
}

void DependencyGraph::AppendBarrier() {
  std::vector<Step> leaves;
  for (Step step = first_leaf_; step < steps_.size(); ++step) {
    if (!steps_[step].has_successor) leaves.push_back(step);
  }
  Append(leaves);
}

void DependencyGraph::AppendIsolated() {
  steps_.push_back({.has_successor = true});
}

bool DependencyGraph::Precedes(Step from, Step to) const {
  return IsAncestor(from, steps_[to]) ||
         std::ranges::binary_search(GetPredecessors(to), from);
}

bool DependencyGraph::IsAncestor(Step step, const Entry& descendant) const {
  if (step < descendant.floor) return true;
  const Step reach = descendant.reach[steps_[step].slot];
  return step < reach && steps_[reach - 1].chain == steps_[step].chain;
}

// Extends the newest chain that ends in an ancestor, or else replaces the
// oldest chain with a new one.
void DependencyGraph::AssignChain(Step step, Entry& entry) {
  Step best_end = 0;
  for (uint8_t slot = 0; slot < kSlotCount; ++slot) {
    const Step end = slot_ends_[slot];
    if (end > best_end && (end == entry.reach[slot] || end <= entry.floor)) {
      best_end = end;
      entry.slot = slot;
    }
  }
  if (best_end == 0) {
    entry.slot = static_cast<uint8_t>(std::ranges::min_element(slot_ends_) -
                                      slot_ends_.begin());
  }
  entry.chain = best_end == 0 ? step : steps_[best_end - 1].chain;
  entry.reach[entry.slot] = slot_ends_[entry.slot] = step + 1;
}

void AccessIndex::Insert(std::span<const Access> accesses) {
  for (const auto& [bytes, is_write, step] : accesses) {
    by_size_[GetSizeClass(bytes)].emplace(bytes.begin, bytes.end, step,
                                          is_write);
  }
}

void AccessIndex::Erase(std::span<const Access> accesses) {
  for (const auto& [bytes, is_write, step] : accesses) {
    by_size_[GetSizeClass(bytes)].erase(
        {bytes.begin, bytes.end, step, is_write});
  }
}

bool AccessIndex::TestAllConflicts(const Access& access, ptrdiff_t& budget,
                                   absl::FunctionRef<bool(Step)> test) const {
  const auto [from, to] = access.bytes;
  for (const auto& [size_class, keys] : by_size_) {
    const uintptr_t longest = ~uintptr_t{0} >> (64 - size_class);
    const auto last = keys.lower_bound({to, 0, 0, false});
    for (auto key =
             keys.lower_bound({from - std::min(from, longest), 0, 0, false});
         key != last; ++key) {
      if (--budget < 0) return false;
      const auto [begin, end, step, is_write] = *key;
      if (end > from && (is_write || access.is_write) && !test(step)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace accel::core
