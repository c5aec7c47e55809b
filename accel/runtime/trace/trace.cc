#include "accel/runtime/trace/trace.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "accel/runtime/device/backend.h"
#include "accel/runtime/trace/trace_file.h"
#include "accel/runtime/trace/trace_writer.h"
#include "accel/support/catch_exceptions.h"
#include "accel/support/environment.h"
#include "accel/support/mutex.h"
#include "accel/support/process.h"
#include "accel/support/standard_descriptors.h"

namespace accel::core::trace {
namespace {

constexpr std::chrono::milliseconds kWritePeriod(50);

// For ACCEL_TRACE=1.
constexpr char kDefaultPath[] = "accel-trace.json";

// Above any thread id.
constexpr TrackId kFirstStreamTrack = 1 << 30;

// Set by Start(), which happens before any event is added.
std::atomic<TraceWriter*> trace_writer = nullptr;
std::atomic<bool> is_exiting = false;

void Write(bool poll_devices) noexcept {
  // The file belongs to the parent process.
  if (GetProcessState() == ProcessState::kForkedChild) return;
  BestEffort([&] { trace_writer.load()->Write(poll_devices); });
}

// Returns the file that ACCEL_TRACE requests, or nullopt if there is none.
std::optional<TraceFile> CreateRequestedFile() {
  const std::string value = GetEnvironmentVariable("ACCEL_TRACE");
  const std::optional<bool> is_on = ParseSwitch(value);
  if (value.empty() || is_on == false) return std::nullopt;
  ReserveStandardDescriptors();
  absl::StatusOr<TraceFile> file =
      TraceFile::Create(is_on == true ? kDefaultPath : value);
  if (!file.ok()) {
    absl::FPrintF(stderr, "accel: ACCEL_TRACE: %s; tracing is off\n",
                  file.status().message());
    return std::nullopt;
  }
  if (is_on == true) {
    absl::FPrintF(stderr, "accel: tracing to %s\n", file->path());
  }
  return *std::move(file);
}

void StartOnce() {
  std::optional<TraceFile> file = CreateRequestedFile();
  if (!file.has_value()) {
    internal::may_be_on = false;
    return;
  }
  trace_writer = new TraceWriter(*std::move(file));
  std::atexit([] {
    if (GetProcessState() == ProcessState::kForkedChild) return;
    is_exiting = true;
    Write(/*poll_devices=*/false);
    trace_writer.load()->Finish();
  });
  StartThread("accel-trace", [] {
    while (true) {
      std::this_thread::sleep_for(kWritePeriod);
      const BackgroundStep step;
      Write(/*poll_devices=*/true);
    }
  });
}

// Polls the fences of `device` at exit. Exit handlers run in reverse order, so
// one that is registered after a driver was used runs while that still works.
void RegisterFinalPoll(const Device& device) {
  static constinit Mutex mutex;
  static auto* const records = new absl::flat_hash_set<const DeviceRecord*>;
  const MutexLock lock(mutex);
  if (records->insert(&device.record()).second) {
    std::atexit([] { Write(/*poll_devices=*/true); });
  }
}

}  // namespace

void Start() {
  [[maybe_unused]] static const bool is_started = (StartOnce(), true);
}

Track& Track::GetForThisThread() {
  thread_local Track track = [] {
    Track created(static_cast<TrackId>(syscall(SYS_gettid)));
    std::array<char, 16> name = {};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    created.SetName(name.data());
    return created;
  }();
  return track;
}

Track::Track(const Device& device, uint64_t stream_id)
    : id_(kFirstStreamTrack +
          static_cast<TrackId>(stream_id % kFirstStreamTrack)) {
  RegisterFinalPoll(device);
}

void Track::SetName(std::string name) const noexcept {
  Add({.kind = TraceEvent::Kind::kTrackName, .info = {std::move(name)}});
}

void Track::Begin(TraceEventInfo info, Timestamp timestamp) noexcept {
  ++depth_;
  Add({.kind = TraceEvent::Kind::kBegin, .info = std::move(info)},
      std::move(timestamp));
}

void Track::End(Timestamp timestamp, SharedFlowSource cause,
                std::string_view error) noexcept {
  if (!is_in_slice()) return;
  if (cause != nullptr) {
    AddFlow("signal", std::move(cause), std::exchange(timestamp, {}));
  }
  TraceEvent event = {.kind = TraceEvent::Kind::kEnd};
  if (!error.empty()) {
    BestEffort([&] { event.info.details = {{"error", std::string(error)}}; });
  }
  Add(std::move(event), std::move(timestamp));
  --depth_;
}

SharedFlowSource Track::AddFlowSource() noexcept {
  if (!is_in_slice()) return nullptr;
  SharedFlowSource added;
  // A source that the writer never receives would block its flows forever.
  BestEffort([&] {
    SharedFlowSource source = std::make_shared<FlowSource>();
    trace_writer.load()->Add({.kind = TraceEvent::Kind::kFlowSource,
                              .track = id_,
                              .source = source});
    added = std::move(source);
  });
  return added;
}

void Track::AddFlow(const char* title, SharedFlowSource from,
                    Timestamp timestamp) noexcept {
  if (from == nullptr || !is_in_slice()) return;
  Add({.kind = TraceEvent::Kind::kFlow,
       .info = {title},
       .source = std::move(from)},
      std::move(timestamp));
}

void Track::Add(TraceEvent event, Timestamp timestamp) const noexcept {
  TraceWriter* const writer = trace_writer;
  if (writer == nullptr) return;
  event.track = id_;
  event.fence = std::move(timestamp.fence);
  event.time = timestamp.earliest;
  BestEffort([&] { writer->Add(std::move(event)); });
}

void EndCall(std::string_view error) noexcept {
  const TraceWriter* const writer = trace_writer;
  if (writer == nullptr) return;
  BestEffort([&] { Track::GetForThisThread().End({}, nullptr, error); });
  if (is_exiting || writer->is_backlogged()) {
    Write(/*poll_devices=*/!is_exiting);
  }
}

}  // namespace accel::core::trace
