#include "backends/level_zero/event_pool.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/support/mutex.h"
#include "accel/support/retry.h"
#include "accel/support/status.h"
#include "backends/level_zero/loader.h"

namespace accel::level_zero {
namespace {

constexpr size_t kMinPoolSize = 64;

}  // namespace

absl::StatusOr<bool> Event::IsComplete() const {
  return IsReady("zeEventQueryStatus", ze.zeEventQueryStatus(handle));
}

absl::Status Event::Synchronize() const {
  while (true) {
    const ze_result_t result =
        ze.zeEventHostSynchronize(handle, kFaultDetectionTimeoutNs);
    if (result != ZE_RESULT_NOT_READY) {
      return ToStatus("zeEventHostSynchronize", result);
    }
    if (ze.zeDeviceGetStatus(device) == ZE_RESULT_ERROR_DEVICE_LOST) {
      return MakeDriverError("zeDeviceGetStatus", ZE_RESULT_ERROR_DEVICE_LOST);
    }
  }
}

EventPool::~EventPool() {
  const auto synchronize = [](const Event* event) {
    RetryOnce([event] { return event->Synchronize(); }).IgnoreError();
  };
  std::ranges::for_each(deferred_releases_, synchronize,
                        &DeferredRelease::event);
  std::ranges::for_each(released_, synchronize);
  for (const Event& event : events_) ze.zeEventDestroy(event.handle);
  for (ze_event_pool_handle_t pool : pools_) ze.zeEventPoolDestroy(pool);
}

void EventPool::Retain(Event& event) {
  const core::MutexLock lock(mutex_);
  ++event.reference_count;
}

void EventPool::Release(Event& event) {
  const core::MutexLock lock(mutex_);
  DropReference(event);
}

void EventPool::ReleaseAfter(Event& event, std::vector<Event*> awaited) {
  if (awaited.empty()) return;
  const core::MutexLock lock(mutex_);
  deferred_releases_.push_back({&event, std::move(awaited)});
  ++event.reference_count;
}

absl::StatusOr<Event*> EventPool::Acquire(EventKind kind,
                                          ze_device_handle_t device) {
  const core::MutexLock lock(mutex_);
  std::vector<Event*>& free_list = GetFreeList(kind);
  if (free_list.empty()) {
    RecycleCompletedEvents();
    // Growing in proportion to the backlog keeps the amortized cost of
    // recycling constant.
    const size_t backlog = released_.size() + deferred_releases_.size();
    if (free_list.size() <= backlog / 2) {
      absl::Status status = Grow(kind, device, std::max(kMinPoolSize, backlog));
      if (free_list.empty()) return status;
    }
  }
  Event* event = free_list.back();
  free_list.pop_back();
  event->device = device;
  event->reference_count = 1;
  return event;
}

absl::Status EventPool::Grow(EventKind kind, ze_device_handle_t device,
                             size_t count) {
  ze_event_pool_handle_t pool = nullptr;
  if (kind != EventKind::kCounterBased) {
    ze_event_pool_desc_t desc = {.flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                 .count = static_cast<uint32_t>(count)};
    if (kind == EventKind::kTimed) {
      desc.flags |= ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    }
    // Naming no device makes the events visible to all of them.
    ACCEL_RETURN_IF_ERROR(
        ACCEL_ZE(zeEventPoolCreate, context_, &desc, 0, nullptr, &pool));
    pools_.push_back(pool);
  }
  // A signal has flushed the writes before it, so a wait needs no scope.
  const ze_event_counter_based_desc_t counter_desc = {
      .flags = ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE |
               ZE_EVENT_COUNTER_BASED_FLAG_HOST_VISIBLE,
      .signal = ZE_EVENT_SCOPE_FLAG_HOST};
  for (uint32_t index = 0; index < count; ++index) {
    const ze_event_desc_t desc = {.index = index,
                                  .signal = ZE_EVENT_SCOPE_FLAG_HOST};
    Event event = {.kind = kind};
    ACCEL_RETURN_IF_ERROR(
        pool != nullptr ? ACCEL_ZE(zeEventCreate, pool, &desc, &event.handle)
                        : ACCEL_ZE(zeEventCounterBasedCreate, context_, device,
                                   &counter_desc, &event.handle));
    GetFreeList(kind).push_back(&events_.emplace_back(event));
  }
  return absl::OkStatus();
}

void EventPool::RecycleCompletedEvents() {
  for (DeferredRelease& release : std::exchange(deferred_releases_, {})) {
    if (release.event->IsComplete().value_or(false)) {
      DropReference(*release.event);
      for (Event* awaited : release.awaited) DropReference(*awaited);
    } else {
      deferred_releases_.push_back(std::move(release));
    }
  }
  for (Event* event : std::exchange(released_, {})) {
    if (event->IsComplete().value_or(false) &&
        (event->kind == EventKind::kCounterBased ||
         ze.zeEventHostReset(event->handle) == ZE_RESULT_SUCCESS)) {
      GetFreeList(event->kind).push_back(event);
    } else {
      released_.push_back(event);
    }
  }
}

void EventPool::DropReference(Event& event) {
  if (--event.reference_count == 0) released_.push_back(&event);
}

}  // namespace accel::level_zero
