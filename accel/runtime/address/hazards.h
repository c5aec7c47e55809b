// Finds which steps of a sequence must run in order. Two accesses conflict if
// they overlap and one of them writes. The caller resolves aliases first, so
// that the same memory always has the same address.

#ifndef ACCEL_RUNTIME_ADDRESS_HAZARDS_H_
#define ACCEL_RUNTIME_ADDRESS_HAZARDS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/btree_map.h"
#include "accel/runtime/address/interval.h"

namespace accel::core {

// An index into a sequence of commands.
using Step = uint32_t;

struct Access {
  // Returns whether this conflicts with everything that `other` does.
  bool Covers(const Access& other) const {
    return bytes.Contains(other.bytes) && (is_write || !other.is_write);
  }

  // Not empty.
  Interval bytes;
  bool is_write = false;
  Step step = 0;
};

// Tracks the last writer of each byte, and the readers since. `Readers` is a
// container of steps.
template <typename Readers = std::vector<Step>>
class HazardTracker {
 public:
  // Calls `visit(step)` for recorded steps that conflict with `access`,
  // possibly more than once. It omits those that a later write supersedes.
  void ForEachConflict(const Access& access, auto visit) const {
    for (auto it = Find(access.bytes.begin); it->first < access.bytes.end;
         ++it) {
      const auto& [writer, readers] = it->second;
      if (writer.has_value()) visit(*writer);
      if (access.is_write) std::ranges::for_each(readers, visit);
    }
  }

  // Records `access`, which follows those recorded so far.
  void Record(const Access& access) {
    Split(access.bytes.end);
    auto it = Split(access.bytes.begin);
    if (access.is_write) {
      (it++)->second = {access.step};
      while (it->first < access.bytes.end) it = segments_.erase(it);
    }
    for (; it->first < access.bytes.end; ++it) {
      it->second.readers.push_back(access.step);
    }
  }

  // Returns an access that covers `access`, and that neither reads more than
  // `limit` segments nor splits one with more than `limit` readers. Where many
  // writers meet many readers, one step then orders them instead of an edge for
  // each pair.
  Access Coarsen(Access access, size_t limit) const {
    const auto first = Find(access.bytes.begin);
    const auto last = Find(access.bytes.end);
    if (first->first != access.bytes.begin &&
        first->second.readers.size() > limit) {
      access.bytes.begin = first->first;
      access.is_write = true;
    }
    if (last->first != access.bytes.end &&
        last->second.readers.size() > limit) {
      access.bytes.end = std::next(last)->first;
      access.is_write = true;
    }
    size_t count = 0;
    for (auto it = first; it->first < access.bytes.end && !access.is_write;
         ++it) {
      access.is_write = ++count > limit;
    }
    return access;
  }

 private:
  struct Segment {
    std::optional<Step> writer = std::nullopt;
    Readers readers = {};
  };

  // Returns the segment that contains `address`.
  auto Find(uintptr_t address) const {
    return std::prev(segments_.upper_bound(address));
  }
  // Makes a segment begin at `address`, and returns it.
  auto Split(uintptr_t address) {
    const auto next = segments_.upper_bound(address);
    const auto it = std::prev(next);
    if (it->first == address) return it;
    return segments_.insert(next, {address, it->second});
  }

  // Each segment extends from its key to the next one. The last is a sentinel.
  absl::btree_map<uintptr_t, Segment> segments_ = {{0, {}}, {UINTPTR_MAX, {}}};
};

// Returns whether no two of `accesses` conflict, even within a step. Takes
// linear time.
bool AreIndependent(std::span<const Access> accesses);

// Returns the dependency level of each step: the lowest number above the levels
// of the earlier steps that it conflicts with. `accesses` are sorted by step,
// and element 0 of the result is for the first of them. Takes quadratic time if
// many reads overlap.
std::vector<uint32_t> AssignDependencyLevels(std::span<const Access> accesses);

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_ADDRESS_HAZARDS_H_
