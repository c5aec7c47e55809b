#include "accel/runtime/queue/reclaimer.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/any_invocable.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/device/device_set.h"
#include "accel/runtime/device/fence.h"
#include "accel/runtime/queue/deferred_queue.h"
#include "accel/runtime/queue/device_synchronize.h"
#include "accel/runtime/queue/stream.h"
#include "accel/support/backoff.h"
#include "accel/support/clock.h"
#include "accel/support/mutex.h"
#include "accel/support/poller.h"
#include "accel/support/process.h"
#include "accel/support/thread_pool.h"

namespace accel::core {
namespace {

// Exceeds the longest chain of releases that cause one another: a stream, its
// arena, a range, its physical memory, their device.
constexpr int kMaxFlushRounds = 8;

// The minimum interval between passes. A pass for each object would spend its
// time waking up, and in the driver's locks.
constexpr std::chrono::microseconds kBatchDelay(500);

// How long a pass waits for a stream or a fence of another device.
constexpr std::chrono::milliseconds kOtherDeviceTimeout(1);

// How long an exiting process waits for a device.
constexpr std::chrono::milliseconds kExitTimeout(200);

bool HaveEnded(std::span<const SharedFence> fences) {
  return std::ranges::all_of(fences, &Fence::HasEnded);
}

// Polls without spinning. Returns false after `timeout`, or if the process is
// exiting.
bool SleepUntilEnded(std::span<const SharedFence> fences,
                     Clock::duration timeout) {
  const Backoff backoff;
  const Clock::time_point start = Clock::now();
  for (const SharedFence& fence : fences) {
    while (!fence->HasEnded()) {
      const Clock::duration elapsed = Clock::now() - start;
      if (elapsed > timeout || (elapsed > kExitTimeout &&
                                GetProcessState() != ProcessState::kRunning)) {
        return false;
      }
      backoff.Sleep();
    }
  }
  return true;
}

}  // namespace

Reclaimer& Reclaimer::Get(const Device& device) {
  return Get(device.record().ordinal);
}

Reclaimer& Reclaimer::Get(size_t ordinal) {
  static auto* const reclaimers = [] {
    auto* all = new std::deque<Reclaimer>;
    while (all->size() < DeviceSet::kOrdinalCount) {
      all->emplace_back(all->size());
    }
    return all;
  }();
  return (*reclaimers)[ordinal];
}

std::vector<std::shared_ptr<Stream>> Reclaimer::GetStreams(DeviceSet devices) {
  std::vector<std::shared_ptr<Stream>> streams;
  (devices & Device::ever_opened()).ForEach([&](size_t ordinal) {
    Reclaimer& reclaimer = Get(ordinal);
    const MutexLock lock(reclaimer.mutex_);
    streams.append_range(reclaimer.streams_);
  });
  return streams;
}

void Reclaimer::AddStream(std::shared_ptr<Stream> stream) {
  const MutexLock lock(mutex_);
  streams_.insert(std::move(stream));
}

void Reclaimer::RetireStream(std::shared_ptr<Stream> stream) {
  const MutexLock lock(mutex_);
  retired_streams_.insert(std::move(stream));
  SchedulePass();
}

void Reclaimer::Retire(Epoch creation_epoch, DeviceSet users,
                       absl::AnyInvocable<void()> release) {
  const MutexLock lock(mutex_);
  retired_.push_back(
      {creation_epoch, AdvanceEpoch(), users, std::move(release)});
  SchedulePass();
}

void Reclaimer::RetryBlocked() {
  blocked_devices_.Take().ForEach([](size_t ordinal) { Get(ordinal).Retry(); });
}

void Reclaimer::Retry() {
  const MutexLock lock(mutex_);
  should_retry_ = true;
  SchedulePass();
}

void Reclaimer::Flush() {
  MutexLock lock(mutex_);
  ++flush_count_;
  flush_requested_.NotifyOne();
  lock.unlock();
  for (int i = 0; i < kMaxFlushRounds && !GetCleanupThread(ordinal_).Flush();
       ++i) {
  }
  GetCleanupThread(0).Flush();
  lock.lock();
  --flush_count_;
}

void Reclaimer::FlushAll() {
  const DeviceSet devices = Device::ever_opened();
  bool has_shared_work = false;
  // At least two rounds, since a release can retire objects of another device.
  for (int round = 0; round < (has_shared_work ? kMaxFlushRounds : 2);
       ++round) {
    devices.ForEach([](size_t ordinal) { Get(ordinal).Retry(); });
    has_shared_work = false;
    devices.ForEach([&](size_t ordinal) {
      Reclaimer& reclaimer = Get(ordinal);
      reclaimer.Flush();
      MutexLock lock(reclaimer.mutex_);
      const auto fences = reclaimer.shared_fences_;
      lock.unlock();
      if (!fences.has_value()) return;
      // This thread waits, so that the cleanup thread stays available.
      has_shared_work = true;
      for (const SharedFence& fence : *fences) fence->Wait().IgnoreError();
      for (const auto& stream : GetStreams(devices)) {
        const StreamLock wait_for_holder(*stream);
      }
    });
  }
}

void Reclaimer::SchedulePass() {
  if (!std::exchange(is_pass_scheduled_, true)) {
    GetCleanupThread(ordinal_).Post([this] { RunPass(); });
  }
}

void Reclaimer::RunPass() {
  MutexLock lock(mutex_);
  while (flush_count_ == 0 &&
         flush_requested_.WaitUntil(mutex_, last_pass_end_ + kBatchDelay)) {
  }
  is_pass_scheduled_ = false;
  Batch batch;
  batch.objects = std::exchange(retired_, {});
  if (std::exchange(should_retry_, false)) {
    std::ranges::move(std::exchange(blocked_, {}),
                      std::back_inserter(batch.objects));
  }

  lock.unlock();

  const DeviceSet other_devices =
      Device::ever_opened() - DeviceSet::FromOrdinal(ordinal_);
  std::map<DeviceSet, Batch> shared;
  for (RetiredObject& object : WaitForOwnDevice(std::move(batch))) {
    if (const DeviceSet users = object.users & other_devices; !users.empty()) {
      shared[users].objects.push_back(std::move(object));
    } else {
      object.release();
    }
  }
  bool is_fenced = true;
  for (auto& [users, group] : shared) {
    is_fenced &= FenceOtherDevices(users, std::move(group));
  }
  std::optional<std::vector<SharedFence>> fences = ReleaseSharedBatches();
  if (is_fenced && fences->empty()) fences.reset();
  last_pass_end_ = Clock::now();
  lock.lock();
  shared_fences_.swap(fences);
  lock.unlock();
}

Reclaimer::Objects Reclaimer::WaitForOwnDevice(Batch batch) {
  MutexLock lock(mutex_);
  const absl::flat_hash_set<std::shared_ptr<Stream>> retired = retired_streams_;
  const std::vector streams(std::from_range,
                            batch.objects.empty() ? retired : streams_);
  lock.unlock();

  std::vector<std::shared_ptr<Stream>> drained;
  for (const std::shared_ptr<Stream>& stream : streams) {
    StreamLock locked(*stream);
    AddFence(locked, batch, kNativeCallTimeout);
    if (!retired.contains(stream)) continue;
    locked.MaySubmitMore() ? MarkBlocked() : drained.push_back(stream);
  }
  if (!batch.is_fenced ||
      !SleepUntilEnded(batch.fences, Clock::duration::max())) {
    BlockAndRetrySoon(std::move(batch.objects));
    return {};
  }

  for (const std::shared_ptr<Stream>& stream : drained) {
    SaveOrphanedFailure(*stream);
  }
  lock.lock();
  for (const std::shared_ptr<Stream>& stream : drained) {
    streams_.erase(stream);
    retired_streams_.erase(stream);
  }
  lock.unlock();
  return std::move(batch.objects);
}

bool Reclaimer::FenceOtherDevices(DeviceSet devices, Batch batch) {
  const auto add_fence = [&](StreamLock& stream) {
    AddFence(stream, batch, kOtherDeviceTimeout);
  };
  for (const std::shared_ptr<Stream>& stream : GetStreams(devices)) {
    if (!stream->TryWithLock(kOtherDeviceTimeout, add_fence) ||
        !batch.is_fenced) {
      BlockAndRetrySoon(std::move(batch.objects));
      return false;
    }
  }
  if (!SleepUntilEnded(batch.fences, kOtherDeviceTimeout)) {
    Poller::Get().Watch([this, fences = batch.fences] {
      if (!HaveEnded(fences)) return false;
      const MutexLock lock(mutex_);
      SchedulePass();
      return true;
    });
  }
  shared_batches_.push_back(std::move(batch));
  return true;
}

std::vector<SharedFence> Reclaimer::ReleaseSharedBatches() {
  std::vector<SharedFence> pending;
  std::erase_if(shared_batches_, [&](Batch& batch) {
    if (!HaveEnded(batch.fences)) {
      pending.append_range(batch.fences);
      return false;
    }
    for (RetiredObject& object : batch.objects) object.release();
    return true;
  });
  return pending;
}

void Reclaimer::AddFence(StreamLock& stream, Batch& batch,
                         Clock::duration timeout) {
  // First, since TryCheckpoint() may release the lock.
  if (const DeferredQueue& queue = stream.deferred();
      queue.may_use_any_memory()) {
    std::erase_if(batch.objects, [&](RetiredObject& object) {
      if (!queue.MayUseObject(object.creation_epoch, object.retirement_epoch)) {
        return false;
      }
      blocked_.push_back(std::move(object));
      MarkBlocked();
      return true;
    });
  }
  if (!batch.is_fenced) return;
  const std::optional<SharedFence> fence = stream.TryCheckpoint(timeout);
  batch.is_fenced = fence.has_value();
  if (fence.value_or(nullptr) != nullptr) batch.fences.push_back(*fence);
}

void Reclaimer::BlockAndRetrySoon(Objects objects) {
  std::ranges::move(objects, std::back_inserter(blocked_));
  MarkBlocked();
  if (GetProcessState() == ProcessState::kShuttingDown) return;
  Poller::Get().Schedule(Clock::now() + kFenceRetryDelay, RetryBlocked);
}

}  // namespace accel::core
