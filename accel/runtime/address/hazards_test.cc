// A device seldom reveals a missed conflict, so these tests compare the
// analysis with a check of every pair of accesses.

#include "accel/runtime/address/hazards.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "accel/runtime/address/interval.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

constexpr int kSeedCount = 1000;

bool HaveConflict(const Access& a, const Access& b) {
  return (a.is_write || b.is_write) && a.bytes.Overlaps(b.bytes);
}

// Returns the accesses of fills or of copies. They touch or nearly touch, in
// clusters far apart, and a few are then extended or repeated.
std::vector<Access> MakeRandomBatch(std::mt19937_64& random) {
  const size_t count = 1 + random() % 60;
  const size_t shortest = size_t{1} << random() % 13;
  std::vector<Interval> ranges(2 * count);
  uintptr_t next = size_t{1} << 20;
  for (Interval& range : ranges) {
    next += random() % 16 == 0 ? random() >> 24 : random() % 2;
    range = {next, next + shortest + random() % (2 * shortest)};
    next = range.end;
  }
  if (random() % 3 == 0) std::ranges::reverse(ranges);
  if (random() % 2 == 0) std::ranges::shuffle(ranges, random);
  for (size_t changes = random() % 3; changes > 0; --changes) {
    Interval& range = ranges[random() % ranges.size()];
    if (random() % 2 == 0) {
      range.end += 1 + random() % 2 * 8 * shortest;
    } else {
      range = ranges[random() % ranges.size()];
    }
  }
  const bool are_fills = random() % 2 == 0;
  std::vector<Access> accesses;
  for (Step step = 0; step < count; ++step) {
    accesses.push_back({ranges[step], /*is_write=*/true, step});
    if (!are_fills) {
      accesses.push_back({ranges[count + step], /*is_write=*/false, step});
    }
  }
  return accesses;
}

// Returns one access for each step, all within a few bytes.
std::vector<Access> MakeDenseAccesses(std::mt19937_64& random) {
  std::vector<Access> accesses;
  for (Step step = 0; step < 32; ++step) {
    const uintptr_t begin = random() % 24;
    accesses.push_back(
        {{begin, begin + 1 + random() % 8}, random() % 4 == 0, step});
  }
  return accesses;
}

TEST(HazardsTest, LevelsAndIndependenceMatchPairwiseCheck) {
  int independent_count = 0;
  for (int seed = 0; seed < kSeedCount * 5 / 4; ++seed) {
    std::mt19937_64 random(seed);
    const std::vector<Access> accesses =
        seed < kSeedCount ? MakeRandomBatch(random) : MakeDenseAccesses(random);
    std::vector<uint32_t> levels(accesses.back().step + 1);
    bool has_conflict = false;
    for (size_t i = 0; i < accesses.size(); ++i) {
      const Step step = accesses[i].step;
      for (const Access& earlier : std::span(accesses).first(i)) {
        if (!HaveConflict(earlier, accesses[i])) continue;
        has_conflict = true;
        if (earlier.step == step) continue;
        levels[step] = std::max(levels[step], levels[earlier.step] + 1);
      }
    }
    ASSERT_EQ(AreIndependent(accesses), !has_conflict) << "seed " << seed;
    ASSERT_EQ(AssignDependencyLevels(accesses), levels) << "seed " << seed;
    independent_count += !has_conflict;
  }
  EXPECT_GT(independent_count, kSeedCount / 4);
  EXPECT_LT(independent_count, kSeedCount * 3 / 4);
}

TEST(HazardsTest, TrackerOrdersEveryConflictAndOnlyCoarseningAddsOthers) {
  for (int seed = 0; seed < kSeedCount / 4; ++seed) {
    std::mt19937_64 random(seed);
    const std::vector<Access> accesses = MakeDenseAccesses(random);
    const bool is_exact = seed % 2 == 0;
    HazardTracker tracker;
    // Bit masks of steps.
    std::vector<uint64_t> ancestors(accesses.size());
    for (const Access& access : accesses) {
      const Access coarse = tracker.Coarsen(access, is_exact ? SIZE_MAX : 2);
      tracker.ForEachConflict(coarse, [&](Step other) {
        EXPECT_TRUE(!is_exact || HaveConflict(access, accesses[other]))
            << "seed " << seed;
        ancestors[access.step] |= ancestors[other] | uint64_t{1} << other;
      });
      tracker.Record(coarse);
      for (Step other = 0; other < access.step; ++other) {
        if (!HaveConflict(access, accesses[other])) continue;
        ASSERT_EQ(ancestors[access.step] >> other & 1, 1U) << "seed " << seed;
      }
    }
  }
}

}  // namespace

}  // namespace accel::core
