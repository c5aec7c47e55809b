#include "accel/runtime/queue/device_synchronize.h"

#include <cstddef>
#include <map>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/reclaimer.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// The first failure of several streams, and how many there were.
class FailureSummary {
 public:
  void Add(const Stream& stream, const absl::Status& status) {
    if (status.ok() || count_++ > 0) return;
    first_ = Annotate(
        status,
        absl::StrCat(stream.Describe(),
                     stream.is_closed() ? ", which has been destroyed" : ""));
  }

  void Append(const FailureSummary& later) {
    first_.Update(later.first_);
    count_ += later.count_;
  }

  absl::Status ToStatus() const {
    if (count_ <= 1) return first_;
    return {first_.code(), absl::StrCat(first_.message(), "; ", count_,
                                        " streams have failed in all")};
  }

 private:
  absl::Status first_;
  size_t count_ = 0;
};

// The failures of destroyed streams. They are forgotten if their device closes.
struct OrphanedFailures {
  Mutex mutex;
  std::map<std::weak_ptr<Device>, FailureSummary, std::owner_less<>> by_device
      ABSL_GUARDED_BY(mutex);
};

OrphanedFailures& GetOrphanedFailures() {
  static auto* const failures = new OrphanedFailures;
  return *failures;
}

FailureSummary TakeOrphanedFailures(Device& device) {
  OrphanedFailures& failures = GetOrphanedFailures();
  const MutexLock lock(failures.mutex);
  auto node = failures.by_device.extract(device.weak_from_this());
  return node.empty() ? FailureSummary() : std::move(node.mapped());
}

}  // namespace

absl::Status SynchronizeDevice(Device& device) {
  FailureSummary current;
  for (const auto& stream : Reclaimer::GetStreams(device.AsSet())) {
    if (&stream->device() != &device) continue;
    StreamLock locked(*stream);
    const absl::Status status = locked.Synchronize(StreamLock::Caller::kDevice);
    if (status.ok()) continue;
    const bool is_repeated = status == locked.deferred().failure() &&
                             locked.deferred().TakeUnreportedFailure().ok() &&
                             stream->is_closed();
    if (!is_repeated) current.Add(*stream, status);
  }
  Reclaimer::Get(device).Flush();
  FailureSummary all = TakeOrphanedFailures(device);
  all.Append(current);
  return all.ToStatus();
}

void SaveOrphanedFailure(Stream& stream) {
  const StreamLock locked(stream);
  absl::Status status = locked.deferred().TakeUnreportedFailure();
  if (const SharedFence& fence = locked.native().latest_checkpoint();
      fence != nullptr && !locked.deferred().has_failed()) {
    status = fence->IsComplete().status();
  }
  if (status.ok()) return;
  OrphanedFailures& failures = GetOrphanedFailures();
  const MutexLock lock(failures.mutex);
  std::erase_if(failures.by_device,
                [](const auto& entry) { return entry.first.expired(); });
  failures.by_device[stream.device().weak_from_this()].Add(stream, status);
}

}  // namespace accel::core
