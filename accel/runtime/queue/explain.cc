#include "accel/runtime/queue/explain.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "accel/runtime/device/device_set.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/deferred_queue.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/runtime/queue/stream.h"
#include "accel/runtime/queue/wait_analysis.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/clock.h"
#include "accel/support/environment.h"
#include "accel/support/process.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

constexpr size_t kMaxListedLines = 10;
constexpr uint64_t kMaxThresholdSeconds = 1'000'000;
constexpr std::chrono::milliseconds kWatchPeriod(250);
constexpr std::chrono::milliseconds kLockTimeout(100);

// The text for a stream that is blocked or has failed.
struct StreamReport {
  std::string stream;
  std::string state;
  std::string queue = {};
};

// Calls `visit` with each stream locked. Returns the descriptions of those that
// could not be locked.
std::vector<std::string> ForEachStream(auto visit) {
  std::vector<std::string> busy;
  std::vector<std::shared_ptr<Stream>> streams =
      Reclaimer::GetStreams(DeviceSet::All());
  std::ranges::sort(streams, {}, &Stream::id);
  for (const std::shared_ptr<Stream>& stream : streams) {
    if (!stream->TryWithLock(kLockTimeout, visit)) {
      busy.push_back(stream->Describe());
    }
  }
  return busy;
}

// Lists the commands behind the first, with a line for each run of equal ones.
std::string ListQueue(const DeferredQueue& queue) {
  std::vector<std::pair<std::string, size_t>> runs;
  size_t unlisted = queue.entries().size() - 1;
  for (const auto& entry : queue.entries() | std::views::drop(1)) {
    std::string line = entry.command->Describe();
    if (runs.empty() || runs.back().first != line) {
      if (runs.size() == kMaxListedLines) break;
      runs.emplace_back(std::move(line), 0);
    }
    ++runs.back().second;
    --unlisted;
  }
  std::string text = runs.empty() ? "" : "  queued behind it:\n";
  for (const auto& [line, count] : runs) {
    absl::StrAppend(&text, "    ", line,
                    count == 1 ? "" : absl::StrCat(", ", count, " times"),
                    "\n");
  }
  if (unlisted > 0) absl::StrAppend(&text, "    and ", unlisted, " more\n");
  return text;
}

StreamReport MakeReport(const Stream& stream, const DeferredQueue& queue) {
  if (queue.empty()) {
    return {stream.Describe(),
            absl::StrCat("drops its commands until it is synchronized: ",
                         queue.failure().message())};
  }
  const Command& first = queue.front();
  std::string state = absl::StrCat("is blocked by ", first.Describe());
  if (first.traits().is_wait) {
    const auto waited = std::chrono::round<std::chrono::milliseconds>(
        Clock::now() - queue.blocked_since());
    absl::StrAppend(&state, ", for ",
                    absl::FormatDuration(absl::FromChrono(waited)));
  }
  return {stream.Describe(), std::move(state), ListQueue(queue)};
}

BlockedStream CollectSyncPoints(const DeferredQueue& queue) {
  BlockedStream points;
  if (!queue.empty()) points.awaited = queue.front().GetAwaitedPoint();
  for (const auto& [command, enqueue_time] : queue.entries()) {
    if (const auto point = command->GetSignalledPoint()) {
      points.signals.push_back(*point);
    }
  }
  return points;
}

std::string DescribeSignalSource(SyncPoint::Source source,
                                 const WaitDiagnosis& diagnosis,
                                 std::span<const StreamReport> reports) {
  if (diagnosis.signaller.has_value()) {
    return absl::StrCat("its signal is queued on ",
                        reports[*diagnosis.signaller].stream,
                        diagnosis.is_in_cycle ? ", in a cycle of waits" : "");
  }
  switch (source) {
    case SyncPoint::Source::kDriver:
      return "its signal is behind work that a device is running";
    case SyncPoint::Source::kExternal:
      return "its signal may come from another process or API";
    case SyncPoint::Source::kProgram:
      break;
  }
  return "no stream has been given its signal";
}

// Returns whether a stream is blocked by a wait that began in (`from`, `to`].
bool HasWaitSince(Clock::time_point from, Clock::time_point to) {
  bool found = false;
  ForEachStream([&](const StreamLock& stream) {
    const DeferredQueue& queue = stream.deferred();
    found |= !queue.empty() && queue.front().traits().is_wait &&
             from < queue.blocked_since() && queue.blocked_since() <= to;
  });
  return found;
}

[[noreturn]] void Watch(std::chrono::seconds threshold) {
  Clock::time_point reported;
  while (true) {
    std::this_thread::sleep_for(kWatchPeriod);
    const BackgroundStep step;
    const Clock::time_point overdue = Clock::now() - threshold;
    BestEffort([&] {
      if (HasWaitSince(reported, overdue)) {
        absl::FPrintF(stderr, "accel: a wait has lasted %d s.\n%s",
                      threshold.count(), ExplainWaits());
      }
      reported = overdue;
    });
  }
}

absl::Status StartWatching() {
  ACCEL_ASSIGN_OR_RETURN(
      const uint64_t seconds,
      GetEnvironmentNumber("ACCEL_EXPLAIN_AFTER", 0, 0, kMaxThresholdSeconds));
  if (seconds != 0) {
    StartThread("accel-explain",
                [seconds] { Watch(std::chrono::seconds(seconds)); });
  }
  return absl::OkStatus();
}

}  // namespace

std::string ExplainWaits() {
  std::vector<StreamReport> reports;
  std::vector<BlockedStream> blocked;
  const auto busy = ForEachStream([&](const StreamLock& stream) {
    if (stream.submits_directly()) return;
    reports.push_back(MakeReport(stream.get(), stream.deferred()));
    blocked.push_back(CollectSyncPoints(stream.deferred()));
  });
  const std::vector<WaitDiagnosis> diagnoses = DiagnoseWaits(blocked);

  std::string text;
  for (size_t i = 0; i < reports.size(); ++i) {
    absl::StrAppend(&text, reports[i].stream, " ", reports[i].state, "\n");
    if (const std::optional<SyncPoint>& awaited = blocked[i].awaited) {
      absl::StrAppend(
          &text, "  ",
          DescribeSignalSource(awaited->source, diagnoses[i], reports), "\n");
    }
    text += reports[i].queue;
  }
  for (const std::string& stream : busy) {
    absl::StrAppend(&text, stream, " is busy in a call to its driver\n");
  }
  return text;
}

absl::Status WatchForLongWaits() {
  static const auto* const status = new absl::Status(StartWatching());
  return CopyStatus(*status);
}

}  // namespace accel::core
