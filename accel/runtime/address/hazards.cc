#include "accel/runtime/address/hazards.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "accel/runtime/address/interval.h"

namespace accel::core {
namespace {

// An Access without initializers, so that an array of them is free to create.
struct Use {
  uintptr_t begin;
  uintptr_t end;
  bool is_write;
};

// Keeps only the highest dependency level, which runs after all lower ones.
struct HighestLevel {
  void push_back(Step added) {
    level = std::max(level, added);
    count = 1;
  }
  const Step* begin() const { return &level; }
  const Step* end() const { return &level + count; }

  Step level = 0;
  uint32_t count = 0;
};

constexpr Interval kEmptyHull = {UINTPTR_MAX, 0};

void ExtendHull(Interval& hull, Interval bytes) {
  hull = {std::min(hull.begin, bytes.begin), std::max(hull.end, bytes.end)};
}

// Sorts `uses` by the bits of `begin` that are set in `unsorted`. The result is
// in `uses` or in `scratch`, which has the same size.
std::span<const Use> RadixSort(std::span<Use> uses, std::span<Use> scratch,
                               uintptr_t unsorted) {
  constexpr int kMaxDigitBits = 12;
  const int digit_bits = std::clamp<int>(
      static_cast<int>(std::bit_width(uses.size())) + 2, 4, kMaxDigitBits);
  std::array<uint32_t, size_t{1} << kMaxDigitBits> starts;
  while (unsorted != 0) {
    const int shift = std::countr_zero(unsorted);
    const uintptr_t digit = unsorted >> shift & ((1U << digit_bits) - 1);
    const uintptr_t mask = std::bit_floor(digit) * 2 - 1;
    unsorted &= ~(mask << shift);
    std::fill_n(starts.begin(), mask + 1, 0);
    for (const Use& use : uses) ++starts[use.begin >> shift & mask];
    std::exclusive_scan(starts.begin(), starts.begin() + mask + 1,
                        starts.begin(), uint32_t{0});
    for (const Use& use : uses) {
      scratch[starts[use.begin >> shift & mask]++] = use;
    }
    std::swap(uses, scratch);
  }
  return uses;
}

bool HaveNoConflict(std::span<Use> uses, std::span<Use> scratch) {
  size_t shortest = SIZE_MAX;
  uintptr_t differing = 0;
  for (const Use& use : uses) {
    shortest = std::min(shortest, use.end - use.begin);
    differing |= use.begin ^ uses[0].begin;
  }
  // Uses that begin closer together than that overlap in either order.
  differing &= ~(std::bit_floor(shortest) - 1);

  // Branchless, since reads and writes may alternate unpredictably.
  uintptr_t written_to = 0;
  uintptr_t used_to = 0;
  bool has_conflict = false;
  for (const Use& use : RadixSort(uses, scratch, differing)) {
    has_conflict |=
        (use.begin < written_to) | (use.is_write & (use.begin < used_to));
    written_to = std::max(written_to, use.end * use.is_write);
    used_to = std::max(used_to, use.end);
  }
  return !has_conflict;
}

}  // namespace

bool AreIndependent(std::span<const Access> accesses) {
  // Most batches write in order of address, far from all that they read.
  Interval written = kEmptyHull;
  Interval read = kEmptyHull;
  bool is_ascending = true;
  bool is_descending = true;
  for (const Access& access : accesses) {
    if (access.is_write) {
      is_ascending &= access.bytes.begin >= written.end;
      is_descending &= access.bytes.end <= written.begin;
      ExtendHull(written, access.bytes);
    } else {
      ExtendHull(read, access.bytes);
    }
  }
  const bool reads_matter = read.Overlaps(written);
  if (!reads_matter && (is_ascending || is_descending)) return true;

  const auto uses = std::make_unique_for_overwrite<Use[]>(2 * accesses.size());
  size_t count = 0;
  for (const auto& [bytes, is_write, step] : accesses) {
    if (is_write || reads_matter) {
      uses[count++] = {bytes.begin, bytes.end, is_write};
    }
  }
  return HaveNoConflict({uses.get(), count}, {uses.get() + count, count});
}

std::vector<uint32_t> AssignDependencyLevels(std::span<const Access> accesses) {
  if (accesses.empty()) return {};
  const Step first_step = accesses.front().step;
  std::vector<uint32_t> levels(accesses.back().step - first_step + 1);
  // Reads that are far from all writes can be skipped.
  Interval written = kEmptyHull;
  for (const Access& access : accesses) {
    if (access.is_write) ExtendHull(written, access.bytes);
  }
  // It records each access under its level instead of its step.
  HazardTracker<HighestLevel> tracker;
  const auto is_same_step = [](const Access& a, const Access& b) {
    return a.step == b.step;
  };
  for (const auto group : accesses | std::views::chunk_by(is_same_step)) {
    uint32_t& level = levels[group.front().step - first_step];
    for (const Access& access : group) {
      if (!access.bytes.Overlaps(written)) continue;
      tracker.ForEachConflict(
          access, [&](Step other) { level = std::max(level, other + 1); });
    }
    for (const Access& access : group) {
      if (!access.bytes.Overlaps(written)) continue;
      tracker.Record({access.bytes, access.is_write, level});
    }
  }
  return levels;
}

}  // namespace accel::core
