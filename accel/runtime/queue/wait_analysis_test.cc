#include "accel/runtime/queue/wait_analysis.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "accel/runtime/queue/command.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

using enum SyncPoint::Source;

// Their addresses identify two timelines and a keyed mutex.
constexpr std::array<char, 3> kSemaphores = {};

SyncPoint MakePoint(size_t semaphore, uint64_t value,
                    SyncPoint::Source source = kProgram) {
  return {&kSemaphores[semaphore], value, /*is_exact=*/semaphore == 2, source};
}

bool EndsWait(const SyncPoint& signal, const SyncPoint& wait) {
  return signal.object == wait.object &&
         (wait.is_exact ? signal.value == wait.value
                        : signal.value >= wait.value);
}

// A brute-force implementation of DiagnoseWaits().
std::vector<WaitDiagnosis> DiagnoseByBruteForce(
    const std::vector<BlockedStream>& streams) {
  const size_t count = streams.size();
  std::vector<WaitDiagnosis> diagnoses(count);
  std::vector<bool> is_releasable(count, true);
  for (size_t i = 0; i < count; ++i) {
    const std::optional<SyncPoint>& wait = streams[i].awaited;
    if (!wait.has_value() || wait->source == kDriver) continue;
    uint64_t lowest = UINT64_MAX;
    for (size_t j = 0; j < count; ++j) {
      // The signals of a stream that needs this wait's value cannot provide it.
      if (streams[j].awaited && EndsWait(*streams[j].awaited, *wait)) {
        continue;
      }
      for (const SyncPoint& signal : streams[j].signals) {
        if (!EndsWait(signal, *wait) || signal.value >= lowest) continue;
        lowest = signal.value;
        diagnoses[i].signaller = j;
        is_releasable[i] = wait->source != kProgram;
      }
    }
  }
  for (size_t step = 0; step < count * count; ++step) {
    if (!is_releasable[step % count]) continue;
    for (const SyncPoint& signal : streams[step % count].signals) {
      for (size_t i = 0; i < count; ++i) {
        if (!is_releasable[i]) {
          is_releasable[i] = EndsWait(signal, *streams[i].awaited);
        }
      }
    }
  }
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = i, step = 0; step < count && !is_releasable[j]; ++step) {
      j = *diagnoses[j].signaller;
      diagnoses[i].is_in_cycle |= j == i;
    }
  }
  return diagnoses;
}

TEST(DiagnoseWaitsTest, ExcludesStreamThatOnlyDependsOnCycle) {
  const std::vector<BlockedStream> streams = {
      {MakePoint(0, 2), {MakePoint(1, 1)}},
      {MakePoint(1, 1), {MakePoint(0, 2)}},
      {MakePoint(0, 1)}};
  const std::vector<WaitDiagnosis> diagnoses = DiagnoseWaits(streams);
  EXPECT_TRUE(diagnoses[0].is_in_cycle);
  EXPECT_TRUE(diagnoses[1].is_in_cycle);
  EXPECT_FALSE(diagnoses[2].is_in_cycle);
  EXPECT_EQ(diagnoses[2].signaller, 1U);
}

TEST(DiagnoseWaitsTest, MatchesBruteForce) {
  constexpr std::array kSources = {kProgram, kProgram, kProgram,
                                   kProgram, kDriver,  kExternal};
  std::mt19937 random(1);
  size_t cycle_count = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const auto make_random_point = [&] {
      const size_t semaphore = random() % kSemaphores.size();
      const uint64_t value = random() % 3;
      return MakePoint(semaphore, value, kSources[random() % kSources.size()]);
    };
    std::vector<BlockedStream> streams(1 + random() % 6);
    for (BlockedStream& stream : streams) {
      if (random() % 8 != 0) stream.awaited = make_random_point();
      stream.signals.resize(random() % 3);
      for (SyncPoint& signal : stream.signals) signal = make_random_point();
    }
    const std::vector<WaitDiagnosis> expected = DiagnoseByBruteForce(streams);
    const std::vector<WaitDiagnosis> actual = DiagnoseWaits(streams);
    for (size_t i = 0; i < streams.size(); ++i) {
      ASSERT_EQ(actual[i].signaller, expected[i].signaller)
          << "trial " << trial;
      ASSERT_EQ(actual[i].is_in_cycle, expected[i].is_in_cycle)
          << "trial " << trial;
      cycle_count += actual[i].is_in_cycle;
    }
  }
  EXPECT_GT(cycle_count, 0U);
}

}  // namespace
}  // namespace accel::core
