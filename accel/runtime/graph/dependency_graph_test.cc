#include "accel/runtime/graph/dependency_graph.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <random>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "accel/runtime/address/hazards.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

TEST(DependencyGraphTest, PreservesReachabilityAndPrecedesIsSound) {
  constexpr Step kStepCount = 128;
  for (int seed = 0; seed < 40; ++seed) {
    std::mt19937_64 random(seed);
    DependencyGraph graph;
    std::vector<std::bitset<kStepCount>> ancestors(kStepCount);
    for (Step step = 0; step < kStepCount; ++step) {
      std::vector<Step> earlier;
      if (random() % 100 == 0) {
        for (Step other = 0; other < step; ++other) earlier.push_back(other);
        graph.AppendBarrier();
      } else {
        for (size_t i = random() % 4; step > 0 && i > 0; --i) {
          earlier.push_back(random() % step);
        }
        graph.Append(earlier);
      }
      const auto get_ancestors = [&](std::span<const Step> parents) {
        std::bitset<kStepCount> result;
        for (const Step parent : parents) {
          (result |= ancestors[parent]).set(parent);
        }
        return result;
      };
      ancestors[step] = get_ancestors(earlier);
      ASSERT_EQ(get_ancestors(graph.GetPredecessors(step)), ancestors[step])
          << "seed " << seed;
      for (Step other = 0; other < step; ++other) {
        ASSERT_TRUE(!graph.Precedes(other, step) || ancestors[step][other])
            << "seed " << seed;
      }
    }
  }
}

TEST(DependencyGraphTest, AppendDropsImpliedEdges) {
  DependencyGraph graph;
  for (std::vector<Step> earlier :
       {std::vector<Step>{}, {0}, {0}, {0, 1, 2, 1}}) {
    graph.Append(earlier);
  }
  EXPECT_TRUE(std::ranges::equal(graph.GetPredecessors(3), std::array{1U, 2U}));
  EXPECT_TRUE(graph.Precedes(0, 3));
  EXPECT_FALSE(graph.Precedes(1, 2));
}

TEST(AccessIndexTest, TestAllConflictsVisitsConflictsWithinBudget) {
  const std::array<Access, 4> accesses = {{{{0, 1000}, true, 0},
                                           {{500, 510}, false, 1},
                                           {{505, 506}, true, 2},
                                           {{510, 520}, true, 3}}};
  AccessIndex index;
  index.Insert(accesses);
  index.Erase({&accesses[2], 1});
  std::set<Step> steps;
  const auto collect = [&](Step step) { return steps.insert(step).second; };
  ptrdiff_t budget = 100;
  EXPECT_TRUE(index.TestAllConflicts({{504, 510}, /*is_write=*/false}, budget,
                                     collect));
  EXPECT_EQ(std::exchange(steps, {}), std::set<Step>{0});
  EXPECT_TRUE(
      index.TestAllConflicts({{504, 510}, /*is_write=*/true}, budget, collect));
  EXPECT_EQ(std::exchange(steps, {}), (std::set<Step>{0, 1}));
  budget = 1;
  EXPECT_FALSE(
      index.TestAllConflicts({{504, 510}, /*is_write=*/true}, budget, collect));
}

}  // namespace

}  // namespace accel::core
