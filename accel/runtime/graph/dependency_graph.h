// The dependencies between the commands of a graph.

#ifndef ACCEL_RUNTIME_GRAPH_DEPENDENCY_GRAPH_H_
#define ACCEL_RUNTIME_GRAPH_DEPENDENCY_GRAPH_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "accel/runtime/address/hazards.h"

namespace accel::core {

// A directed acyclic graph that drops the edges that others imply.
class DependencyGraph {
 public:
  // Adds a step that depends on `earlier`, which may have duplicates and which
  // this reorders.
  void Append(std::vector<Step>& earlier);
  // Adds a step that depends on all the others.
  void AppendBarrier();
  // Adds a step that has no edges.
  void AppendIsolated();

  // Returns the direct dependencies of `step`, in ascending order.
  std::span<const Step> GetPredecessors(Step step) const {
    return std::span(edges_).subspan(steps_[step].first_edge,
                                     steps_[step].edge_count);
  }

  // Returns true only if a path leads from `from` to `to`. May miss one where
  // more than kSlotCount steps are independent.
  bool Precedes(Step from, Step to) const;

 private:
  // Steps are partitioned into chains, and each slot has one chain at a time.
  // The last ancestor in each slot then summarizes a step's ancestors.
  static constexpr size_t kSlotCount = 32;

  struct Entry {
    size_t first_edge = 0;
    uint32_t edge_count = 0;
    // All steps before this one are ancestors.
    Step floor = 0;
    // The first step of its chain.
    Step chain = 0;
    uint8_t slot = 0;
    bool has_successor = false;
    // One past its last ancestor, or itself, in each slot.
    std::array<Step, kSlotCount> reach = {};
  };

  bool IsAncestor(Step step, const Entry& descendant) const;
  void AssignChain(Step step, Entry& entry);

  std::vector<Entry> steps_;
  std::vector<Step> edges_;
  // One past the last step in each slot.
  std::array<Step, kSlotCount> slot_ends_ = {};
  // The number of steps with no successor. None is before `first_leaf_`.
  size_t leaf_count_ = 0;
  Step first_leaf_ = 0;
};

// Finds the accesses that overlap some bytes.
class AccessIndex {
 public:
  void Insert(std::span<const Access> accesses);
  void Erase(std::span<const Access> accesses);

  // Returns whether `test` is true for each step with an access that conflicts
  // with `access`. Decrements `budget` for each candidate, and returns false if
  // that runs out.
  bool TestAllConflicts(const Access& access, ptrdiff_t& budget,
                        absl::FunctionRef<bool(Step)> test) const;

 private:
  // The begin and end addresses, the step, and whether it writes.
  using Key = std::tuple<uintptr_t, uintptr_t, Step, bool>;

  // By the bit width of the size, which bounds how far back one can begin.
  std::map<int, std::set<Key>> by_size_;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_GRAPH_DEPENDENCY_GRAPH_H_
