#include "integrations/python/native/retention.h"

#include <deque>
#include <iterator>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "integrations/python/native/interpreter.h"

namespace accel::python {
namespace {

struct Retention {
  Event end;
  std::vector<nb::object> objects;
};

// Each queue is in stream order, and may outlive its stream. The GIL guards it.
std::map<accel_stream, std::deque<Retention>>& GetQueues() {
  static auto* const queues = new std::map<accel_stream, std::deque<Retention>>;
  return *queues;
}

// Whether `event` has completed or failed.
bool HasEnded(const Event& event) {
  bool has_ended = true;
  CallIgnoringErrors([&] {
    has_ended = CallReleasingGilIfNeeded([&] { return event.IsComplete(); });
  });
  return has_ended;
}

}  // namespace

void RetainUntilComplete(const StreamObject& stream,
                         std::span<const nb::object> objects) {
  if (objects.empty()) return;
  Event end;
  CallIgnoringErrors([&] {
    if (!stream.IsCapturing()) end = stream.RecordEnd();
  });
  if (!end) {
    // The end of their use is unknown, so the objects are never released.
    for (const nb::object& object : objects) object.inc_ref();
    return;
  }
  GetQueues()[stream.handle().handle()].push_back(
      {std::move(end), {objects.begin(), objects.end()}});
}

void ReleaseRetainedObjects() {
  // Other threads may append while HasEnded() releases the GIL, but none may
  // remove.
  static bool is_scanning = false;
  auto& queues = GetQueues();
  if (queues.empty() || std::exchange(is_scanning, true)) return;
  // Destroyed last, once the scan has ended.
  std::vector<Retention> ended;
  const absl::Cleanup end_scan = [] { is_scanning = false; };
  for (auto entry = queues.begin(); entry != queues.end();) {
    std::deque<Retention>& queue = entry->second;
    while (!queue.empty() && HasEnded(queue.front().end)) {
      ended.push_back(std::move(queue.front()));
      queue.pop_front();
    }
    entry = queue.empty() ? queues.erase(entry) : std::next(entry);
  }
}

}  // namespace accel::python
