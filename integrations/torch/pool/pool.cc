#include "integrations/torch/pool/pool.h"

#include <atomic>
#include <cstddef>
#include <exception>
#include <future>
#include <list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "integrations/common/mutex.h"

namespace accel::pytorch {
namespace {

// While one segment is copied, the driver can map or unmap others.
constexpr int kThreadCount = 4;

// Segments that PyTorch has freed, until its work on them has ended. A stream
// cannot be waited for while it is captured, so then they stay for a later call
// on any pool.
class FreedSegments {
 public:
  static FreedSegments& Get() {
    static auto* const freed = new FreedSegments;
    return *freed;
  }

  void Add(Segment segment, void* stream) {
    const integrations::MutexLock lock(mutex_);
    entries_.emplace_back(std::move(segment), stream);
  }

  void Release() {
    const integrations::MutexLock lock(mutex_);
    entries_.remove_if([](const std::pair<Segment, void*>& entry) {
      return TryRelease(entry.first, entry.second);
    });
  }

 private:
  // Returns false if the stream is being captured.
  static bool TrySynchronize(const Device& device, void* handle) {
    if (!device.info().native_streams) return true;
    const Stream stream = device.BorrowStream(handle);
    if (stream.IsCapturing()) return false;
    stream.Synchronize();
    return true;
  }

  static bool TryRelease(const Segment& segment, void* stream) {
    if (segment.pause_mode.has_value()) return true;
    try {
      // A graph is replayed on another stream than it was captured on, and most
      // often on the default one.
      if (!TrySynchronize(segment.device, stream) ||
          !TrySynchronize(segment.device, nullptr)) {
        return false;
      }
      // Destruction frees in the background, but PyTorch may need it at once.
      segment.range.Pause(PauseMode::kDiscard);
    } catch (const Error&) {
      return true;  // accel reclaims a destroyed range as soon as it can.
    }
    return true;
  }

  integrations::Mutex mutex_;
  std::list<std::pair<Segment, void*>> entries_ ACCEL_GUARDED_BY(mutex_);
};

// A segment and its previous pause mode.
using SavedSegment = std::pair<Segment*, std::optional<PauseMode>>;

void SetSegmentState(Segment& segment, std::optional<PauseMode> state) {
  if (segment.pause_mode.has_value() == state.has_value()) return;
  if (state.has_value()) {
    segment.range.Pause(*state);
  } else {
    segment.range.Resume();
  }
  segment.pause_mode = state;
}

// Stops at the first failure, and throws it when every thread has ended.
void ForEachConcurrently(const std::vector<SavedSegment>& saved_segments,
                         const auto& body) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    try {
      for (size_t i = next++; i < saved_segments.size(); i = next++) {
        body(saved_segments[i]);
      }
    } catch (...) {
      next = saved_segments.size();
      throw;
    }
  };
  std::vector<std::future<void>> threads(kThreadCount);
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  for (auto& thread : threads) thread.get();
}

}  // namespace

void* Pool::Allocate(size_t size, int device) {
  FreedSegments::Get().Release();
  const integrations::MutexLock lock(mutex_);
  Device& gpu = devices_[device];
  if (!gpu) gpu = OpenDevice(backend_ + ':' + std::to_string(device));
  if (size > gpu.info().total_memory) {
    throw Error(Code::kResourceExhausted,
                std::to_string(size) + " bytes is more than " +
                    gpu.info().id() + " has, " +
                    std::to_string(gpu.info().total_memory));
  }
  const size_t granularity = gpu.info().granularity;
  AddressRange range =
      gpu.Reserve((size + granularity - 1) / granularity * granularity);
  range.Commit(0, range.size());
  void* data = range.data();
  segments_.emplace(data, Segment{gpu, std::move(range), std::nullopt});
  return data;
}

void Pool::Free(void* data, void* stream) {
  auto found = [&] {
    const integrations::MutexLock lock(mutex_);
    return segments_.extract(data);
  }();
  if (found.empty()) return;
  FreedSegments::Get().Add(std::move(found.mapped()), stream);
  FreedSegments::Get().Release();
}

void Pool::SetPauseState(std::optional<PauseMode> target) {
  FreedSegments::Get().Release();
  const integrations::MutexLock lock(mutex_);
  std::vector<SavedSegment> saved_segments;
  saved_segments.reserve(segments_.size());
  for (auto& [data, segment] : segments_) {
    saved_segments.emplace_back(&segment, segment.pause_mode);
  }
  try {
    ForEachConcurrently(saved_segments, [&](const SavedSegment& saved) {
      SetSegmentState(*saved.first, target);
    });
  } catch (const std::exception&) {
    // Resuming would not restore what was discarded.
    if (target == PauseMode::kDiscard) throw;
    // If this rollback fails too, no segment has lost its contents, and another
    // call completes the change.
    ForEachConcurrently(saved_segments, [](const SavedSegment& saved) {
      SetSegmentState(*saved.first, saved.second);
    });
    throw;
  }
}

Pool::Usage Pool::GetUsage(std::optional<int> device) {
  const integrations::MutexLock lock(mutex_);
  Usage usage;
  for (const auto& [data, segment] : segments_) {
    const int index = segment.device.info().index;
    if (device.value_or(index) != index) continue;
    (segment.pause_mode ? usage.paused : usage.resident) +=
        segment.range.size();
  }
  return usage;
}

}  // namespace accel::pytorch
