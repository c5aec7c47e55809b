#include "accel/runtime/queue/wait_analysis.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "accel/runtime/queue/command.h"

namespace accel::core {
namespace {

// A point as a value of a counter. Each key of a keyed mutex is a counter of
// its own, so that a signal always ends the waits for values up to its own.
struct CounterPoint {
  explicit CounterPoint(const SyncPoint& point)
      : counter(point.object, point.is_exact ? point.value : 0),
        value(point.is_exact ? 0 : point.value) {}

  friend auto operator<=>(const CounterPoint&, const CounterPoint&) = default;

  std::pair<const void*, uint64_t> counter;
  uint64_t value;
};

// Points, each with the index of its stream.
using PointIndex = std::set<std::pair<CounterPoint, size_t>>;

PointIndex IndexWaits(std::span<const BlockedStream> streams) {
  PointIndex waits;
  for (size_t i = 0; i < streams.size(); ++i) {
    if (const auto& awaited = streams[i].awaited) waits.emplace(*awaited, i);
  }
  return waits;
}

void FindSignallers(std::span<const BlockedStream> streams,
                    const PointIndex& waits,
                    std::span<WaitDiagnosis> diagnoses) {
  // A signal behind a wait for value v of the same counter can only end waits
  // for more than v. It joins the index once the waits up to v have been seen.
  PointIndex signals;
  std::multimap<CounterPoint, std::pair<CounterPoint, size_t>> later_signals;
  for (size_t i = 0; i < streams.size(); ++i) {
    const std::optional<CounterPoint> awaited(streams[i].awaited);
    for (const SyncPoint& point : streams[i].signals) {
      const CounterPoint signal(point);
      if (awaited.has_value() && awaited->counter == signal.counter) {
        later_signals.emplace(*awaited, std::pair(signal, i));
      } else {
        signals.emplace(signal, i);
      }
    }
  }
  auto later = later_signals.begin();
  for (const auto& [wait, index] : waits) {
    for (; later != later_signals.end() && later->first < wait; ++later) {
      signals.insert(later->second);
    }
    const auto found = signals.lower_bound({wait, 0});
    if (found != signals.end() && found->first.counter == wait.counter &&
        streams[index].awaited.value().source != SyncPoint::Source::kDriver) {
      diagnoses[index].signaller = found->second;
    }
  }
}

// Returns, for each stream, whether it depends on no cycle.
std::vector<bool> FindReleasable(std::span<const BlockedStream> streams,
                                 PointIndex waits,
                                 std::span<const WaitDiagnosis> diagnoses) {
  std::vector<bool> is_releasable(streams.size());
  std::vector<size_t> worklist;
  const auto release = [&](size_t index) {
    if (!is_releasable[index]) worklist.push_back(index);
    is_releasable[index] = true;
  };
  for (size_t i = 0; i < streams.size(); ++i) {
    if (!diagnoses[i].signaller.has_value() ||
        streams[i].awaited.value().source != SyncPoint::Source::kProgram) {
      release(i);
    }
  }
  while (!worklist.empty()) {
    const BlockedStream& stream = streams[worklist.back()];
    worklist.pop_back();
    for (const SyncPoint& point : stream.signals) {
      const CounterPoint signal(point);
      CounterPoint lowest = signal;
      lowest.value = 0;
      for (auto wait = waits.lower_bound({lowest, 0});
           wait != waits.end() && wait->first <= signal;
           wait = waits.erase(wait)) {
        release(wait->second);
      }
    }
  }
  return is_releasable;
}

// Each stream that is not releasable has one signaller, which is not either. So
// removing the streams that have no waiter, repeatedly, leaves exactly the
// cycles.
void MarkCycles(const std::vector<bool>& is_releasable,
                std::span<WaitDiagnosis> diagnoses) {
  std::vector<size_t> waiter_counts(diagnoses.size());
  for (size_t i = 0; i < diagnoses.size(); ++i) {
    diagnoses[i].is_in_cycle = !is_releasable[i];
    if (!is_releasable[i]) ++waiter_counts[diagnoses[i].signaller.value()];
  }
  for (size_t start = 0; start < diagnoses.size(); ++start) {
    for (size_t i = start; diagnoses[i].is_in_cycle && waiter_counts[i] == 0;) {
      diagnoses[i].is_in_cycle = false;
      i = diagnoses[i].signaller.value();
      --waiter_counts[i];
    }
  }
}

}  // namespace

std::vector<WaitDiagnosis> DiagnoseWaits(
    std::span<const BlockedStream> streams) {
  std::vector<WaitDiagnosis> diagnoses(streams.size());
  PointIndex waits = IndexWaits(streams);
  FindSignallers(streams, waits, diagnoses);
  MarkCycles(FindReleasable(streams, std::move(waits), diagnoses), diagnoses);
  return diagnoses;
}

}  // namespace accel::core
